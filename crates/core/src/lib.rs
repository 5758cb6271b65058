//! How the libraries reach files, and how they report one that cannot be used.
//!
//! A *location* is `scheme://authority/key` with a literal key: it is never percent-encoded and holds no secret.

pub mod amount;
pub mod cache;
pub mod catalog;
pub mod commits;
pub mod coverage;
#[cfg(not(target_arch = "wasm32"))]
mod memory;
pub mod name;
mod prefix_map;
mod problem;
pub mod quoting;
pub mod relation;
pub mod selection;
pub mod sql_text;
pub mod subquery;
pub mod totals;
pub mod units;

use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;

#[cfg(not(target_arch = "wasm32"))]
pub use crate::memory::MemoryStorage;
pub use crate::prefix_map::{PathResolution, PrefixMap};
pub use crate::problem::{Cause, Problem, Result};

/// The most that one read may return.
pub const MAX_READ_BYTES: u64 = 512 << 20;

/// What a range read returned.
#[derive(Debug, Clone)]
pub struct FilePart {
    /// Shorter than asked, or empty, only where the file ends.
    pub bytes: Bytes,
    /// The whole file's size, if the store revealed it.
    pub file_size: Option<u64>,
}

/// A file in a listed folder.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ListedFile {
    /// Its path below that folder.
    pub name: String,
    pub size: Option<u64>,
    pub modified_ms: Option<i64>,
}

/// Dropping a returned future abandons its request.
#[async_trait]
pub trait Storage: Send + Sync {
    async fn read(&self, location: &str) -> Result<Bytes>;

    /// `range` must not be empty.
    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart>;

    async fn size(&self, location: &str) -> Result<u64>;

    /// The files directly in `folder`, in no set order. A folder that does not exist is empty.
    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>>;

    /// Like [`Self::list`], with the files of every folder below it too.
    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>>;
}

/// The files that can be read without a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Parquet,
    Csv,
    JsonLines,
}

impl FileType {
    /// By its extension, in any letter case and before any `.gz`.
    pub fn of(location: &str) -> Option<Self> {
        match file_name(location)
            .to_ascii_lowercase()
            .trim_end_matches(".gz")
            .rsplit_once('.')?
            .1
        {
            "parquet" | "parq" | "pq" => Some(Self::Parquet),
            "csv" | "tsv" | "tab" | "psv" | "txt" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::JsonLines),
            _ => None,
        }
    }

    /// Such a file is read as CSV when it is named, but among other files it is more likely to be prose.
    pub fn is_txt(location: &str) -> bool {
        location
            .to_ascii_lowercase()
            .trim_end_matches(".gz")
            .ends_with(".txt")
    }
}

/// All before the last `/`.
pub fn parent(location: &str) -> &str {
    location.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// All after the last `/`.
pub fn file_name(location: &str) -> &str {
    location.rsplit_once('/').map_or(location, |(_, name)| name)
}

/// As wide as the spec crate's, which says why.
pub type SnapshotId = i128;

/// Locks a mutex. No lock is held across an await, or across a panic that the program survives.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

pub use crate::problem::SourceError;
