//! Shows the rows that a preview or a query has given, as a grid and as files.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{
    DataType, Decimal256Type, Field, TimestampMicrosecondType, TimestampNanosecondType,
};
use icesonde_core::relation::{CHANGE_TYPE, CHANGED_COLUMNS, TYPE_NAME};
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::cell::{BadgeKind, Cell, CellLink};
use icesonde_protocol::grid::GridColumn;
use icesonde_reader::text::{
    integer_value, is_null, typed_datum, value_text, write_joined, write_json_member,
    write_json_string,
};
use icesonde_scan::row_buffer::{
    BufferedCell, BufferedRow, FILE_LINK, RowBuffer, SNAPSHOT_LINK, gather_problem,
};
use icesonde_spec::datum::Datum;
use icesonde_spec::interval::{INTERVAL_KEY, Interval};

use crate::cells::badge_cell;
use crate::grid::arranged_rows::{ArrangedRows, check_export_size};
use crate::grid::sheet::SheetRows;
use crate::grid::sort_key::CellSortKey;

/// The rows that a run has given so far.
#[derive(Clone, Default)]
pub(crate) struct QueryResult {
    pub buffer: RowBuffer,
    /// Whether the last of the rows has come.
    pub is_done: bool,
    /// The Iceberg type of each column by its name, for a result that no query has typed.
    pub column_types: Arc<BTreeMap<String, String>>,
}

impl QueryResult {
    /// Fails while rows are still coming. Every export calls this first.
    pub(crate) fn check_done(&self) -> Result<()> {
        if self.is_done {
            return Ok(());
        }
        let detail = "the rows are still loading, so the export would be incomplete";
        Err(Problem::new(Cause::Truncated, detail).with_remedy("Export when all rows have loaded."))
    }

    fn names(&self) -> Vec<String> {
        self.columns()
            .into_iter()
            .map(|column| column.title)
            .collect()
    }

    /// Numbers the names that repeat, for formats in which two columns cannot share one.
    fn distinct_names(&self) -> Vec<String> {
        let given = self.names();
        let mut distinct = Vec::new();
        for name in &given {
            if distinct.contains(name) {
                let free = (2..)
                    .map(|number| format!("{name}_{number}"))
                    .find(|numbered| !given.contains(numbered) && !distinct.contains(numbered));
                distinct.push(free.unwrap_or_else(|| name.clone()));
            } else {
                distinct.push(name.clone());
            }
        }
        distinct
    }

    /// Writes the rows as JSON Lines, with one object for each, as they are arranged.
    pub(crate) async fn json_lines(&self, arranged: &ArrangedRows) -> Result<String> {
        self.check_done()?;
        let names = self.distinct_names();

        let mut out = String::new();
        let write_row = |row: usize| {
            write_joined(['{', '}'], names.len(), &mut out, &|column, out| {
                let BufferedCell { array, row } = self.buffer.value(row, column);
                write_json_member(&names[column], array, row, out);
            });
            out.push('\n');
            check_export_size(out.len())
        };
        arranged.try_for_each(write_row).await?;
        Ok(out)
    }

    /// Writes `{"columns": […], "rows": [[…]]}`, with every value as text or null.
    pub(crate) fn json(&self) -> Result<String> {
        self.check_done()?;
        let names = self.names();

        let mut out = String::from("{\"columns\":");
        write_joined(['[', ']'], names.len(), &mut out, &|column, out| {
            write_json_string(&names[column], out)
        });
        out.push_str(",\"rows\":[");
        for row in 0..self.buffer.row_count() {
            if row > 0 {
                out.push(',');
            }
            write_joined(['[', ']'], names.len(), &mut out, &|column, out| {
                let BufferedCell { array, row } = self.buffer.value(row, column);
                match value_text(array, row) {
                    Some(text) => write_json_string(&text, out),
                    None => out.push_str("null"),
                }
            });
            check_export_size(out.len())?;
        }
        Ok(out + "]}")
    }

    /// Returns the only value as text, or `None` if it is null. Any other shape is an error.
    pub(crate) fn only_value(&self) -> Result<Option<String>> {
        self.check_done()?;
        let rows = self.buffer.row_count();
        let columns = self.names().len();
        if rows != 1 || columns != 1 {
            let detail = format!(
                "the query returned {} with {}",
                counted(rows as u64, "row"),
                counted(columns as u64, "column")
            );
            return Err(Problem::new(Cause::BadInput, detail)
                .with_remedy("Select a single value, using an aggregate such as count(*)."));
        }
        let BufferedCell { array, row } = self.buffer.value(0, 0);
        Ok(value_text(array, row))
    }

    /// Counts the rows so far by their `_change_type`.
    pub(crate) fn change_counts(&self) -> Vec<(String, u64)> {
        let columns = self
            .buffer
            .batches()
            .iter()
            .filter_map(|batch| batch.column_by_name(CHANGE_TYPE)?.as_string_opt::<i32>());
        let mut counts = BTreeMap::<_, u64>::new();
        for column in columns {
            for change_type in column.iter().flatten() {
                *counts.entry(change_type).or_default() += 1;
            }
        }
        counts
            .into_iter()
            .map(|(change_type, rows)| (change_type.to_owned(), rows))
            .collect()
    }

    /// Gathers the rows with these indexes into one batch, whose columns have distinct names.
    pub(crate) fn batch(&self, rows: &[u32]) -> Result<RecordBatch> {
        self.check_done()?;
        let batch = self.buffer.gather(rows)?;
        let nullable_columns = self
            .distinct_names()
            .into_iter()
            .zip(batch.columns())
            .map(|(name, column)| (name, column.clone(), true));
        RecordBatch::try_from_iter_with_nullable(nullable_columns).map_err(gather_problem)
    }
}

/// Shows a value's text as a link, a badge, code or plain text, as its column asks.
fn value_cell(field: &Field, text: String) -> Cell {
    if field.metadata().contains_key(FILE_LINK) {
        Cell::file(&text)
    } else if field.metadata().contains_key(SNAPSHOT_LINK)
        && let Ok(id) = text.parse()
    {
        Cell::Link(text, CellLink::Snapshot(id))
    } else if field.name() == CHANGE_TYPE {
        let kind = match text.as_str() {
            "INSERT" => BadgeKind::Good,
            "DELETE" => BadgeKind::Warning,
            _ => BadgeKind::Plain,
        };
        badge_cell(kind, &text)
    } else if field.data_type().is_nested() || *field.data_type() == DataType::Binary {
        Cell::Code(text)
    } else {
        Cell::Text(text)
    }
}

/// Tells whether the batch ends with a list of changed columns that names this one for the row.
fn is_changed(batch: &RecordBatch, row: usize, column_name: &str) -> bool {
    let last_field = batch.schema_ref().fields().last();
    if last_field.is_none_or(|field| field.name() != CHANGED_COLUMNS) {
        return false;
    }
    let last_column = batch.columns().last();
    let Some(lists) = last_column.and_then(|column| column.as_list_opt::<i32>()) else {
        return false;
    };
    let changed = lists.value(row);
    changed
        .as_string_opt::<i32>()
        .is_some_and(|names| names.iter().any(|name| name == Some(column_name)))
}

fn grid_column(field: &Field, column_types: &BTreeMap<String, String>) -> GridColumn {
    // A column with no title would be taken for a drawing, and left out of exports.
    let title = if field.name().is_empty() {
        "\"\""
    } else {
        field.name()
    };
    let type_name = field
        .metadata()
        .get(TYPE_NAME)
        .or(column_types.get(field.name()));
    GridColumn {
        type_name: type_name.cloned().unwrap_or_default(),
        title: title.to_owned(),
        is_numeric: field.data_type().is_numeric(),
        is_sortable: true,
    }
}

impl SheetRows for QueryResult {
    fn columns(&self) -> Vec<GridColumn> {
        let Some(batch) = self.buffer.batches().first() else {
            return Vec::new();
        };
        let fields = batch.schema_ref().fields();
        fields
            .iter()
            .map(|field| grid_column(field, &self.column_types))
            .collect()
    }

    fn len(&self) -> usize {
        self.buffer.row_count()
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let BufferedRow { batch, row } = self.buffer.locate(row);
        let batch = &self.buffer.batches()[batch];
        let field = batch.schema_ref().field(column);
        let cell = match value_text(batch.column(column), row) {
            Some(text) => value_cell(field, text),
            None => Cell::Null,
        };
        if is_changed(batch, row, field.name()) {
            Cell::Changed(cell.into())
        } else {
            cell
        }
    }

    fn key(&self, row: usize, column: usize) -> CellSortKey<'_> {
        let BufferedCell { array, row } = self.buffer.value(row, column);
        if is_null(array, row) {
            return CellSortKey::Missing;
        }
        if let Some(integer) = integer_value(array, row) {
            return CellSortKey::Number(integer.into());
        }
        match typed_datum(array, row).map(|typed| typed.datum) {
            Some(Datum::Long(number)) => return CellSortKey::Number(number.into()),
            Some(Datum::Decimal(number)) => return CellSortKey::Number(number),
            Some(Datum::Double(number)) => {
                return CellSortKey::Number(number.sort_key().into());
            }
            _ => {}
        }
        if let Some(strings) = array.as_string_opt::<i32>() {
            let text = strings.value(row);
            let field = self.buffer.batches()[0].schema_ref().field(column);
            if field.metadata().contains_key(INTERVAL_KEY)
                && let Some(interval) = Interval::parse(text)
            {
                return CellSortKey::Number(interval.comparable_nanos());
            }
            return CellSortKey::Text(text.into());
        }

        // The texts of a zone's times are out of order in the hour that comes twice.
        if let Some(times) = array.as_primitive_opt::<TimestampMicrosecondType>() {
            return CellSortKey::Number(times.value(row).into());
        }
        if let Some(times) = array.as_primitive_opt::<TimestampNanosecondType>() {
            return CellSortKey::Number(times.value(row).into());
        }

        // With its sign bit flipped, a number's digits sort as it does.
        if let Some(decimals) = array.as_primitive_opt::<Decimal256Type>() {
            let (low, high) = decimals.value(row).to_parts();
            let high = (high ^ i128::MIN) as u128;
            return CellSortKey::Text(format!("{high:039}{low:039}").into());
        }

        let text = value_text(array, row).unwrap_or_default();
        // A column's decimals all have the same scale, so the point can be left out.
        if array.data_type().is_numeric() {
            let extreme = if text.starts_with('-') {
                i128::MIN
            } else {
                i128::MAX
            };
            return CellSortKey::Number(text.replace('.', "").parse().unwrap_or(extreme));
        }
        CellSortKey::Text(text.into())
    }

    fn contains(&self, row: usize, needle: &str) -> bool {
        let BufferedRow { batch, row } = self.buffer.locate(row);
        let columns = self.buffer.batches()[batch].columns();
        columns.iter().any(|column| holds_text(column, row, needle))
    }
}

/// Tells whether a value's text holds `needle`, which is in lower case. It spares the writing of a
/// number that could not hold it.
fn holds_text(array: &dyn Array, row: usize, needle: &str) -> bool {
    let is_in_digits = matches!(
        array.data_type(),
        DataType::Int32 | DataType::Int64 | DataType::Decimal128(..)
    );
    if is_in_digits && needle.contains(|character: char| character.is_alphabetic()) {
        return false;
    }
    value_text(array, row).is_some_and(|mut text| {
        if text.is_ascii() {
            text.make_ascii_lowercase();
        } else {
            text = text.to_lowercase();
        }
        text.contains(needle)
    })
}
