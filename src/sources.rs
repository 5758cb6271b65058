//! What a query can name besides the open table: all that has been opened or dropped in this tab, and locations on
//! their stores.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_access::{Address, Catalog, Connection, Origin, Scheme, Settings, is_absence};
use icesonde_present::names::{self, Known, Meaning};
use icesonde_protocol::scan::{MetadataTable, Version};
use icesonde_protocol::sql::{Resolved, Target};
use icesonde_storage::{Cause, Problem, Result};
use leptos::prelude::*;

use crate::session::{Opened, Session};

pub const DROPPED: &str = "local://";

#[derive(Clone)]
pub struct Source {
    pub known: Known,
    pub origin: Origin,
    pub connection: Rc<Connection>,
    pub catalog: Option<Rc<Catalog>>,
    pub is_table: bool,
}

thread_local! {
    /// Newest first.
    static SOURCES: RefCell<Vec<Source>> = RefCell::default();
    static CHANGED: ArcTrigger = ArcTrigger::new();
}

/// Replaces one of the same location, and a file of the same name.
pub fn remember(source: Source) {
    SOURCES.with_borrow_mut(|all| {
        all.retain(|old| {
            old.known.location != source.known.location && (old.is_table || old.known.name != source.known.name)
        });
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
pub fn others(open: &Source) -> Vec<Source> {
    CHANGED.with(ArcTrigger::track);
    SOURCES.with_borrow(|all| all.iter().filter(|one| one.known.location != open.known.location).cloned().collect())
}

/// The way to a file that was dropped, or to one in a folder that was.
pub fn dropped(location: &str) -> Result<Rc<Connection>> {
    let holds = |source: &&Source| {
        location.strip_prefix(&source.known.location).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    SOURCES.with_borrow(|all| Some(all.iter().find(holds)?.connection.clone())).ok_or_else(|| {
        Problem::new(Cause::NotFound, "no such file has been dropped or chosen since the page was loaded")
            .in_file(location)
            .remedy("Drop or choose it, or write a location such as s3://bucket/path.")
    })
}

/// `version` is the open table's. A session that had to be opened comes with the answer, and must outlive the query.
pub async fn resolve(open: &Session, version: &Version, name: &[String]) -> Result<(Resolved, Option<Session>)> {
    let (other, part) = find(&open.source, name).await?;
    let session = other.as_ref().unwrap_or(open);
    let target = match &session.opened {
        Opened::Table(_) => {
            let version = if other.is_none() { version.clone() } else { Version::Pinned(None) };
            Target::Table { name: session.source.known.name.clone(), version, part }
        }
        Opened::File(location) | Opened::Files(location) if part.is_none() => {
            Target::Files { location: location.clone() }
        }
        Opened::File(location) | Opened::Files(location) => {
            return Err(Problem::new(Cause::BadInput, "only an Iceberg table has metadata tables")
                .in_file(location)
                .remedy("Name the file alone."));
        }
    };
    Ok((Resolved { session: session.id, target }, other))
}

/// No session for the open table.
async fn find(open: &Source, name: &[String]) -> Result<(Option<Session>, Option<MetadataTable>)> {
    let others = untrack(|| others(open));
    let known: Vec<_> = others.iter().map(|source| source.known.clone()).collect();
    let mut has_asked_catalog = false;
    for (full_name, part) in names::in_catalog(name, &open.known, &known) {
        let Some(origin) = open.catalog.as_ref().and_then(|catalog| catalog.origin_of(&full_name)) else { break };
        match origin.locate().await {
            Err(problem) if problem.cause == Cause::NotFound => has_asked_catalog = true,
            located => return Ok((Some(Session::start(located?, open.catalog.clone()).await?), part)),
        }
    }
    let (meaning, part) = names::meaning(name, &open.known, &known)?;
    let other = match meaning {
        Meaning::Open => None,
        Meaning::Known(place) => Some(Session::of_source(&others[place]).await?),
        Meaning::Written(text) => {
            let address = Address::parse(&text)?;
            Some(Session::for_query(connection_for(&address, open, &others).await?, address).await?)
        }
        // A dropped table may have left its folder behind.
        Meaning::Beside(_) if has_asked_catalog => return Err(names::unknown(name, &known)),
        Meaning::Beside(locations) => {
            Some(first_there(open, &locations).await?.ok_or_else(|| names::unknown(name, &known))?)
        }
    };
    Ok((other, part))
}

async fn first_there(open: &Source, locations: &[String]) -> Result<Option<Session>> {
    for address in locations.iter().filter_map(|location| Address::parse(&Address::text_for(location)).ok()) {
        match Session::for_query(open.connection.clone(), address).await {
            Ok(session) if matches!(session.opened, Opened::Table(_)) || session.has_files().await => {
                return Ok(Some(session));
            }
            Err(problem) if !is_absence(&problem) => return Err(problem),
            _ => {}
        }
    }
    Ok(None)
}

/// The connection that is already open on that bucket, or else the newest one to any.
async fn connection_for(address: &Address, open: &Source, others: &[Source]) -> Result<Rc<Connection>> {
    if !matches!(address.scheme, Scheme::S3 | Scheme::Other) {
        return Connection::new(open.connection.tab(), address, &Settings::default()).await;
    }
    let bucket = |location: &str| location.split('/').nth(2).map(str::to_owned);
    let mut on_s3 = std::iter::once(open).chain(others).filter(|source| source.connection.is_s3());
    let on_bucket = on_s3.clone().find(|source| bucket(&source.known.location) == bucket(&address.location));
    on_bucket.or(on_s3.next()).map(|source| source.connection.clone()).ok_or_else(|| {
        Problem::new(Cause::BadInput, "no connection to an S3 store is open in this tab")
            .in_file(&address.location)
            .remedy("Open it, or any table on its store, with Open… first.")
    })
}
