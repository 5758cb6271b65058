//! Words the checks for flaws, of which one is enough for a finding.

mod history;

use icesonde_core::Result;
use icesonde_core::units::{count, counted};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::flaws::{FlawKind, FlawLocation};
use icesonde_maintenance::collect;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::sort_order::comparable_columns;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity, Statements};

use super::finding::{CheckOutcome, EVIDENCE_ROWS, blank_finding, found, passed, unchecked};
use super::flaw_row::FlawRow;
use crate::blocks::small_table;
use crate::change::repair_offer::RepairOffer;
use crate::facts::facts;
use crate::statements::rewrite::rewrite_statements;

const RESTORE: &str = "SQL cannot recover a lost file, so first try to restore the file from a \
    backup or an earlier object version.";
const ONLY_ROLLBACK: &str = "Otherwise the only option is to roll back. Dropping a delete file or \
    its manifest would bring deleted rows back, and a repair needs the manifest list.";
const OTHERWISE_REPAIR: &str = "Otherwise use Repair the table, which also provides a DELETE \
    statement when whole partitions are missing.";

/// The words of a finding about some kinds of flaws.
struct FlawWording {
    /// Makes the title from the number of flaws.
    title: fn(u64) -> String,
    cause: &'static str,
    threshold: &'static str,
    gain: &'static str,
}

/// Makes a finding, with no statements yet, of the flaws of these kinds, if there are any.
fn flaw_finding(
    context: &CheckContext,
    kinds: &[FlawKind],
    wording: FlawWording,
) -> Option<Finding> {
    let groups = kinds.iter().map(|kind| context.flaws().get(*kind));
    let flaws = groups.clone().map(|group| group.count).sum();
    if flaws == 0 {
        return None;
    }

    let snapshot = context.snapshot;
    let totals = snapshot.live.totals();
    let live_files = totals.data_files + totals.delete_files;
    let manifests_read = snapshot.live.coverage.read;
    let rows = groups
        .flat_map(|group| &group.listed)
        .take(EVIDENCE_ROWS)
        .map(|flaw| FlawRow::new(snapshot.table, flaw).into_cells());
    Some(Finding {
        title: (wording.title)(flaws),
        cause: wording.cause.to_owned(),
        inputs: facts(vec![
            ("Problems", Cell::Count(flaws)),
            ("Manifests read", Cell::Count(manifests_read.into())),
            ("Live files listed", Cell::Count(live_files)),
        ]),
        threshold: wording.threshold.to_owned(),
        gain: wording.gain.to_owned(),
        evidence: small_table(["Location", "Problem", "Recorded", "Actual"], rows),
        ..blank_finding(Severity::Broken)
    })
}

/// Ends a check with a finding, the actions that mend it, and `advice` for an engine's user.
fn found_with_offer(
    mut finding: Finding,
    offer: RepairOffer,
    advice: &str,
) -> Result<CheckOutcome> {
    finding.inputs.extend(offer.facts());
    found(Finding {
        statements: offer.statements(advice),
        ..finding
    })
}

/// Says what to do about a file that is missing or corrupt.
fn restore_advice(context: &CheckContext) -> String {
    if context.flaws().needs_rollback {
        format!("{RESTORE} {ONLY_ROLLBACK}")
    } else {
        format!("{RESTORE} {OTHERWISE_REPAIR}")
    }
}

/// Gives the statements that rewrite the partitions which hold flaws of one kind.
fn rewrite_flawed_partitions(context: &CheckContext, kind: FlawKind) -> Option<Statements> {
    let partitions = context.flaws().get(kind).partitions.clone();
    let rewrite =
        RewriteRequest::for_all_files(context.snapshot, RewriteOrder::BinPack, partitions);
    rewrite_statements(&rewrite, context.snapshot)
}

/// Ends a check that found no flaw. It passes only if no file's footer is left to read.
fn passed_unless_unread(
    context: &CheckContext,
    unread_files: u64,
    measured: &str,
) -> Result<CheckOutcome> {
    if unread_files == 0 {
        return passed(measured);
    }
    let flaws = context.flaws();
    if let Some(cause) = flaws.refusal {
        return unchecked(&format!(
            "{} could not be opened ({}), which does not count as missing",
            counted(flaws.refused, "file"),
            cause.title()
        ));
    }
    let files = counted(unread_files, "file");
    unchecked(&format!("the footers of {files} have not been read"))
}

/// Looks for a manifest list or manifests of the snapshot that cannot be read.
pub(super) fn unreadable_manifests(context: &CheckContext) -> Result<CheckOutcome> {
    let wording = FlawWording {
        title: |files| format!("{} cannot be read", counted(files, "manifest")),
        cause: "The snapshot's manifest list or manifests are missing or damaged. Queries that \
            need them fail, and the data and delete files that they list are unknown.",
        threshold: "A manifest or the manifest list is missing, truncated or corrupt.",
        gain: "Queries work again, and the remaining checks can run.",
    };
    if let Some(mut finding) = flaw_finding(context, &[FlawKind::Unreadable], wording) {
        let mut flaws = context.flaws().get(FlawKind::Unreadable).listed.iter();
        if flaws.any(|flaw| matches!(flaw.location, FlawLocation::ManifestList)) {
            "The manifest list cannot be read".clone_into(&mut finding.title);
        }
        let offer = RepairOffer::repair_or_rollback(context);
        return found_with_offer(finding, offer, &restore_advice(context));
    }
    if context.snapshot.require_fully_read().is_err() {
        return unchecked("not every manifest has been read");
    }
    passed(counted(
        context.snapshot.manifest_list.len() as u64,
        "manifest",
    ))
}

/// Looks for live files that are gone or do not open.
pub(super) fn missing_files(context: &CheckContext) -> Result<CheckOutcome> {
    let wording = FlawWording {
        title: |files| format!("{} missing or damaged", counted(files, "live file")),
        cause: "The snapshot lists files that are missing from storage or cannot be opened. \
            Typical causes are a bucket lifecycle rule, orphan file removal with too short a \
            retention period, or an unfinished copy.",
        threshold: "A live file is missing from storage, or its footer is damaged.",
        gain: "Queries that read these files stop failing.",
    };
    let flaws = context.flaws();
    let Some(finding) = flaw_finding(context, &[FlawKind::Missing], wording) else {
        return passed_unless_unread(context, flaws.unseen, "every live file exists");
    };
    let mut offer = RepairOffer::repair_or_rollback(context);
    if flaws.corrupt_data_files == flaws.get(FlawKind::Missing).count {
        offer = offer.without_repair();
    }
    found_with_offer(finding, offer, &restore_advice(context))
}

/// Looks for paths that are live more than once.
pub(super) fn duplicate_paths(context: &CheckContext) -> Result<CheckOutcome> {
    let wording = FlawWording {
        title: |entries| format!("{} listed more than once", counted(entries, "file")),
        cause: "A commit was retried after it had already succeeded, or a file was added twice. \
            Engines read a data file's rows once for each time that the file is listed.",
        threshold: "The same file path is live more than once in the snapshot.",
        gain: "Counts and sums stop including the duplicated rows.",
    };
    let note = "No SQL statement can drop only the duplicate manifest entry, and compaction would \
        make the duplicated rows permanent.";
    match flaw_finding(context, &[FlawKind::Duplicate], wording) {
        Some(finding) => found_with_offer(finding, RepairOffer::repair_or_rollback(context), note),
        None => passed("no duplicates"),
    }
}

/// Looks for files whose real size or row count is not the one that their manifest records.
pub(super) fn wrong_counts(context: &CheckContext) -> Result<CheckOutcome> {
    let wording = FlawWording {
        title: |figures| format!("{} in the manifests", counted(figures, "wrong count")),
        cause: "Files were replaced after they were committed, or their writer recorded wrong \
            values. Engines locate a file's footer from the recorded size, and answer count(*) \
            from the recorded row count.",
        threshold: "A file's actual size or row count differs from its manifest entry.",
        gain: "Reads stop failing, and count(*) matches the actual rows.",
    };
    let Some(mut finding) = flaw_finding(context, &[FlawKind::Size, FlawKind::Rows], wording)
    else {
        return passed_unless_unread(
            context,
            context.flaws().unopened,
            "every size and row count matches",
        );
    };
    if context.flaws().get(FlawKind::Size).count > 0 {
        let note = "An engine cannot rewrite a file that it cannot open. A repair updates the \
            manifest entries to match the files as they are now. If a file was replaced, its old \
            rows are gone unless you restore the file or roll back.";
        return found_with_offer(finding, RepairOffer::repair_or_rollback(context), note);
    }
    finding.inputs.extend(RepairOffer::repair(context).facts());
    found(Finding {
        statements: rewrite_flawed_partitions(context, FlawKind::Rows),
        ..finding
    })
}

/// Looks for column bounds that are invalid, or that a file's footer contradicts.
pub(super) fn bad_bounds(context: &CheckContext) -> Result<CheckOutcome> {
    let wording = FlawWording {
        title: |bounds| format!("{} in the manifests", counted(bounds, "wrong column bound")),
        cause: "Engines use column bounds to skip a file without opening it, so a wrong bound can \
            silently drop matching rows from a result.",
        threshold: "A column bound is inverted, is not valid for the column's type, or excludes a \
            value that the file's footer shows.",
        gain: "After the files are rewritten, filters return every matching row.",
    };
    if let Some(finding) = flaw_finding(context, &[FlawKind::Bounds], wording) {
        return found(Finding {
            statements: rewrite_flawed_partitions(context, FlawKind::Bounds),
            ..finding
        });
    }

    let Some(columns) = collect::bounds::collected_columns(context.snapshot) else {
        return unchecked("column bounds have not been read");
    };
    let measured = format!(
        "the bounds are correct in the columns that were checked, {} of {}",
        count(columns.len() as u64),
        count(comparable_columns(context.snapshot.table).len() as u64)
    );
    passed_unless_unread(context, context.flaws().unopened, &measured)
}

/// Looks for missing or damaged files that only other snapshots need.
pub(super) fn broken_history(context: &CheckContext) -> Result<CheckOutcome> {
    let wording = FlawWording {
        title: |files| {
            let files = counted(files, "file");
            format!("{files} missing or damaged in other snapshots")
        },
        cause: "Queries of the selected snapshot do not need these files, but time travel or a \
            rollback to a snapshot that needs them will fail. After a repair or a rollback, the \
            damaged snapshots remain until they expire.",
        threshold: "A file of another snapshot is missing from storage, or a manifest of another \
            snapshot cannot be read.",
        gain: "Every snapshot that the table lists can be read.",
    };
    if let Some(finding) = flaw_finding(context, &[FlawKind::History], wording) {
        return found(history::with_expiry(context.snapshot, finding));
    }

    let collected = &context.snapshot.collected;
    if collected.complete_history().is_none() {
        return unchecked("not every snapshot has been read");
    }
    match collected.listing {
        Some(Ok(_)) => {
            passed("every manifest is readable, and every file is in the storage listing")
        }
        _ => unchecked(
            "every manifest is readable, but checking that the files exist needs a storage listing",
        ),
    }
}

/// Looks for totals in the summary or the manifest list that the manifests do not bear out.
pub(super) fn wrong_summary(context: &CheckContext) -> Result<CheckOutcome> {
    let wording = FlawWording {
        title: |figures| {
            let totals = counted(figures, "wrong total");
            format!("{totals} in the snapshot summary or manifest list")
        },
        cause: "A writer recorded wrong totals, or the manifest list was truncated. Query \
            optimizers and monitoring tools read these totals instead of the manifests.",
        threshold: "A total in the snapshot summary, or a count or length in the manifest list, \
            does not match the manifests.",
        gain: "Estimates and dashboards that use the totals become correct.",
    };
    let note = "No SQL statement recalculates a snapshot summary, because each commit adds to its \
        parent's totals. A repair recalculates the totals.";
    match flaw_finding(context, &[FlawKind::Summary], wording) {
        Some(finding) => found_with_offer(finding, RepairOffer::repair(context), note),
        None => passed("the totals match the manifests"),
    }
}
