//! All that has been opened or dropped in this tab, which a query can name besides the open table.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_client::Connection;
use icesonde_core::{Cause, Problem, Result};
use icesonde_ui_model::sources::QuerySource;
use leptos::prelude::*;

/// The location of every file that was dropped or picked starts with this.
pub const LOCAL_SCHEME: &str = "local://";

thread_local! {
    /// The sources, newest first.
    static SOURCES: RefCell<Vec<QuerySource>> = RefCell::default();
    static CHANGED: ArcTrigger = ArcTrigger::new();
}

/// Adds a source, in the place of any that has the same location.
pub fn remember(source: QuerySource) {
    SOURCES.with_borrow_mut(|sources| {
        sources.retain(|old| old.known.location != source.known.location);
        sources.insert(0, source);
    });
    CHANGED.with(ArcTrigger::notify);
}

/// Removes the sources that use a connection, and so lets go of its keys.
pub fn forget(connection: &Rc<Connection>) {
    SOURCES.with_borrow_mut(|sources| {
        sources.retain(|source| !Rc::ptr_eq(&source.connection, connection))
    });
    CHANGED.with(ArcTrigger::notify);
}

/// Returns every source but the open one. A reactive closure that calls this tracks them.
pub fn others(open: &QuerySource) -> Vec<QuerySource> {
    CHANGED.with(ArcTrigger::track);
    SOURCES.with_borrow(|sources| {
        sources
            .iter()
            .filter(|source| source.known.location != open.known.location)
            .cloned()
            .collect()
    })
}

/// Whether another file has been dropped in the place of this one.
///
/// A reactive closure that calls this tracks the sources.
pub fn is_replaced(source: &QuerySource) -> bool {
    CHANGED.with(ArcTrigger::track);
    let replaces = |new: &QuerySource| {
        new.known.location == source.known.location
            && !Rc::ptr_eq(&new.connection, &source.connection)
    };
    source.known.location.starts_with(LOCAL_SCHEME)
        && SOURCES.with_borrow(|sources| sources.iter().any(replaces))
}

/// Returns the connection that reads a dropped file, or a file in a dropped folder.
pub fn local_connection(location: &str) -> Result<Rc<Connection>> {
    let contains_location = |source: &&QuerySource| {
        location
            .strip_prefix(&source.known.location)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    SOURCES
        .with_borrow(|sources| Some(sources.iter().find(contains_location)?.connection.clone()))
        .ok_or_else(|| {
            Problem::new(
                Cause::NotFound,
                "no such file has been dropped or chosen since the page was loaded",
            )
            .in_file(location)
            .with_remedy("Drop or choose the file, or write a location such as s3://bucket/path.")
        })
}
