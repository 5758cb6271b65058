//! Runs the engine and the scanner on one connection, and asks them through the protocol as the
//! page does.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_client::{CatalogClient, Connection, Located, LocationContent, MetadataChoice};
use icesonde_core::{FilePart, ListedFile, Result, Storage};
use icesonde_protocol::message::{SessionId, decode};
use icesonde_protocol::question::{OpenTable, Question, ShareMetadata, WorkerRequest};
use icesonde_table::manifest_decoder::InlineDecoder;
use icesonde_ui_model::sources::QuerySource;
use icesonde_views::{EngineClient, EngineSession as Engine, ScannerSession};
use send_wrapper::SendWrapper;

/// Returns an id for a session or a run, which is unique in the process.
pub fn new_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A query has as many scanners as on a computer with four cores.
pub const SCANNER_COUNT: usize = 3;

/// A session is the engine and the scanner of one open table, file or catalog.
pub struct Session {
    /// The SQL worker names the session by this.
    pub id: SessionId,
    /// This says what is open, and resolves the names in a query.
    pub source: QuerySource,
    /// This is true if the table's current metadata file was only guessed.
    pub is_guessed: bool,
    engine: Arc<Engine>,
    /// The first holds the results, and the others only share long scans.
    pub scanners: [ScannerSession; SCANNER_COUNT],
}

impl Session {
    /// Starts a session with no table open.
    pub fn new(source: QuerySource) -> Self {
        let storage = storage(&source.connection);
        let engine = Arc::new(Engine::new(
            storage.clone(),
            Arc::new(InlineDecoder(storage.clone())),
        ));
        let engine_client = Arc::new(LocalEngineClient(engine.clone()));
        let scanners =
            std::array::from_fn(|_| ScannerSession::new(storage.clone(), engine_client.clone()));
        Self {
            id: new_id(),
            source,
            is_guessed: false,
            engine,
            scanners,
        }
    }

    /// Starts a session on a location, and opens the table if the location holds one.
    pub async fn start(located: Located, catalog: Option<Rc<CatalogClient>>) -> Result<Rc<Self>> {
        let mut session = Self::new(QuerySource::from_files(&located, catalog.clone()));
        if let LocationContent::Metadata {
            location,
            choice: found,
        } = &located.content
        {
            let paths = located.connection.path_resolution(location);
            let info = session
                .ask(OpenTable {
                    location: location.clone(),
                    paths,
                })
                .await?;
            session.source = QuerySource::from_table(&located, catalog, &info.name);
            session.is_guessed = matches!(found, MetadataChoice::Guessed { .. });
        }
        Ok(Rc::new(session))
    }

    /// Sends a question to the engine or the scanner, and decodes the answer.
    pub async fn ask<Q: Question>(&self, question: Q) -> Result<Q::Answer> {
        decode(&self.answer(question.into()).await).unwrap()
    }

    /// Returns the encoded answer to a request for the engine or the scanner.
    pub async fn answer(&self, request: WorkerRequest) -> Vec<u8> {
        match request {
            WorkerRequest::Engine(request) => self.engine.answer(request, &|_| ()).await,
            WorkerRequest::Scanner(request) => self.scanners[0].answer(request).await,
            WorkerRequest::Writer(_) => panic!("the writer has a session of its own"),
        }
    }
}

/// This lets the scanner ask the engine directly, with no worker between them.
struct LocalEngineClient(Arc<Engine>);

#[async_trait]
impl EngineClient for LocalEngineClient {
    async fn ask(&self, question: ShareMetadata) -> Result<<ShareMetadata as Question>::Answer> {
        let answer = SendWrapper::new(self.0.answer(question.into(), &|_| ()));
        decode(&answer.await).unwrap()
    }
}

/// Returns a storage that reads through the connection and keeps it alive.
pub fn storage(connection: &Rc<Connection>) -> Arc<dyn Storage> {
    Arc::new(OwnedStorage(SendWrapper::new(connection.clone())))
}

/// This owns a connection, which [`Connection::storage`] only borrows.
struct OwnedStorage(SendWrapper<Rc<Connection>>);

#[async_trait]
impl Storage for OwnedStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        let storage = self.0.storage();
        storage.read(location).await
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        let storage = self.0.storage();
        storage.read_range(location, range).await
    }

    async fn size(&self, location: &str) -> Result<u64> {
        let storage = self.0.storage();
        storage.size(location).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let storage = self.0.storage();
        storage.list(folder).await
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let storage = self.0.storage();
        storage.list_all(folder).await
    }
}
