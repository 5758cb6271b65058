//! Findings from flaws. One flaw is enough for each.

use icesonde_core::Result;
use icesonde_core::units::{count, counted};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::flaws::FlawKind;
use icesonde_maintenance::collect;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity};

use super::finding::{CheckOutcome, EVIDENCE_ROWS, finding, found};
use super::flaw_row::FlawRow;
use crate::blocks::small_table;
use crate::statements::rewrite::rewrite_statements;
use crate::statements::writer::note_only;

/// `title` is given how many there are. `None` if there are none.
fn flaw_finding(
    context: &CheckContext,
    kinds: &[FlawKind],
    title: fn(u64) -> String,
    cause: &str,
    threshold: &str,
    gain: &str,
) -> Option<Finding> {
    let all = kinds.iter().map(|kind| context.flaws().get(*kind));
    let flaws = Some(all.clone().map(|own| own.count).sum()).filter(|flaws| *flaws > 0)?;
    let row = |flaw| FlawRow::new(context.case.table, flaw).into_cells();
    let entries = context.case.live.totals();
    let inputs = vec![
        ("Flaws", Cell::Count(flaws)),
        (
            "Manifests read",
            Cell::Count(context.case.live.coverage.read.into()),
        ),
        (
            "Live files in them",
            Cell::Count(entries.data_files + entries.delete_files),
        ),
    ];
    Some(Finding {
        gain: gain.to_owned(),
        evidence: small_table(
            ["Where", "What", "Recorded", "Found"],
            all.flat_map(|own| &own.listed).take(EVIDENCE_ROWS).map(row),
        ),
        ..finding(Severity::Broken, title(flaws), cause, inputs, threshold)
    })
}

/// Clear only if no file is left to look at.
fn passed_unless_unread(left: u64, clear: &str) -> Result<CheckOutcome> {
    Ok(if left == 0 {
        CheckOutcome::Passed(clear.to_owned())
    } else {
        CheckOutcome::Unchecked(format!(
            "the footers of {} have not been read",
            counted(left, "file")
        ))
    })
}

const RESTORE: &str = "No statement brings a file back. Restore it from a backup or an earlier object version, or roll back to a snapshot that does not need it.";

pub(super) fn unreadable(context: &CheckContext) -> Result<CheckOutcome> {
    let own = flaw_finding(
        context,
        &[FlawKind::Unreadable],
        |files| format!("{} cannot be read", counted(files, "metadata file")),
        "The snapshot's manifest list or manifests are missing or damaged, so queries that need them fail, and the files that they list are unknown.",
        "Any manifest or list that is missing, cut short or corrupt.",
        "Queries run again, and the other checks can be made.",
    );
    match own {
        Some(own) => found(Finding {
            statements: note_only(context.case, RESTORE),
            ..own
        }),
        None if context.case.need_whole().is_err() => Ok(CheckOutcome::Unchecked(
            "not every manifest has been read".to_owned(),
        )),
        None => Ok(CheckOutcome::Passed(counted(
            context.case.list.len() as u64,
            "manifest",
        ))),
    }
}

pub(crate) fn missing(context: &CheckContext) -> Result<CheckOutcome> {
    let own = flaw_finding(
        context,
        &[FlawKind::Missing],
        |files| format!("{} missing or damaged", counted(files, "live file")),
        "The snapshot lists files that are gone or do not open. A lifecycle rule, an orphan clean-up with too short an age, or an unfinished copy does this.",
        "Any live file that is not in the store, or whose footer is damaged.",
        "Queries that reach these files stop failing.",
    );
    own.map_or_else(
        || passed_unless_unread(context.flaws().unseen, "every live file is there"),
        |own| {
            found(Finding {
                statements: note_only(context.case, RESTORE),
                ..own
            })
        },
    )
}

pub(super) fn duplicates(context: &CheckContext) -> Result<CheckOutcome> {
    let own = flaw_finding(
        context,
        &[FlawKind::Duplicate],
        |entries| format!("{} listed more than once", counted(entries, "file")),
        "A commit that was retried after it had succeeded, or a file that was added twice. Engines read a data file's rows each time that it is listed.",
        "Any path that is live twice in the snapshot.",
        "Counts and sums stop including those rows twice.",
    );
    let note = "No statement drops only the second entry, and compaction would make the doubled rows permanent. Roll back to before the second commit, or overwrite the partition.";
    own.map_or_else(
        || Ok(CheckOutcome::Passed("none".to_owned())),
        |own| {
            found(Finding {
                statements: note_only(context.case, note),
                ..own
            })
        },
    )
}

pub(super) fn counts(context: &CheckContext) -> Result<CheckOutcome> {
    let own = flaw_finding(
        context,
        &[FlawKind::Size, FlawKind::Rows],
        |figures| format!("{} in the manifests", counted(figures, "wrong count")),
        "Files were replaced after they were committed, or their writer miscounted. Engines find a footer by the recorded size, and answer count(*) from the recorded rows.",
        "Any file whose real size or row count is not the recorded one.",
        "Reads stop failing, and count(*) agrees with the rows.",
    );
    let Some(own) = own else {
        return passed_unless_unread(context.flaws().unopened, "every size and row count agrees");
    };
    let statements = match context.flaws().get(FlawKind::Size).count {
        0 => rewrite_statements(
            &RewriteRequest::all(
                context.case,
                RewriteOrder::BinPack,
                context.flaws().get(FlawKind::Rows).partitions.clone(),
            ),
            context.case,
        ),
        _ => note_only(
            context.case,
            "An engine cannot rewrite a file that it cannot open. Restore the files that were committed, or delete their entries and add them again.",
        ),
    };
    found(Finding { statements, ..own })
}

pub(super) fn bounds(context: &CheckContext) -> Result<CheckOutcome> {
    let own = flaw_finding(
        context,
        &[FlawKind::Bounds],
        |bounds| format!("{} in the manifests", counted(bounds, "bad bound")),
        "Engines skip a file by its bounds without opening it, so a wrong bound can drop matching rows from a result with no error.",
        "Any bound that is inverted, is no value of its type, or leaves out a value that the footer shows.",
        "Filters return every matching row, once the files are rewritten.",
    );
    let (snapshot, partitions) = (
        context.case,
        &context.flaws().get(FlawKind::Bounds).partitions,
    );
    match (own, collect::bounds::of(snapshot)) {
        (Some(own), _) => found(Finding {
            statements: rewrite_statements(
                &RewriteRequest::all(snapshot, RewriteOrder::BinPack, partitions.clone()),
                snapshot,
            ),
            ..own
        }),
        (None, None) => Ok(CheckOutcome::Unchecked(
            "column bounds have not been read".to_owned(),
        )),
        (None, Some(columns)) => {
            let all = counted(
                icesonde_maintenance::sort_order::comparable(snapshot.table).len() as u64,
                "column",
            );
            passed_unless_unread(
                context.flaws().unopened,
                &format!("they hold, for {} of {all}", count(columns.len() as u64)),
            )
        }
    }
}

pub(super) fn history(context: &CheckContext) -> Result<CheckOutcome> {
    let own = flaw_finding(
        context,
        &[FlawKind::History],
        |files| {
            format!(
                "{} of other snapshots missing or damaged",
                counted(files, "file")
            )
        },
        "This snapshot does not need them, but time travel, a rollback or an expiry that reaches them fails. Files were deleted behind the table's back.",
        "Any file of another snapshot that is not in the store, or any of their manifests that cannot be read.",
        "Every snapshot that the table lists can be read.",
    );
    let surveys = &context.case.surveys;
    match (own, surveys.whole_history()) {
        (Some(own), _) => found(Finding {
            statements: note_only(
                context.case,
                "Restore the files, or expire the snapshots that need them.",
            ),
            ..own
        }),
        (None, Some(_)) => Ok(match surveys.inventory {
            Some(Ok(_)) => {
                CheckOutcome::Passed("every manifest reads, and every file is listed".to_owned())
            }
            _ => CheckOutcome::Unchecked(
                "every manifest reads, but their files are looked for only in a listing".to_owned(),
            ),
        }),
        _ => Ok(CheckOutcome::Unchecked(
            "not all history has been read".to_owned(),
        )),
    }
}

pub(super) fn summary(context: &CheckContext) -> Result<CheckOutcome> {
    let own = flaw_finding(
        context,
        &[FlawKind::Summary],
        |figures| {
            format!(
                "{} in the summary or the list",
                counted(figures, "wrong total")
            )
        },
        "A writer miscounted, or the manifest list was cut short. Optimisers and monitors read these totals in place of the manifests.",
        "Any total of the summary, or count or length in the list, that the manifests do not bear out.",
        "Estimates and dashboards that use the totals are right.",
    );
    let note = "No statement recounts a summary: each commit adds to its parent's totals. Check that no manifest is missing from the list.";
    own.map_or_else(
        || Ok(CheckOutcome::Passed("they agree".to_owned())),
        |own| {
            found(Finding {
                statements: note_only(context.case, note),
                ..own
            })
        },
    )
}
