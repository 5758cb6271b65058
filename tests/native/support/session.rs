//! The engine and the scanner on one connection, asked through the protocol as the page asks them.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_client::{Catalog, Connection, Found, Located, Target};
use icesonde_core::{Listed, Part, Result, Storage};
use icesonde_protocol::message::{SessionId, decode};
use icesonde_protocol::question::{Lend, OpenTable, Question, Request};
use icesonde_table::manifest_cache::InlineDecoder;
use icesonde_ui_model::sources::Source;
use icesonde_views::{EngineSession as Engine, Lender, ScannerSession};
use send_wrapper::SendWrapper;

/// For a session or a run.
pub fn new_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub struct Session {
    pub id: SessionId,
    pub source: Source,
    pub is_guessed: bool,
    engine: Arc<Engine>,
    scanner: ScannerSession,
}

impl Session {
    /// With no table open.
    pub fn new(source: Source) -> Self {
        let storage = storage(&source.connection);
        let engine = Arc::new(Engine::new(storage.clone(), Arc::new(InlineDecoder(storage.clone()))));
        let scanner = ScannerSession::new(storage, Arc::new(EngineLender(engine.clone())));
        Self { id: new_id(), source, is_guessed: false, engine, scanner }
    }

    pub async fn start(located: Located, catalog: Option<Rc<Catalog>>) -> Result<Rc<Self>> {
        let mut session = Self::new(Source::of_files(&located, catalog.clone()));
        if let Target::Metadata { location, found } = &located.target {
            let paths = located.connection.paths(location);
            let info = session.ask(OpenTable { location: location.clone(), paths }).await?;
            session.source = Source::of_table(&located, catalog, &info.name);
            session.is_guessed = matches!(found, Found::Guessed { .. });
        }
        Ok(Rc::new(session))
    }

    pub async fn ask<Q: Question>(&self, question: Q) -> Result<Q::Answer> {
        decode(&self.answer(question.into()).await).unwrap()
    }

    pub async fn answer(&self, request: Request) -> Vec<u8> {
        match request {
            Request::Engine(request) => self.engine.answer(request, &|_| ()).await,
            Request::Scanner(request) => self.scanner.answer(request).await,
            Request::Writer(_) => panic!("the writer has a session of its own"),
        }
    }
}

struct EngineLender(Arc<Engine>);

#[async_trait]
impl Lender for EngineLender {
    async fn ask(&self, question: Lend) -> Result<<Lend as Question>::Answer> {
        let answer = SendWrapper::new(self.0.answer(question.into(), &|_| ()));
        decode(&answer.await).unwrap()
    }
}

pub fn storage(connection: &Rc<Connection>) -> Arc<dyn Storage> {
    Arc::new(OwnedStorage(SendWrapper::new(connection.clone())))
}

/// [`Connection::storage`] only borrows its connection.
struct OwnedStorage(SendWrapper<Rc<Connection>>);

#[async_trait]
impl Storage for OwnedStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        let storage = self.0.storage();
        storage.read(location).await
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<Part> {
        let storage = self.0.storage();
        storage.read_range(location, range).await
    }

    async fn size(&self, location: &str) -> Result<u64> {
        let storage = self.0.storage();
        storage.size(location).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let storage = self.0.storage();
        storage.list(folder).await
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<Listed>> {
        let storage = self.0.storage();
        storage.list_all(folder).await
    }
}
