//! Who commits, how steadily, and how to read the table as a stream.

use icesonde_core::Result;
use icesonde_core::commits::{Operation, RECENT_GAPS, usual_gap};
use icesonde_core::quoting::Engine;
use icesonde_core::units::{count, counted, span, time};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::writers::{
    STALL_GAPS, STALL_LEAST_MS, STREAM_LEAST_COMMITS, WriterActivity, WriterState, writers,
};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell};
use icesonde_protocol::diagnosis::{Block, Noun};
use icesonde_table::history::{has_expired_parent, operation};
use icesonde_table::lineage::{gap_before, kinship};

use crate::cells::TableCells;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::{TopicReport, small_table};
use crate::sheet::{CellSortKey, Sheet};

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

fn streaming_read(analysis: &Analysis, report: &mut TopicReport) {
    report.half_section("Streaming read", "from the pinned snapshot");
    let Some(id) = analysis.request.scope.snapshot else {
        report.text("Nothing has been committed.");
        return;
    };
    let lineage = kinship(
        analysis.table,
        Some(id),
        analysis.table.metadata.current_snapshot_id,
    );
    if lineage.common != Some(id) {
        let gap = lineage
            .ahead
            .last()
            .and_then(|oldest| gap_before(analysis.table, oldest));
        let why = gap.map_or("it is not on main".to_owned(), |gap| {
            format!("no line of parents leads from it to the current one: {gap}")
        });
        report.warn(format!("Flink cannot start at this snapshot, as {why}."));
        return;
    }
    // Flink quotes as Spark does, and has one level of namespace as Trino does.
    let (dialect, subject) = (EngineDialect(Engine::Spark), &analysis.request.subject);
    let (namespace, own) = subject.name.split_at(subject.name.len().saturating_sub(1));
    let levels = [subject.catalog.clone(), namespace.join("."), own.concat()];
    let table = Vec::from_iter(
        levels
            .iter()
            .filter(|level| !level.is_empty())
            .map(|level| dialect.quoted_name(level)),
    )
    .join(".");
    let options = [
        ("streaming", "true".to_owned()),
        ("monitor-interval", "60s".to_owned()),
        (
            "starting-strategy",
            "INCREMENTAL_FROM_SNAPSHOT_ID".to_owned(),
        ),
        ("start-snapshot-id", id.to_string()),
    ];
    let options = Vec::from_iter(
        options
            .iter()
            .map(|(name, value)| format!("\n  '{name}' = '{value}'")),
    )
    .join(",");
    let text = format!(
        "SET 'execution.runtime-mode' = 'streaming';\nSET 'table.exec.iceberg.use-flip27-source' = 'true';\nSELECT * FROM {table} /*+ OPTIONS({options}) */;"
    );
    report
        .add(Block::Code {
            title: "Flink SQL".to_owned(),
            text,
        })
        .aside("It starts with this commit.");
    let is_skipped = |kind| matches!(kind, Operation::Overwrite | Operation::Delete);
    if let skipped @ 1.. = lineage
        .ahead
        .iter()
        .copied()
        .chain(analysis.snapshot())
        .filter(|one| is_skipped(operation(one)))
        .count()
    {
        report.warn(format!(
            "Flink streams only appends, and skips overwrites and deletes. From this snapshot on, it would skip {}.",
            counted(skipped as u64, "commit")
        ));
    }
}
