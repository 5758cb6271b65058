//! The running totals of one query.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use icesonde_core::relation::ReadTotals;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::scan::ResultProgress;

use crate::page;

/// What the scans of one query add up to.
#[derive(Debug, Default)]
pub struct QueryTotals {
    pub planned: Vec<ReadTotals>,
    pub notes: Vec<String>,
    pub result_rows: u64,
    pub read: HashMap<SessionId, ReadTotals>,
}

#[derive(Debug, Clone)]
pub struct QueryRun {
    pub id: u32,
    totals: Arc<Mutex<QueryTotals>>,
}

impl QueryRun {
    pub(crate) fn new(id: u32) -> Self {
        Self {
            id,
            totals: Arc::default(),
        }
    }

    pub(crate) fn totals(&self) -> MutexGuard<'_, QueryTotals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn report_progress(&self) {
        let totals = self.totals();
        page::report(ResultProgress {
            rows: totals.result_rows,
            reads: totals.read.values().copied().sum(),
            is_done: false,
        });
    }
}
