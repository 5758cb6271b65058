//! Storage by way of the page. No JavaScript value is held across an await, so the futures are `Send`.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use crate::port;
use arrow::array::RecordBatch;
use async_trait::async_trait;
use bytes::Bytes;
use futures::channel::oneshot;
use icesonde_commit::Clerk;
use icesonde_core::orders::{Order, Receipt};
use icesonde_core::{Listed, Part, Problem, Result, Storage};
use icesonde_insight::{Lender, ManifestDecoder, ManifestTask};
use icesonde_protocol::change::{Queried, Query};
use icesonde_protocol::grid::{GridQuery, Source};
use icesonde_protocol::ipc;
use icesonde_protocol::message::{Fetch, Fetched, FromWorker, SessionId, decode, encode};
use icesonde_protocol::question::{Lend, Question, Request, ResultBatch};
use icesonde_spec::manifest::Manifest;

type Reply = Result<(Fetched, Vec<u8>)>;

thread_local! {
    static WAITING: RefCell<HashMap<u32, oneshot::Sender<Reply>>> = RefCell::default();
    static NEXT_ID: Cell<u32> = const { Cell::new(0) };
}

pub fn deliver(id: u32, reply: Reply) {
    if let Some(sender) = WAITING.with_borrow_mut(|waiting| waiting.remove(&id)) {
        drop(sender.send(reply));
    }
}

/// Tells the page to stop a fetch that nobody waits for any more.
struct AbandonOnDrop(u32);

impl Drop for AbandonOnDrop {
    fn drop(&mut self) {
        if WAITING.with_borrow_mut(|waiting| waiting.remove(&self.0)).is_some() {
            port::send(&FromWorker::Abandon { id: self.0 }, &[]);
        }
    }
}

pub struct Remote {
    pub session: SessionId,
}

impl Remote {
    async fn fetch(&self, location: &str, what: Fetch) -> Reply {
        let id = NEXT_ID.replace(NEXT_ID.get().wrapping_add(1));
        let (sender, receiver) = oneshot::channel();
        WAITING.with_borrow_mut(|waiting| waiting.insert(id, sender));
        let _guard = AbandonOnDrop(id);
        port::send(&FromWorker::Fetch { id, session: self.session, location: location.to_owned(), what }, &[]);
        receiver.await.map_err(|_| Problem::cancelled())?
    }
}

#[async_trait]
impl Storage for Remote {
    async fn read(&self, location: &str) -> Result<Bytes> {
        Ok(self.fetch(location, Fetch::Whole).await?.1.into())
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<Part> {
        let (fetched, bytes) = self.fetch(location, Fetch::Range(range)).await?;
        Ok(Part { bytes: bytes.into(), file_size: fetched.file_size })
    }

    async fn size(&self, location: &str) -> Result<u64> {
        self.fetch(location, Fetch::Size).await?.0.file_size.ok_or_else(|| Problem::size_hidden(location))
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        Ok(self.fetch(folder, Fetch::List).await?.0.listed)
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<Listed>> {
        Ok(self.fetch(folder, Fetch::ListAll).await?.0.listed)
    }
}

#[async_trait]
impl ManifestDecoder for Remote {
    async fn decode(&self, location: &str, task: &ManifestTask, is_repeat: bool) -> Result<Manifest> {
        decode(&self.fetch(location, Fetch::Decoded { task: encode(task), is_repeat }).await?.1)?
    }
}

#[async_trait]
impl Lender for Remote {
    async fn ask(&self, question: Lend) -> Result<<Lend as Question>::Answer> {
        decode(&self.fetch("", Fetch::Relayed { request: encode::<Request>(&question.into()) }).await?.1)?
    }
}

#[async_trait(?Send)]
impl Clerk for Remote {
    async fn perform(&self, order: Order) -> Result<Receipt> {
        decode(&self.fetch("", Fetch::Order(order)).await?.1)
    }

    async fn query(&self, query: Query) -> Result<Queried> {
        decode(&self.fetch("", Fetch::Query(query)).await?.1)
    }

    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch> {
        let query = GridQuery { source: Source::Result { run }, sort: None, search: String::new() };
        let request = encode::<Request>(&ResultBatch { query, offset: offset as u32 }.into());
        ipc::decode(decode::<Result<_>>(&self.fetch("", Fetch::Scanner { request }).await?.1)??)
    }

    fn now_ms(&self) -> i64 {
        js_sys::Date::now() as i64
    }
}
