//! Counts the rows that some data files have left after their deletes.

use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_reader::{FileScanTask, Scan};
use icesonde_spec::predicate::Predicate;
use icesonde_table::live_files::EntryId;

use super::SnapshotContents;
use crate::delete_file_cache::DeleteFileCache;

/// What a count of live rows starts from.
#[derive(Clone, Copy, PartialEq)]
pub enum RowCountBasis {
    /// Each data file is opened, and all its deletes are applied.
    StoredRows,
    /// No data file is opened. The position deletes are taken off its recorded rows, and the
    /// equality deletes, which would need its values, are not.
    RecordedRows,
}

impl SnapshotContents {
    /// Counts the live rows of these data files. It reads no column but the keys of equality
    /// deletes.
    pub async fn count_live_rows(
        &self,
        data_files: &[EntryId],
        basis: RowCountBasis,
    ) -> Result<u64> {
        let files = self.files.clone();
        let mut cache = DeleteFileCache::default();
        let tasks = Vec::from(data_files).into_iter().map(move |data_file| {
            let mut deletes = files.deletes_for_data_file(data_file)?;
            if basis == RowCountBasis::RecordedRows {
                deletes.equalities = Default::default();
            }
            Ok(FileScanTask {
                delete_files: cache.runs(&files, deletes.runs())?,
                is_count_trusted: basis == RowCountBasis::RecordedRows,
                ..files.task_without_deletes(data_file)?
            })
        });

        let table = &self.files.table;
        let schema = table.schema(table.metadata.current_schema_id)?.clone();
        let scan = Scan::new(schema, Vec::new(), table.field_ids(), Predicate::Unknown);
        let mut batches = scan.run(table.storage.clone(), tasks);
        let mut rows = 0_u64;
        while let Some(batch) = batches.try_next().await? {
            rows = rows.saturating_add(batch.num_rows() as u64);
        }
        Ok(rows)
    }
}
