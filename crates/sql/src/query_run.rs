//! Keeps the running totals of one query, which its scans and its result share.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use icesonde_core::relation::ReadTotals;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::scan::{ResultProgress, ScanStep};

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
    /// What each scanner has read for this run, by its session and its number.
    scanner_reads: HashMap<(SessionId, u8), ScannerReads>,
    /// The hash of each file that any of them has read, with its session.
    files: HashSet<(SessionId, u64)>,
    /// What the page was last told.
    reported: Option<ResultProgress>,
}

#[derive(Debug, Default)]
struct ScannerReads {
    bytes: u64,
    known_files: u32,
}

impl QueryTotals {
    /// Returns how many files a scanner is known to have read.
    pub(crate) fn known_files(&self, session: SessionId, scanner: u8) -> u32 {
        let reads = self.scanner_reads.get(&(session, scanner));
        reads.map_or(0, |reads| reads.known_files)
    }

    /// Counts what a scanner's step says, in answer to a question that knew of `known_files`.
    pub(crate) fn add_step(
        &mut self,
        session: SessionId,
        scanner: u8,
        known_files: u32,
        step: &ScanStep,
    ) {
        let reads = self.scanner_reads.entry((session, scanner)).or_default();
        reads.bytes = reads.bytes.max(step.bytes_read);
        reads.known_files = reads
            .known_files
            .max(known_files + step.new_files.len() as u32);
        self.files
            .extend(step.new_files.iter().map(|hash| (session, *hash)));
    }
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

    /// Tells the page how many rows the result has, and how much has been read, if that has changed.
    pub(crate) fn report_progress(&self) {
        let mut totals = self.totals();
        let progress = ResultProgress {
            rows: totals.result_rows,
            reads: ReadTotals {
                files: totals.files.len() as _,
                bytes: totals.scanner_reads.values().map(|reads| reads.bytes).sum(),
            },
            is_done: false,
        };
        if totals.reported.replace(progress) != Some(progress) {
            page::report(progress);
        }
    }
}
