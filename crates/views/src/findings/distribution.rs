//! Words the checks on how rows are distributed over partitions and over time.

use icesonde_core::Result;
use icesonde_core::amount::{saturating_sum, share};
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::files::PartitionSizes;
use icesonde_maintenance::checks::skew::{
    MIN_PEERS, MIN_SKEWED_TARGETS, SKEW_FACTOR, SkewedPartition, find_skewed,
};
use icesonde_maintenance::checks::time_series::{
    DROP_DIVISOR, MIN_PERIODS, MIN_ROWS_BEFORE_DROP, RowsByPeriod, Shortfall, TimeField,
};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::periods::TimeUnit;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity, SmallTable};

use super::finding::{
    CheckOutcome, EVIDENCE_ROWS, blank_finding, found, heaviest, passed, unchecked,
};
use crate::blocks::small_table;
use crate::cells::partition_cell;
use crate::facts::facts;
use crate::statements::writer::note_only;

/// Lists the largest skewed partitions, each beside the median of its peers.
pub(crate) fn skew_table(context: &SnapshotContext, skewed: Vec<SkewedPartition>) -> SmallTable {
    let rows = heaviest(skewed, |skewed| skewed.bytes)
        .into_iter()
        .map(|skewed| {
            [
                partition_cell(&context.live, skewed.partition),
                Cell::Bytes(skewed.bytes),
                Cell::Bytes(skewed.peer_median),
                Cell::Ratio(share(skewed.bytes, skewed.peer_median)),
            ]
        });
    let titles = ["Skewed partition", "Size", "Median of peers", "Ratio"];
    small_table(titles, rows)
}

/// Looks for partitions that are far larger than their peers.
pub(super) fn partition_skew(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let sizes = PartitionSizes::measure(context)?;
    let largest = sizes.sizes.last().copied().unwrap_or(0);
    let skewed = find_skewed(snapshot, &sizes);
    if skewed.is_empty() {
        let (largest, median) = (bytes(largest), bytes(sizes.median));
        return passed(format!(
            "the largest partition is {largest}, and the median is {median}"
        ));
    }

    let partitions = skewed.len() as u64;
    let skewed_bytes = saturating_sum(skewed.iter().map(|skewed| skewed.bytes));
    let all_bytes = saturating_sum(sizes.sizes.iter().copied());
    let verb = if partitions == 1 { "is" } else { "are" };
    found(Finding {
        title: format!(
            "{} {verb} at least {SKEW_FACTOR} times the usual size",
            counted(partitions, "partition")
        ),
        cause: "One partition value has far more rows than the others. A query on that value \
            prunes little, and a write or compaction that works partition by partition waits for \
            the largest partition. A null or a default value is a common cause."
            .to_owned(),
        inputs: facts(vec![
            ("Partitions", Cell::Count(sizes.sizes.len() as u64)),
            ("Skewed partitions", Cell::Count(partitions)),
            ("Largest partition", Cell::Bytes(largest)),
            ("Median partition", Cell::Bytes(sizes.median)),
        ]),
        threshold: format!(
            "A partition is at least {SKEW_FACTOR} times the median size of {MIN_PEERS} or more \
             peer partitions, and at least {MIN_SKEWED_TARGETS} times the target file size. If the \
             table is partitioned by time, the peers are the partitions of the same period, or \
             else of the periods around it."
        ),
        gain: format!(
            "A partition spec that splits the skewed data would let queries skip parts of {}, \
             which is {} of the data in the current spec.",
            bytes(skewed_bytes),
            percent(share(skewed_bytes, all_bytes))
        ),
        evidence: skew_table(snapshot, skewed),
        statements: note_only(
            snapshot,
            "The fix depends on your data, so no SQL is generated. If the partition value is a \
             mistake, correct the rows. Otherwise add a partition field that queries filter on, \
             such as a bucket of a key, or sort the partition by that key. The Repartitioning and \
             Clustering views estimate the gain of each option.",
        ),
        ..blank_finding(Severity::Slow)
    })
}

/// Counts the rows of each period and has `judge` end the check, if there are enough to go by.
fn check_periods(
    context: &SnapshotContext,
    judge: fn(&SnapshotContext, &RowsByPeriod) -> Result<CheckOutcome>,
) -> Result<CheckOutcome> {
    let Some(time) = TimeField::of_default_spec(context) else {
        return passed("the table is not partitioned by time");
    };
    let Some(series) = RowsByPeriod::count(context, &time) else {
        return unchecked(
            "column bounds, which are needed to date the files of an older partition spec, have \
             not been read",
        );
    };
    if series.periods_with_rows() < MIN_PERIODS {
        let periods = counted(MIN_PERIODS, time.unit.name());
        return passed(format!("fewer than {periods} have rows"));
    }
    judge(context, &series)
}

/// Lists the latest shortfalls.
fn shortfall_table(unit: TimeUnit, shortfalls: &[Shortfall]) -> SmallTable {
    let format = match unit {
        TimeUnit::Hour => "%Y-%m-%d %H:00",
        TimeUnit::Day => "%Y-%m-%d",
        TimeUnit::Month => "%Y-%m",
        TimeUnit::Year => "%Y",
    };
    let period = |number: i64| {
        Cell::or_missing(unit.start_of(number), |start| {
            Cell::Text(start.format(format).to_string())
        })
    };
    let latest = shortfalls.iter().rev().take(EVIDENCE_ROWS);
    let rows = latest.map(|shortfall| {
        [
            period(shortfall.first),
            period(shortfall.first + shortfall.periods as i64 - 1),
            Cell::Count(shortfall.rows),
            Cell::Count(shortfall.usual_rows),
        ]
    });
    small_table(["From (UTC)", "Through", "Rows", "Usual rows"], rows)
}

/// Fills in what the findings on gaps and on drops share.
fn shortfall_finding(
    context: &SnapshotContext,
    series: &RowsByPeriod,
    shortfalls: &[Shortfall],
) -> Finding {
    let missing = saturating_sum(
        shortfalls
            .iter()
            .map(|shortfall| shortfall.usual_rows.saturating_sub(shortfall.rows)),
    );
    Finding {
        inputs: facts(vec![
            ("Partitioned by", Cell::text(series.unit.name())),
            ("Periods with rows", Cell::Count(series.periods_with_rows())),
            ("Estimated missing rows", Cell::Count(missing)),
        ]),
        gain: format!(
            "If a load failed, about {} are missing from queries.",
            counted(missing, "row")
        ),
        evidence: shortfall_table(series.unit, shortfalls),
        statements: note_only(
            context,
            "SQL cannot recover rows that were never written. Check the job that loads these \
             periods, and rerun it for them. If a commit removed the rows, use Bisect, under \
             History, to find that commit.",
        ),
        ..blank_finding(Severity::Suspect)
    }
}

fn count_periods(unit: TimeUnit, shortfalls: &[Shortfall]) -> String {
    let periods = shortfalls.iter().map(|shortfall| shortfall.periods).sum();
    counted(periods, unit.name())
}

/// Looks for periods with no rows, in a table that usually has some then.
pub(super) fn partition_gaps(context: &CheckContext) -> Result<CheckOutcome> {
    check_periods(context.snapshot, judge_gaps)
}

fn judge_gaps(context: &SnapshotContext, series: &RowsByPeriod) -> Result<CheckOutcome> {
    let gaps = series.gaps();
    if gaps.is_empty() {
        let periods = counted(series.periods_with_rows(), series.unit.name());
        return passed(format!("no unusual gap between {periods} with rows"));
    }
    found(Finding {
        title: format!("{} with no data", count_periods(series.unit, &gaps)),
        cause: "The table has rows before and after these periods, and usually has rows at such \
            times. A load may have failed or been skipped, or the source may have had no data."
            .to_owned(),
        threshold: format!(
            "At least {MIN_PERIODS} periods have rows, and a period is empty although the same \
             weekday or hour around it has rows. A table with a gap in every ten periods is \
             treated as sparse and is not flagged. A table that has no rows at weekends may also \
             have none for two working days."
        ),
        ..shortfall_finding(context, series, &gaps)
    })
}

/// Looks for periods with far fewer rows than the table usually has then.
pub(super) fn volume_drop(context: &CheckContext) -> Result<CheckOutcome> {
    check_periods(context.snapshot, judge_drops)
}

fn judge_drops(context: &SnapshotContext, series: &RowsByPeriod) -> Result<CheckOutcome> {
    let drops = series.drops();
    if drops.is_empty() {
        let periods = counted(series.periods_with_rows(), series.unit.name());
        return passed(format!("no sudden drop in {periods} with rows"));
    }
    found(Finding {
        title: format!(
            "{} with far fewer rows than usual",
            count_periods(series.unit, &drops)
        ),
        cause: "The row count drops suddenly compared with the preceding periods. A load may have \
            stopped partway, or a source may have stopped sending data."
            .to_owned(),
        threshold: format!(
            "A period has less than 1/{DROP_DIVISOR} of the usual rows, compared both with the \
             periods just before it and with the same weekday or hour, and the usual count is {} \
             or more. The first and last periods are ignored.",
            count(MIN_ROWS_BEFORE_DROP)
        ),
        ..shortfall_finding(context, series, &drops)
    })
}
