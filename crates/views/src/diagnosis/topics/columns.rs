//! Writes the Columns view: each column's size, nulls, bounds and distinct count, from metadata.

use std::collections::{HashMap, HashSet};

use icesonde_core::Result;
use icesonde_core::amount::{saturating_sum, share};
use icesonde_core::units::{bytes, count, counted, percent, shorten};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::RowNoun;
use icesonde_spec::column_totals::{ColumnTotals, MetricSum, TotalsByColumn};
use icesonde_spec::schema::{Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::column_totals::{DistinctEstimate, distinct_estimates};

use crate::blocks::stat;
use crate::column_queries::COLUMN_OPTION;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;

/// What a row of the grid is in the schema.
#[derive(Clone, Copy, PartialEq)]
enum ColumnRole {
    /// It has one value in each row.
    Plain,
    /// It lies in a list or a map, whose null counts take in the empty ones.
    Repeated,
    /// It is a struct, a list or a map, and its size is that of its fields.
    Parent,
    /// The schema no longer has it, but some data files do.
    Dropped,
}

struct ColumnRow {
    path: String,
    type_name: String,
    kind: ValueKind,
    role: ColumnRole,
    is_top_level: bool,
    totals: ColumnTotals,
    distinct: Option<DistinctEstimate>,
}

/// What the rows of the grid share.
#[derive(Clone, Copy)]
struct SnapshotSums {
    files: u64,
    /// The sum of all the column sizes that the files record.
    column_bytes: u64,
}

/// Writes the view's section. The option `schema` holds the id of the schema to list.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let table = analysis.table;
    let schema_id = analysis.options().text("schema");
    let schema_id = schema_id.and_then(|id| id.parse().ok());
    let schema = table.schema(schema_id.unwrap_or(table.metadata.current_schema_id))?;

    report.section(
        "Column profile",
        "from manifests · the whole snapshot, before deletes and the filter",
    );
    let Some(totals) = analysis.collected.column_totals(analysis.scope.snapshot) else {
        report.offer(Some(offers::column_totals(analysis)));
        return Ok(());
    };

    let rows = column_rows(analysis, schema, totals);
    let top_level = || rows.iter().filter(|row| row.is_top_level);
    let sums = SnapshotSums {
        files: totals.files,
        column_bytes: saturating_sum(top_level().map(|row| row.totals.size.sum)),
    };
    let largest = top_level()
        .filter(|row| row.totals.size.sum > 0)
        .max_by_key(|row| row.totals.size.sum);
    report.stats(vec![
        stat(
            "Largest column",
            largest.map_or("–".to_owned(), |row| shorten(&row.path, 28)),
            largest.map_or("no sizes are recorded".to_owned(), |row| {
                let size = row.totals.size.sum;
                let state = match row.role {
                    ColumnRole::Dropped => "dropped, but still ",
                    _ => "",
                };
                format!(
                    "{state}{}, {}",
                    bytes(size),
                    percent(share(size, sums.column_bytes))
                )
            }),
        ),
        stat(
            "Size of all columns",
            bytes(sums.column_bytes),
            format!(
                "of {} in {}",
                bytes(totals.file_bytes),
                counted(totals.files, "data file")
            ),
        ),
        stat("Columns", count(schema.fields.len() as u64), "top level"),
    ]);

    let is_unsized =
        |row: &&ColumnRow| row.role != ColumnRole::Parent && row.totals.size.files == 0;
    let unsized_count = rows.iter().filter(is_unsized).count() as u64;
    if unsized_count > 0 && totals.files > 0 {
        report.text(format!(
            "No data file records a size for {}, so the shares are of the other columns alone.",
            counted(unsized_count, "column")
        ));
    }
    let is_marked =
        |row: &ColumnRow| row.role != ColumnRole::Dropped && !notes(sums, row).is_empty();
    let has_marks = rows.iter().any(is_marked);
    report.grid(RowNoun::Column, column_sheet(sums, rows));
    if has_marks {
        report.text(
            "An asterisk marks a figure that some data files lack, or a distinct count from before \
             the latest commit. Notes says which.",
        );
    }
    report.aside(
        "A size is the column's compressed bytes. The rest of a file is its footer and its \
         indexes. A struct, a list or a map has the size of its fields.",
    );
    report.aside(
        "Files that were written before a column was added have no figures for it. Min and Max are \
         the files' bounds: text may be truncated, and deleted rows still count.",
    );
    report.aside(
        "The distinct count is the estimate in the table's statistics file, which ANALYZE in Trino \
         or compute_table_stats in Spark writes.",
    );
    Ok(())
}

/// Lists the schema's fields, each before its own, and then the dropped ones that take space.
fn column_rows(analysis: &Analysis, schema: &Schema, totals: &TotalsByColumn) -> Vec<ColumnRow> {
    let table = analysis.table;
    let estimates = distinct_estimates(&table.metadata, analysis.scope.snapshot);
    let fields = schema.flatten();

    let mut holds_repeated = HashSet::new();
    let mut rows = Vec::new();
    for placed in &fields {
        let field = placed.field;
        let is_repeated = placed
            .parent_id
            .is_some_and(|id| holds_repeated.contains(&id));
        if is_repeated || matches!(field.field_type, Type::List(_) | Type::Map(_)) {
            holds_repeated.insert(field.id);
        }
        let role = match field.field_type {
            Type::Primitive(_) if is_repeated => ColumnRole::Repeated,
            Type::Primitive(_) => ColumnRole::Plain,
            _ => ColumnRole::Parent,
        };
        rows.push(ColumnRow {
            path: placed.path.clone(),
            type_name: field.field_type.to_string(),
            kind: table.columns.kind(field.id),
            role,
            is_top_level: placed.depth == 0,
            totals: totals.get(field.id).cloned().unwrap_or_default(),
            distinct: estimates.get(&field.id).copied(),
        });
    }

    // A parent has a size for as few files as the field that is recorded least.
    let mut sizes_by_parent = HashMap::<i32, MetricSum>::new();
    for (placed, row) in fields.iter().zip(&mut rows).rev() {
        if let Some(size) = sizes_by_parent.remove(&placed.field.id) {
            row.totals.size = size;
        }
        if let Some(parent_id) = placed.parent_id {
            let own = row.totals.size;
            let sum = sizes_by_parent
                .entry(parent_id)
                .or_insert(MetricSum { sum: 0, ..own });
            sum.sum = sum.sum.saturating_add(own.sum);
            sum.files = sum.files.min(own.files);
        }
    }

    let kept_ids: HashSet<_> = fields.iter().map(|placed| placed.field.id).collect();
    for (id, kind) in totals.fields() {
        if let (Some(column), Some(totals)) = (table.columns.get(*id), totals.get(*id))
            && !kept_ids.contains(id)
            && totals.size.sum > 0
        {
            rows.push(ColumnRow {
                path: column.path.clone(),
                type_name: column.type_name.clone(),
                kind: *kind,
                role: ColumnRole::Dropped,
                is_top_level: true,
                totals: totals.clone(),
                distinct: None,
            });
        }
    }
    rows
}

fn column_sheet(sums: SnapshotSums, rows: Vec<ColumnRow>) -> Box<dyn SheetRows> {
    Sheet::new(sums, rows)
        .text("Column", |_, row| match row.role {
            ColumnRole::Plain => {
                let name = COLUMN_OPTION.to_owned();
                let value = row.path.clone();
                Cell::Link(row.path.clone(), CellLink::Option { name, value })
            }
            _ => Cell::text(&row.path),
        })
        .sorted_by(|_, row| CellSortKey::Text(row.path.clone().into()))
        .text("Type", |_, row| Cell::Code(row.type_name.clone()))
        .number("Size", |sums, row| {
            size_cell(*sums, row, Cell::Bytes(row.totals.size.sum))
        })
        .number("Share", |sums, row| {
            size_cell(
                *sums,
                row,
                Cell::share(row.totals.size.sum, sums.column_bytes),
            )
        })
        .number("Nulls", |sums, row| {
            null_cell(*sums, row, Cell::Count(row.totals.nulls.sum))
        })
        .number("Null share", |sums, row| {
            let rows = row.totals.rows_with_null_counts.unwrap_or(0);
            null_cell(*sums, row, Cell::share(row.totals.nulls.sum, rows))
        })
        .number("Distinct (est.)", |_, row| distinct_cell(row))
        .text("Min", |sums, row| bound_cell(*sums, row, 0))
        .unsorted()
        .text("Max", |sums, row| bound_cell(*sums, row, 1))
        .unsorted()
        .text("Notes", |sums, row| Cell::Text(notes(*sums, row)))
        .boxed()
}

/// Marks a figure that only `files` of the data files record.
fn marked(sums: SnapshotSums, files: u64, cell: Cell) -> Cell {
    if files == sums.files || cell == Cell::Missing {
        return cell;
    }
    let all = counted(sums.files, "data file");
    cell.partial(format!("Recorded by only {} of the {all}", count(files)))
}

fn size_cell(sums: SnapshotSums, row: &ColumnRow, cell: Cell) -> Cell {
    match row.totals.size {
        MetricSum { sum: 0, files: 0 } if sums.files > 0 => Cell::Missing,
        // The files that were written since the drop do not have the column.
        _ if row.role == ColumnRole::Dropped => cell,
        MetricSum { files, .. } => marked(sums, files, cell),
    }
}

fn null_cell(sums: SnapshotSums, row: &ColumnRow, cell: Cell) -> Cell {
    let files = row.totals.nulls.files;
    if row.role != ColumnRole::Plain || files == 0 {
        return Cell::Missing;
    }
    marked(sums, files, cell)
}

/// Shows the lower bound for `side` 0, and the upper for 1.
fn bound_cell(sums: SnapshotSums, row: &ColumnRow, side: usize) -> Cell {
    match &row.totals.bounds {
        Some(bounds) if row.role != ColumnRole::Dropped => {
            let text = Cell::Text(row.kind.text(&bounds[side]));
            marked(sums, row.totals.files_with_bounds, text)
        }
        _ => Cell::Missing,
    }
}

fn distinct_cell(row: &ColumnRow) -> Cell {
    Cell::or_missing(row.distinct, |estimate| match estimate.commits_behind {
        0 => Cell::Count(estimate.values),
        commits => {
            Cell::Count(estimate.values).partial(format!("From {} ago", counted(commits, "commit")))
        }
    })
}

/// Says in words what the row's marks say, so that an export has it too.
fn notes(sums: SnapshotSums, row: &ColumnRow) -> String {
    let totals = &row.totals;
    let recorded: &[_] = match row.role {
        ColumnRole::Dropped => return "dropped, but still in some data files".to_owned(),
        ColumnRole::Plain => &[
            ("size", totals.size.files),
            ("null count", totals.nulls.files),
            ("bounds", totals.files_with_bounds),
        ],
        ColumnRole::Repeated if totals.bounds.is_some() => &[
            ("size", totals.size.files),
            ("bounds", totals.files_with_bounds),
        ],
        ColumnRole::Repeated | ColumnRole::Parent => &[("size", totals.size.files)],
    };

    let mut notes = Vec::new();
    for group in recorded.chunk_by(|left, right| left.1 == right.1) {
        let lacking = sums.files - group[0].1;
        if lacking > 0 {
            let names = Vec::from_iter(group.iter().map(|(name, _)| *name));
            let what = if names.len() == 3 {
                "metrics".to_owned()
            } else {
                names.join(" or ")
            };
            notes.push(format!("no {what} in {}", counted(lacking, "file")));
        }
    }
    if let Some(estimate) = row.distinct.filter(|estimate| estimate.commits_behind > 0) {
        let commits = counted(estimate.commits_behind, "commit");
        notes.push(format!("distinct count from {commits} ago"));
    }
    notes.join("; ")
}
