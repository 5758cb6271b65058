//! Writes the Audit view: the result of each check of integrity and retention, and every flaw.

use icesonde_core::Result;
use icesonde_core::units::count;
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::flaws::FlawKind;
use icesonde_protocol::cell::{BadgeKind, Cell};
use icesonde_protocol::diagnosis::{RowNoun, Severity, SmallTable, Topic};

use crate::blocks::small_table;
use crate::cells::badge_cell;
use crate::change::repair_offer::RepairOffer;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::findings::checks::{CHECKS, Check, run_check};
use crate::findings::finding::CheckOutcome;
use crate::findings::flaw_row::FlawRow;
use crate::grid::sheet::Sheet;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let context = CheckContext::new(analysis);
    let outcomes: Vec<_> = CHECKS
        .iter()
        .filter(|check| matches!(check.topic, Topic::Audit | Topic::Retention))
        .map(|check| (check, run_check(&context, check)))
        .collect();
    let rows = outcomes
        .iter()
        .map(|(check, outcome)| check_cells(check, outcome));
    report
        .section(
            "Integrity checks",
            "compares snapshot summaries, manifests, file footers and storage",
        )
        .table(small_table(["Check", "Result", "Detail"], rows));
    for offer in offers::for_checks(analysis) {
        report.offer(offer);
    }
    report.text(
        "Footers are checked only for Parquet files. For other formats, only the file size is \
         checked. Findings shows the fix for each failed check.",
    );

    write_repair(&context, report);
    write_flaws(&context, report);
    for (_, outcome) in outcomes {
        if let CheckOutcome::Found(finding) = outcome
            && finding.severity == Severity::Suspect
        {
            report
                .section(&finding.title, "newest first")
                .table(finding.evidence);
        }
    }
    Ok(())
}

fn check_cells(check: &Check, outcome: &CheckOutcome) -> [Cell; 3] {
    let (badge, detail) = match outcome {
        CheckOutcome::Passed(measured) => (badge_cell(BadgeKind::Good, "passed"), measured),
        CheckOutcome::Unchecked(reason) => (badge_cell(BadgeKind::Plain, "not checked"), reason),
        CheckOutcome::Found(finding) => (badge_cell(BadgeKind::Warning, "failed"), &finding.title),
    };
    [Cell::text(check.title), badge, Cell::text(detail)]
}

/// Names the newest whole snapshot and links to the actions, if the snapshot has damage to mend.
fn write_repair(context: &CheckContext, report: &mut TopicReport) {
    use FlawKind::{Duplicate, Missing, Rows, Size, Summary, Unreadable};
    let has_flaws = |kind| context.flaws().get(kind).count > 0;
    let offer = if [Unreadable, Missing, Duplicate, Size, Rows]
        .into_iter()
        .any(has_flaws)
    {
        RepairOffer::repair_or_rollback(context)
    } else if has_flaws(Summary) {
        RepairOffer::repair(context)
    } else {
        return;
    };

    let (titles, cells): (Vec<_>, Vec<_>) = offer
        .facts()
        .into_iter()
        .map(|fact| (fact.label, fact.value))
        .unzip();
    if !cells.is_empty() {
        let rows = vec![cells];
        report
            .section("Repair", "each action previews what would be lost")
            .table(SmallTable { titles, rows });
    }
}

fn write_flaws(context: &CheckContext, report: &mut TopicReport) {
    let flaws = context.flaws();
    let found: u64 = flaws.all().map(|group| group.count).sum();
    if found == 0 {
        return;
    }

    let rows: Vec<_> = flaws
        .all()
        .flat_map(|group| &group.listed)
        .map(|flaw| FlawRow::new(context.snapshot.table, flaw))
        .collect();
    let listed = rows.len() as u64;
    let caption = if found > listed {
        format!("the first {} of {}", count(listed), count(found))
    } else {
        String::new()
    };
    let sheet = Sheet::new((), rows)
        .text("Location", |(), flaw| flaw.subject.clone())
        .text("Problem", |(), flaw| Cell::text(&flaw.what))
        .text("Recorded", |(), flaw| flaw.recorded.clone())
        .text("Actual", |(), flaw| flaw.found.clone());
    report
        .section("Problems found", caption)
        .grid(RowNoun::Flaw, sheet.boxed());
}
