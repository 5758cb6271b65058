//! Writes the Writers view: who commits to the table, and how steadily.

use std::cmp::Reverse;

use icesonde_core::commits::{RECENT_GAPS, median_gap_ms};
use icesonde_core::units::{DAY_MS, HOUR_MS, count, duration_text, time};
use icesonde_core::{Result, SnapshotId};
use icesonde_maintenance::writers::{
    MIN_STALL_MS, MIN_STREAM_COMMITS, STALL_GAPS, WriterState, group_commits_by_writer,
};
use icesonde_protocol::cell::{BadgeKind, Cell};
use icesonde_protocol::diagnosis::RowNoun;
use icesonde_table::history::has_expired_parent;

use super::streaming_read;
use crate::blocks::{small_table, stat};
use crate::cells::{TableCells, badge_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

const GAPS_LISTED: usize = 5;
const STALLS_LISTED: usize = 5;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    write_pace(analysis, report);
    write_writers(analysis, report);
    write_longest_gaps(analysis, report);
    streaming_read::write(analysis, report);
    Ok(())
}

fn write_pace(analysis: &Analysis, report: &mut TopicReport) {
    let now_ms = analysis.now_ms();
    let snapshots = analysis.table.metadata.snapshots();
    let mut times = Vec::from_iter(snapshots.iter().map(|snapshot| snapshot.timestamp_ms));
    times.sort_unstable();

    let last_ms = times.last().copied();
    let silence_ms = last_ms.map(|last_ms| now_ms.saturating_sub(last_ms));
    let span_or_dash = |length_ms: Option<i64>| length_ms.map_or("–".to_owned(), duration_text);
    let commits_within = |label: &str, length_ms: i64| {
        let recent = times
            .iter()
            .filter(|time_ms| now_ms.saturating_sub(**time_ms) <= length_ms);
        stat(
            label,
            count(recent.count() as u64),
            "commits, excluding expired snapshots",
        )
    };
    report.section(
        "Commit rate",
        format!("all branches, as of {} UTC", time(now_ms)),
    );
    report.stats(vec![
        stat(
            "Since the last commit",
            span_or_dash(silence_ms),
            last_ms.map(time).unwrap_or_default(),
        ),
        stat(
            "Median interval",
            span_or_dash(median_gap_ms(&times)),
            format!("over up to {RECENT_GAPS} recent intervals"),
        ),
        commits_within("In the last minute", 60_000),
        commits_within("In the last hour", HOUR_MS),
        commits_within("In the last day", DAY_MS),
    ]);
}

fn write_writers(analysis: &Analysis, report: &mut TopicReport) {
    let activities = group_commits_by_writer(&analysis.table.metadata, analysis.now_ms());
    report.section("Writers", "from the summaries of unexpired snapshots");

    let stalled = activities
        .iter()
        .filter(|writer| writer.state == WriterState::Stalled);
    for writer in stalled.take(STALLS_LISTED) {
        let names = writer.engine.iter().chain(&writer.id).map(String::as_str);
        report.warn(format!(
            "{} has stalled, was stopped, or has no data. It committed every {}, and has not \
             committed for {}.",
            Vec::from_iter(names).join(" "),
            duration_text(median_gap_ms(&writer.commit_times_ms).unwrap_or(0)),
            duration_text(analysis.now_ms().saturating_sub(writer.last_commit_ms()))
        ));
    }

    let sheet = Sheet::new(analysis.table.clone(), activities)
        .text("Writer", |_, writer| {
            Cell::text(writer.engine.as_deref().unwrap_or("not recorded"))
        })
        .text("Job or query ID", |_, writer| {
            Cell::or_missing(writer.id.clone(), Cell::Code)
        })
        .text("Status", |_, writer| state_cell(writer.state))
        .number("Commits", |_, writer| {
            Cell::Count(writer.commit_times_ms.len() as u64)
        })
        .number("Checkpoints", |_, writer| match &writer.checkpoints {
            Some(numbers) => Cell::Text(format!("{} to {}", numbers.start(), numbers.end())),
            None => Cell::Missing,
        })
        .unsorted()
        .number("Median interval", |_, writer| {
            gap_cell(median_gap_ms(&writer.commit_times_ms))
        })
        .sorted_by(|_, writer| gap_key(median_gap_ms(&writer.commit_times_ms)))
        .number("Longest gap", |_, writer| gap_cell(writer.longest_gap_ms()))
        .sorted_by(|_, writer| gap_key(writer.longest_gap_ms()))
        .number("Rows added", |_, writer| {
            Cell::or_missing(writer.rows_added, Cell::Count)
        })
        .text("Last commit", |table, writer| {
            table.snapshot_cell(Some(writer.last_snapshot_id))
        })
        .text("Committed (UTC)", |_, writer| {
            Cell::Time(writer.last_commit_ms())
        });
    report.grid(RowNoun::Writer, sheet.boxed());
    report.aside(format!(
        "A streaming writer with {MIN_STREAM_COMMITS} or more commits is marked as stalled when it \
         has not committed for {STALL_GAPS} times its median interval, and for at least {}.",
        duration_text(MIN_STALL_MS)
    ));
}

fn gap_cell(gap_ms: Option<i64>) -> Cell {
    Cell::or_missing(gap_ms.map(duration_text), Cell::Text)
}

fn gap_key(gap_ms: Option<i64>) -> CellSortKey<'static> {
    gap_ms.map_or(CellSortKey::Missing, |gap_ms| {
        CellSortKey::Number(gap_ms.into())
    })
}

fn state_cell(state: WriterState) -> Cell {
    match state {
        WriterState::Stalled => badge_cell(BadgeKind::Warning, state.name()),
        WriterState::Running => badge_cell(BadgeKind::Good, state.name()),
        _ => Cell::text(state.name()),
    }
}

/// A time in which nothing was committed.
struct CommitGap {
    start_ms: i64,
    length_ms: i64,
    ended_by: SnapshotId,
}

fn write_longest_gaps(analysis: &Analysis, report: &mut TopicReport) {
    let metadata = &analysis.table.metadata;
    let mut commits = Vec::from_iter(metadata.snapshots());
    commits.sort_by_key(|commit| commit.timestamp_ms);

    // Where commits have expired, the table was not silent.
    let mut gaps: Vec<_> = commits
        .iter()
        .zip(commits.iter().skip(1))
        .filter(|(_, later)| !has_expired_parent(metadata, later))
        .map(|(earlier, later)| CommitGap {
            start_ms: earlier.timestamp_ms,
            length_ms: later.timestamp_ms.saturating_sub(earlier.timestamp_ms),
            ended_by: later.snapshot_id,
        })
        .collect();
    gaps.sort_by_key(|gap| Reverse(gap.length_ms));

    let rows = gaps.iter().take(GAPS_LISTED).map(|gap| {
        [
            Cell::Text(duration_text(gap.length_ms)),
            Cell::Time(gap.start_ms),
            analysis.table.snapshot_cell(Some(gap.ended_by)),
        ]
    });
    report
        .half_section("Longest gaps", "with no commit by any writer")
        .table(small_table(["Duration", "From (UTC)", "Next commit"], rows));
}
