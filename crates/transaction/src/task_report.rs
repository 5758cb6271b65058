//! What a task has done, in figures.

use icesonde_core::amount::Amount;
use icesonde_scan::contents::SnapshotContents;

/// What to tell once a task's edit has been committed.
#[derive(Clone)]
pub enum TaskReport {
    /// Rows were added, removed or both.
    RowDelta {
        /// The new data files.
        data: Amount,
        /// The new position delete files or deletion vectors.
        deletes: Amount,
        /// Whether `deletes` are deletion vectors.
        has_vectors: bool,
        /// How many data files were taken out of the table.
        removed_files: u64,
    },
    /// Data files were rewritten, and this many rows were read back.
    RewroteDataFiles {
        before: TableFiles,
        predicted: TableFiles,
        after: TableFiles,
        rows: u64,
        duration_ms: i64,
    },
    /// The table had so many manifests, and has so many now.
    RewroteManifests {
        before: u64,
        predicted: u64,
        after: u64,
    },
    /// So many of so many delete files were taken out of the table.
    RemovedDanglingDeletes { removed: u64, delete_files: u64 },
    /// A folder's files were added, and so many rows and columns were compared.
    AddedFiles { rows: u64, columns: u64 },
}

/// The files of a whole table.
#[derive(Clone, Copy, PartialEq)]
pub struct TableFiles {
    pub data: Amount,
    pub delete_files: u64,
}

impl TableFiles {
    pub(crate) fn of(contents: &SnapshotContents) -> Self {
        Self {
            data: contents.amount(contents.data()),
            delete_files: contents.deletes().len() as u64,
        }
    }
}
