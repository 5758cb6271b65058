//! Who commits, how steadily, and how to read the table as a stream.

use icesonde_core::Result;
use icesonde_core::commits::{RECENT_GAPS, usual_gap};
use icesonde_core::units::{count, span, time};
use icesonde_maintenance::writers::{
    STALL_GAPS, STALL_LEAST_MS, STREAM_LEAST_COMMITS, WriterActivity, WriterState, writers,
};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell};
use icesonde_protocol::diagnosis::{Block, Noun};
use icesonde_table::history::has_expired_parent;

use super::streaming_read::streaming_read;
use crate::blocks::small_table;
use crate::cells::TableCells;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

const GAPS_LISTED: usize = 5;
const STALLS_LISTED: usize = 5;

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let all = writers(&analysis.table.metadata, analysis.now_ms());
    pace(analysis, report);
    report.section(
        "Writers",
        "of the snapshots that are kept, as their summaries state",
    );
    for one in all
        .iter()
        .filter(|one| one.state == WriterState::Stalled)
        .take(STALLS_LISTED)
    {
        report.warn(format!(
            "{} has stalled, was stopped, or has no data. It committed every {}, and has been silent for {}.",
            Vec::from_iter(one.engine.iter().chain(&one.id).map(String::as_str)).join(" "),
            span(usual_gap(&one.times).unwrap_or(0)),
            span(analysis.now_ms().saturating_sub(one.last_ms()))
        ));
    }
    fn gap(ms: Option<i64>) -> Cell {
        Cell::or_missing(ms, |ms| Cell::Text(span(ms)))
    }
    fn by(ms: Option<i64>) -> CellSortKey<'static> {
        ms.map_or(CellSortKey::Missing, |ms| CellSortKey::Number(ms.into()))
    }
    let sheet = Sheet::new(analysis.table.clone(), all)
        .text("Writer", |_, one| {
            Cell::text(one.engine.as_deref().unwrap_or("not recorded"))
        })
        .text("Id", |_, one| Cell::or_missing(one.id.clone(), Cell::Code))
        .text("State", |_, one| state(one))
        .number("Commits", |_, one| Cell::Count(one.times.len() as u64))
        .number("Checkpoints", |_, one| {
            Cell::or_missing(one.checkpoints, |(a, b)| Cell::Text(format!("{a} to {b}")))
        })
        .unsorted()
        .number("Usual gap", |_, one| gap(usual_gap(&one.times)))
        .sorted_by(|_, one| by(usual_gap(&one.times)))
        .number("Longest gap", |_, one| gap(one.longest_gap()))
        .sorted_by(|_, one| by(one.longest_gap()))
        .number("+ Rows", |_, one| {
            Cell::or_missing(one.rows_added, Cell::Count)
        })
        .text("Last commit", |table, one| {
            table.snapshot_cell(Some(one.last))
        })
        .text("Committed (UTC)", |_, one| Cell::Time(one.last_ms()));
    report.grid(Noun::Writer, sheet.boxed());
    report.aside(format!(
        "A stream of {STREAM_LEAST_COMMITS} commits or more has stalled when it is silent for {STALL_GAPS} of its usual gaps, and at least {}.",
        span(STALL_LEAST_MS)
    ));
    gaps(analysis, report);
    streaming_read(analysis, report);
    Ok(())
}

fn state(writer: &WriterActivity) -> Cell {
    match writer.state {
        WriterState::Stalled => {
            Cell::Badges(vec![Badge::new(BadgeKind::Warning, writer.state.name())])
        }
        WriterState::Running => {
            Cell::Badges(vec![Badge::new(BadgeKind::Good, writer.state.name())])
        }
        other => Cell::text(other.name()),
    }
}

fn pace(analysis: &Analysis, report: &mut TopicReport) {
    let mut times = Vec::from_iter(
        analysis
            .table
            .metadata
            .snapshots()
            .iter()
            .map(|one| one.timestamp_ms),
    );
    times.sort_unstable();
    let within = |ms: i64| {
        count(
            times
                .iter()
                .filter(|time| analysis.now_ms().saturating_sub(**time) <= ms)
                .count() as u64,
        )
    };
    let or_dash = |ms: Option<i64>| ms.map_or("–".to_owned(), span);
    let last = times.last().copied();
    report
        .section(
            "Pace",
            format!("all branches, as of {} UTC", time(analysis.now_ms())),
        )
        .stats([
            (
                "Since the last commit",
                or_dash(last.map(|ms| analysis.now_ms().saturating_sub(ms))),
                last.map(time).unwrap_or_default(),
            ),
            (
                "Usual gap",
                or_dash(usual_gap(&times)),
                format!("median of up to {RECENT_GAPS} recent gaps"),
            ),
            (
                "In the last minute",
                within(60_000),
                "commits that are kept".to_owned(),
            ),
            (
                "In the last hour",
                within(3_600_000),
                "commits that are kept".to_owned(),
            ),
            (
                "In the last day",
                within(86_400_000),
                "commits that are kept".to_owned(),
            ),
        ]);
}

fn gaps(analysis: &Analysis, report: &mut TopicReport) {
    let metadata = &analysis.table.metadata;
    let mut commits = Vec::from_iter(metadata.snapshots());
    commits.sort_by_key(|one| one.timestamp_ms);
    // Where commits have expired, the table was not silent.
    let pairs = commits
        .windows(2)
        .filter(|pair| !has_expired_parent(metadata, pair[1]));
    let mut all = Vec::from_iter(pairs.map(|pair| {
        (
            pair[1].timestamp_ms.saturating_sub(pair[0].timestamp_ms),
            pair,
        )
    }));
    all.sort_by_key(|(length, _)| std::cmp::Reverse(*length));
    let rows = all.into_iter().take(GAPS_LISTED).map(|(length, pair)| {
        [
            Cell::Text(span(length)),
            Cell::Time(pair[0].timestamp_ms),
            analysis.table.snapshot_cell(Some(pair[1].snapshot_id)),
        ]
    });
    report.half_section("Longest gaps", "with no commit by any writer");
    report.add(Block::Table(small_table(
        ["Length", "From (UTC)", "Ended by"],
        rows,
    )));
}
