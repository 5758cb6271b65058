//! All that has been opened or dropped in this tab, which a query can name besides the open table.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_client::Connection;
use icesonde_core::relation::TableVersionRef;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName};
use icesonde_ui_model::listing;
use icesonde_ui_model::sources::{QuerySource, find};
use leptos::prelude::*;

use crate::session::Session;

pub const DROPPED: &str = "local://";

thread_local! {
    /// Newest first.
    static SOURCES: RefCell<Vec<QuerySource>> = RefCell::default();
    static CHANGED: ArcTrigger = ArcTrigger::new();
}

/// Replaces one of the same location.
pub fn remember(source: QuerySource) {
    SOURCES.with_borrow_mut(|all| {
        all.retain(|old| old.known.location != source.known.location);
        all.insert(0, source);
    });
    CHANGED.with(ArcTrigger::notify);
}

/// Lets go of a connection, and so of its keys.
pub fn forget(connection: &Rc<Connection>) {
    SOURCES.with_borrow_mut(|all| all.retain(|source| !Rc::ptr_eq(&source.connection, connection)));
    CHANGED.with(ArcTrigger::notify);
}

/// All but the open one. A view that calls this follows its changes.
pub fn others(open: &QuerySource) -> Vec<QuerySource> {
    CHANGED.with(ArcTrigger::track);
    SOURCES.with_borrow(|all| {
        all.iter()
            .filter(|one| one.known.location != open.known.location)
            .cloned()
            .collect()
    })
}

/// Whether another file has been dropped in the place of this one. A view that calls this follows its changes.
pub fn is_replaced(source: &QuerySource) -> bool {
    CHANGED.with(ArcTrigger::track);
    let replaces = |new: &QuerySource| {
        new.known.location == source.known.location
            && !Rc::ptr_eq(&new.connection, &source.connection)
    };
    source.known.location.starts_with(DROPPED)
        && SOURCES.with_borrow(|all| all.iter().any(replaces))
}

/// The way to a file that was dropped, or to one in a folder that was.
pub fn dropped(location: &str) -> Result<Rc<Connection>> {
    let holds = |source: &&QuerySource| {
        location
            .strip_prefix(&source.known.location)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    SOURCES
        .with_borrow(|all| Some(all.iter().find(holds)?.connection.clone()))
        .ok_or_else(|| {
            Problem::new(
                Cause::NotFound,
                "no such file has been dropped or chosen since the page was loaded",
            )
            .in_file(location)
            .remedy("Drop or choose it, or write a location such as s3://bucket/path.")
        })
}

/// `version` is the open table's. A session that had to be opened comes with the answer, and must outlive the query.
pub async fn resolve(
    open: &Session,
    version: &TableVersionRef,
    catalog: &str,
    name: &[String],
) -> Result<(ResolvedName, Option<Session>)> {
    let others = untrack(|| others(&open.source));
    let (other, part) = find(&open.source, &others, catalog, name, Session::start).await?;
    let (session, version) = match &other {
        Some(other) => (other, TableVersionRef::Pinned(None)),
        None => (open, version.clone()),
    };
    Ok((
        ResolvedName {
            session: session.id,
            target: session.source.target(version, part)?,
        },
        other,
    ))
}

/// The names that `SHOW TABLES` or `SHOW SCHEMAS` asks for.
pub async fn list(open: &Session, listed: NamesRequest) -> Result<NamesResponse> {
    let others = untrack(|| others(&open.source));
    listing::list(&open.source, &others, listed).await
}
