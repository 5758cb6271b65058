//! Finds the positions of rows within their data files.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int32Type, Int64Type};
use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::row_index_fields;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use super::progress::ProgressMeter;

/// Where a scanned row is stored.
#[derive(Default)]
pub(crate) struct RowPosition {
    /// The index of its file among those that are scanned.
    pub file: usize,
    /// Its position in that file, from 0.
    pub position: u64,
}

/// The position of each row of a batch whose last columns are the [`row_index_fields`].
pub(crate) fn positions_in_batch(batch: &RecordBatch) -> impl Iterator<Item = RowPosition> {
    let width = batch.num_columns();
    let files = batch.column(width - 2).as_primitive::<Int32Type>().values();
    let positions = batch.column(width - 1).as_primitive::<Int64Type>().values();
    files
        .iter()
        .zip(positions)
        .map(|(file, position)| RowPosition {
            file: *file as usize,
            position: *position as u64,
        })
}

/// For each of `files`, the positions of the rows that pass `predicate`.
pub(crate) async fn scan_positions(
    contents: &SnapshotContents,
    files: &[EntryId],
    predicate: Predicate,
    deletes: DeleteHandling,
    meter: &ProgressMeter<'_>,
) -> Result<Vec<RoaringTreemap>> {
    let mut positions = vec![RoaringTreemap::new(); files.len()];
    let mut batches = contents.scan(files, row_index_fields().into(), predicate, deletes)?;
    while let Some(batch) = batches.try_next().await? {
        for row in positions_in_batch(&batch) {
            positions[row.file].insert(row.position);
        }
        meter.advance(batch.num_rows()).await?;
    }
    Ok(positions)
}

/// For each of `files`, the positions of the rows that no delete removes.
pub(crate) async fn live_positions(
    contents: &SnapshotContents,
    files: &[EntryId],
    meter: &ProgressMeter<'_>,
) -> Result<Vec<RoaringTreemap>> {
    let every_row = Predicate::Unknown;
    scan_positions(contents, files, every_row, DeleteHandling::Applied, meter).await
}
