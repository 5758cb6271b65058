//! Words what to do about other snapshots that cannot be read any more.

use std::collections::HashSet;

use icesonde_core::units::{DAY_MS, HOUR_MS, counted};
use icesonde_core::{Result, SnapshotId};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::damage::history::other_damaged_snapshots;
use icesonde_maintenance::expire_snapshots::{ExpireSnapshots, Expiry};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity, Statements};
use icesonde_spec::snapshot::Snapshot;

use crate::facts::facts;
use crate::statements::cleanup;
use crate::statements::writer::{note_only, refused_statements};

/// How many branches and tags a note names.
const REFS_NAMED: usize = 5;

/// Completes the finding with the expiry that clears it. The table counts as broken only if its
/// current snapshot is among the damaged ones.
pub(super) fn with_expiry(context: &SnapshotContext, mut finding: Finding) -> Finding {
    let damaged = other_damaged_snapshots(context);
    let current_id = context.table.metadata.current_snapshot_id;
    if damaged
        .iter()
        .all(|snapshot| Some(snapshot.snapshot_id) != current_id)
    {
        finding.severity = Severity::Waste;
    }
    let snapshots = Cell::Count(damaged.len() as u64);
    finding
        .inputs
        .extend(facts([("Affected snapshots", snapshots)]));
    finding.statements = expiry_statements(context, &damaged);
    finding
}

fn expiry_statements(context: &SnapshotContext, damaged: &[&Snapshot]) -> Option<Statements> {
    let damaged_ids: HashSet<SnapshotId> = damaged
        .iter()
        .map(|snapshot| snapshot.snapshot_id)
        .collect();
    let refs = context.table.metadata.refs.iter();
    let holding_refs = refs.filter(|(_, reference)| damaged_ids.contains(&reference.snapshot_id));
    let names = Vec::from_iter(holding_refs.map(|(name, _)| name.as_str()).take(REFS_NAMED));
    if !names.is_empty() {
        let note = format!(
            "These branches or tags point to a damaged snapshot and cannot be read in full: {}. \
             Restore the files, or drop or move these refs so that their snapshots can expire.",
            names.join(", ")
        );
        return note_only(context, &note);
    }

    let newest_ms = damaged.iter().map(|snapshot| snapshot.timestamp_ms).max()?;
    let expiry = match expiry_through(context, newest_ms) {
        Ok(expiry) => expiry,
        Err(problem) => return refused_statements(context, &problem),
    };
    let expired = expiry.expired_snapshots(&context.table.metadata);
    let expired_damaged = expired
        .filter(|snapshot| damaged_ids.contains(&snapshot.snapshot_id))
        .count();
    if expired_damaged < damaged.len() {
        let note = "Restore the files, or wait until these snapshots expire. Some cannot expire \
            yet because of a branch's own retention settings, a streaming job's last checkpoint, \
            or their age.";
        return note_only(context, note);
    }

    let mut statements = cleanup::expire(context, &expiry)?;
    let whole_snapshots = expiry.expired_count() - damaged.len() as u64;
    let mut lead = "Expire the damaged snapshots only if the files cannot be restored.".to_owned();
    if whole_snapshots > 0 {
        lead += &format!(
            " Snapshots expire by age, so this also expires {}. The table's regular snapshot \
             expiry will eventually remove the damaged snapshots.",
            counted(whole_snapshots, "intact snapshot")
        );
    }
    for statement in &mut statements.by_engine {
        statement.note = format!("{lead} {}", statement.note).trim().to_owned();
    }
    Some(statements)
}

/// Plans the expiry of all that is as old as `time_ms`, by the roundest age that expires no more.
fn expiry_through(context: &SnapshotContext, time_ms: i64) -> Result<Expiry> {
    let exact_age_ms = context
        .now_ms()
        .saturating_sub(time_ms)
        .saturating_sub(1)
        .max(0);
    let plan = |age_ms| {
        let request = ExpireSnapshots {
            max_age_ms: Some(age_ms),
            retain_last: Some(1),
            ..ExpireSnapshots::default()
        };
        Expiry::plan(context, request)
    };
    let exact = plan(exact_age_ms)?;
    for unit_ms in [DAY_MS, HOUR_MS, 60_000, 1000] {
        let rounded = plan(exact_age_ms - exact_age_ms % unit_ms)?;
        if unit_ms <= exact_age_ms && rounded.expired_count() == exact.expired_count() {
            return Ok(rounded);
        }
    }
    Ok(exact)
}
