//! What the page keeps for each session, so that it can serve the workers' requests.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::future::LocalBoxFuture;
use icesonde_client::{CatalogClient, Connection};
use icesonde_core::subquery::{SubqueryRequest, SubqueryResult};
use icesonde_core::{Problem, Result};
use icesonde_protocol::message::SessionId;

/// Answers the requests that only a change may make. Only a session that has one can write.
pub trait WriterCallHandler {
    /// Returns the catalog that performs the writes, or `None` for a table that takes no commit.
    fn catalog(&self) -> Option<Rc<CatalogClient>>;

    /// Runs a query, whose result the scanner then holds under `session`.
    fn run_query<'a>(
        &'a self,
        session: SessionId,
        request: &'a SubqueryRequest,
    ) -> LocalBoxFuture<'a, Result<SubqueryResult>>;
}

struct ConnectedSession {
    /// It is `None` for a session that reads no file.
    connection: Option<Rc<Connection>>,
    /// The location of the table's metadata file, once the engine has opened it.
    metadata_location: Option<String>,
    /// Whether the engine has crashed since it last opened the table.
    is_lost: bool,
    writer_handler: Option<Rc<dyn WriterCallHandler>>,
}

thread_local! {
    static SESSIONS: RefCell<HashMap<SessionId, ConnectedSession>> = RefCell::default();
}

/// Registers a new session, whose files are read through `connection`.
pub fn insert(
    id: SessionId,
    connection: Option<Rc<Connection>>,
    writer_handler: Option<Rc<dyn WriterCallHandler>>,
) {
    let session = ConnectedSession {
        connection,
        metadata_location: None,
        is_lost: false,
        writer_handler,
    };
    SESSIONS.with_borrow_mut(|sessions| sessions.insert(id, session));
}

/// Forgets a session, so that all later requests for it fail as cancelled.
pub fn remove(id: SessionId) {
    SESSIONS.with_borrow_mut(|sessions| sessions.remove(&id));
}

/// Fails if the session has been closed.
pub fn check_open(id: SessionId) -> Result<()> {
    let is_open = SESSIONS.with_borrow(|sessions| sessions.contains_key(&id));
    is_open.then_some(()).ok_or_else(Problem::cancelled)
}

/// Returns a session's connection. An error means that the session has been closed.
pub fn connection(id: SessionId) -> Result<Rc<Connection>> {
    SESSIONS
        .with_borrow(|sessions| sessions.get(&id)?.connection.clone())
        .ok_or_else(Problem::cancelled)
}

/// Returns a change's handler. An error means that the session is closed, or is not a change's.
pub fn writer_handler(id: SessionId) -> Result<Rc<dyn WriterCallHandler>> {
    SESSIONS
        .with_borrow(|sessions| sessions.get(&id)?.writer_handler.clone())
        .ok_or_else(Problem::cancelled)
}

/// Records that the engine has opened this metadata file for the session.
pub fn mark_open(id: SessionId, metadata_location: &str) {
    SESSIONS.with_borrow_mut(|sessions| {
        if let Some(session) = sessions.get_mut(&id) {
            session.metadata_location = Some(metadata_location.to_owned());
            session.is_lost = false;
        }
    });
}

/// Records that the engine has crashed, and so has no table open.
pub fn mark_all_lost() {
    SESSIONS.with_borrow_mut(|sessions| {
        for session in sessions.values_mut() {
            session.is_lost = true;
        }
    });
}

/// Returns the metadata file that the engine must open again, if it has lost the session's table.
pub fn lost_metadata_location(id: SessionId) -> Option<String> {
    SESSIONS.with_borrow(|sessions| {
        let session = sessions.get(&id).filter(|session| session.is_lost)?;
        session.metadata_location.clone()
    })
}
