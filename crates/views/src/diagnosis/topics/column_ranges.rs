//! The chart of the Clustering view that draws one column's range in each file.

use icesonde_core::file_name;
use icesonde_core::units::{bytes, count, counted, shorten};
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::overlap::{FileRange, between, depths, lookup, part_of};
use icesonde_protocol::diagnosis::{Block, ColumnRanges, FileSpan};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::Transform;
use icesonde_spec::value_kind::ValueKind;

use super::lookup_cost::{about, file_ranges, mean_files, unbounded};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;

const SPANS_DRAWN: usize = 160;

const STRETCHES: usize = 200;

pub(super) fn ranges(analysis: &Analysis, column: &ColumnBounds, report: &mut TopicReport) {
    let pieces = file_ranges(analysis, column);
    let (lookup, swept) = (
        lookup(column, &pieces),
        depths(
            pieces.iter().filter_map(FileRange::range),
            |upper, lower| upper < lower,
        ),
    );
    let deepest = swept.iter().map(|(_, depth)| *depth).max();
    report.stats([
        (
            "A lookup opens",
            about(lookup.file_share),
            format!(
                "≈ {} of {}",
                mean_files(lookup),
                counted(pieces.len() as u64, "file")
            ),
        ),
        (
            "And reads",
            about(lookup.byte_share),
            "of the bytes, before row groups".to_owned(),
        ),
        (
            "Overlap depth",
            deepest.map_or("–".to_owned(), count),
            "most files that share a value".to_owned(),
        ),
        (
            "No bounds",
            count(unbounded(&pieces)),
            "files that are always opened".to_owned(),
        ),
    ]);
    let (Some(([least, _], _)), Some(most)) = (
        swept.first(),
        swept.iter().map(|([_, upper], _)| upper).max(),
    ) else {
        report.text("No file has bounds for this column.");
        return;
    };
    let whole = [least.clone(), most.clone()];
    let stretch =
        |value: &Datum| ((part_of(&whole, value) * STRETCHES as f64) as usize).min(STRETCHES - 1);
    // A stretch is as deep as the files that reach into it, or as it gets where one starts.
    let (mut steps, mut depths) = (vec![0_i64; STRETCHES + 1], vec![0; STRETCHES]);
    for ([lower, upper], depth) in &swept {
        let (first, last) = (stretch(lower), stretch(upper));
        depths[first] = depths[first].max(*depth);
        steps[first + 1] += 1;
        steps[last.max(first) + 1] -= 1;
    }
    depths
        .iter_mut()
        .zip(steps)
        .fold(0, |reaching, (depth, step)| {
            *depth = (*depth).max((reaching + step) as u64);
            reaching + step
        });

    let mut drawn: Vec<_> = analysis
        .files()
        .zip(&pieces)
        .filter_map(|(file, piece)| Some((piece.range()?, file)))
        .collect();
    drawn.sort_unstable_by_key(|(range, _)| *range);
    let spans = drawn
        .iter()
        .step_by(drawn.len().div_ceil(SPANS_DRAWN))
        .map(|(range, file)| {
            let (path, [from, to]) = (
                analysis.live.path(file.place),
                range.each_ref().map(|end| part_of(&whole, end) as f32),
            );
            let [lower, upper] = range
                .each_ref()
                .map(|end| shorten(&column.kind.text(end), 60));
            FileSpan {
                from,
                to,
                path: path.to_owned(),
                tip: format!(
                    "{}\n{lower} to {upper}\n{} · {}",
                    file_name(path),
                    bytes(file.size),
                    counted(file.rows, "row")
                ),
            }
        });
    let parts: &[f64] = match least {
        _ if least == most => &[0.5],
        Datum::Bytes(_) | Datum::Boolean(_) => &[0.0, 1.0],
        _ => &[0.0, 0.25, 0.5, 0.75, 1.0],
    };
    let mut ticks: Vec<_> = parts
        .iter()
        .map(|part| {
            (
                part_of(&whole, &between(&whole, *part)) as f32,
                tick(column.kind, &whole, *part),
            )
        })
        .collect();
    ticks.dedup_by(|a, b| a.1 == b.1);
    report.add(Block::Ranges(ColumnRanges {
        column: column.name(),
        spans: spans.collect(),
        files: drawn.len() as u64,
        depths,
        ticks,
    }));
    report.aside(
        "≈ marks a mean over values that are taken to be spread evenly through each file's range.",
    );
    let is_bucket = |one: &Transform| matches!(one, Transform::Bucket(_));
    if analysis
        .partitions()
        .any(|(partition, _)| column.partition_value(partition, is_bucket).is_some())
    {
        report.aside("The table is bucketed by this column. A lookup opens one bucket, and the depth counts them all.");
    }
}

/// Without the noise of a value that lies between two real ones.
fn tick(kind: ValueKind, whole: &[Datum; 2], part: f64) -> String {
    let text = match (between(whole, part), whole) {
        (Datum::Double(value), [Datum::Double(least), Datum::Double(most)])
            if value.get().abs() < 1e15 =>
        {
            format!(
                "{:.1$}",
                value.get(),
                (2.0 - (most.get() - least.get()).log10().floor()).clamp(0.0, 12.0) as usize
            )
        }
        (value, _) if matches!(kind, ValueKind::Timestamp { .. }) => {
            kind.text(&value).chars().take(19).collect()
        }
        _ if part == 0.0 || part == 1.0 => kind.text(&whole[part as usize]),
        (value, _) => kind.text(&value),
    };
    shorten(&text, 24)
}
