//! Does the reads, the writes and the queries that a worker asks the page for.

use std::rc::Rc;

use icesonde_client::platform::{ResponseBody, WantedBytes};
use icesonde_client::{Connection, ListDepth};
use icesonde_core::{Problem, Result};
use icesonde_protocol::message::{Fetch, Fetched, SessionId, decode, encode};

use super::link::Program;
use super::manifests::{self, CacheUse};
use super::sessions;
use crate::net::{FileBytes, JsBytes, read_file};
use crate::sources::{LOCAL_SCHEME, local_connection};

/// What a worker has asked for.
pub struct WorkerFetch {
    /// The session whose connection is used.
    pub session: SessionId,
    /// The file or folder. It is empty for a request that is passed on.
    pub location: String,
    /// What the page is to do.
    pub what: Fetch,
    /// The bytes that came with the request.
    pub payload: JsBytes,
}

/// What the page sends back for a fetch.
#[derive(Default)]
pub struct FetchOutput {
    /// The file's size or the folder's listing.
    pub fetched: Fetched,
    /// The bytes read, or another worker's encoded result.
    pub payload: JsBytes,
}

impl FetchOutput {
    fn bytes(payload: impl Into<JsBytes>) -> Self {
        Self {
            fetched: Fetched::default(),
            payload: payload.into(),
        }
    }

    fn facts(fetched: Fetched) -> Self {
        Self {
            fetched,
            payload: JsBytes::default(),
        }
    }
}

/// Reads one file or folder for a session.
struct LocationReader<'a> {
    connection: Rc<Connection>,
    location: &'a str,
    /// A change does not wait for its store, as it may be in the middle of a commit.
    is_for_change: bool,
}

impl LocationReader<'_> {
    async fn run<T>(&self, read: impl AsyncFn() -> Result<T>) -> Result<T> {
        if self.is_for_change {
            read().await
        } else {
            self.connection.outlasting_outages(read).await
        }
    }

    async fn file(&self, wanted: WantedBytes) -> Result<FileBytes> {
        self.run(async || read_file(&self.connection, self.location, wanted.clone()).await)
            .await
    }

    async fn bytes(&self, wanted: WantedBytes) -> Result<FetchOutput> {
        let file = self.file(wanted).await?;
        let mut output = FetchOutput::bytes(file.bytes);
        output.fetched.file_size = file.file_size;
        Ok(output)
    }

    async fn size(&self) -> Result<FetchOutput> {
        let size = async || self.connection.size(self.location).await;
        Ok(FetchOutput::facts(Fetched {
            file_size: self.run(size).await?,
            listed: Vec::new(),
        }))
    }

    async fn listing(&self, depth: ListDepth) -> Result<FetchOutput> {
        let list = async || self.connection.list(self.location, depth).await;
        Ok(FetchOutput::facts(Fetched {
            file_size: None,
            listed: self.run(list).await?,
        }))
    }
}

/// Does a fetch. `relay` puts an encoded question to another worker, and gives its encoded answer.
pub async fn perform(
    fetch: WorkerFetch,
    relay: impl AsyncFn(Program, &[u8]) -> Result<JsBytes>,
) -> Result<FetchOutput> {
    let WorkerFetch {
        session,
        location,
        what,
        payload,
    } = fetch;
    let is_for_change = sessions::writer_handler(session).is_ok();
    // A change may read a dropped file, which its own connection does not reach.
    let connection = if location.starts_with(LOCAL_SCHEME) && is_for_change {
        local_connection(&location)?
    } else {
        sessions::connection(session)?
    };
    let reader = LocationReader {
        connection,
        location: &location,
        is_for_change,
    };

    match what {
        Fetch::List => reader.listing(ListDepth::Direct).await,
        Fetch::ListAll => reader.listing(ListDepth::All).await,
        Fetch::Size => reader.size().await,
        Fetch::Whole => reader.bytes(WantedBytes::Whole).await,
        Fetch::Range(range) => reader.bytes(WantedBytes::Range(range)).await,
        Fetch::Decoded { task, is_repeat } => {
            let cache_use = if is_repeat {
                CacheUse::Read
            } else {
                CacheUse::Fill
            };
            let read = reader.file(WantedBytes::Bulk);
            let decoded = manifests::fetch_and_decode(session, &location, task, cache_use, read);
            decoded.await.map(FetchOutput::bytes)
        }
        Fetch::Engine { request } => relay(Program::Engine, &request)
            .await
            .map(FetchOutput::bytes),
        Fetch::Scanner { request } => relay(Program::Scanner, &request)
            .await
            .map(FetchOutput::bytes),
        Fetch::Write => {
            let request = decode(&payload.to_vec())?;
            let handler = sessions::writer_handler(session)?;
            let catalog = handler.catalog().ok_or_else(Problem::cancelled)?;
            let response = catalog.perform(&reader.connection, request).await?;
            Ok(FetchOutput::bytes(&encode(&response)[..]))
        }
        Fetch::Pause { ms } => {
            reader.connection.platform().pause(ms).await;
            Ok(FetchOutput::default())
        }
        Fetch::Query(request) => {
            let handler = sessions::writer_handler(session)?;
            let result = handler.run_query(session, &request).await?;
            Ok(FetchOutput::bytes(&encode(&result)[..]))
        }
    }
}
