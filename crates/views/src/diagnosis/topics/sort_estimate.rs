//! The section of the Clustering view on what sorting would gain.

use icesonde_core::Result;
use icesonde_core::units::counted;
use icesonde_maintenance::bin_pack::BinPackPlanner;
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::overlap::{FileRange, lookup};
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::sort_simulation::{SortColumn, SortStrategy, resorted};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;
use icesonde_spec::value_kind::ValueKind;

use super::lookup_cost::{about, file_ranges, mean_files};
use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::statements::rewrite::rewrite_statements;

pub(super) fn estimate(
    analysis: &Analysis,
    by: &[&ColumnBounds],
    report: &mut TopicReport,
) -> Result<()> {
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
