//! Rows that move from old data files to new ones.

use arrow::array::RecordBatch;
use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::reserved::lineage_fields;
use icesonde_spec::schema::Schema;
use icesonde_table::live_files::EntryId;

use crate::base::BaseVersion;
use crate::data::row_positions;
use crate::data::source::InputPosition;

/// The columns of a file into which rows are moved.
pub(crate) fn with_lineage(base: &BaseVersion) -> Result<Schema> {
    let lineage = lineage_fields()
        .into_iter()
        .filter(|_| base.metadata().format_version > 2);
    Ok(Schema::of(
        base.schema()?
            .fields
            .iter()
            .cloned()
            .chain(lineage)
            .collect(),
    ))
}

/// A batch that a scan of `files` gave, with the columns of `schema` and then [`row_index_fields`], ready to be written.
pub(super) fn refitted(
    schema: &Schema,
    contents: &SnapshotContents,
    files: &[EntryId],
    batch: &RecordBatch,
) -> Result<RecordBatch> {
    let (file, passed) = row_positions::places(batch).next().unwrap_or_default();
    let position = InputPosition {
        file: files
            .get(file)
            .map(|file| contents.file(*file).path.to_owned()),
        passed,
    };
    position.fit(
        &schema.fields,
        batch.columns().iter().map(Some),
        batch.num_rows(),
    )
}
