//! How well each column's values are gathered into files.

use icesonde_core::Result;
use icesonde_core::units::{bytes, counted};
use icesonde_maintenance::bin_pack::TARGET;
use icesonde_maintenance::collect::bounds;
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::overlap::lookup;
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::{Block, ControlInput, Noun};

use super::column_ranges::ranges;
use super::lookup_cost::{file_ranges, unbounded};
use super::sort_estimate::estimate;
use super::sort_order::sort_order;
use crate::blocks::control;
use crate::diagnosis::analysis::{Analysis, COLUMN_OPTIONS};
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;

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
