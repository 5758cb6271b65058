//! Reads each table of an inventory, or checks the health of each table of a ranking.

use std::cell::RefCell;

use futures::lock::Mutex;
use icesonde_client::{CatalogEntry, OutageGate, StoreState, dotted_name};
use icesonde_core::catalog::{FolderSharing, TableFolders, TableIdentity};
use icesonde_core::coverage::{LoadExtent, LoadReport};
use icesonde_core::selection::FileScope;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::diagnosis::{AnalysisRequest, HealthReport, Topic};
use icesonde_protocol::inventory::TableFigures;
use icesonde_protocol::question::{
    CheckHealth, GetSnapshotFigures, GetTableFigures, GetTableFolders, LoadSnapshot, PinSnapshot,
};
use icesonde_ui_model::ranking::RankedTable;
use icesonde_ui_model::route::StatementTarget;

use super::{RankingCandidates, table_identity};
use crate::clock::now_ms;
use crate::net::BrowserPlatform;
use crate::session::Session;
use crate::workers::ask;

/// Of the tables with more files than this, only one is in memory at a time.
const MAX_FILES_OF_A_SMALL_TABLE: u64 = 100_000;

/// Examines some tables, several at a time.
pub struct TableExaminer {
    candidates: RankingCandidates,
    statement_target: StatementTarget,
    large_table_turn: Mutex<()>,
    outage_gate: OutageGate,
    /// The table that last opened, by which the catalog and its store can be tested.
    last_opened: RefCell<Option<CatalogEntry>>,
}

/// One table's row in a ranking, and where it keeps its files.
pub struct Examination {
    /// The table with its findings, or with the reason why it has none.
    pub table: RankedTable,
    /// The name that the table's session gave it, and its folders. It is `None` if it did not open.
    pub folders: Option<(Vec<String>, TableFolders)>,
}

/// What a table's metadata file says for an inventory.
pub struct ReadTable {
    /// The table's figures.
    pub figures: TableFigures,
    /// Whether the choice of that file was a guess.
    pub is_guessed: bool,
}

impl TableExaminer {
    /// Prepares to examine these tables, with statements for this engine and catalog name.
    pub fn new(candidates: RankingCandidates, statement_target: StatementTarget) -> Self {
        Self {
            candidates,
            statement_target,
            large_table_turn: Mutex::default(),
            outage_gate: OutageGate::default(),
            last_opened: RefCell::default(),
        }
    }

    /// Checks one table's health, on the assumption that its folders are shared as `sharing` says.
    pub async fn examine(&self, entry: &CatalogEntry, sharing: FolderSharing) -> Examination {
        let row = |health, unread, is_guessed| RankedTable {
            name: dotted_name(&entry.name),
            entry: entry.clone(),
            target: self.candidates.target(entry),
            is_guessed,
            unread,
            health,
        };
        let session = match self.open(entry).await {
            Ok(session) => session,
            Err(problem) => {
                return Examination {
                    table: row(Err(problem), None, false),
                    folders: None,
                };
            }
        };

        let folders = ask(session.id, GetTableFolders {}).await.ok();
        let identity = TableIdentity {
            sharing: if folders.is_some() {
                sharing
            } else {
                FolderSharing::Unchecked
            },
            ..table_identity(&session, &self.statement_target, now_ms())
        };
        let is_guessed = identity.is_guessed;
        let table = match self.check_health(&session, identity).await {
            // A table that could not be read must not look healthy.
            Ok((report, Some(problem))) if report.findings.is_empty() => {
                row(Err(problem), None, false)
            }
            Ok((report, unread)) => row(Ok(report), unread, is_guessed),
            Err(problem) => row(Err(problem), None, false),
        };
        Examination {
            table,
            folders: folders.map(|folders| (session.source.known.name.clone(), folders)),
        }
    }

    /// Reads one table's metadata file, and nothing else.
    pub async fn read_figures(&self, entry: &CatalogEntry) -> Result<ReadTable> {
        let session = self.open(entry).await?;
        let identity = table_identity(&session, &self.statement_target, now_ms());
        let is_guessed = identity.is_guessed;
        let request = AnalysisRequest {
            topic: Topic::Health,
            scope: FileScope::default(),
            options: Vec::new(),
            identity,
        };
        let figures = ask(session.id, GetTableFigures { request }).await?;
        Ok(ReadTable {
            figures,
            is_guessed,
        })
    }

    /// Opens a table, and waits out an outage.
    async fn open(&self, entry: &CatalogEntry) -> Result<Session> {
        let probe = async || {
            let Some(other) = self.last_opened.borrow().clone() else {
                return StoreState::NeverReached;
            };
            StoreState::after(&self.candidates.open(&other).await)
        };
        let open = async || self.candidates.open(entry).await;
        let platform = BrowserPlatform::attended();
        let session = self.outage_gate.run(&*platform, open, probe).await?;
        self.last_opened.replace(Some(entry.clone()));
        Ok(session)
    }

    /// Returns the current snapshot's report, and why the snapshot was only partly read, if it was.
    async fn check_health(
        &self,
        session: &Session,
        identity: TableIdentity,
    ) -> Result<(HealthReport, Option<Problem>)> {
        let pin = PinSnapshot {
            at: None,
            filter: None,
        };
        let snapshot = ask(session.id, pin).await?.snapshot;
        let scope = FileScope {
            snapshot,
            ..FileScope::default()
        };
        let figures = GetSnapshotFigures {
            scope: scope.clone(),
        };
        let stated = ask(session.id, figures).await?.stated;
        let is_small = stated.data_files.is_some_and(|data_files| {
            data_files.saturating_add(stated.delete_files.unwrap_or(0))
                <= MAX_FILES_OF_A_SMALL_TABLE
        });
        let _turn = if is_small {
            None
        } else {
            Some(self.large_table_turn.lock().await)
        };

        let load = LoadSnapshot {
            snapshot,
            filter: None,
            allows_sample: false,
        };
        let unread = load_problem(ask(session.id, load).await?);
        let request = AnalysisRequest {
            topic: Topic::Health,
            scope,
            options: Vec::new(),
            identity,
        };
        Ok((ask(session.id, CheckHealth { request }).await?, unread))
    }
}

fn load_problem(report: LoadReport) -> Option<Problem> {
    let past_limit = || Problem::new(Cause::TooLarge, "the snapshot is too large to read in full");
    let first_problem = report.problems.into_iter().next();
    first_problem.or_else(|| (report.extent != LoadExtent::Whole).then(past_limit))
}
