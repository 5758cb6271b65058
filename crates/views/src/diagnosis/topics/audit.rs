use icesonde_core::Result;
use icesonde_core::units::count;
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_protocol::cell::{Badge, BadgeKind, Cell};
use icesonde_protocol::diagnosis::{Block, Noun, Topic};

use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::findings::checks::{CHECKS, run_check};
use crate::findings::finding::CheckOutcome;
use crate::findings::flaw_row::FlawRow;
use crate::grid::sheet::Sheet;

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let context = CheckContext::new(analysis);
    let rows = CHECKS
        .iter()
        .filter(|check| matches!(check.topic, Topic::Audit | Topic::Retention))
        .map(|check| {
            let (kind, result, detail) = match run_check(&context, check) {
                CheckOutcome::Passed(measured) => (BadgeKind::Good, "passed", measured),
                CheckOutcome::Unchecked(why) => (BadgeKind::Plain, "not checked", why),
                CheckOutcome::Found(finding) => (BadgeKind::Warning, "failed", finding.title),
            };
            [
                Cell::text(check.title),
                Cell::Badges(vec![Badge::new(kind, result)]),
                Cell::Text(detail),
            ]
        });
    report.section(
        "Audit",
        "summaries against manifests, against footers and the store",
    );
    report.add(Block::Table(small_table(
        ["Check", "Result", "Detail"],
        rows,
    )));
    offers::for_checks(analysis)
        .into_iter()
        .fold(&mut *report, TopicReport::offer);
    report.aside("Footers are compared for Parquet files. Of other formats, only the size is. Health has the fix for each check that fails.");

    let (all, flaws) = (
        context.flaws().all(),
        Vec::from_iter(
            context
                .flaws()
                .all()
                .flat_map(|own| &own.listed)
                .map(|flaw| FlawRow::new(analysis.table, flaw)),
        ),
    );
    let found: u64 = all.map(|own| own.count).sum();
    if found > 0 {
        let caption = if found > flaws.len() as u64 {
            format!(
                "the first {} of {}",
                count(flaws.len() as u64),
                count(found)
            )
        } else {
            String::new()
        };
        let sheet = Sheet::new((), flaws)
            .text("Where", |(), flaw| flaw.subject.clone())
            .text("What", |(), flaw| Cell::text(&flaw.what))
            .text("Recorded", |(), flaw| flaw.recorded.clone())
            .text("Found", |(), flaw| flaw.found.clone());
        report
            .section("Flaws", caption)
            .grid(Noun::Flaw, sheet.boxed());
    }
    Ok(())
}
