//! What a query can name besides the open table: all that has been opened or dropped in this tab, and locations on
//! their stores.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_access::{Address, S3Options, Scheme, is_absence};
use icesonde_present::names::{self, Known, Meaning};
use icesonde_protocol::sql::{Resolved, Target};
use icesonde_storage::{Cause, Problem, Result};
use leptos::prelude::*;

use crate::net::Store;
use crate::session::{Opened, Session};

#[derive(Clone)]
pub struct Source {
    pub known: Known,
    pub address: Address,
    pub store: Rc<Store>,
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
pub fn forget(store: &Rc<Store>) {
    SOURCES.with_borrow_mut(|all| all.retain(|source| !Rc::ptr_eq(&source.store, store)));
    CHANGED.with(ArcTrigger::notify);
}

/// All but the open one. A view that calls this follows its changes.
pub fn others(open: &Source) -> Vec<Source> {
    CHANGED.with(ArcTrigger::track);
    SOURCES.with_borrow(|all| all.iter().filter(|one| one.known.location != open.known.location).cloned().collect())
}

/// `at` is the open table's pin. A session that had to be opened comes with the answer, and must outlive the query.
pub async fn resolve(open: &Session, at: Option<String>, name: &[String]) -> Result<(Resolved, Option<Session>)> {
    let others = untrack(|| others(&open.source));
    let known: Vec<_> = others.iter().map(|source| source.known.clone()).collect();
    let (meaning, part) = names::meaning(name, &open.source.known, &known)?;
    let other = match meaning {
        Meaning::Open => None,
        Meaning::Known(place) => Some(Session::of_source(&others[place]).await?),
        Meaning::Written(text) => {
            let address = Address::parse(&text)?;
            Some(Session::for_query(store_for(&address, &open.source, &others)?, &address).await?)
        }
        Meaning::Beside(locations) => {
            Some(first_there(&open.source, &locations).await?.ok_or_else(|| names::unknown(name, &known))?)
        }
    };
    let session = other.as_ref().unwrap_or(open);
    let target = match &session.opened {
        Opened::Table { .. } => {
            Target::Table { name: session.source.known.name.clone(), at: at.filter(|_| other.is_none()), part }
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

async fn first_there(open: &Source, locations: &[String]) -> Result<Option<Session>> {
    for location in locations {
        let session = Session::for_query(open.store.clone(), &Address::parse(&Address::text_for(location))?).await;
        match session {
            Ok(session) if matches!(session.opened, Opened::Table { .. }) || session.has_files().await => {
                return Ok(Some(session));
            }
            Err(problem) if !is_absence(&problem) => return Err(problem),
            _ => {}
        }
    }
    Ok(None)
}

/// The connection that is already open on that bucket, or else the newest one to any.
fn store_for(address: &Address, open: &Source, others: &[Source]) -> Result<Rc<Store>> {
    let root = |location: &str| {
        Scheme::split(location).map(|(scheme, rest)| (scheme, rest.split('/').next().map(str::to_owned)))
    };
    let mut like_it = std::iter::once(open).chain(others).filter(|source| source.address.scheme == address.scheme);
    let on_bucket = like_it.clone().find(|source| root(&source.address.location) == root(&address.location));
    match (address.scheme, on_bucket.or(like_it.next())) {
        (Scheme::S3, Some(source)) => Ok(source.store.clone()),
        (Scheme::S3, None) => Err(Problem::new(Cause::BadInput, "no connection to an S3 store is open in this tab")
            .in_file(&address.location)
            .remedy("Open it, or any table on its store, with Open… first.")),
        _ => Store::new(address, &S3Options::default()).map(Rc::new),
    }
}
