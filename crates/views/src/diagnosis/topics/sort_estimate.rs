//! Writes the section of the Clustering view on what sorting would gain.

use icesonde_core::Result;
use icesonde_core::units::counted;
use icesonde_maintenance::bin_pack::BinPackPlanner;
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::overlap::{FileRange, estimate_lookup};
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::sort_simulation::{SortColumn, SortStrategy, simulate_sort};
use icesonde_protocol::cell::Cell;
use icesonde_spec::value_kind::ValueKind;

use super::lookup_cost::{approximate_percent, file_ranges, mean_files};
use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::statements::rewrite::rewrite_statements;

/// Adds the estimates for a sort and a Z-order by `columns`, and then their statements.
pub(super) fn write(
    analysis: &Analysis,
    columns: &[&ColumnBounds],
    report: &mut TopicReport,
) -> Result<()> {
    let planner = BinPackPlanner {
        rewrites_all: true,
        ..BinPackPlanner::from_options(analysis.options().bin_pack()?, analysis.target_size())?
    };
    let mut keys = Vec::new();
    for column in columns {
        let Some(key) = SortColumn::new(analysis, column) else {
            report.text(format!(
                "There is nothing to estimate from: no file has bounds for {}.",
                column.name()
            ));
            return Ok(());
        };
        keys.push(key);
    }

    let has_decimal = columns
        .iter()
        .any(|column| matches!(column.kind, ValueKind::Decimal { .. }));
    let can_z_order = columns.len() > 1 && !has_decimal;
    let sorted = simulate_sort(analysis, &keys, SortStrategy::Sort, &planner)?;
    let z_ordered = if can_z_order {
        Some(simulate_sort(
            analysis,
            &keys,
            SortStrategy::ZOrder,
            &planner,
        )?)
    } else {
        None
    };

    let rows = columns.iter().enumerate().map(|(index, column)| {
        [
            Cell::Code(column.name()),
            lookup_cell(column, &file_ranges(analysis, column)),
            lookup_cell(column, &sorted[index]),
            Cell::or_missing(z_ordered.as_ref(), |ranges| {
                lookup_cell(column, &ranges[index])
            }),
        ]
    });
    let titles = ["A lookup on", "Now", "Sorted", "Z-ordered"];
    report.table(small_table(titles, rows));
    let z_order_note = if can_z_order {
        "Z-order mixes raw bits, so a column with a narrow range, or text with a long shared \
         start, gains little."
    } else {
        "Z-order takes two or three columns, none of them decimal."
    };
    report.aside(format!(
        "Estimated by ordering made-up rows within each partition, as if the columns were \
         independent and spread evenly through each file's range. {z_order_note}"
    ));

    let statements_for = |order: RewriteOrder| {
        let partitions = analysis.partitions().map(|(id, _)| id).collect();
        let rewrite = RewriteRequest {
            planner,
            ..RewriteRequest::for_all_files(analysis, order, partitions)
        };
        rewrite_statements(&rewrite, analysis)
    };
    let field_ids: Vec<_> = columns.iter().map(|column| column.field_id).collect();
    let sort = statements_for(RewriteOrder::by_columns(&field_ids));
    if can_z_order {
        let z_order = statements_for(RewriteOrder::ZOrder(field_ids));
        report.half_section("Sort", "").statements(sort);
        report.half_section("Z-order", "").statements(z_order);
    } else {
        report.section("Sort", "").statements(sort);
    }
    Ok(())
}

/// Says what a lookup on a column reads of files with these ranges.
fn lookup_cell(column: &ColumnBounds, ranges: &[FileRange]) -> Cell {
    let cost = estimate_lookup(column, ranges);
    Cell::Text(format!(
        "{} of the bytes, in {} of {}",
        approximate_percent(cost.byte_share),
        mean_files(cost),
        counted(ranges.len() as u64, "file")
    ))
}
