//! Lists every check, and runs them.

use std::cmp::Reverse;

use icesonde_core::Result;
use icesonde_maintenance::amoro;
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_protocol::diagnosis::{Finding, HealthReport, Severity, Topic};

use super::finding::CheckOutcome;
use super::{deletes, files, integrity, upkeep};
use crate::diagnosis::analysis::Analysis;

pub(crate) struct Check {
    pub id: &'static str,
    pub title: &'static str,
    pub topic: Topic,
    needs_manifests: bool,
    run: fn(&CheckContext) -> Result<CheckOutcome>,
}

const fn check(
    id: &'static str,
    title: &'static str,
    topic: Topic,
    needs_manifests: bool,
    run: fn(&CheckContext) -> Result<CheckOutcome>,
) -> Check {
    Check {
        id,
        title,
        topic,
        needs_manifests,
        run,
    }
}

/// In the order in which their statements are best run.
pub(crate) const CHECKS: [Check; 17] = [
    check(
        "unreadable-manifests",
        "Readable manifests",
        Topic::Audit,
        false,
        integrity::unreadable,
    ),
    check(
        "missing-files",
        "Missing and damaged files",
        Topic::Audit,
        true,
        integrity::missing,
    ),
    check(
        "duplicate-paths",
        "Duplicate paths",
        Topic::Audit,
        true,
        integrity::duplicates,
    ),
    check(
        "wrong-counts",
        "Manifests against real sizes and row counts",
        Topic::Audit,
        true,
        integrity::counts,
    ),
    check(
        "bad-bounds",
        "Bounds against footers",
        Topic::Audit,
        true,
        integrity::bounds,
    ),
    check(
        "broken-history",
        "Files of other snapshots",
        Topic::Audit,
        false,
        integrity::history,
    ),
    check(
        "wrong-summary",
        "Summary and list against manifests",
        Topic::Audit,
        true,
        integrity::summary,
    ),
    check(
        "delete-load",
        "Delete files per data file",
        Topic::Deletes,
        true,
        deletes::load,
    ),
    check(
        "small-files",
        "Small files",
        Topic::Compaction,
        true,
        files::small,
    ),
    check(
        "tiny-partitions",
        "Partition sizes",
        Topic::Compaction,
        true,
        files::tiny_partitions,
    ),
    check(
        "unsorted",
        "Sort order",
        Topic::Clustering,
        true,
        files::unsorted,
    ),
    check(
        "no-statistics",
        "Column statistics",
        Topic::Clustering,
        true,
        files::without_statistics,
    ),
    check(
        "dangling-deletes",
        "Dangling deletes",
        Topic::Deletes,
        true,
        deletes::dangling,
    ),
    check(
        "too-many-manifests",
        "Number of manifests",
        Topic::Audit,
        false,
        upkeep::manifests,
    ),
    check(
        "stale-snapshots",
        "Stale snapshots",
        Topic::Retention,
        false,
        upkeep::snapshots,
    ),
    check(
        "bloated-metadata",
        "Size of the metadata file",
        Topic::Retention,
        false,
        upkeep::metadata,
    ),
    check(
        "orphans",
        "Orphan files",
        Topic::Storage,
        false,
        upkeep::orphans,
    ),
];

pub(crate) fn health_report(analysis: &Analysis) -> HealthReport {
    let context = CheckContext::new(analysis);
    let scores = analysis
        .need_whole()
        .and_then(|()| amoro::AmoroSettings::of(analysis)?.evaluate(analysis));
    let amoro_score = scores
        .ok()
        .map(|all| amoro::table_scores(&all).iter().sum());
    let mut health = HealthReport {
        findings: Vec::new(),
        passed: Vec::new(),
        unchecked: Vec::new(),
        amoro_score,
    };
    for (check, turn) in CHECKS.iter().zip(0..) {
        match run_check(&context, check) {
            CheckOutcome::Passed(_) => health.passed.push(check.title.to_owned()),
            CheckOutcome::Unchecked(why) => health.unchecked.push((check.title.to_owned(), why)),
            CheckOutcome::Found(finding) => health.findings.push(Finding { turn, ..*finding }),
        }
    }
    health.findings.sort_by_key(|finding| {
        (finding.harm != Severity::Broken).then_some(Reverse(finding.effect))
    });
    health
}

/// A problem's own words may hold a path, which a finding's may not.
pub(crate) fn run_check(context: &CheckContext, check: &Check) -> CheckOutcome {
    if check.needs_manifests && context.case.need_whole().is_err() {
        return CheckOutcome::Unchecked("not every manifest has been read".to_owned());
    }
    match (check.run)(context) {
        Ok(CheckOutcome::Found(finding)) => CheckOutcome::Found(Box::new(Finding {
            id: check.id.to_owned(),
            topic: check.topic,
            ..*finding
        })),
        Ok(other) => other,
        Err(problem) => CheckOutcome::Unchecked(problem.detail),
    }
}

/// The id of every finding that a checkup can give.
pub fn finding_ids() -> impl Iterator<Item = &'static str> {
    CHECKS.iter().map(|check| check.id)
}
