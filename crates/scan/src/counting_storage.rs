//! Storage that counts what is read through it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_core::relation::ReadTotals;
use icesonde_core::{FilePart, ListedFile, Result, Storage, lock};
use indexmap::IndexSet;

/// A storage that passes every call on, and counts the files and the bytes that are read.
pub(crate) struct CountingStorage {
    inner: Arc<dyn Storage>,
    counts: Mutex<ReadCounts>,
}

#[derive(Default)]
struct ReadCounts {
    /// A hash of each location, in the order of their first reads.
    locations: IndexSet<u64>,
    bytes: u64,
}

impl CountingStorage {
    /// Wraps a storage, with nothing counted yet.
    pub(crate) fn new(inner: Arc<dyn Storage>) -> Self {
        Self {
            inner,
            counts: Mutex::default(),
        }
    }

    /// Returns the number of distinct files that have been read, and the bytes of every read.
    pub(crate) fn reads(&self) -> ReadTotals {
        let counts = lock(&self.counts);
        ReadTotals {
            files: counts.locations.len() as u64,
            bytes: counts.bytes,
        }
    }

    /// Returns a hash of each file that has been read, after the first `known`. Every scanner has
    /// the same hash for a file.
    pub(crate) fn file_hashes_after(&self, known: usize) -> Vec<u64> {
        let counts = lock(&self.counts);
        let later = counts.locations.get_range(known..);
        later.into_iter().flatten().copied().collect()
    }

    fn count(&self, location: &str, bytes: &Bytes) {
        let mut counts = lock(&self.counts);
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        counts.locations.insert(hasher.hash_one(location));
        counts.bytes += bytes.len() as u64;
    }
}

#[async_trait]
impl Storage for CountingStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        let bytes = self.inner.read(location).await?;
        self.count(location, &bytes);
        Ok(bytes)
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        let part = self.inner.read_range(location, range).await?;
        self.count(location, &part.bytes);
        Ok(part)
    }

    async fn size(&self, location: &str) -> Result<u64> {
        self.inner.size(location).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        self.inner.list(folder).await
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>> {
        self.inner.list_all(folder).await
    }
}
