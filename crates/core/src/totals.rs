//! A snapshot's totals, as they are counted and as its summary states them.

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
