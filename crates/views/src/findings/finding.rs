//! What a check comes to, and the parts of a finding.

use std::cmp::Reverse;

use icesonde_core::Result;
use icesonde_core::units::percent;
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity, SmallTable, Topic};

use crate::facts::facts;

/// How many files or partitions a finding names.
pub(super) const EVIDENCE_ROWS: usize = 5;

pub(crate) enum CheckOutcome {
    /// With what was measured.
    Passed(String),
    Unchecked(String),
    Found(Box<Finding>),
}

/// To be filled in further.
pub(super) fn finding(
    harm: Severity,
    title: String,
    cause: impl Into<String>,
    inputs: Vec<(&str, Cell)>,
    threshold: impl Into<String>,
) -> Finding {
    Finding {
        id: String::new(),
        title,
        harm,
        cause: cause.into(),
        inputs: facts(inputs),
        threshold: threshold.into(),
        gain: String::new(),
        effect: 0,
        evidence: SmallTable::default(),
        topic: Topic::Health,
        statements: None,
        is_routine: false,
        options: Vec::new(),
        turn: 0,
    }
}

pub(super) fn found(finding: Finding) -> Result<CheckOutcome> {
    Ok(CheckOutcome::Found(Box::new(finding)))
}

/// The first few by `weight`.
pub(super) fn heaviest<T>(mut all: Vec<T>, weight: impl Fn(&T) -> u64) -> Vec<T> {
    all.sort_by_key(|one| Reverse(weight(one)));
    all.truncate(EVIDENCE_ROWS);
    all
}

/// Such as `about 40% of a full scan's cost`.
pub(super) fn share_of_scan_text(context: &CheckContext, saved: u64) -> String {
    format!(
        "about {} of a full scan's cost",
        percent(context.share_of_scan(saved))
    )
}
