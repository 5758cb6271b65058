//! The inventory of a catalog's tables, which stays while the user looks at one of them.

use std::collections::HashMap;

use futures::{StreamExt, stream};
use icesonde_client::CatalogEntry;
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::inventory::{FindingCount, InventoryRow};
use icesonde_ui_model::inventory::{mark_replaced, unread_rows};
use icesonde_ui_model::route::StatementTarget;
use leptos::prelude::*;

use super::examiner::TableExaminer;
use super::{Ranking, RankingCandidates};
use crate::clock::now_ms;
use crate::throttled::Throttled;

const READ_AT_ONCE: usize = 8;
const LARGEST_FIRST: GridSort = GridSort {
    column: 1,
    descending: true,
};

/// An inventory, as far as it has got.
pub struct Inventory {
    /// The tables that it is of.
    pub candidates: RankingCandidates,
    /// When they were listed, in milliseconds since 1970.
    pub listed_ms: i64,
    /// A row for each table.
    pub rows: Vec<InventoryRow>,
    /// How many namespaces and folders were not looked into.
    pub unlisted: usize,
    /// The catalog's entry of each row.
    entries: Vec<CatalogEntry>,
}

impl Inventory {
    /// Returns the rows, with the findings of each table whose manifests a ranking has read.
    pub fn rows_with(&self, ranking: Option<&Ranking>) -> Vec<InventoryRow> {
        let ranking = ranking.filter(|ranking| ranking.candidates == self.candidates);
        let ranked = ranking.iter().flat_map(|ranking| &ranking.ranked);
        let ranked: HashMap<_, _> = ranked.map(|table| (&table.entry.location, table)).collect();

        let mut rows = self.rows.clone();
        mark_replaced(&mut rows);
        for row in &mut rows {
            if let Some(Ok(figures)) = &mut row.figures
                && let Some(table) = ranked.get(&row.location)
                && let Ok(health) = &table.health
            {
                figures.findings = FindingCount {
                    titles: health
                        .findings
                        .iter()
                        .map(|finding| finding.title.clone())
                        .collect(),
                    has_read_manifests: table.unread.is_none(),
                };
            }
        }
        rows
    }
}

/// Holds the latest inventory, and how the user has arranged it.
#[derive(Clone, Copy)]
pub struct InventoryState {
    /// `None` until the tables have been listed, and again once it is out of date.
    pub latest: RwSignal<Option<Inventory>>,
    /// Whether the user has stopped the reading.
    pub is_stopped: RwSignal<bool>,
    /// It fires when the inventory has been thrown away.
    pub cleared: Trigger,
    /// The order of the grid.
    pub sort: RwSignal<Option<GridSort>>,
    /// The text in the grid's search box.
    pub search: RwSignal<String>,
}

impl InventoryState {
    /// Makes the state, with no inventory.
    pub(super) fn new() -> Self {
        Self {
            latest: RwSignal::new(None),
            is_stopped: RwSignal::new(false),
            cleared: Trigger::new(),
            sort: RwSignal::new(Some(LARGEST_FIRST)),
            search: RwSignal::default(),
        }
    }

    /// Forgets the inventory, so that its view reads it again.
    pub fn clear(self) {
        self.latest.set(None);
        self.is_stopped.set(false);
        self.cleared.notify();
    }

    /// Lists the tables unless that has been done, and reads those that have not been read.
    /// Dropping the future keeps what has been read, and the next call goes on from there.
    pub async fn fill(self, candidates: RankingCandidates) {
        let is_listed = |inventory: &Inventory| inventory.candidates == candidates;
        if !self.latest.read_untracked().as_ref().is_some_and(is_listed) {
            self.latest.set(None);
            let listing = candidates.list().await;
            self.latest.set(Some(Inventory {
                candidates: candidates.clone(),
                listed_ms: now_ms(),
                rows: unread_rows(&listing.tables),
                unlisted: listing.unlisted,
                entries: listing.tables,
            }));
        }

        let mut unread = Vec::new();
        if let Some(inventory) = &*self.latest.read_untracked() {
            let all = inventory.entries.iter().cloned().enumerate();
            unread.extend(all.filter(|(index, _)| inventory.rows[*index].figures.is_none()));
        }
        let examiner = TableExaminer::new(candidates, StatementTarget::default());
        let redraw = Throttled::new(move |()| self.latest.notify());
        let mut reads = stream::iter(&unread)
            .map(async |(index, entry)| (*index, examiner.read_figures(entry).await))
            .buffer_unordered(READ_AT_ONCE);
        while let Some((index, outcome)) = reads.next().await {
            if let Some(inventory) = &mut *self.latest.write_untracked()
                && let Some(row) = inventory.rows.get_mut(index)
            {
                row.is_guessed |= outcome.as_ref().is_ok_and(|table| table.is_guessed);
                row.figures = Some(match outcome {
                    Ok(table) => Ok(table.figures),
                    Err(problem) => Err(format!("{}: {}", problem.cause.title(), problem.detail)),
                });
            }
            redraw.set(());
        }
        self.latest.notify();
    }
}
