//! The trait through which the libraries read files.

use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Cause, Problem, Result};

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

impl Problem {
    pub fn size_hidden(file: &str) -> Self {
        Self::new(
            Cause::HiddenHeader,
            "the server does not reveal Content-Range, and so the file's size",
        )
        .in_file(file)
    }

    pub fn past_read_limit() -> Self {
        Self::new(
            Cause::TooLarge,
            format!("one read is limited to {} MiB", crate::MAX_READ_BYTES >> 20),
        )
    }
}
