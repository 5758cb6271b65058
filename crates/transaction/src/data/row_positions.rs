//! Finds the positions of rows.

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

/// Of a batch that ends with [`row_index_fields`]: each row's file and position.
pub(crate) fn places(batch: &RecordBatch) -> impl Iterator<Item = (usize, u64)> {
    let [file, position] = [2, 1].map(|from_end| batch.column(batch.num_columns() - from_end));
    let (files, positions) = (
        file.as_primitive::<Int32Type>().values(),
        position.as_primitive::<Int64Type>().values(),
    );
    files
        .iter()
        .zip(positions)
        .map(|(file, position)| (*file as usize, *position as u64))
}

/// For each of `files`, the rows that pass `predicate`.
pub(crate) async fn positions(
    contents: &SnapshotContents,
    files: &[EntryId],
    predicate: Predicate,
    deletes: DeleteHandling,
    meter: &ProgressMeter<'_>,
) -> Result<Vec<RoaringTreemap>> {
    let mut all = vec![RoaringTreemap::new(); files.len()];
    let mut batches = contents.scan(files, row_index_fields().into(), predicate, deletes)?;
    while let Some(batch) = batches.try_next().await? {
        for (file, position) in places(&batch) {
            all[file].insert(position);
        }
        meter.advance(batch.num_rows()).await?;
    }
    Ok(all)
}
