//! Storage that counts what is read through it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_core::relation::ReadTotals;
use icesonde_core::{FilePart, ListedFile, Result, Storage, lock};

pub struct CountingStorage {
    inner: Arc<dyn Storage>,
    files_and_bytes: Mutex<(HashSet<String>, u64)>,
}

impl CountingStorage {
    pub(crate) fn new(inner: Arc<dyn Storage>) -> Self {
        Self {
            inner,
            files_and_bytes: Mutex::default(),
        }
    }

    pub(crate) fn reads(&self) -> ReadTotals {
        let (files, bytes) = &*lock(&self.files_and_bytes);
        ReadTotals {
            files: files.len() as u64,
            bytes: *bytes,
        }
    }

    fn count(&self, location: &str, read: &Bytes) {
        let (files, bytes) = &mut *lock(&self.files_and_bytes);
        files.insert(location.to_owned());
        *bytes += read.len() as u64;
    }
}

#[async_trait]
impl Storage for CountingStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        self.inner
            .read(location)
            .await
            .inspect(|bytes| self.count(location, bytes))
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        self.inner
            .read_range(location, range)
            .await
            .inspect(|part| self.count(location, &part.bytes))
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
