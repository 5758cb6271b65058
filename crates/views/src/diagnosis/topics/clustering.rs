//! Writes the Clustering view: how well each column's values are gathered into files.

use icesonde_core::Result;
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::bin_pack::TARGET_SIZE;
use icesonde_maintenance::checks::files::FilesWithoutBounds;
use icesonde_maintenance::collect::bounds;
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::overlap::{LookupCost, estimate_lookup};
use icesonde_maintenance::sort_order::{comparable_columns, leading_sort_field};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::{Block, ControlInput, RowNoun};

use super::caption::scope_caption;
use super::filter_reads::CurrentFilter;
use super::lookup_cost::{file_ranges, mean_files, unbounded_files};
use super::{column_ranges, sort_estimate, sort_order};
use crate::blocks::{control, stat};
use crate::diagnosis::analysis::{Analysis, DRAWN_COLUMN_OPTION, SORT_COLUMN_OPTIONS};
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let field_ids = comparable_columns(analysis.table);
    let choices: Vec<_> = field_ids
        .iter()
        .map(|id| (id.to_string(), analysis.table.columns.names(&[*id])))
        .collect();
    let chosen_id = |option: &str| {
        let id = analysis.options().text(option)?.parse().ok()?;
        field_ids.contains(&id).then_some(id)
    };
    let leading_id = leading_sort_field(analysis).map(|leading| leading.field_id);
    let filter = CurrentFilter::of(analysis)?;
    let filtered_ids = filter
        .map(|filter| filter.predicate.field_ids())
        .unwrap_or_default();
    // A sort by a column that the partitions already divide gains the least.
    let filtered_id = filtered_ids
        .into_iter()
        .filter(|id| field_ids.contains(id))
        .min_by_key(|id| is_partition_source(analysis, *id));

    let caption = match &analysis.request.scope.selection.partition {
        Some(_) => scope_caption(analysis),
        None => "the whole snapshot".to_owned(),
    };
    report.section("Clustering", caption);
    let Some(default_id) = filtered_id.or(leading_id).or(field_ids.first().copied()) else {
        report.text("No column of this table has bounds that can be used to prune files.");
        return Ok(());
    };
    report.add(Block::Controls(vec![control(
        DRAWN_COLUMN_OPTION,
        "Column",
        default_id.to_string(),
        ControlInput::Choice(choices.clone()),
    )]));

    analysis.require_fully_read()?;
    if analysis.data_files().next().is_none() {
        report.text("There are no data files.");
        return Ok(());
    }
    let Some(columns) = bounds::collected_columns(analysis) else {
        report.offer(offers::bounds(analysis));
        return Ok(());
    };
    let bounds_of = |id: i32| columns.iter().find(|column| column.field_id == id);

    let drawn_id = chosen_id(DRAWN_COLUMN_OPTION).unwrap_or(default_id);
    if let Some(column) = bounds_of(drawn_id) {
        column_ranges::write(analysis, column, report);
    }
    write_lookups(analysis, &columns, field_ids.len(), report);
    sort_order::write(analysis, leading_id.and_then(bounds_of), report);

    report
        .section(
            "Estimated gain from sorting",
            "simulated from column bounds",
        )
        .add(sort_controls(analysis, drawn_id, choices));
    let [first, second, third] = SORT_COLUMN_OPTIONS.map(chosen_id);
    let mut sort_columns = Vec::<&ColumnBounds>::new();
    for id in [first.or(Some(drawn_id)), second, third]
        .into_iter()
        .flatten()
    {
        let is_repeated = sort_columns.iter().any(|column| column.field_id == id);
        if !is_repeated && let Some(column) = bounds_of(id) {
            sort_columns.push(column);
        }
    }
    sort_estimate::write(analysis, &columns, &sort_columns, report)
}

fn is_partition_source(analysis: &Analysis, field_id: i32) -> bool {
    let mut fields = analysis
        .default_spec()
        .into_iter()
        .flat_map(|spec| &spec.fields);
    fields.any(|field| field.term.source_ids == [field_id])
}

struct LookupRow {
    field_id: i32,
    column_name: String,
    cost: LookupCost,
    unbounded_files: u64,
}

/// Lists what a lookup on each column costs. Of `comparable_count`, only `columns` have been read.
fn write_lookups(
    analysis: &Analysis,
    columns: &[ColumnBounds],
    comparable_count: usize,
    report: &mut TopicReport,
) {
    let rows = columns.iter().map(|column| {
        let ranges = file_ranges(analysis, column);
        LookupRow {
            field_id: column.field_id,
            column_name: column.name(),
            cost: estimate_lookup(column.kind, &ranges),
            unbounded_files: unbounded_files(&ranges),
        }
    });
    let sheet = Sheet::new((), rows.collect())
        .text("Column", |(), row| {
            let link = CellLink::Option {
                name: DRAWN_COLUMN_OPTION.to_owned(),
                value: row.field_id.to_string(),
            };
            Cell::Link(row.column_name.clone(), link)
        })
        .number("≈ Files opened", |(), row| {
            Cell::Text(mean_files(row.cost))
        })
        .sorted_by(|(), row| CellSortKey::Number((row.cost.files * 10.0) as i128))
        .number("≈ Share of files", |(), row| {
            Cell::Share(row.cost.file_share)
        })
        .number("Without bounds", |(), row| Cell::Count(row.unbounded_files));

    let caption = if columns.len() < comparable_count {
        let all = counted(comparable_count as u64, "column");
        format!(
            "{} of {all}; use the Column field for the others",
            columns.len()
        )
    } else {
        "click a column to chart its ranges".to_owned()
    };
    report.half_section("Point lookup cost by column", caption);
    let without_bounds = FilesWithoutBounds::find(analysis, columns).amount.files;
    if without_bounds > 0 {
        report.stats(vec![stat(
            "Files without bounds",
            count(without_bounds),
            "for any column",
        )]);
    }
    report.grid(RowNoun::Column, sheet.boxed());
}

/// Makes the controls of a simulated sort, which is by the drawn column unless they say otherwise.
fn sort_controls(analysis: &Analysis, drawn_id: i32, choices: Vec<(String, String)>) -> Block {
    let mut optional_choices = choices.clone();
    optional_choices.insert(0, (String::new(), "none".to_owned()));
    let optional = ControlInput::Choice(optional_choices);
    let required = ControlInput::Choice(choices);
    let target = bytes(analysis.target_size());

    let [first, second, third] = SORT_COLUMN_OPTIONS;
    Block::Controls(vec![
        control(first, "Sort by", drawn_id.to_string(), required),
        control(second, "Second sort column", "", optional.clone()),
        control(third, "Third sort column", "", optional),
        control(TARGET_SIZE, "Target file size", target, ControlInput::Text),
    ])
}
