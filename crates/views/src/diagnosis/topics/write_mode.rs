//! Writes the section of the Deletes view on whether copy-on-write or merge-on-read suits a table.
//!
//! It is a rule of thumb, which goes by the summaries of the recent commits.

use icesonde_core::amount::{saturating_sum, share};
use icesonde_core::commits::Operation;
use icesonde_core::units::{DAY_MS, HOUR_MS, bytes, count, counted, percent};
use icesonde_protocol::diagnosis::Stat;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::history::operation;

use crate::ages::long_age;
use crate::blocks::stat;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::statements::layout;
use crate::statements::layout::MODE_PROPERTIES;

const RECENT_COMMITS: usize = 200;
/// With fewer commits that changed existing rows, neither mode is advised.
const LEAST_COMMITS: usize = 3;
/// Changes with a shorter gap than this between them count as frequent.
const FREQUENT_MS: i64 = 6 * HOUR_MS;
/// A commit that changes this share of the rows, or more, counts as large.
const LARGE_SHARE: f64 = 0.1;
const COPY_ON_WRITE: &str = "copy-on-write";
const MERGE_ON_READ: &str = "merge-on-read";

/// Reads a count from a commit's summary, where a missing one is 0.
fn stated_count(commit: &Snapshot, key: &str) -> u64 {
    commit.summary_count(key).unwrap_or(0)
}

/// Returns the middle value, or the upper of the two in the middle.
fn median<T: Copy + PartialOrd>(mut values: Vec<T>) -> Option<T> {
    values.sort_by(|left, right| left.partial_cmp(right).unwrap_or(std::cmp::Ordering::Equal));
    values.get(values.len() / 2).copied()
}

/// The recent commits that changed existing rows.
struct RowChangeHistory<'a> {
    /// Those that wrote delete files.
    with_deletes: Vec<&'a Snapshot>,
    /// Those that replaced data files instead.
    with_copies: Vec<&'a Snapshot>,
    median_gap_ms: Option<i64>,
    /// The median share of the table's rows that one of `with_deletes` deleted.
    median_deleted_share: Option<f64>,
}

/// The mode that suits a table.
struct ModeAdvice {
    mode: &'static str,
    reason: &'static str,
}

impl<'a> RowChangeHistory<'a> {
    fn new(recent: &[&'a Snapshot]) -> Self {
        let mut with_deletes = Vec::new();
        let mut with_copies = Vec::new();
        for commit in recent.iter().copied() {
            if !matches!(operation(commit), Operation::Overwrite | Operation::Delete) {
                continue;
            }
            let has_any = |key| stated_count(commit, key) > 0;
            if has_any("added-delete-files") {
                with_deletes.push(commit);
            } else if has_any("added-data-files") && has_any("deleted-data-files") {
                with_copies.push(commit);
            }
        }

        let mut times: Vec<_> = with_deletes
            .iter()
            .chain(&with_copies)
            .map(|commit| commit.timestamp_ms)
            .collect();
        times.sort_unstable();
        let gaps = times.windows(2).map(|pair| pair[1].saturating_sub(pair[0]));
        let deleted_shares = with_deletes.iter().map(|commit| {
            let keys = ["added-position-deletes", "added-equality-deletes"];
            let deleted = saturating_sum(keys.map(|key| stated_count(commit, key)));
            share(deleted, stated_count(commit, "total-records"))
        });
        Self {
            median_gap_ms: median(gaps.collect()),
            median_deleted_share: median(deleted_shares.collect()),
            with_deletes,
            with_copies,
        }
    }

    /// Chooses a mode, or returns `None` if there are too few commits to tell.
    fn advice(&self) -> Option<ModeAdvice> {
        if self.with_deletes.len() + self.with_copies.len() < LEAST_COMMITS {
            return None;
        }
        let has_equality_deletes = self
            .with_deletes
            .iter()
            .any(|commit| stated_count(commit, "added-equality-deletes") > 0);
        let is_large = self
            .median_deleted_share
            .is_some_and(|deleted| deleted >= LARGE_SHARE);
        let is_frequent = self
            .median_gap_ms
            .is_some_and(|gap_ms| gap_ms < FREQUENT_MS);

        Some(if has_equality_deletes {
            ModeAdvice {
                mode: MERGE_ON_READ,
                reason: "a writer upserts with equality deletes, which have no copy-on-write \
                    equivalent. Compact often to keep reads fast",
            }
        } else if is_large {
            ModeAdvice {
                mode: COPY_ON_WRITE,
                reason: "each commit changes 10% of the rows or more, so the files need rewriting \
                    soon anyway",
            }
        } else if is_frequent && self.with_deletes.is_empty() {
            ModeAdvice {
                mode: MERGE_ON_READ,
                reason: "files are replaced more often than every 6 hours. This advice assumes \
                    that each commit changes few rows in those files, which snapshot summaries do \
                    not show",
            }
        } else if is_frequent {
            ModeAdvice {
                mode: MERGE_ON_READ,
                reason: "small changes are committed more often than every 6 hours, and rewriting \
                    files for each change would cost more than reading its delete files",
            }
        } else {
            ModeAdvice {
                mode: COPY_ON_WRITE,
                reason: "rows change every 6 hours or less often, so one rewrite costs less than \
                    all the reads that would apply its deletes",
            }
        })
    }

    fn stats(&self, table_mode: &str) -> Vec<Stat> {
        let deleted = match self.median_deleted_share {
            Some(deleted) => format!("median delete records per row: {}", percent(deleted)),
            None => String::new(),
        };
        let copied_sizes = self
            .with_copies
            .iter()
            .map(|commit| stated_count(commit, "added-files-size"));
        let gap = match self.median_gap_ms {
            Some(gap_ms) => long_age(rounded_down(gap_ms)),
            None => "–".to_owned(),
        };
        vec![
            stat(
                "Merge-on-read commits",
                count(self.with_deletes.len() as u64),
                deleted,
            ),
            stat(
                "Copy-on-write commits",
                count(self.with_copies.len() as u64),
                format!("wrote {}", bytes(saturating_sum(copied_sizes))),
            ),
            stat("Median interval", gap, "between commits that change rows"),
            stat(
                "Current write mode",
                table_mode,
                "for Spark's DELETE, UPDATE and MERGE",
            ),
        ]
    }
}

/// Rounds a gap down to the largest unit of which it has at least two.
fn rounded_down(gap_ms: i64) -> i64 {
    [DAY_MS, HOUR_MS, 60_000, 1000]
        .into_iter()
        .find(|unit_ms| gap_ms >= 2 * unit_ms)
        .map_or(gap_ms, |unit_ms| gap_ms / unit_ms * unit_ms)
}

/// Returns the mode that the table's three properties agree on, or else `mixed`.
fn table_mode(metadata: &TableMetadata) -> String {
    let [delete, update, merge] = MODE_PROPERTIES.map(|name| match metadata.properties.get(name) {
        Some(mode) => mode.to_lowercase(),
        None => COPY_ON_WRITE.to_owned(),
    });
    if delete == update && delete == merge {
        delete
    } else {
        "mixed".to_owned()
    }
}

/// Writes the section, with the statements that set the advised mode if the table has another.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) {
    let metadata = &analysis.table.metadata;
    let recent: Vec<_> = analysis
        .snapshot()
        .into_iter()
        .flat_map(|snapshot| metadata.ancestry(snapshot.snapshot_id))
        .take(RECENT_COMMITS)
        .collect();
    let history = RowChangeHistory::new(&recent);
    let current_mode = table_mode(metadata);

    let commits = counted(recent.len() as u64, "commit");
    let caption = format!("a rule of thumb, from the snapshot summaries of the last {commits}");
    report.section("Copy-on-write or merge-on-read?", caption);
    let stats = history.stats(&current_mode);
    let Some(ModeAdvice { mode, reason }) = history.advice() else {
        report.text(format!(
            "Either write mode is fine: fewer than {LEAST_COMMITS} of these commits changed \
             existing rows."
        ));
        report.stats(stats);
        return;
    };

    let name = if mode == COPY_ON_WRITE {
        "Copy-on-write"
    } else {
        "Merge-on-read"
    };
    report.text(format!("{name} is recommended: {reason}."));
    report.stats(stats);
    if mode == MERGE_ON_READ && metadata.format_version < 2 {
        report.warn("Format version 1 has no delete files, so the table must be upgraded first.");
    } else if current_mode != mode && analysis.is_current() {
        report.statements(layout::write_mode(analysis, mode));
    }
}
