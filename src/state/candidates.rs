//! Lists and opens the tables of a ranking.

use icesonde_client::{
    CatalogEntry, ConnectionSettings, EntryKind, OpenRequest, Opened, open_location,
};
use icesonde_core::{Cause, Problem, Result};
use icesonde_ui_model::route::OpenTarget;

use super::BrowsedCatalog;
use crate::net::BrowserPlatform;
use crate::session::Session;

/// The tables that a ranking examines.
#[derive(Clone, PartialEq)]
pub enum RankingCandidates {
    /// Every table of this catalog.
    Catalog(BrowsedCatalog),
    /// The tables at these locations, which are the demo's or a local folder's.
    Locations(Vec<String>),
}

/// The tables that were found for a ranking.
pub struct CandidateListing {
    /// The tables, in the order that they were found.
    pub tables: Vec<CatalogEntry>,
    /// How many namespaces and folders were not looked into.
    pub unlisted: usize,
}

impl RankingCandidates {
    /// Lists the tables, which for a catalog means listing every namespace.
    pub async fn list(&self) -> CandidateListing {
        match self {
            Self::Catalog(catalog) => {
                let search = catalog.client.all_tables().await;
                CandidateListing {
                    tables: search.found,
                    unlisted: search.skipped + search.problems.len(),
                }
            }
            Self::Locations(locations) => {
                let entry = |location: &String| CatalogEntry {
                    name: location.split('/').skip(2).map(str::to_owned).collect(),
                    kind: EntryKind::Table,
                    location: location.clone(),
                };
                CandidateListing {
                    tables: locations.iter().map(entry).collect(),
                    unlisted: 0,
                }
            }
        }
    }

    /// Returns what the URL says to open one of the tables.
    pub fn target(&self, entry: &CatalogEntry) -> OpenTarget {
        match self {
            Self::Catalog(catalog) => catalog.target(&entry.location),
            Self::Locations(_) => OpenTarget::at(&entry.location),
        }
    }

    /// Opens a table at its current version, without changing what the page shows.
    pub async fn open(&self, entry: &CatalogEntry) -> Result<Session> {
        let (request, client) = match self {
            Self::Catalog(catalog) => (
                catalog.client.open_request(entry),
                Some((*catalog.client).clone()),
            ),
            Self::Locations(_) => (
                OpenRequest::new(&entry.location, ConnectionSettings::default()),
                None,
            ),
        };
        match open_location(BrowserPlatform::attended(), &request, client).await? {
            Opened::Data {
                located,
                catalog: client,
            } => Session::start(located, client).await,
            Opened::Catalog { .. } => {
                Err(Problem::new(Cause::NotFound, "the location is not a table"))
            }
        }
    }
}
