//! Finds what the names in a query stand for, among the open table and the tab's other sources.

use icesonde_core::relation::TableVersionRef;
use icesonde_core::{Cause, Result};
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, ResolvedTarget};
use icesonde_ui_model::lookup::FoundTable;
use icesonde_ui_model::view_lookup::find_view;
use icesonde_ui_model::{listing, lookup};
use leptos::prelude::untrack;

use crate::session::Session;
use crate::sources;

/// What one name in a query stands for.
pub struct NameResolution {
    /// The answer for the SQL worker.
    pub name: ResolvedName,
    /// The session that had to be opened for the name, if any. It must outlive the query.
    pub opened: Option<Session>,
}

/// Resolves a name. The open table is read at `version`, and any other at its current snapshot.
/// A name that no table has may be a view's.
pub async fn resolve_name(
    open: &Session,
    version: &TableVersionRef,
    catalog: &str,
    name: &[String],
) -> Result<NameResolution> {
    let others = untrack(|| sources::others(&open.source));
    let found = lookup::resolve_name(&open.source, &others, catalog, name, Session::start).await;
    let FoundTable {
        other: opened,
        metadata_table,
    } = match found {
        Err(problem) if problem.cause == Cause::NotFound => {
            let view = find_view(&open.source, catalog, name)
                .await?
                .ok_or(problem)?;
            let name = ResolvedName {
                session: open.id,
                target: ResolvedTarget::View(view.into()),
            };
            return Ok(NameResolution { name, opened: None });
        }
        found => found?,
    };
    let (session, version) = match &opened {
        Some(other) => (other, TableVersionRef::Pinned(None)),
        None => (open, version.clone()),
    };

    let name = ResolvedName {
        session: session.id,
        target: session.source.scan_target(version, metadata_table)?,
    };
    Ok(NameResolution { name, opened })
}

/// Lists the names that `SHOW TABLES` or `SHOW SCHEMAS` asks for.
pub async fn list_names(open: &Session, request: NamesRequest) -> Result<NamesResponse> {
    let others = untrack(|| sources::others(&open.source));
    listing::list_names(&open.source, &others, request).await
}
