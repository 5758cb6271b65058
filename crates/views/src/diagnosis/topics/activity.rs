//! Writes the Activity view: the rows that commits added and removed, by day or by commit.

use std::collections::BTreeMap;

use icesonde_core::units::{DAY_MS, count, counted, time_as};
use icesonde_core::{Result, SnapshotId};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, RowNoun};
use icesonde_protocol::plot::{Plot, PlotKind, PlotPoint, PlotScale};
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::activity::RowChanges;
use icesonde_table::history::{has_expired_parent, main_snapshot_ids, operation};

use super::metadata_changes;
use crate::blocks::{control, fixed_choice, stat};
use crate::cells::TableCells;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;

const DAYS_CHARTED: i64 = 120;
const COMMITS_CHARTED: usize = 120;
const SERIES: [&str; 3] = ["Rows added", "Rows removed", "Delete records"];

/// The commits of one day, or one commit.
#[derive(Clone, Default)]
struct CommitGroup {
    /// The day's start, or the commit's time.
    time_ms: i64,
    commits: u64,
    /// How many of the commits have a summary with no counts of rows.
    uncounted: u64,
    rows: RowChanges,
    last_snapshot: Option<SnapshotId>,
}

impl CommitGroup {
    fn starting_at(time_ms: i64) -> Self {
        Self {
            time_ms,
            ..Self::default()
        }
    }

    fn add(&mut self, snapshot: &Snapshot) {
        self.commits += 1;
        self.last_snapshot = Some(snapshot.snapshot_id);
        match RowChanges::of_commit(snapshot) {
            Some(rows) => self.rows.add(rows),
            None => self.uncounted += 1,
        }
    }

    /// Gives the figure of each of [`SERIES`].
    fn values(&self) -> [u64; 3] {
        [self.rows.added, self.rows.removed, self.rows.delete_records]
    }

    fn cell(&self, series: usize) -> Cell {
        let cell = Cell::Count(self.values()[series]);
        match self.uncounted {
            0 => cell,
            all if all == self.commits => Cell::Missing,
            some => cell.partial(format!(
                "{} with no counts left out",
                counted(some, "commit")
            )),
        }
    }

    fn point(&self, time_format: &str) -> PlotPoint {
        let lines = SERIES.iter().zip(self.values());
        let mut details =
            Vec::from_iter(lines.map(|(name, rows)| format!("{name}: {}", count(rows))));
        if self.uncounted > 0 {
            details.push(format!(
                "{} with no counts",
                counted(self.uncounted, "commit")
            ));
        }
        PlotPoint {
            label: time_as(self.time_ms, time_format),
            values: self.values().map(|rows| Some(rows as f64)).into(),
            details: details.join("\n"),
            ..PlotPoint::default()
        }
    }
}

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    write_row_changes(analysis, report)?;
    metadata_changes::write_definition_changes(analysis, report);
    Ok(())
}

fn write_row_changes(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let metadata = &analysis.table.metadata;
    let on_main = main_snapshot_ids(metadata);
    let mut commits = Vec::from_iter(metadata.snapshots());
    commits.retain(|snapshot| on_main.contains(&snapshot.snapshot_id));
    report.section(
        "Rows added and removed",
        "commits on main, from snapshot summaries · a compaction changes no rows",
    );
    if commits.is_empty() {
        report.text("Nothing has been committed to main.");
        return Ok(());
    }

    let mut all = CommitGroup::default();
    commits.iter().for_each(|snapshot| all.add(snapshot));
    let at_least = if all.uncounted > 0 { "≥ " } else { "" };
    let commit_count = format!("in {}", counted(all.commits, "commit"));
    let notes = [
        commit_count.as_str(),
        "by removing their data files",
        "rows or keys that delete files remove",
    ];
    let stats = SERIES.iter().zip(all.values()).zip(notes);
    let stats =
        stats.map(|((name, rows), note)| stat(name, format!("{at_least}{}", count(rows)), note));
    report.stats(stats.collect());
    if commits
        .iter()
        .any(|snapshot| has_expired_parent(metadata, snapshot))
    {
        report.text("Some commits have expired, so their rows are not counted here.");
    }

    let groupings = fixed_choice(&[("day", "Day"), ("commit", "Commit")]);
    report.add(Block::Controls(vec![control(
        "by", "Group by", "day", groupings,
    )]));
    match analysis.options().choice("by", &["day", "commit"])? {
        "day" => write_days(&commits, report),
        _ => write_commits(analysis, &commits, report),
    }
    report.aside(
        "Rows added and rows removed are those of the data files that a commit added and removed. \
         A copy-on-write update therefore counts every row of the files that it rewrote, on both \
         sides. Delete records are the positions and keys in new delete files. One key of an \
         equality delete may match any number of rows. Compare gives the exact rows.",
    );
    Ok(())
}

fn plot(x_title: &str, points: Vec<PlotPoint>) -> Block {
    Block::Plot(Plot {
        kind: PlotKind::Bars,
        scale: PlotScale::Labels,
        x_title: x_title.to_owned(),
        y_title: "rows".to_owned(),
        is_in_bytes: false,
        series: SERIES.map(str::to_owned).into(),
        points,
    })
}

fn with_row_columns<C: Send + Sync + 'static>(
    sheet: Sheet<C, CommitGroup>,
) -> Sheet<C, CommitGroup> {
    sheet
        .number(SERIES[0], |_, group| group.cell(0))
        .number(SERIES[1], |_, group| group.cell(1))
        .number(SERIES[2], |_, group| group.cell(2))
}

fn write_days(commits: &[&Snapshot], report: &mut TopicReport) {
    let empty_day = |day: i64| CommitGroup::starting_at(day.saturating_mul(DAY_MS));
    let mut days = BTreeMap::new();
    for snapshot in commits {
        let day = snapshot.timestamp_ms.div_euclid(DAY_MS);
        days.entry(day)
            .or_insert_with(|| empty_day(day))
            .add(snapshot);
    }

    let last = days.last_key_value().map_or(0, |(day, _)| *day);
    let first = days.first_key_value().map_or(0, |(day, _)| *day);
    let charted_from = first.max(last - DAYS_CHARTED + 1);
    let points = (charted_from..=last).map(|day| {
        let group = days.get(&day).cloned().unwrap_or_else(|| empty_day(day));
        group.point("%Y-%m-%d")
    });
    let x_title = match charted_from > first {
        true => format!("day of the commit, in UTC (the last {DAYS_CHARTED} days)"),
        false => "day of the commit, in UTC".to_owned(),
    };
    report.add(plot(&x_title, points.collect()));

    let sheet = Sheet::new((), days.into_values().rev().collect())
        .text("Day (UTC)", |_, day| {
            Cell::Text(time_as(day.time_ms, "%Y-%m-%d"))
        })
        .number("Commits", |_, day| Cell::Count(day.commits));
    report.grid(RowNoun::Day, with_row_columns(sheet).boxed());
}

fn write_commits(analysis: &Analysis, commits: &[&Snapshot], report: &mut TopicReport) {
    let mut groups = Vec::new();
    for snapshot in commits {
        let mut group = CommitGroup::starting_at(snapshot.timestamp_ms);
        group.add(snapshot);
        groups.push(group);
    }

    let charted = &groups[groups.len().saturating_sub(COMMITS_CHARTED)..];
    let points = charted.iter().map(|group| group.point("%-d %b %H:%M"));
    let x_title = match charted.len() < groups.len() {
        true => format!("commit, by its time in UTC (the last {COMMITS_CHARTED})"),
        false => "commit, by its time in UTC".to_owned(),
    };
    report.add(plot(&x_title, points.collect()));

    groups.reverse();
    let sheet = Sheet::new(analysis.table.clone(), groups)
        .text("Snapshot", |table, group| {
            table.snapshot_cell(group.last_snapshot)
        })
        .text("Committed (UTC)", |_, group| Cell::Time(group.time_ms))
        .text("Operation", |table, group| {
            let snapshot = group
                .last_snapshot
                .and_then(|id| table.metadata.snapshot(id));
            Cell::or_missing(snapshot.map(operation), Cell::Operation)
        });
    report.grid(RowNoun::Commit, with_row_columns(sheet).boxed());
}
