//! Whether copy-on-write or merge-on-read suits the recent commits, by their summaries.

use icesonde_core::amount::{share, total};
use icesonde_core::commits::Operation;
use icesonde_core::units::{HOUR_MS, bytes, count, counted, percent};
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::history::operation;

use crate::ages::long_age;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::statements::layout;
use crate::statements::layout::MODES;

const RECENT_COMMITS: usize = 200;
const LEAST_COMMITS: usize = 3;
const FREQUENT_MS: i64 = 6 * HOUR_MS;
const LARGE_SHARE: f64 = 0.1;
const COPY: &str = "copy-on-write";
const MERGE: &str = "merge-on-read";

pub(crate) fn stated(commit: &Snapshot, key: &str) -> u64 {
    commit.summary_count(key).unwrap_or(0)
}

fn median<T: Copy + PartialOrd>(mut all: Vec<T>) -> Option<T> {
    all.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    all.get(all.len() / 2).copied()
}

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) {
    let metadata = &analysis.table.metadata;
    let recent: Vec<_> = analysis
        .snapshot()
        .into_iter()
        .flat_map(|own| metadata.ancestry(own.snapshot_id))
        .take(RECENT_COMMITS)
        .collect();
    let changes = recent
        .iter()
        .copied()
        .filter(|commit| matches!(operation(commit), Operation::Overwrite | Operation::Delete));
    let (merged, copied): (Vec<_>, Vec<_>) = changes
        .filter(|commit| {
            stated(commit, "added-delete-files") > 0
                || stated(commit, "added-data-files").min(stated(commit, "deleted-data-files")) > 0
        })
        .partition(|commit| stated(commit, "added-delete-files") > 0);
    let mut times: Vec<_> = merged
        .iter()
        .chain(&copied)
        .map(|commit| commit.timestamp_ms)
        .collect();
    times.sort_unstable();
    let gap = median(
        times
            .windows(2)
            .map(|pair| pair[1].saturating_sub(pair[0]))
            .collect(),
    );
    let deleted = |commit: &&Snapshot| {
        total(["added-position-deletes", "added-equality-deletes"].map(|key| stated(commit, key)))
    };
    let changed = median(
        merged
            .iter()
            .map(|commit| share(deleted(commit), stated(commit, "total-records")))
            .collect(),
    );
    let modes = MODES.map(|name| {
        metadata
            .properties
            .get(name)
            .map_or(COPY.to_owned(), |mode| mode.to_lowercase())
    });
    let rounded = |gap: i64| {
        [24 * HOUR_MS, HOUR_MS, 60_000, 1000]
            .into_iter()
            .find(|unit| gap >= 2 * unit)
            .map_or(gap, |unit| gap / unit * unit)
    };

    report
        .section(
            "Copy-on-write or merge-on-read?",
            format!(
                "a rule of thumb, from the summaries of the last {}",
                counted(recent.len() as u64, "commit")
            ),
        )
        .stats([
            (
                "Wrote delete files",
                count(merged.len() as u64),
                changed
                    .map(|changed| format!("a median of {} of the rows each", percent(changed)))
                    .unwrap_or_default(),
            ),
            (
                "Replaced data files",
                count(copied.len() as u64),
                format!(
                    "writing {}",
                    bytes(total(
                        copied
                            .iter()
                            .map(|commit| stated(commit, "added-files-size"))
                    ))
                ),
            ),
            (
                "Median gap",
                gap.map_or("–".to_owned(), |gap| long_age(rounded(gap))),
                "between such commits".to_owned(),
            ),
            (
                "The table's mode",
                if modes.iter().all(|mode| *mode == modes[0]) {
                    modes[0].clone()
                } else {
                    "mixed".to_owned()
                },
                "for Spark's DELETE, UPDATE and MERGE".to_owned(),
            ),
        ]);
    let (suited, why) = match gap {
        _ if times.len() < LEAST_COMMITS => {
            report.text(format!(
                "Either suits: fewer than {LEAST_COMMITS} of these commits changed existing rows."
            ));
            return;
        }
        _ if merged
            .iter()
            .any(|commit| stated(commit, "added-equality-deletes") > 0) =>
        {
            (
                MERGE,
                "a writer upserts with equality deletes, which has no other form. Compact often to keep reads fast",
            )
        }
        _ if changed.is_some_and(|changed| changed >= LARGE_SHARE) => (
            COPY,
            "each commit changes a tenth of the rows or more, so the files need rewriting soon anyway",
        ),
        Some(gap) if gap < FREQUENT_MS && merged.is_empty() => (
            MERGE,
            "files are replaced more often than every 6 hours. That holds if each commit changes few of their rows, which summaries do not tell",
        ),
        Some(gap) if gap < FREQUENT_MS => (
            MERGE,
            "small changes come more often than every 6 hours, and rewriting files for each would cost more than reading its deletes",
        ),
        _ => (
            COPY,
            "rows change every 6 hours or less often, so one rewrite costs less than all the reads that would apply its deletes",
        ),
    };
    report.text(format!(
        "{} suits it: {why}.",
        if suited == COPY {
            "Copy-on-write"
        } else {
            "Merge-on-read"
        }
    ));
    if suited == MERGE && metadata.format_version < 2 {
        report.warn("Format version 1 has no delete files, so the table must be upgraded first.");
    } else if modes.iter().any(|mode| mode != suited) && analysis.is_current() {
        report.statements(layout::write_mode(analysis, suited));
    }
}
