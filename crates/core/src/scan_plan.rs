//! How a scan is narrowed, and what it will then read.

use crate::selection::{FileSelection, TypedFilter};

/// What narrows a scan to some of its relation's files and rows.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum ScanFilter {
    /// SQL conditions that the caller tests again. One that does not bind is ignored.
    Hints(Vec<String>),
    /// The page's filter and selection, and perhaps one file.
    Page {
        /// The filter that rows must meet, if there is one.
        filter: Option<TypedFilter>,
        /// The sizes and partitions of the data files to read.
        selection: FileSelection,
        /// The recorded path of the only data file to read, if there is one.
        file: Option<String>,
    },
}

/// What the reader of a scan prefers. None of it changes which rows the scan gives.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct ScanOptions {
    /// If set, the files whose bounds come first in this order are read first.
    pub order: Option<ScanOrder>,
    /// Whether a string column may come as a dictionary, where its file stores it as one.
    pub keeps_dictionaries: bool,
}

/// The first key of a sort that keeps only its first rows.
#[derive(Debug, Clone, PartialEq, Copy, serde::Serialize, serde::Deserialize)]
pub struct ScanOrder {
    /// The column's position in the relation's schema.
    pub column: u32,
    /// Whether the greatest values come first.
    pub is_descending: bool,
}

/// One of several equal parts of a scan, which together give each of its rows once.
#[derive(Debug, Clone, PartialEq, Copy, serde::Serialize, serde::Deserialize)]
pub struct ScanShare {
    /// Which part it is, from 0.
    pub index: u8,
    /// How many parts there are.
    pub count: u8,
}

impl ScanShare {
    /// The one part of a scan that is not divided.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Whether the file or the row group at this position belongs to the part.
    pub fn has(self, position: usize) -> bool {
        position % usize::from(self.count.max(1)) == usize::from(self.index)
    }

    /// Returns the part that has each position which lies `offset` before one of this part's.
    pub fn shifted(self, offset: usize) -> Self {
        let count = usize::from(self.count.max(1));
        let index = (usize::from(self.index) + count - offset % count) % count;
        Self {
            index: index as u8,
            ..self
        }
    }
}

/// How much a scan reads, of data and delete files together.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct ReadTotals {
    /// How many files it reads.
    pub files: u64,
    /// How many bytes it reads. A sum of these saturates.
    pub bytes: u64,
}

impl std::iter::Sum for ReadTotals {
    fn sum<I: Iterator<Item = Self>>(scans: I) -> Self {
        scans.fold(Self::default(), |sum, scan| Self {
            files: sum.files + scan.files,
            bytes: sum.bytes.saturating_add(scan.bytes),
        })
    }
}

/// What is known of a scan once it is planned, and before it reads a row.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ScanPlan {
    /// The id of the plan within its run.
    pub id: u32,
    /// The most that the scan reads, delete files included.
    pub reads: ReadTotals,
    /// The most rows that the scan can give, if that is known.
    pub rows: Option<u64>,
    /// Whether `rows` is the exact number of rows, and not only an upper bound.
    pub is_exact: bool,
    /// If several scanners should share the scan, this is the metadata file that it was planned
    /// from. Their shares fit together only if each has planned from the same one.
    pub shareable_version: Option<String>,
    /// The parts of the page's filter that only SQL can apply.
    pub unapplied_filters: Vec<String>,
    /// What the user should know of how the rows are read.
    pub notes: Vec<String>,
}
