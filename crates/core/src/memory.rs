//! A [`Storage`] in memory, for native tests and the engine's warm-up.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Cause, FilePart, ListedFile, Problem, Result, Storage, lock};

/// One read that was made of a [`MemoryStorage`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordedRead {
    /// The file that was asked for, whether or not it exists.
    pub location: String,
    /// The bytes that were asked for, or `None` for the whole file.
    pub range: Option<Range<u64>>,
}

/// Storage in memory, which records its reads. A file put later counts as modified later.
#[derive(Default)]
pub struct MemoryStorage {
    state: Mutex<MemoryState>,
    /// Whether every listing fails, as on a plain web server.
    pub refuses_listing: bool,
    /// Whether a range read leaves out the file's size, as when a store's CORS rule hides
    /// `Content-Range`.
    pub hides_sizes: bool,
}

#[derive(Default)]
struct MemoryState {
    files: BTreeMap<String, MemoryFile>,
    reads: Vec<RecordedRead>,
    /// Moves on by one with each file that is put.
    clock_ms: i64,
}

struct MemoryFile {
    bytes: Bytes,
    modified_ms: i64,
}

impl MemoryStorage {
    /// Stores a file, in place of any that was at `location`.
    pub fn put(&self, location: &str, bytes: impl Into<Bytes>) {
        let mut state = self.state();
        state.clock_ms += 1;
        let file = MemoryFile {
            bytes: bytes.into(),
            modified_ms: state.clock_ms,
        };
        state.files.insert(location.to_owned(), file);
    }

    /// Copies a folder of this computer, with all that is below it, to `location`.
    pub fn put_folder(&self, location: &str, folder: &Path) -> std::io::Result<()> {
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let child = format!("{location}/{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_dir() {
                self.put_folder(&child, &entry.path())?;
            } else {
                self.put(&child, std::fs::read(entry.path())?);
            }
        }
        Ok(())
    }

    /// Removes a file and gives its bytes, or `None` if there was none.
    pub fn remove(&self, location: &str) -> Option<Bytes> {
        self.state().files.remove(location).map(|file| file.bytes)
    }

    /// Gives the reads that were made since the last call, in their order.
    pub fn take_reads(&self) -> Vec<RecordedRead> {
        std::mem::take(&mut self.state().reads)
    }

    fn state(&self) -> MutexGuard<'_, MemoryState> {
        lock(&self.state)
    }

    /// Records a read of `range`, and gives the whole file.
    fn record_read(&self, location: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        let mut state = self.state();
        state.reads.push(RecordedRead {
            location: location.to_owned(),
            range,
        });
        match state.files.get(location) {
            Some(file) => Ok(file.bytes.clone()),
            None => Err(Problem::new(Cause::NotFound, "there is no such file").in_file(location)),
        }
    }
}

#[async_trait]
impl Storage for MemoryStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        self.record_read(location, None)
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        let file = self.record_read(location, Some(range.clone()))?;
        let size = file.len() as u64;
        let bytes = file.slice(range.start.min(size) as usize..range.end.min(size) as usize);
        Ok(FilePart {
            bytes,
            file_size: (!self.hides_sizes).then_some(size),
        })
    }

    async fn size(&self, location: &str) -> Result<u64> {
        Ok(self.record_read(location, Some(0..1))?.len() as u64)
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let mut files = self.list_all(folder).await?;
        files.retain(|file| !file.name.contains('/'));
        Ok(files)
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>> {
        if self.refuses_listing {
            return Err(
                Problem::new(Cause::NotListable, "this storage cannot list files").in_file(folder),
            );
        }
        let state = self.state();
        let files = state.files.iter().filter_map(|(location, file)| {
            Some(ListedFile {
                name: location.strip_prefix(folder)?.strip_prefix('/')?.to_owned(),
                size: Some(file.bytes.len() as u64),
                modified_ms: Some(file.modified_ms),
            })
        });
        Ok(files.collect())
    }
}
