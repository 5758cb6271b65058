//! The way to a store and its catalog.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::catalog_io::CatalogIo;
use icesonde_client::listing::AT_ONCE;
use icesonde_client::write_request::{MultipartStep, WriteRequest, WriteStatus};
use icesonde_core::subquery::{SubqueryRequest, SubqueryResult};
use icesonde_core::{Result, Storage, file_name, parent};
use icesonde_table::manifest_cache::ManifestDecoder;

/// Runs SQL for a change whose rows come from a query.
#[async_trait(?Send)]
pub trait QueryRunner {
    /// Runs a query to its end, and holds its rows.
    async fn query(&self, query: SubqueryRequest) -> Result<SubqueryResult>;

    /// Gives some of a query's rows from `offset` on, and past the last one none.
    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch>;
}

/// All that a change reads and writes through.
#[derive(Clone)]
pub struct WriteEnv {
    pub storage: Arc<dyn Storage>,
    pub decoder: Arc<dyn ManifestDecoder>,
    pub catalog_io: Arc<dyn CatalogIo>,
    pub queries: Arc<dyn QueryRunner>,
    pub bounds: MemoryLimits,
}

/// How much is held in memory at a time.
#[derive(Clone, Copy)]
pub struct MemoryLimits {
    /// A larger file goes up in parts of this size.
    pub part_bytes: usize,
    /// Of rows that wait for their files.
    pub waiting_bytes: usize,
    pub sorted_bytes: usize,
}

impl Default for MemoryLimits {
    fn default() -> Self {
        Self {
            part_bytes: 16 << 20,
            waiting_bytes: 96 << 20,
            sorted_bytes: 192 << 20,
        }
    }
}

/// New files that nothing names until a commit lands, each with the id of its multipart upload.
#[derive(Default)]
pub struct UncommittedFiles(RefCell<Vec<(String, Option<String>)>>);

impl UncommittedFiles {
    pub(crate) fn note(&self, location: &str, upload: Option<&String>) {
        self.0
            .borrow_mut()
            .push((location.to_owned(), upload.cloned()));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

impl WriteEnv {
    /// `location` must have a random part.
    pub(crate) async fn put_new(
        &self,
        location: &str,
        bytes: Vec<u8>,
        written: &UncommittedFiles,
    ) -> Result<()> {
        written.note(location, None);
        let put = WriteRequest::Put {
            location: location.to_owned(),
            bytes,
            condition: None,
            version_header: None,
        };
        match self.catalog_io.send(put).await? {
            WriteStatus::Done => Ok(()),
            WriteStatus::Absent(problem)
            | WriteStatus::Conflict(problem)
            | WriteStatus::Unknown(problem) => Err(problem),
        }
    }

    /// Only once the attempt has certainly failed. What cannot be deleted is left as an orphan.
    pub(crate) async fn discard(&self, written: &UncommittedFiles) {
        let removals =
            stream::iter(written.0.take().into_iter().rev()).map(async |(location, upload)| {
                if let Some(id) = upload {
                    // An upload that has ended is not found, which is no error.
                    self.catalog_io
                        .send(WriteRequest::Upload {
                            location: location.clone(),
                            step: MultipartStep::Abort { id },
                        })
                        .await?;
                }
                self.catalog_io
                    .delete(parent(&location), file_name(&location))
                    .await
            });
        removals
            .buffered(AT_ONCE)
            .try_collect::<()>()
            .await
            .unwrap_or_default();
    }
}
