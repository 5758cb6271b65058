//! Writes the Timeline view: a table's partitions in time order, with the gaps between them.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use chrono::DateTime;
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::units::{bytes, count, counted};
use icesonde_core::{Result, SnapshotId};
use icesonde_maintenance::checks::time_series::{
    PeriodFiles, PeriodGap, TimeField, Timeline, periods_examined,
};
use icesonde_maintenance::periods::TimeUnit;
use icesonde_protocol::cell::{BadgeKind, Cell, CellLink};
use icesonde_protocol::diagnosis::{Block, RowNoun};
use icesonde_protocol::plot::{Plot, PlotKind, PlotPoint, PlotScale};

use crate::blocks::{control, fixed_choice, stat};
use crate::cells::{TableCells, badge_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

const MEASURES: &[(&str, &str)] = &[
    ("rows", "Rows"),
    ("bytes", "Data size"),
    ("files", "Data files"),
];

/// A period with its files, or a gap.
struct TimelineRow {
    number: i64,
    name: Cell,
    totals: SnapshotTotals,
    last_commit: Option<(i64, SnapshotId)>,
    status: Cell,
}

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    analysis.require_fully_read()?;
    let Some(time) = TimeField::of_default_spec(analysis) else {
        report.section("Partitions over time", "").text(
            "This table is not partitioned by time. A timeline needs a partition field of hours, \
             days, months or years, or of dates.",
        );
        return Ok(());
    };
    let unit = time.unit;
    let caption = format!("by {}, in UTC · rows are before deletes", time.field.name);
    report.section("Partitions over time", caption);

    let timeline = Timeline::new(analysis, &time);
    let gaps = timeline.gaps();
    let mut numbers = timeline.periods.keys().copied();
    let first = numbers.next();
    let last = numbers.next_back().or(first);
    let name_or_dash =
        |number: Option<i64>| number.map_or("–".to_owned(), |n| period_name(unit, n));
    let periods_in = |is_certain: bool| -> u64 {
        let chosen = gaps.iter().filter(|gap| gap.is_certain == is_certain);
        chosen.map(|gap| length(&gap.periods)).sum()
    };
    let emptied = timeline.periods.values();
    let emptied = emptied
        .filter(|files| may_be_emptied(&files.totals))
        .count() as u64;
    let missing_note = match periods_in(false) + emptied {
        0 => "between the first and the last".to_owned(),
        unsure => format!("and up to {} more", count(unsure)),
    };
    report.stats(vec![
        stat(
            &format!("Missing {}s", unit.name()),
            count(periods_in(true)),
            missing_note,
        ),
        stat(
            "With data",
            counted(timeline.periods.len() as u64, unit.name()),
            "",
        ),
        stat(&format!("First {}", unit.name()), name_or_dash(first), ""),
        stat(&format!("Last {}", unit.name()), name_or_dash(last), ""),
    ]);
    if emptied > 0 {
        report.text(format!(
            "Delete files may remove every row of {}, which the list marks. The chart counts rows \
             before deletes.",
            counted(emptied, unit.name())
        ));
    }
    for (totals, reason) in [
        (
            timeline.of_older_specs,
            "an older partition spec does not tell the time closely enough",
        ),
        (timeline.without_time, "the partition's time is null"),
    ] {
        if totals.data_files > 0 {
            let files = counted(totals.data_files, "data file");
            let size = bytes(totals.data_bytes);
            report.text(format!(
                "The timeline leaves out {files} ({size}), because {reason}."
            ));
        }
    }

    let measure = control("by", "Chart", "rows", fixed_choice(MEASURES));
    report.add(Block::Controls(vec![measure]));
    write_chart(analysis, &time, &timeline, report)?;
    write_grid(analysis, &time, &timeline, &gaps, report);
    Ok(())
}

/// Whether a period has as many delete records as rows. Only a scan can tell what they remove.
fn may_be_emptied(totals: &SnapshotTotals) -> bool {
    let deletes = totals
        .position_deletes
        .saturating_add(totals.equality_deletes);
    deletes > 0 && deletes >= totals.record_count
}

fn length(periods: &RangeInclusive<i64>) -> u64 {
    periods.end().abs_diff(*periods.start()) + 1
}

fn period_name(unit: TimeUnit, number: i64) -> String {
    let format = match unit {
        TimeUnit::Hour => "%Y-%m-%d %H:00",
        TimeUnit::Day => "%Y-%m-%d",
        TimeUnit::Month => "%Y-%m",
        TimeUnit::Year => "%Y",
    };
    let start = unit.start_of(number);
    start.map_or(number.to_string(), |start| start.format(format).to_string())
}

/// Charts the latest periods. One far-off date would otherwise squeeze the others out of sight.
fn write_chart(
    analysis: &Analysis,
    time: &TimeField,
    timeline: &Timeline,
    report: &mut TopicReport,
) -> Result<()> {
    let unit = time.unit;
    let measure = analysis
        .options()
        .choice("by", &["rows", "bytes", "files"])?;
    let now = DateTime::from_timestamp_millis(analysis.now_ms()).unwrap_or_default();
    let periods = &timeline.periods;
    let latest_past = periods
        .range(..=unit.number_of(now.naive_utc()))
        .next_back();
    let Some((&last, _)) = latest_past.or(periods.last_key_value()) else {
        return Ok(());
    };
    let charted = periods.range(last - periods_examined(unit)..=last);
    let first = charted.clone().next().map_or(last, |(number, _)| *number);

    let point = |number: i64| {
        let label = period_name(unit, number);
        let Some(PeriodFiles { totals, .. }) = periods.get(&number) else {
            let is_gap = !timeline.is_uncertain(&(number..=number));
            let details = if is_gap {
                "No data"
            } else {
                "Files of an older spec may hold its rows"
            };
            return PlotPoint {
                label,
                details: details.to_owned(),
                is_gap,
                ..PlotPoint::default()
            };
        };
        let value = match measure {
            "bytes" => totals.data_bytes,
            "files" => totals.data_files,
            _ => totals.record_count,
        };
        let at_least = if totals.files_without_record_count > 0 {
            "≥ "
        } else {
            ""
        };
        PlotPoint {
            label,
            values: vec![Some(value as f64)],
            details: format!(
                "{at_least}{}\n{} in {}",
                counted(totals.record_count, "row"),
                bytes(totals.data_bytes),
                counted(totals.data_files, "data file")
            ),
            ..PlotPoint::default()
        }
    };
    let titles = MEASURES.iter().filter(|(name, _)| *name == measure);
    let title = String::from_iter(titles.map(|(_, title)| title.to_lowercase()));
    report.add(Block::Plot(Plot {
        kind: PlotKind::Bars,
        scale: PlotScale::Labels,
        x_title: time.field.name.clone(),
        y_title: title.clone(),
        is_in_bytes: measure == "bytes",
        series: vec![title],
        points: (first..=last).map(point).collect(),
    }));

    let uncharted = (periods.len() - charted.count()) as u64;
    if uncharted > 0 {
        report.text(format!(
            "The chart leaves out {} far in the past or in the future. The list has them all.",
            counted(uncharted, unit.name())
        ));
    }
    Ok(())
}

fn write_grid(
    analysis: &Analysis,
    time: &TimeField,
    timeline: &Timeline,
    gaps: &[PeriodGap],
    report: &mut TopicReport,
) {
    let unit = time.unit;
    let period_rows = timeline.periods.iter().map(|(&number, files)| TimelineRow {
        number,
        name: period_cell(analysis, time, number, files),
        totals: files.totals,
        last_commit: files.last_commit(analysis),
        status: match timeline.is_uncertain(&(number..=number)) {
            true => Cell::text("older-spec files may have more"),
            false if may_be_emptied(&files.totals) => {
                badge_cell(BadgeKind::Warning, "all rows may be deleted")
            }
            false => Cell::text(""),
        },
    });
    let gap_rows = gaps.iter().map(|gap| {
        let [first, last] = [gap.periods.start(), gap.periods.end()].map(|n| period_name(unit, *n));
        let periods = counted(length(&gap.periods), unit.name());
        TimelineRow {
            number: *gap.periods.start(),
            name: Cell::Text(if first == last {
                first
            } else {
                format!("{first} to {last}")
            }),
            totals: SnapshotTotals::default(),
            last_commit: None,
            status: match gap.is_certain {
                true => badge_cell(BadgeKind::Warning, &format!("no data for {periods}")),
                false => Cell::text("older-spec files may have its rows"),
            },
        }
    });
    let mut rows: Vec<_> = period_rows.chain(gap_rows).collect();
    rows.sort_by_key(|row| Reverse(row.number));

    let sheet = Sheet::new(analysis.table.clone(), rows)
        .text(&time.field.name, |_, row| row.name.clone())
        .sorted_by(|_, row| CellSortKey::Number(row.number.into()))
        .number("Rows", |_, row| {
            match row.totals.files_without_record_count {
                0 if row.totals.delete_files > 0 => Cell::Count(row.totals.record_count)
                    .partial("Before delete files are applied".to_owned()),
                0 => Cell::Count(row.totals.record_count),
                files => Cell::Count(row.totals.record_count).partial(format!(
                    "{} with no row count left out",
                    counted(files, "file")
                )),
            }
        })
        .number("Data size", |_, row| Cell::Bytes(row.totals.data_bytes))
        .number("Data files", |_, row| Cell::Count(row.totals.data_files))
        .number("Delete files", |_, row| {
            Cell::Count(row.totals.delete_files)
        })
        .text("Last written (UTC)", |_, row| match row.last_commit {
            Some((time_ms, _)) => Cell::Time(time_ms),
            None if row.totals.data_files > 0 => Cell::text("by an expired snapshot"),
            None => Cell::Missing,
        })
        .sorted_by(|_, row| match row.last_commit {
            Some((time_ms, _)) => CellSortKey::Number(time_ms.into()),
            None => CellSortKey::Missing,
        })
        .text("Snapshot", |table, row| {
            table.snapshot_cell(row.last_commit.map(|(_, id)| id))
        })
        .text("Status", |_, row| row.status.clone());
    report.section(&format!("Each {}", unit.name()), "newest first");
    report.grid(RowNoun::Row, sheet.boxed());
    report.aside(
        "Last written is the latest commit that added one of the period's live data or delete \
         files, as last_updated_at is in Spark's partitions table. A compaction counts as a write.",
    );
}

/// Links to the period's files under the latest spec that it has.
fn period_cell(analysis: &Analysis, time: &TimeField, number: i64, files: &PeriodFiles) -> Cell {
    let name = period_name(time.unit, number);
    let mut selection = analysis.live.partitions.selection(files.partition);
    selection
        .terms
        .retain(|(field, _)| *field == time.field.name);
    if selection.terms.is_empty() {
        Cell::Text(name)
    } else {
        Cell::Link(name, CellLink::Partition(selection))
    }
}
