//! How well each column's values are gathered into files.

use icesonde_core::units::{bytes, count, counted, percent, shorten};
use icesonde_core::{Result, file_name};
use icesonde_maintenance::bin_pack::{BinPackPlanner, TARGET};
use icesonde_maintenance::collect::bounds;
use icesonde_maintenance::collect::bounds::{ColumnBounds, ValueRange};
use icesonde_maintenance::overlap::{FileRange, LookupCost, between, depths, lookup, part_of};
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::sort_overlap;
use icesonde_maintenance::sort_simulation::{SortColumn, SortStrategy, resorted};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::{Block, ColumnRanges, ControlInput, FileSpan, Noun};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::Transform;
use icesonde_spec::value_kind::ValueKind;

use crate::cells::partition_cell;
use crate::diagnosis::analysis::{Analysis, COLUMN_OPTIONS};
use crate::diagnosis::offers;
use crate::diagnosis::report::{TopicReport, control, small_table};
use crate::evolution::sort_label;
use crate::sheet::Sheet;
use crate::statements::rewrite::rewrite_statements;

const SPANS_DRAWN: usize = 160;
const STRETCHES: usize = 200;

fn file_ranges(analysis: &Analysis, column: &ColumnBounds) -> Vec<FileRange> {
    let files = analysis
        .partitions()
        .flat_map(|(partition, files)| files.iter().map(move |file| (partition, file)));
    files
        .map(|(partition, file)| FileRange {
            partition,
            size: file.size,
            rows: file.rows,
            extent: column.extent(file.place),
        })
        .collect()
}

fn unbounded(pieces: &[FileRange]) -> u64 {
    pieces
        .iter()
        .filter(|piece| matches!(piece.extent, ValueRange::Unknown))
        .count() as u64
}

/// `<0.1%` needs no second sign.
fn about(share: f64) -> String {
    let text = percent(share);
    if text.starts_with(['<', '>']) {
        text
    } else {
        format!("≈ {text}")
    }
}

fn mean_files(lookup: LookupCost) -> String {
    if lookup.files < 100.0 {
        format!("{:.1}", lookup.files)
    } else {
        count(lookup.files.round() as u64)
    }
}

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let (table, ids) = (
        analysis.table,
        icesonde_maintenance::sort_order::comparable(analysis.table),
    );
    let choices = Vec::from_iter(
        ids.iter()
            .map(|id| (id.to_string(), table.columns.names(&[*id]))),
    );
    let chosen = |name: &str| {
        analysis
            .options()
            .text(name)?
            .parse()
            .ok()
            .filter(|id| ids.contains(id))
    };
    let leading = icesonde_maintenance::sort_order::leading_field(analysis).map(|(id, _)| id);
    report.section("Clustering", super::caption::scope_caption(analysis));
    let Some(usual) = leading.or(ids.first().copied()) else {
        report.text("No column of this table has bounds that can rule a file out.");
        return Ok(());
    };
    report.add(Block::Controls(vec![control(
        COLUMN_OPTIONS[0],
        "Column",
        usual.to_string(),
        ControlInput::Choice(choices.clone()),
    )]));
    analysis.need_whole()?;
    if analysis.files().next().is_none() {
        report.text("There are no data files.");
        return Ok(());
    }
    let Some(columns) = bounds::of(analysis) else {
        report.offer(offers::bounds(analysis));
        return Ok(());
    };
    let find = |id: i32| columns.iter().find(|column| column.field_id == id);
    let shown = chosen(COLUMN_OPTIONS[0]).unwrap_or(usual);
    find(shown)
        .into_iter()
        .for_each(|column| ranges(analysis, column, report));

    let rows = columns.iter().map(|column| {
        let pieces = file_ranges(analysis, column);
        (
            column.field_id,
            column.name(),
            lookup(column, &pieces),
            unbounded(&pieces),
        )
    });
    let sheet = Sheet::new((), rows.collect())
        .text("Column", |(), (id, name, ..)| {
            Cell::Link(
                name.clone(),
                CellLink::Option {
                    name: COLUMN_OPTIONS[0].to_owned(),
                    value: id.to_string(),
                },
            )
        })
        .number("≈ Files opened", |(), (_, _, lookup, _)| {
            Cell::Count(lookup.files.round() as u64)
        })
        .number("≈ Of all files", |(), (_, _, lookup, _)| {
            Cell::Share(lookup.file_share)
        })
        .number("No bounds", |(), (.., unbounded)| Cell::Count(*unbounded));
    let more = if columns.len() < ids.len() {
        format!(
            "{} of {}; choose any other above",
            columns.len(),
            counted(ids.len() as u64, "column")
        )
    } else {
        "click one to draw it".to_owned()
    };
    report
        .half_section("A lookup on each column", more)
        .grid(Noun::Column, sheet.boxed());
    sort_order(analysis, leading.and_then(find), report);

    let optional = || {
        ControlInput::Choice(
            [(String::new(), "none".to_owned())]
                .into_iter()
                .chain(choices.clone())
                .collect(),
        )
    };
    report
        .section("What sorting would gain", "an estimate")
        .add(Block::Controls(vec![
            control(
                COLUMN_OPTIONS[1],
                "Order by",
                shown.to_string(),
                ControlInput::Choice(choices.clone()),
            ),
            control(COLUMN_OPTIONS[2], "Then by", "", optional()),
            control(COLUMN_OPTIONS[3], "And by", "", optional()),
            control(
                TARGET,
                "Target file size",
                bytes(analysis.target_size()),
                ControlInput::Text,
            ),
        ]));
    let mut by = Vec::<&ColumnBounds>::new();
    for id in [
        chosen(COLUMN_OPTIONS[1]).or(Some(shown)),
        chosen(COLUMN_OPTIONS[2]),
        chosen(COLUMN_OPTIONS[3]),
    ]
    .into_iter()
    .flatten()
    {
        by.extend(find(id).filter(|_| by.iter().all(|known| known.field_id != id)));
    }
    estimate(analysis, &by, report)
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

fn ranges(analysis: &Analysis, column: &ColumnBounds, report: &mut TopicReport) {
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

fn sort_order(analysis: &Analysis, column: Option<&ColumnBounds>, report: &mut TopicReport) {
    let declared = icesonde_maintenance::sort_order::declared(analysis);
    report.half_section(
        "Declared sort order",
        declared
            .map(|order| sort_label(&analysis.table.columns, order))
            .unwrap_or_default(),
    );
    let Some(((_, field), column)) =
        icesonde_maintenance::sort_order::leading_field(analysis).zip(column)
    else {
        report.text(declared.map_or("The table declares none.", |_| "Bounds cannot show it: it is by partition fields alone, by a bucket, or by a column without usable bounds."));
        return;
    };
    let (term, mut all) = (
        analysis.table.columns.expression(&field.term),
        sort_overlap::disorder(analysis, field, column),
    );
    let (partitions, unbounded) = (all.len() as u64, all.iter().map(|one| one.unbounded).sum());
    all.retain(|one| one.depth > 1);
    all.sort_by_key(|one| std::cmp::Reverse(one.depth));
    if all.is_empty() {
        report.text(format!(
            "It holds across files: in no partition do two ranges of {term} overlap."
        ));
    } else {
        report.text(format!(
            "It does not hold across files: in {} of {}, ranges of {term} overlap.",
            count(all.len() as u64),
            counted(partitions, "partition")
        ));
        let rows = all.iter().take(5).map(|one| {
            [
                partition_cell(&analysis.live, one.partition),
                Cell::Count(one.files.files),
                Cell::Count(one.depth),
            ]
        });
        report.add(Block::Table(small_table(
            ["Deepest partitions", "Files", "Overlapping"],
            rows,
        )));
    }
    if unbounded > 0 {
        report.warn(format!(
            "That leaves out {} with no bounds.",
            counted(unbounded, "file")
        ));
    }
    let orders: Vec<_> = analysis
        .files()
        .filter_map(|file| {
            analysis
                .surveys
                .footers
                .get(analysis.live.path(file.place))?
                .as_ref()
                .ok()?
                .is_in_order
        })
        .collect();
    match (
        offers::footers(analysis),
        orders.iter().filter(|is_in_order| !**is_in_order).count() as u64,
    ) {
        (Some(offer), _) => report
            .text("Inside files, the order of row groups shows whether it holds.")
            .offer(Some(offer)),
        _ if orders.is_empty() => report.text(
            "No file has several row groups with bounds, so nothing shows the order inside files.",
        ),
        (_, 0) => report.text(format!(
            "Inside files, row groups are in order in all {} that have several.",
            count(orders.len() as u64)
        )),
        (_, wrong) => report.text(format!(
            "Inside files, row groups are out of order in {} of the {} that have several.",
            count(wrong),
            count(orders.len() as u64)
        )),
    };
}

fn estimate(analysis: &Analysis, by: &[&ColumnBounds], report: &mut TopicReport) -> Result<()> {
    let planner = BinPackPlanner {
        rewrites_all: true,
        ..BinPackPlanner::of(analysis.options().bin_pack()?, analysis.target_size())?
    };
    let can_interleave = by.len() > 1
        && by
            .iter()
            .all(|column| !matches!(column.kind, ValueKind::Decimal { .. }));
    let keys = match by
        .iter()
        .map(|column| SortColumn::of(analysis, column).ok_or(column))
        .collect()
    {
        Ok::<Vec<_>, _>(keys) => keys,
        Err(column) => {
            report.text(format!(
                "There is nothing to estimate from: no file has bounds for {}.",
                column.name()
            ));
            return Ok(());
        }
    };
    let sorted = resorted(analysis, &keys, SortStrategy::Sort, &planner)?;
    let interleaved = can_interleave
        .then(|| resorted(analysis, &keys, SortStrategy::ZOrder, &planner))
        .transpose()?;
    let cell = |column: &ColumnBounds, pieces: &[FileRange]| {
        let lookup = lookup(column, pieces);
        Cell::Text(format!(
            "{} of the bytes, in {} of {}",
            about(lookup.byte_share),
            mean_files(lookup),
            counted(pieces.len() as u64, "file")
        ))
    };
    let rows = by.iter().enumerate().map(|(place, column)| {
        [
            Cell::Code(column.name()),
            cell(column, &file_ranges(analysis, column)),
            cell(column, &sorted[place]),
            Cell::or_missing(interleaved.as_ref(), |all| cell(column, &all[place])),
        ]
    });
    report.add(Block::Table(small_table(
        ["A lookup on", "Now", "Sorted", "Z-ordered"],
        rows,
    )));
    report.aside(format!(
        "Estimated by ordering made-up rows within each partition, as if the columns were independent and spread evenly through each file's range. {}",
        if can_interleave { "Z-order mixes raw bits, so a column with a narrow range, or text with a long shared start, gains little." } else { "Z-order takes two or three columns, none of them decimal." }
    ));
    let ids = Vec::from_iter(by.iter().map(|column| column.field_id));
    for (title, order) in [
        ("Sort", RewriteOrder::by_columns(&ids)),
        ("Z-order", RewriteOrder::Z(ids)),
    ]
    .into_iter()
    .take(1 + usize::from(can_interleave))
    {
        let rewrite = RewriteRequest {
            planner,
            ..RewriteRequest::all(
                analysis,
                order,
                analysis.partitions().map(|(id, _)| id).collect(),
            )
        };
        if can_interleave {
            report.half_section(title, "")
        } else {
            report.section(title, "")
        }
        .statements(rewrite_statements(&rewrite, analysis));
    }
    Ok(())
}
