//! A snapshot's totals, as they are counted and as its summary states them.

use crate::amount::saturating_add_to;
use crate::selection::FileKind;

/// A snapshot's totals, as they are counted over its live manifest entries.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct SnapshotTotals {
    /// How many data files there are.
    pub data_files: u64,
    /// The size of the data files in bytes.
    pub data_bytes: u64,
    /// How many rows the data files hold before deletes, without the files in
    /// `files_without_record_count`.
    pub record_count: u64,
    /// How many data files have no usable record count in their entries.
    pub files_without_record_count: u64,
    /// How many delete files there are. Each deletion vector counts as one.
    pub delete_files: u64,
    /// The size of the delete files in bytes.
    pub delete_bytes: u64,
    /// How many records the position delete files and deletion vectors hold.
    pub position_deletes: u64,
    /// How many records the equality delete files hold.
    pub equality_deletes: u64,
    /// How many partitions hold a data file.
    pub partitions: u64,
}

impl SnapshotTotals {
    /// Adds the totals of the files of one kind among `other`. `partitions` is left as it is.
    #[inline]
    pub fn add(&mut self, other: &Self, kind: FileKind) {
        if kind != FileKind::Deletes {
            self.data_files += other.data_files;
            self.files_without_record_count += other.files_without_record_count;
            saturating_add_to(&mut self.data_bytes, other.data_bytes);
            saturating_add_to(&mut self.record_count, other.record_count);
        }
        if kind != FileKind::Data {
            self.delete_files += other.delete_files;
            saturating_add_to(&mut self.delete_bytes, other.delete_bytes);
            saturating_add_to(&mut self.position_deletes, other.position_deletes);
            saturating_add_to(&mut self.equality_deletes, other.equality_deletes);
        }
    }
}

/// What a snapshot's summary says of the whole table. A total that it does not state is `None`.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct SummaryTotals {
    /// The summary's `total-data-files`.
    pub data_files: Option<u64>,
    /// The summary's `total-delete-files`.
    pub delete_files: Option<u64>,
    /// The summary's `total-records`.
    pub record_count: Option<u64>,
    /// The summary's `total-files-size`, which counts data and delete files together.
    pub bytes: Option<u64>,
}
