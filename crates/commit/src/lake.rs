//! The way to a store and its catalog.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::orders::{Order, Receipt, Upload, Verdict};
use icesonde_core::{Result, Storage, file_name, parent};
use icesonde_insight::ManifestDecoder;
use icesonde_protocol::change::{Queried, Query};

use crate::AT_ONCE;

#[async_trait(?Send)]
pub trait Clerk {
    async fn perform(&self, order: Order) -> Result<Receipt>;

    async fn query(&self, query: Query) -> Result<Queried>;

    /// Some of a query's rows from `offset` on, and past the last one none.
    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch>;

    /// By this computer's clock.
    fn now_ms(&self) -> i64;
}

#[derive(Clone)]
pub struct Lake {
    pub storage: Arc<dyn Storage>,
    pub decoder: Arc<dyn ManifestDecoder>,
    pub clerk: Arc<dyn Clerk>,
    pub bounds: Bounds,
}

/// How much is held in memory at a time.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// A larger file goes up in parts of this size.
    pub part_bytes: usize,
    /// Of rows that wait for their files.
    pub waiting_bytes: usize,
    pub sorted_bytes: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { part_bytes: 16 << 20, waiting_bytes: 96 << 20, sorted_bytes: 192 << 20 }
    }
}

/// New files that nothing names until a commit lands, each with the id of its multipart upload.
#[derive(Default)]
pub(crate) struct Written(RefCell<Vec<(String, Option<String>)>>);

impl Written {
    pub fn note(&self, location: &str, upload: Option<&String>) {
        self.0.borrow_mut().push((location.to_owned(), upload.cloned()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

impl Lake {
    /// `None` if what it names is not there.
    pub(crate) async fn ask(&self, order: Order) -> Result<Option<Receipt>> {
        let receipt = self.clerk.perform(order).await?;
        match receipt.verdict {
            Verdict::Done => Ok(Some(receipt)),
            Verdict::Absent(_) => Ok(None),
            Verdict::Conflict(problem) | Verdict::Unknown(problem) => Err(problem),
        }
    }

    pub(crate) async fn send(&self, order: Order) -> Result<Verdict> {
        Ok(self.clerk.perform(order).await?.verdict)
    }

    /// `location` must have a random part.
    pub(crate) async fn put_new(&self, location: &str, bytes: Vec<u8>, written: &Written) -> Result<()> {
        written.note(location, None);
        let put = Order::Put { location: location.to_owned(), bytes, condition: None, version_header: None };
        match self.send(put).await? {
            Verdict::Done => Ok(()),
            Verdict::Absent(problem) | Verdict::Conflict(problem) | Verdict::Unknown(problem) => Err(problem),
        }
    }

    pub(crate) async fn delete(&self, folder: &str, name: &str) -> Result<()> {
        self.ask(Order::Delete { folder: folder.to_owned(), name: name.to_owned() }).await.map(drop)
    }

    /// Only once the attempt has certainly failed. What cannot be deleted is left as an orphan.
    pub(crate) async fn discard(&self, written: &Written) {
        let removals = stream::iter(written.0.take().into_iter().rev()).map(async |(location, upload)| {
            if let Some(id) = upload {
                // An upload that has ended is not found, which is no error.
                self.send(Order::Upload { location: location.clone(), step: Upload::Abort { id } }).await?;
            }
            self.delete(parent(&location), file_name(&location)).await
        });
        removals.buffered(AT_ONCE).try_collect::<()>().await.unwrap_or_default();
    }
}
