//! A snapshot's totals, as they are counted and as its summary states them.

/// Over live entries.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct SnapshotTotals {
    pub data_files: u64,
    pub data_bytes: u64,
    /// Before deletes, and without the files in `files_without_record_count`.
    pub record_count: u64,
    pub files_without_record_count: u64,
    /// Each deletion vector counts as one.
    pub delete_files: u64,
    pub delete_bytes: u64,
    pub position_deletes: u64,
    pub equality_deletes: u64,
    /// Those that hold a data file.
    pub partitions: u64,
}

/// What a commit's summary says of the whole table.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct SummaryTotals {
    pub data_files: Option<u64>,
    pub delete_files: Option<u64>,
    pub record_count: Option<u64>,
    /// Data and delete files together.
    pub bytes: Option<u64>,
}
