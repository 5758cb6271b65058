//! Storage by way of the page. No JavaScript value is held across an await, so the futures are
//! `Send`.

use std::ops::Range;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use bytes::Bytes;
use icesonde_client::catalog_io::CatalogIo;
use icesonde_client::write_request::{WriteRequest, WriteResponse};
use icesonde_core::subquery::{SubqueryRequest, SubqueryResult};
use icesonde_core::{FilePart, ListedFile, Problem, Result, Storage};
use icesonde_protocol::calls::PendingCalls;
use icesonde_protocol::grid::GridQuery;
use icesonde_protocol::ipc;
use icesonde_protocol::message::{Fetch, Fetched, FromWorker, SessionId, decode, encode};
use icesonde_protocol::question::{
    EngineRequest, Question, ResultBatch, ScannerRequest, ShareMetadata,
};
use icesonde_spec::manifest::Manifest;
use icesonde_table::manifest_decoder::{ManifestDecoder, ManifestFetch, ManifestTask};
use icesonde_transaction::write_env::QueryRunner;
use icesonde_views::EngineClient;

use crate::port;

/// The page's reply to a fetch that succeeded.
pub(crate) struct FetchReply {
    /// The file's size or the folder's listing.
    pub fetched: Fetched,
    /// The bytes read, or another worker's encoded result.
    pub payload: Vec<u8>,
}

thread_local! {
    static CALLS: PendingCalls<Result<FetchReply>> = PendingCalls::default();
}

/// Hands the page's reply to the fetch with this id, if that still waits.
pub(crate) fn deliver(id: u32, reply: Result<FetchReply>) {
    CALLS.with(|calls| calls.deliver(id, reply));
}

/// Tells the page to stop a fetch that nobody waits for any more.
struct AbandonOnDrop(u32);

impl Drop for AbandonOnDrop {
    fn drop(&mut self) {
        if CALLS.with(|calls| calls.cancel(self.0)) {
            port::send(&FromWorker::Abandon { id: self.0 }, &[]);
        }
    }
}

/// Does a session's reads, writes and queries by asking the page.
pub struct RemoteStorage {
    /// The session whose connection the page uses.
    pub session: SessionId,
}

impl RemoteStorage {
    async fn fetch(&self, location: &str, what: Fetch) -> Result<FetchReply> {
        self.call(location, what, &[]).await
    }

    async fn call(&self, location: &str, what: Fetch, payload: &[u8]) -> Result<FetchReply> {
        let (id, reply) = CALLS.with(|calls| calls.open(()));
        let _guard = AbandonOnDrop(id);
        port::send(
            &FromWorker::Fetch {
                id,
                session: self.session,
                location: location.to_owned(),
                what,
            },
            payload,
        );
        reply.await?
    }
}

#[async_trait]
impl Storage for RemoteStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        Ok(self.fetch(location, Fetch::Whole).await?.payload.into())
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        let FetchReply { fetched, payload } = self.fetch(location, Fetch::Range(range)).await?;
        Ok(FilePart {
            bytes: payload.into(),
            file_size: fetched.file_size,
        })
    }

    async fn size(&self, location: &str) -> Result<u64> {
        let reply = self.fetch(location, Fetch::Size).await?;
        reply
            .fetched
            .file_size
            .ok_or_else(|| Problem::size_hidden(location))
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        Ok(self.fetch(folder, Fetch::List).await?.fetched.listed)
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>> {
        Ok(self.fetch(folder, Fetch::ListAll).await?.fetched.listed)
    }
}

#[async_trait]
impl ManifestDecoder for RemoteStorage {
    async fn decode(
        &self,
        location: &str,
        task: &ManifestTask,
        fetch: ManifestFetch,
    ) -> Result<Manifest> {
        let is_repeat = matches!(fetch, ManifestFetch::Repeat);
        let task = encode(task);
        let reply = self
            .fetch(location, Fetch::Decoded { task, is_repeat })
            .await?;
        decode(&reply.payload)?
    }
}

#[async_trait]
impl EngineClient for RemoteStorage {
    async fn ask(&self, question: ShareMetadata) -> Result<<ShareMetadata as Question>::Answer> {
        let request = encode::<EngineRequest>(&question.into());
        let reply = self.fetch("", Fetch::Engine { request }).await?;
        decode(&reply.payload)?
    }
}

#[async_trait(?Send)]
impl CatalogIo for RemoteStorage {
    async fn perform(&self, request: WriteRequest) -> Result<WriteResponse> {
        let reply = self.call("", Fetch::Write, &encode(&request)).await?;
        decode(&reply.payload)
    }

    async fn pause(&self, ms: u32) -> Result<()> {
        self.fetch("", Fetch::Pause { ms }).await?;
        Ok(())
    }

    fn now_ms(&self) -> i64 {
        js_sys::Date::now() as i64
    }
}

#[async_trait(?Send)]
impl QueryRunner for RemoteStorage {
    async fn query(&self, query: SubqueryRequest) -> Result<SubqueryResult> {
        decode(&self.fetch("", Fetch::Query(query)).await?.payload)
    }

    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch> {
        let question = ResultBatch {
            query: GridQuery::all(run),
            offset: offset as u32,
        };
        let request = encode::<ScannerRequest>(&question.into());
        let reply = self.fetch("", Fetch::Scanner { request }).await?;
        let batch = decode::<Result<_>>(&reply.payload)??;
        ipc::decode(batch)
    }
}
