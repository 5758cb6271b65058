use icesonde_core::Result;
use icesonde_core::units::{count, counted};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, Severity};

use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::findings::checks::{CHECKS, health_report};

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let health = health_report(analysis);
    let unread = analysis.need_whole().err();
    let of_harm = |harm: Severity| {
        let found = count(
            health
                .findings
                .iter()
                .filter(|finding| finding.harm == harm)
                .count() as u64,
        );
        if unread.is_some() {
            format!("≥ {found}")
        } else {
            found
        }
    };
    let made = format!(
        "{} of {}",
        CHECKS.len() - health.unchecked.len(),
        CHECKS.len()
    );
    report
        .section(
            "Health",
            "the whole table, whatever is selected or filtered",
        )
        .stats([
            (
                "Broken",
                of_harm(Severity::Broken),
                "queries fail or are wrong".to_owned(),
            ),
            (
                "Slow",
                of_harm(Severity::Slow),
                "queries read too much".to_owned(),
            ),
            (
                "Waste",
                of_harm(Severity::Waste),
                "stored for nothing".to_owned(),
            ),
            (
                "Checks made",
                made,
                format!("{} passed", health.passed.len()),
            ),
            (
                "Amoro score",
                health
                    .amoro_score
                    .map_or("–".to_owned(), |score| score.to_string()),
                "of 100; see Compaction".to_owned(),
            ),
        ]);
    offers::for_checks(analysis)
        .into_iter()
        .fold(&mut *report, TopicReport::offer);
    if unread.is_some() {
        report.warn("Not every manifest has been read, so no check of the table's files was made.");
    }
    if !analysis.is_current() {
        report.warn(
            "This is not the current snapshot. Its findings may have been mended since, and come without statements.",
        );
    }

    report.section(
        "Findings",
        "what is broken first, and then by what a fix would save",
    );
    if health.findings.is_empty() {
        report.text(format!(
            "Nothing was found in the {} that could be made.",
            counted(health.passed.len() as u64, "check")
        ));
    }
    health
        .findings
        .into_iter()
        .fold(&mut *report, |report, finding| {
            report.add(Block::Finding(finding.into()))
        });
    if !health.unchecked.is_empty() {
        let rows = health
            .unchecked
            .into_iter()
            .map(|(check, why)| [check, why].map(Cell::Text));
        report
            .section("Not checked", "")
            .add(Block::Table(small_table(["Check", "Why not"], rows)));
    }
    Ok(())
}
