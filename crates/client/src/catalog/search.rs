//! Searches a whole catalog by name.

use futures::{StreamExt, stream};
use icesonde_core::Problem;

use super::client::CatalogClient;
use super::entry::{CatalogEntry, EntryKind};

pub(crate) const MAX_SEARCHED_NAMESPACES: usize = 2000;

pub(crate) const MAX_DEPTH: usize = 12;

pub(crate) const LISTED_AT_ONCE: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct CatalogSearch {
    pub found: Vec<CatalogEntry>,
    pub namespaces: usize,
    /// Namespaces and folders that are past a limit.
    pub skipped: usize,
    /// Why some namespaces could not be listed.
    pub problems: Vec<Problem>,
    pub is_done: bool,
}

impl CatalogClient {
    /// Walks the whole tree for what has every word of `text` in its dotted name, and reports as it goes.
    pub async fn search(&self, text: &str, report: &dyn Fn(&CatalogSearch)) -> CatalogSearch {
        let text = text.to_lowercase();
        let (mut search, mut level) = (CatalogSearch::default(), vec![Vec::new()]);
        while !level.is_empty() {
            let mut waiting = level.len();
            let lists = stream::iter(std::mem::take(&mut level))
                .map(async |namespace: Vec<String>| self.children(&namespace).await);
            let mut lists = lists.buffered(LISTED_AT_ONCE);
            while let Some(listed) = lists.next().await {
                (search.namespaces, waiting) = (search.namespaces + 1, waiting.saturating_sub(1));
                search.problems.extend(listed.as_ref().err().cloned());
                for entry in listed.iter().flat_map(|entries| entries.iter()) {
                    let is_within = search.namespaces + waiting + level.len()
                        < MAX_SEARCHED_NAMESPACES
                        && entry.name.len() < MAX_DEPTH;
                    match entry.kind {
                        EntryKind::Namespace if is_within => level.push(entry.name.clone()),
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
        }
        CatalogSearch {
            is_done: true,
            ..search
        }
    }
}
