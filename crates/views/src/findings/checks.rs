//! Lists every check, and runs them.

use std::cmp::Reverse;

use icesonde_core::Result;
use icesonde_core::pacing::yield_if_due;
use icesonde_maintenance::amoro;
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_protocol::diagnosis::{Finding, HealthReport, Severity, SkippedCheck, Topic};

use super::finding::CheckOutcome;
use super::{deletes, distribution, files, integrity, metadata_growth, unsorted};
use crate::diagnosis::analysis::Analysis;

/// One thing that can be wrong with a table, and how to look for it.
pub(crate) struct Check {
    /// The id of its finding. It is public, as exported reports hold it.
    pub id: &'static str,
    pub title: &'static str,
    /// The view in which to look further.
    pub topic: Topic,
    /// Whether it is made only once every manifest of the snapshot has been read.
    needs_manifests: bool,
    run: fn(&CheckContext) -> Result<CheckOutcome>,
}

/// Every check, in the order in which their statements are best run.
pub(crate) const CHECKS: [Check; 21] = [
    Check {
        id: "unreadable-manifests",
        title: "Readable manifests",
        topic: Topic::Audit,
        needs_manifests: false,
        run: integrity::unreadable_manifests,
    },
    Check {
        id: "missing-files",
        title: "Missing and damaged files",
        topic: Topic::Audit,
        needs_manifests: true,
        run: integrity::missing_files,
    },
    Check {
        id: "duplicate-paths",
        title: "Duplicate file paths",
        topic: Topic::Audit,
        needs_manifests: true,
        run: integrity::duplicate_paths,
    },
    Check {
        id: "wrong-counts",
        title: "Recorded sizes and row counts",
        topic: Topic::Audit,
        needs_manifests: true,
        run: integrity::wrong_counts,
    },
    Check {
        id: "bad-bounds",
        title: "Recorded column bounds",
        topic: Topic::Audit,
        needs_manifests: true,
        run: integrity::bad_bounds,
    },
    Check {
        id: "broken-history",
        title: "Files of other snapshots",
        topic: Topic::Audit,
        needs_manifests: false,
        run: integrity::broken_history,
    },
    Check {
        id: "wrong-summary",
        title: "Summary and manifest list totals",
        topic: Topic::Audit,
        needs_manifests: true,
        run: integrity::wrong_summary,
    },
    Check {
        id: "partition-gaps",
        title: "Periods with no data",
        topic: Topic::Audit,
        needs_manifests: true,
        run: distribution::partition_gaps,
    },
    Check {
        id: "volume-drop",
        title: "Rows per period",
        topic: Topic::Audit,
        needs_manifests: true,
        run: distribution::volume_drop,
    },
    Check {
        id: "delete-load",
        title: "Delete files per data file",
        topic: Topic::Deletes,
        needs_manifests: true,
        run: deletes::delete_load,
    },
    Check {
        id: "small-files",
        title: "Small files",
        topic: Topic::Compaction,
        needs_manifests: true,
        run: files::small_files,
    },
    Check {
        id: "oversized-files",
        title: "Oversized files",
        topic: Topic::Compaction,
        needs_manifests: true,
        run: files::oversized_files,
    },
    Check {
        id: "partition-skew",
        title: "Partition skew",
        topic: Topic::Compaction,
        needs_manifests: true,
        run: distribution::partition_skew,
    },
    Check {
        id: "tiny-partitions",
        title: "Partition sizes",
        topic: Topic::Compaction,
        needs_manifests: true,
        run: files::tiny_partitions,
    },
    Check {
        id: "unsorted",
        title: "Sort order",
        topic: Topic::Clustering,
        needs_manifests: true,
        run: unsorted::unsorted,
    },
    Check {
        id: "no-statistics",
        title: "Column statistics",
        topic: Topic::Clustering,
        needs_manifests: true,
        run: files::no_statistics,
    },
    Check {
        id: "dangling-deletes",
        title: "Dangling deletes",
        topic: Topic::Deletes,
        needs_manifests: true,
        run: deletes::dangling_deletes,
    },
    Check {
        id: "too-many-manifests",
        title: "Number of manifests",
        topic: Topic::Audit,
        needs_manifests: false,
        run: metadata_growth::too_many_manifests,
    },
    Check {
        id: "stale-snapshots",
        title: "Stale snapshots",
        topic: Topic::Retention,
        needs_manifests: false,
        run: metadata_growth::stale_snapshots,
    },
    Check {
        id: "bloated-metadata",
        title: "Metadata file size",
        topic: Topic::Retention,
        needs_manifests: false,
        run: metadata_growth::bloated_metadata,
    },
    Check {
        id: "orphans",
        title: "Orphan files",
        topic: Topic::Storage,
        needs_manifests: false,
        run: metadata_growth::orphans,
    },
];

/// Lists the id of every finding that a health report can hold.
pub fn finding_ids() -> impl Iterator<Item = &'static str> {
    CHECKS.iter().map(|check| check.id)
}

/// Makes every check. The findings have what is broken first, and then go by their effect.
pub(crate) fn health_report(analysis: &Analysis) -> HealthReport {
    let context = CheckContext::new(analysis);
    let outcomes = CHECKS.iter().map(|check| run_check(&context, check));
    HealthReport {
        amoro_score: amoro_score(analysis).ok(),
        ..report_of(outcomes.collect())
    }
}

/// Does as [`health_report`], but leaves out Amoro's score, and yields between the checks.
pub(crate) async fn findings_only(analysis: &Analysis<'_>) -> HealthReport {
    let context = CheckContext::new(analysis);
    let mut outcomes = Vec::new();
    for check in &CHECKS {
        yield_if_due().await;
        outcomes.push(run_check(&context, check));
    }
    report_of(outcomes)
}

/// Sorts the outcomes of all the checks into a report.
fn report_of(outcomes: Vec<CheckOutcome>) -> HealthReport {
    let mut health = HealthReport {
        findings: Vec::new(),
        passed: Vec::new(),
        unchecked: Vec::new(),
        amoro_score: None,
    };
    for ((check, outcome), turn) in CHECKS.iter().zip(outcomes).zip(0..) {
        match outcome {
            CheckOutcome::Passed(_) => health.passed.push(check.title.to_owned()),
            CheckOutcome::Unchecked(reason) => health.unchecked.push(SkippedCheck {
                title: check.title.to_owned(),
                reason,
            }),
            CheckOutcome::Found(finding) => health.findings.push(Finding {
                run_order: turn,
                ..*finding
            }),
        }
    }

    let lacks_files =
        |finding: &Finding| matches!(&*finding.id, "missing-files" | "unreadable-manifests");
    if health.findings.iter().any(lacks_files) {
        let slow = health
            .findings
            .iter_mut()
            .filter(|finding| finding.severity == Severity::Slow);
        for finding in slow {
            finding.gain += " Repair the table first, because a rewrite fails on a missing file.";
        }
    }

    // The broken ones lead, and keep their turns. Rows that may be missing come next.
    health
        .findings
        .sort_by_key(|finding| match finding.severity {
            Severity::Broken => (0, Reverse(0)),
            Severity::Suspect => (1, Reverse(0)),
            Severity::Slow | Severity::Waste => (2, Reverse(finding.saved_bytes)),
        });
    health
}

/// Works out Amoro's health score for the table, out of 100.
fn amoro_score(analysis: &Analysis) -> Result<u8> {
    analysis.require_fully_read()?;
    let evaluations = amoro::AmoroSettings::from_properties(analysis)?.evaluate(analysis)?;
    Ok(amoro::table_scores(&evaluations).total())
}

/// Makes one check. If it meets a problem, the check counts as not made.
pub(crate) fn run_check(context: &CheckContext, check: &Check) -> CheckOutcome {
    if check.needs_manifests && context.snapshot.require_fully_read().is_err() {
        return CheckOutcome::Unchecked("not every manifest has been read".to_owned());
    }
    match (check.run)(context) {
        Ok(CheckOutcome::Found(mut finding)) => {
            finding.id = check.id.to_owned();
            finding.topic = check.topic;
            CheckOutcome::Found(finding)
        }
        Ok(outcome) => outcome,
        // Only the detail is kept, as a problem's whole text may hold a path, and a report may not.
        Err(problem) => CheckOutcome::Unchecked(problem.detail),
    }
}
