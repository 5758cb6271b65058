//! The tables that a ranking examines.

use icesonde_client::{
    CatalogEntry, ConnectionSettings, EntryKind, OpenRequest, Opened, dotted, enter,
};
use icesonde_core::catalog::TableIdentity;
use icesonde_core::coverage::LoadExtent;
use icesonde_core::selection::FileScope;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::diagnosis::{AnalysisRequest, HealthReport, Topic};
use icesonde_protocol::question::{CheckHealth, LoadSnapshot, PinSnapshot};
use icesonde_ui_model::ranking::RankedTable;
use icesonde_ui_model::route::{OpenTarget, StatementTarget};

use super::{BrowsedCatalog, folder_sharing, subject};
use crate::net::BrowserPlatform;
use crate::now_ms;
use crate::session::Session;
use crate::workers::ask;

#[derive(Clone)]
pub enum RankingCandidates {
    Catalog(BrowsedCatalog),
    /// Of the demo, or of a local folder.
    Locations(Vec<String>),
}

impl RankingCandidates {
    /// With how many namespaces and folders were not looked into.
    pub async fn list(&self) -> (Vec<CatalogEntry>, usize) {
        match self {
            Self::Catalog(browsing) => {
                let mut search = browsing.catalog.search("", &|_| ()).await;
                search.found.retain(|entry| {
                    matches!(entry.kind, EntryKind::Table | EntryKind::GuessedTable)
                });
                (search.found, search.skipped + search.problems.len())
            }
            Self::Locations(all) => {
                let entry = |location: &String| CatalogEntry {
                    name: location.split('/').skip(2).map(str::to_owned).collect(),
                    kind: EntryKind::Table,
                    location: location.clone(),
                };
                (all.iter().map(entry).collect(), 0)
            }
        }
    }

    /// With whether its version is a guess, and why it was only partly read.
    async fn examine(
        &self,
        entry: &CatalogEntry,
        handing: &StatementTarget,
    ) -> Result<(HealthReport, bool, Option<Problem>)> {
        let catalog = if let Self::Catalog(browsing) = self {
            Some((*browsing.catalog).clone())
        } else {
            None
        };
        let entrance = catalog.as_ref().map_or_else(
            || OpenRequest::new(&entry.location, ConnectionSettings::default()),
            |catalog| catalog.entrance(entry),
        );
        let Opened::Data(located, catalog) =
            enter(BrowserPlatform::attended(), &entrance, catalog).await?
        else {
            return Err(Problem::new(Cause::NotFound, "it is not a table"));
        };
        let session = Session::start(located, catalog).await?;
        let snapshot = ask(
            session.id,
            PinSnapshot {
                at: None,
                filter: None,
            },
        )
        .await?
        .snapshot;
        let load = ask(
            session.id,
            LoadSnapshot {
                snapshot,
                filter: None,
                allows_sample: false,
            },
        )
        .await?;
        let subject = TableIdentity {
            sharing: folder_sharing::sharing(&session).await,
            ..subject(&session, handing, now_ms())
        };
        let (is_guessed, scope) = (
            subject.is_guessed,
            FileScope {
                snapshot,
                ..FileScope::default()
            },
        );
        let checkup = ask(
            session.id,
            CheckHealth {
                inquiry: AnalysisRequest {
                    topic: Topic::Health,
                    scope,
                    options: Vec::new(),
                    subject,
                },
            },
        )
        .await?;
        // A table that could not be read must not look healthy.
        let refusal = (load.extent != LoadExtent::Whole)
            .then(|| Problem::new(Cause::TooLarge, "its snapshot is past the limit"));
        match load.problems.into_iter().next().or(refusal) {
            Some(problem) if checkup.findings.is_empty() => Err(problem),
            unread => Ok((checkup, is_guessed, unread)),
        }
    }

    pub async fn rank(&self, entry: &CatalogEntry, handing: &StatementTarget) -> RankedTable {
        let (checkup, is_guessed, unread) = match self.examine(entry, handing).await {
            Ok((checkup, is_guessed, unread)) => (Ok(checkup), is_guessed, unread),
            Err(problem) => (Err(problem), false, None),
        };
        let place = match self {
            Self::Catalog(browsing) => browsing.place(&entry.location),
            Self::Locations(_) => OpenTarget::at(&entry.location),
        };
        RankedTable {
            name: dotted(&entry.name),
            place,
            is_guessed,
            unread,
            checkup,
        }
    }
}
