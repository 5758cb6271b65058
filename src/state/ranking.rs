//! The ranking of a catalog's tables, which goes on and stays while the user looks at one of them.

use std::rc::Rc;

use futures::{StreamExt, stream};
use icesonde_client::CatalogEntry;
use icesonde_core::catalog::FolderSharing;
use icesonde_ui_model::ranking::RankedTable;
use icesonde_ui_model::route::StatementTarget;
use icesonde_ui_model::sharing::CatalogFolders;
use leptos::prelude::*;

use super::examiner::TableExaminer;
use super::{RankingCandidates, TaskSlot, folder_sharing};
use crate::clock::now_ms;
use crate::throttled::Throttled;

const EXAMINED_AT_ONCE: usize = 6;

/// A ranking, as far as it has got.
pub struct Ranking {
    /// The tables that it is of.
    pub candidates: RankingCandidates,
    /// The catalog's name in its statements, if the user gave one.
    pub catalog_name: Option<String>,
    /// When it began, in milliseconds since 1970.
    pub started_ms: i64,
    /// The tables that have been examined, in order of need.
    pub ranked: Vec<RankedTable>,
    /// How many tables there are, or `None` until they have been listed.
    pub table_count: Option<u32>,
    /// How many namespaces and folders were not looked into.
    pub unlisted: usize,
    /// How it has ended, if it has.
    pub stage: RankingStage,
}

/// Whether a ranking has ended. Until it is complete, its statements must not be handed out.
#[derive(Clone, Copy, PartialEq)]
pub enum RankingStage {
    /// The tables are being listed or examined.
    Running,
    /// The user has stopped it.
    Cancelled,
    /// Every table that was listed has been examined.
    Complete,
}

/// Holds the latest ranking.
#[derive(Clone, Copy)]
pub struct RankingState {
    /// `None` until one is started, and again once it is out of date.
    pub latest: RwSignal<Option<Ranking>>,
    /// How many of its tables the user has had drawn, so that Back shows as many.
    pub shown: RwSignal<usize>,
    task: TaskSlot,
}

impl RankingState {
    /// Makes the state, with no ranking.
    pub(super) fn new() -> Self {
        Self {
            latest: RwSignal::new(None),
            shown: RwSignal::new(0),
            task: TaskSlot::new(),
        }
    }

    /// Starts to rank these tables, in the place of any earlier ranking.
    pub fn start(self, candidates: RankingCandidates, statement_target: StatementTarget) {
        self.shown.set(0);
        self.latest.set(Some(Ranking {
            candidates: candidates.clone(),
            catalog_name: statement_target.catalog.clone(),
            started_ms: now_ms(),
            ranked: Vec::new(),
            table_count: None,
            unlisted: 0,
            stage: RankingStage::Running,
        }));
        self.task.start(self.rank(candidates, statement_target));
    }

    /// Stops the ranking, and keeps the tables that have been examined.
    pub fn cancel(self) {
        self.task.cancel();
        self.update(|ranking| ranking.stage = RankingStage::Cancelled);
    }

    /// Stops and forgets the ranking.
    pub fn clear(self) {
        self.task.cancel();
        self.latest.set(None);
    }

    fn update(self, change: impl FnOnce(&mut Ranking)) {
        self.latest
            .update(|latest| latest.as_mut().map_or((), change));
    }

    /// Each table is opened once, and taken to have its folders to itself. The few that turn out to
    /// share them are examined again.
    async fn rank(self, candidates: RankingCandidates, statement_target: StatementTarget) {
        let started_ms = now_ms();
        let listing = candidates.list().await;
        self.update(|ranking| {
            ranking.table_count = Some(listing.tables.len() as u32);
            ranking.unlisted = listing.unlisted;
        });

        let examiner = TableExaminer::new(candidates.clone(), statement_target);
        let redraw = Throttled::new(move |()| self.latest.notify());
        let mut examinations = stream::iter(&listing.tables)
            .map(async |entry| (entry, examiner.examine(entry, FolderSharing::None).await))
            .buffer_unordered(EXAMINED_AT_ONCE);
        let mut opened: Vec<&CatalogEntry> = Vec::new();
        let mut folders = Vec::new();
        while let Some((entry, examination)) = examinations.next().await {
            opened.extend(examination.folders.as_ref().map(|_| entry));
            folders.extend(examination.folders);
            if let Some(ranking) = &mut *self.latest.write_untracked() {
                examination.table.insert_into(&mut ranking.ranked);
            }
            redraw.set(());
        }

        if let RankingCandidates::Catalog(catalog) = &candidates {
            let catalog_folders = Rc::new(CatalogFolders::new(folders.clone()));
            folder_sharing::keep(&catalog.client, catalog_folders.clone(), started_ms);
            for (entry, (name, own_folders)) in opened.into_iter().zip(&folders) {
                let sharing = catalog_folders.sharing(name, own_folders);
                if sharing != FolderSharing::None {
                    let table = examiner.examine(entry, sharing).await.table;
                    self.update(|ranking| {
                        ranking.ranked.retain(|earlier| earlier.entry != *entry);
                        table.insert_into(&mut ranking.ranked);
                    });
                }
            }
        }
        self.update(|ranking| ranking.stage = RankingStage::Complete);
    }
}
