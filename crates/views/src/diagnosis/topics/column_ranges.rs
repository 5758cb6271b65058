//! Writes the chart of the Clustering view that draws one column's range in each file.

use icesonde_core::file_name;
use icesonde_core::units::{bytes, count, counted, shorten};
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::data_file::LiveDataFile;
use icesonde_maintenance::interpolation::{fraction_of_range, interpolate};
use icesonde_maintenance::overlap::{FileRange, RangeDepth, estimate_lookup, overlap_depths};
use icesonde_protocol::diagnosis::{Block, ColumnRanges, FileSpan};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::Transform;
use icesonde_spec::value_kind::ValueKind;

use super::lookup_cost::{approximate_percent, file_ranges, mean_files, unbounded_files};
use crate::blocks::stat;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;

/// Of more files than this, an even sample is drawn.
const SPANS_DRAWN: usize = 160;
/// The axis is cut into this many equal stretches, each with its own overlap depth.
const STRETCHES: usize = 200;

/// Adds the column's figures and its chart to the last section.
pub(super) fn write(analysis: &Analysis, column: &ColumnBounds, report: &mut TopicReport) {
    let ranges = file_ranges(analysis, column);
    let cost = estimate_lookup(column.kind, &ranges);
    // These are the files' ranges by lower bound, each with how many reach that bound.
    let range_depths = overlap_depths(
        ranges.iter().filter_map(FileRange::bounds),
        |upper, lower| upper < lower,
    );
    let deepest = range_depths.iter().map(|file| file.depth).max();
    let all_files = counted(ranges.len() as u64, "file");
    report.stats(vec![
        stat(
            "Files read per lookup",
            approximate_percent(cost.file_share),
            format!("≈ {} of {all_files}, estimated", mean_files(cost)),
        ),
        stat(
            "Bytes read per lookup",
            approximate_percent(cost.byte_share),
            "estimated, before row group pruning",
        ),
        stat(
            "Overlap depth",
            deepest.map_or("–".to_owned(), count),
            "max files whose bounds share a value",
        ),
        stat(
            "Files missing these bounds",
            count(unbounded_files(&ranges)),
            "opened by every lookup",
        ),
    ]);

    let least = range_depths.first().map(|file| &file.range[0]);
    let most = range_depths.iter().map(|file| &file.range[1]).max();
    let (Some(least), Some(most)) = (least, most) else {
        report.text("No file has bounds for this column.");
        return;
    };
    let axis = [least.clone(), most.clone()];

    let mut bounded: Vec<_> = analysis
        .data_files()
        .zip(&ranges)
        .filter_map(|(file, range)| Some((range.bounds()?, file)))
        .collect();
    bounded.sort_unstable_by_key(|(range, _)| *range);
    let spans = bounded
        .iter()
        .step_by(bounded.len().div_ceil(SPANS_DRAWN))
        .map(|(range, file)| file_span(analysis, column.kind, &axis, range, file));
    report.add(Block::Ranges(ColumnRanges {
        column: column.name(),
        spans: spans.collect(),
        files: bounded.len() as u64,
        depths: stretch_depths(&axis, &range_depths),
        ticks: ticks(column.kind, &axis),
    }));

    report.aside(
        "A lookup is a filter on one value of the column. Figures marked ≈ are averages that \
         assume values are spread evenly between each file's bounds.",
    );
    let is_bucket = |transform: &Transform| matches!(transform, Transform::Bucket(_));
    let is_bucketed = analysis
        .partitions()
        .any(|(partition, _)| column.partition_value(partition, is_bucket).is_some());
    if is_bucketed {
        report.text(
            "The table is bucketed by this column. A lookup reads only one bucket, but the overlap \
             depth counts the files of all buckets.",
        );
    }
}

/// Finds the depth of each stretch: as many files as reach into it, or as it gets where one starts.
fn stretch_depths(axis: &[Datum; 2], range_depths: &[RangeDepth]) -> Vec<u64> {
    let stretch_of = |value: &Datum| {
        ((fraction_of_range(axis, value) * STRETCHES as f64) as usize).min(STRETCHES - 1)
    };

    // `changes` says how many more files reach into each stretch than into the one before.
    let mut changes = vec![0_i64; STRETCHES + 1];
    let mut deepest = vec![0; STRETCHES];
    for RangeDepth { range, depth } in range_depths {
        let [lower, upper] = range;
        let first = stretch_of(lower);
        let last = stretch_of(upper).max(first);
        deepest[first] = deepest[first].max(*depth);
        changes[first + 1] += 1;
        changes[last + 1] -= 1;
    }

    let mut reaching = 0;
    for (depth, change) in deepest.iter_mut().zip(changes) {
        reaching += change;
        *depth = (*depth).max(reaching as u64);
    }
    deepest
}

fn file_span(
    analysis: &Analysis,
    kind: ValueKind,
    axis: &[Datum; 2],
    [lower, upper]: &[Datum; 2],
    file: &LiveDataFile,
) -> FileSpan {
    let path = analysis.live.path(file.entry_id);
    FileSpan {
        from: fraction_of_range(axis, lower) as f32,
        to: fraction_of_range(axis, upper) as f32,
        path: path.to_owned(),
        tooltip: format!(
            "{}\n{} to {}\n{} · {}",
            file_name(path),
            shorten(&kind.text(lower), 60),
            shorten(&kind.text(upper), 60),
            bytes(file.size),
            counted(file.rows, "row")
        ),
    }
}

/// Places up to five labels on the axis, from 0 to 1. Bytes and booleans get only their two ends.
fn ticks(kind: ValueKind, axis: &[Datum; 2]) -> Vec<(f32, String)> {
    let [least, most] = axis;
    let parts: &[f64] = if least == most {
        &[0.5]
    } else if matches!(least, Datum::Bytes(_) | Datum::Boolean(_)) {
        &[0.0, 1.0]
    } else {
        &[0.0, 0.25, 0.5, 0.75, 1.0]
    };

    let tick = |part: &f64| {
        let position = fraction_of_range(axis, &interpolate(axis, *part)) as f32;
        (position, tick_label(kind, axis, *part))
    };
    let mut ticks: Vec<_> = parts.iter().map(tick).collect();
    ticks.dedup_by(|(_, label), (_, previous)| label == previous);
    ticks
}

/// Writes the value at `part` of the axis, without the noise of one between two real values.
fn tick_label(kind: ValueKind, axis: &[Datum; 2], part: f64) -> String {
    let value = interpolate(axis, part);
    let text = if let Datum::Double(number) = &value
        && let [Datum::Double(least), Datum::Double(most)] = axis
        && number.get().abs() < 1e15
    {
        let magnitude = (most.get() - least.get()).log10().floor();
        let decimals = (2.0 - magnitude).clamp(0.0, 12.0) as usize;
        format!("{:.decimals$}", number.get())
    } else if matches!(kind, ValueKind::Timestamp { .. }) {
        // This keeps the time to the second.
        kind.text(&value).chars().take(19).collect()
    } else if part == 0.0 || part == 1.0 {
        kind.text(&axis[part as usize])
    } else {
        kind.text(&value)
    };
    shorten(&text, 24)
}
