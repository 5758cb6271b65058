//! Keeps the running totals of one query, which its scans and its result share.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use icesonde_core::relation::ReadTotals;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::scan::ResultProgress;

use crate::page;

/// What the scans and the result of one query add up to so far.
#[derive(Debug, Default)]
pub(crate) struct QueryTotals {
    /// The most that each planned scan will read.
    pub planned: Vec<ReadTotals>,
    /// The notes for the user, which may repeat.
    pub notes: Vec<String>,
    /// The number of rows that have been appended to the result.
    pub result_rows: u64,
    /// All that the scanner of each session has read for this run.
    pub read: HashMap<SessionId, ReadTotals>,
}

/// One run of a query. Its clones share their totals.
#[derive(Debug, Clone)]
pub(crate) struct QueryRun {
    /// The number by which the page and the scanner know the run.
    pub id: u32,
    totals: Arc<Mutex<QueryTotals>>,
}

impl QueryRun {
    /// Starts a run that has planned and read nothing.
    pub(crate) fn new(id: u32) -> Self {
        Self {
            id,
            totals: Arc::default(),
        }
    }

    /// Locks the totals. The guard must be dropped before the next `await`.
    pub(crate) fn totals(&self) -> MutexGuard<'_, QueryTotals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns each note once, in the order in which they first came.
    pub(crate) fn distinct_notes(&self) -> Vec<String> {
        let totals = self.totals();
        let mut seen = HashSet::new();
        totals
            .notes
            .iter()
            .filter(|note| seen.insert(*note))
            .cloned()
            .collect()
    }

    /// Tells the page how many rows the result has, and how much has been read.
    pub(crate) fn report_progress(&self) {
        let totals = self.totals();
        page::report(ResultProgress {
            rows: totals.result_rows,
            reads: totals.read.values().copied().sum(),
            is_done: false,
        });
    }
}
