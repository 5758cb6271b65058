//! Prepares the rows that are copied from old data files into new ones.

use arrow::array::RecordBatch;
use icesonde_core::Result;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_scan::planned_scan::BatchStream;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{lineage_fields, row_index_fields};
use icesonde_spec::schema::Schema;
use icesonde_table::live_files::EntryId;

use crate::base::BaseVersion;
use crate::data::row_positions::positions_in_batch;
use crate::data::source::InputPosition;

/// The current schema, with the columns of row lineage from format version 3 on.
pub(super) fn schema_with_lineage(base: &BaseVersion) -> Result<Schema> {
    let mut fields = base.schema()?.fields.clone();
    if base.metadata().format_version > 2 {
        fields.extend(lineage_fields());
    }
    Ok(Schema::from_fields(fields))
}

/// Scans the live rows of `files`, in the columns of `schema` and then the [`row_index_fields`].
pub(super) fn scan_for_copying(
    schema: &Schema,
    contents: &SnapshotContents,
    files: &[EntryId],
) -> Result<BatchStream> {
    let columns = [&schema.fields[..], &row_index_fields()].concat();
    contents.scan(files, columns, Predicate::Unknown, DeleteHandling::Applied)
}

/// Fits a batch of [`scan_for_copying`] to `schema`. An error names the old file and the row.
pub(super) fn fit_copied_rows(
    schema: &Schema,
    contents: &SnapshotContents,
    files: &[EntryId],
    batch: &RecordBatch,
) -> Result<RecordBatch> {
    let first_row = positions_in_batch(batch).next().unwrap_or_default();
    let file = files.get(first_row.file);
    let position = InputPosition {
        file: file.map(|file| contents.file(*file).path.to_owned()),
        rows_before: first_row.position,
    };
    let columns = batch.columns().iter().map(Some);
    position.fit_columns(&schema.fields, columns, batch.num_rows())
}
