//! How a scan is narrowed, and what it will then read.

use crate::selection::FileSelection;

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum ScanFilter {
    /// Conditions that the caller tests again. One that does not bind is ignored.
    Hints(Vec<String>),
    /// The page's filter and selection, and perhaps one file by its recorded path.
    Page {
        filter: Option<String>,
        selection: FileSelection,
        file: Option<String>,
    },
}

/// Of data and delete files.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct ReadTotals {
    pub files: u64,
    pub bytes: u64,
}

impl std::iter::Sum for ReadTotals {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            files: a.files + b.files,
            bytes: a.bytes.saturating_add(b.bytes),
        })
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ScanPlan {
    /// Names it within its run.
    pub plan: u32,
    /// The most that it reads, delete files included.
    pub reads: ReadTotals,
    /// At most, if known.
    pub rows: Option<u64>,
    pub is_exact: bool,
    /// The parts of the page's filter that only SQL can apply.
    pub unapplied: Vec<String>,
    pub notes: Vec<String>,
}
