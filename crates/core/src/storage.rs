//! The trait through which the libraries read files.

use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Cause, Problem, Result};

/// The most bytes that one read may return.
pub const MAX_READ_BYTES: u64 = 512 << 20;

/// What a range read returned.
#[derive(Debug, Clone)]
pub struct FilePart {
    /// The bytes of the range. They are fewer than were asked for only where the file ends.
    pub bytes: Bytes,
    /// The whole file's size in bytes, if the store revealed it.
    pub file_size: Option<u64>,
}

/// A file in a listed folder.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ListedFile {
    /// The file's path below the folder that was listed.
    pub name: String,
    /// The file's size in bytes, if the listing gives it.
    pub size: Option<u64>,
    /// When the file was last written, in milliseconds since 1970, if the listing gives it.
    pub modified_ms: Option<i64>,
}

/// Reads and lists files by their locations. Dropping a returned future abandons its request.
#[async_trait]
pub trait Storage: Send + Sync {
    /// Reads a whole file.
    async fn read(&self, location: &str) -> Result<Bytes>;

    /// Reads a range of a file's bytes. `range` must not be empty.
    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart>;

    /// Gives a file's size in bytes, or an error if the store does not reveal it.
    async fn size(&self, location: &str) -> Result<u64>;

    /// Lists the files directly in `folder`, in no set order. A folder that does not exist is
    /// empty.
    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>>;

    /// Lists as [`Self::list`] does, with the files of every folder below `folder` too.
    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>>;
}

impl Problem {
    /// Reports that the server does not let the page see the size of `file`.
    pub fn size_hidden(file: &str) -> Self {
        Self::new(
            Cause::HiddenHeader,
            "the server does not expose Content-Range, so the file's size is unknown",
        )
        .in_file(file)
    }

    /// Reports that a read would return more than [`MAX_READ_BYTES`].
    pub fn past_read_limit() -> Self {
        Self::new(
            Cause::TooLarge,
            format!("one read is limited to {} MiB", MAX_READ_BYTES >> 20),
        )
    }
}
