//! Writes the Health view: every finding, and the checks that could not be made.

use icesonde_core::Result;
use icesonde_core::units::{count, counted};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, HealthReport, Severity};

use crate::blocks::{small_table, stat};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::findings::checks::{CHECKS, health_report};

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let health = health_report(analysis);
    write_summary(analysis, &health, report);

    report.section(
        "Findings",
        "broken findings first, then by how much a fix would save",
    );
    if health.findings.is_empty() {
        let checks = counted(health.passed.len() as u64, "check");
        report.text(format!(
            "No problems were found in the {checks} that could be run."
        ));
    }
    for finding in health.findings {
        report.add(Block::Finding(finding.into()));
    }

    if !health.unchecked.is_empty() {
        let rows = health
            .unchecked
            .into_iter()
            .map(|check| [Cell::Text(check.title), Cell::Text(check.reason)]);
        report
            .section("Not checked", "")
            .table(small_table(["Check", "Reason"], rows));
    }
    Ok(())
}

fn write_summary(analysis: &Analysis, health: &HealthReport, report: &mut TopicReport) {
    let is_partly_read = analysis.require_fully_read().is_err();
    let severity_stat = |label: &str, severity: Severity, effect: &str| {
        let findings = health
            .findings
            .iter()
            .filter(|finding| finding.severity == severity);
        let found = findings.count() as u64;
        let mark = if is_partly_read { "≥ " } else { "" };
        let noun = if found == 1 { "finding" } else { "findings" };
        stat(
            label,
            format!("{mark}{}", count(found)),
            format!("{noun} {effect}"),
        )
    };
    let checks_made = CHECKS.len() - health.unchecked.len();

    report.section(
        "Health",
        "the whole table; the filter and the selection do not apply",
    );
    report.stats(vec![
        severity_stat(
            "Broken",
            Severity::Broken,
            "that can cause failed queries or wrong results",
        ),
        severity_stat("Suspect", Severity::Suspect, "that may mean missing rows"),
        severity_stat("Slow", Severity::Slow, "that can slow queries"),
        severity_stat("Waste", Severity::Waste, "that can waste storage"),
        stat(
            "Checks run",
            format!("{checks_made} of {}", CHECKS.len()),
            format!("{} passed", health.passed.len()),
        ),
    ]);
    for offer in offers::for_checks(analysis) {
        report.offer(offer);
    }
    if is_partly_read {
        report.warn(
            "Some manifests have not been read, so the checks on the table's files were not run.",
        );
    }
    if !analysis.is_current() {
        report.warn(
            "This is not the current snapshot. These findings may have been fixed since, and no \
             SQL is generated for them.",
        );
    }
}
