//! Storage by way of the page. No JavaScript value is held across an await, so the futures are `Send`.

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
use icesonde_table::manifest_cache::{ManifestDecoder, ManifestTask};
use icesonde_transaction::write_env::QueryRunner;
use icesonde_views::EngineClient;

use crate::port;

type FetchReply = Result<(Fetched, Vec<u8>)>;

thread_local! {
    static CALLS: PendingCalls<FetchReply> = PendingCalls::default();
}

pub(crate) fn deliver(id: u32, reply: FetchReply) {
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

pub struct RemoteStorage {
    pub session: SessionId,
}

impl RemoteStorage {
    async fn fetch(&self, location: &str, what: Fetch) -> FetchReply {
        self.call(location, what, &[]).await
    }

    async fn call(&self, location: &str, what: Fetch, payload: &[u8]) -> FetchReply {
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
        Ok(self.fetch(location, Fetch::Whole).await?.1.into())
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        let (fetched, bytes) = self.fetch(location, Fetch::Range(range)).await?;
        Ok(FilePart {
            bytes: bytes.into(),
            file_size: fetched.file_size,
        })
    }

    async fn size(&self, location: &str) -> Result<u64> {
        self.fetch(location, Fetch::Size)
            .await?
            .0
            .file_size
            .ok_or_else(|| Problem::size_hidden(location))
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        Ok(self.fetch(folder, Fetch::List).await?.0.listed)
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>> {
        Ok(self.fetch(folder, Fetch::ListAll).await?.0.listed)
    }
}

#[async_trait]
impl ManifestDecoder for RemoteStorage {
    async fn decode(
        &self,
        location: &str,
        task: &ManifestTask,
        is_repeat: bool,
    ) -> Result<Manifest> {
        decode(
            &self
                .fetch(
                    location,
                    Fetch::Decoded {
                        task: encode(task),
                        is_repeat,
                    },
                )
                .await?
                .1,
        )?
    }
}

#[async_trait]
impl EngineClient for RemoteStorage {
    async fn ask(&self, question: ShareMetadata) -> Result<<ShareMetadata as Question>::Answer> {
        decode(
            &self
                .fetch(
                    "",
                    Fetch::Relayed {
                        request: encode::<EngineRequest>(&question.into()),
                    },
                )
                .await?
                .1,
        )?
    }
}

#[async_trait(?Send)]
impl CatalogIo for RemoteStorage {
    async fn perform(&self, order: WriteRequest) -> Result<WriteResponse> {
        decode(&self.call("", Fetch::Write, &encode(&order)).await?.1)
    }

    fn now_ms(&self) -> i64 {
        js_sys::Date::now() as i64
    }
}

#[async_trait(?Send)]
impl QueryRunner for RemoteStorage {
    async fn query(&self, query: SubqueryRequest) -> Result<SubqueryResult> {
        decode(&self.fetch("", Fetch::Query(query)).await?.1)
    }

    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch> {
        let query = GridQuery::all(run);
        let request = encode::<ScannerRequest>(
            &ResultBatch {
                query,
                offset: offset as u32,
            }
            .into(),
        );
        ipc::decode(decode::<Result<_>>(
            &self.fetch("", Fetch::Scanner { request }).await?.1,
        )??)
    }
}
