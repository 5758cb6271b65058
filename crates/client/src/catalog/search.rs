//! Walks a whole catalog, to search it by name or to list its tables.

use std::rc::Rc;

use futures::{StreamExt, stream};
use icesonde_core::{Problem, Result};

use super::client::CatalogClient;
use super::entry::{CatalogEntry, EntryKind};
use super::warehouse::FolderLimit;

const MAX_SEARCHED_NAMESPACES: usize = 2000;

const MAX_DEPTH: usize = 12;

const LISTED_AT_ONCE: usize = 4;

/// What a search of a catalog has found so far.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct CatalogSearch {
    /// The entries whose names match, level by level.
    pub found: Vec<CatalogEntry>,
    /// How many namespaces have been listed, or have failed to list.
    pub namespaces: usize,
    /// How many namespaces and folders were not searched, because they are past a limit or of
    /// unknown kind.
    pub skipped: usize,
    /// Why some namespaces could not be listed.
    pub problems: Vec<Problem>,
    /// Whether the search has ended.
    pub is_done: bool,
}

impl CatalogClient {
    /// Walks the whole tree for what has every word of `text` in its dotted name, in any letter
    /// case. It calls `report` after each namespace.
    pub async fn search(&self, text: &str, report: &dyn Fn(&CatalogSearch)) -> CatalogSearch {
        let list = async |namespace: &[String]| self.children(namespace).await;
        Self::walk(text, report, list).await
    }

    /// Finds every table as the catalog is now, however many folders a namespace has.
    pub async fn all_tables(&self) -> CatalogSearch {
        let list = async |namespace: &[String]| self.list_anew(namespace, FolderLimit::None).await;
        let mut search = Self::walk("", &|_| (), list).await;
        search.found.retain(|entry| entry.kind.is_table());
        search
    }

    async fn walk(
        text: &str,
        report: &dyn Fn(&CatalogSearch),
        list: impl AsyncFn(&[String]) -> Result<Rc<[CatalogEntry]>>,
    ) -> CatalogSearch {
        let text = text.to_lowercase();
        let mut search = CatalogSearch::default();
        let mut level = vec![Vec::new()];
        let mut namespaces_queued = 1;
        while !level.is_empty() {
            let mut listings = stream::iter(level)
                .map(async |namespace: Vec<String>| list(&namespace).await)
                .buffered(LISTED_AT_ONCE);
            let mut next_level = Vec::new();

            while let Some(listing) = listings.next().await {
                search.namespaces += 1;
                let entries = listing.unwrap_or_else(|problem| {
                    search.problems.push(problem);
                    Rc::default()
                });
                for entry in entries.iter() {
                    let is_within_limits =
                        namespaces_queued < MAX_SEARCHED_NAMESPACES && entry.name.len() < MAX_DEPTH;
                    match entry.kind {
                        EntryKind::Namespace if is_within_limits => {
                            next_level.push(entry.name.clone());
                            namespaces_queued += 1;
                        }
                        EntryKind::Namespace | EntryKind::Folder => search.skipped += 1,
                        _ => {}
                    }

                    let name = entry.name.join(".").to_lowercase();
                    if text.split_whitespace().all(|word| name.contains(word)) {
                        search.found.push(entry.clone());
                    }
                }
                report(&search);
            }
            level = next_level;
        }
        search.is_done = true;
        search
    }
}
