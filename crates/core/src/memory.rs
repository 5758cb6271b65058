use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Cause, FilePart, ListedFile, Problem, Result, Storage};

/// One read made of a [`MemoryStorage`]. No range means the whole file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordedRead {
    pub location: String,
    pub range: Option<Range<u64>>,
}

/// Storage for native tests, which records its reads. A file put later counts as modified later.
#[derive(Default)]
pub struct MemoryStorage {
    state: Mutex<MemoryState>,
    /// Behaves as a plain web server.
    pub refuses_listing: bool,
    /// Behaves as a store whose CORS rule hides `Content-Range`.
    pub hides_sizes: bool,
}

#[derive(Default)]
struct MemoryState {
    files: BTreeMap<String, (Bytes, i64)>,
    reads: Vec<RecordedRead>,
    clock: i64,
}

impl MemoryStorage {
    pub fn put(&self, location: &str, bytes: impl Into<Bytes>) {
        let mut state = self.state();
        state.clock += 1;
        let file = (bytes.into(), state.clock);
        state.files.insert(location.to_owned(), file);
    }

    pub fn put_folder(&self, location: &str, folder: &Path) -> std::io::Result<()> {
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let inner = format!("{location}/{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_dir() {
                self.put_folder(&inner, &entry.path())?;
            } else {
                self.put(&inner, std::fs::read(entry.path())?);
            }
        }
        Ok(())
    }

    pub fn remove(&self, location: &str) -> Option<Bytes> {
        self.state().files.remove(location).map(|(bytes, _)| bytes)
    }

    /// The reads since the last call.
    pub fn take_reads(&self) -> Vec<RecordedRead> {
        std::mem::take(&mut self.state().reads)
    }

    fn state(&self) -> MutexGuard<'_, MemoryState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn file(&self, location: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        let mut state = self.state();
        state.reads.push(RecordedRead {
            location: location.to_owned(),
            range,
        });
        let file = state.files.get(location).map(|(bytes, _)| bytes.clone());
        file.ok_or_else(|| Problem::new(Cause::NotFound, "there is no such file").in_file(location))
    }
}

#[async_trait]
impl Storage for MemoryStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        self.file(location, None)
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        let file = self.file(location, Some(range.clone()))?;
        let size = file.len() as u64;
        let bytes = file.slice(range.start.min(size) as usize..range.end.min(size) as usize);
        Ok(FilePart {
            bytes,
            file_size: (!self.hides_sizes).then_some(size),
        })
    }

    async fn size(&self, location: &str) -> Result<u64> {
        Ok(self.file(location, Some(0..1))?.len() as u64)
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        Ok(self
            .list_all(folder)
            .await?
            .into_iter()
            .filter(|one| !one.name.contains('/'))
            .collect())
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>> {
        if self.refuses_listing {
            return Err(Problem::new(Cause::NotListable, "this store cannot list").in_file(folder));
        }
        let listed = |(at, (bytes, time)): (&String, &(Bytes, i64))| {
            let name = at.strip_prefix(folder)?.strip_prefix('/')?.to_owned();
            Some(ListedFile {
                name,
                size: Some(bytes.len() as u64),
                modified_ms: Some(*time),
            })
        };
        Ok(self.state().files.iter().filter_map(listed).collect())
    }
}
