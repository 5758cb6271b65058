//! The rows that a preview or a query has given, as a grid and as files.

use std::collections::BTreeMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{
    DataType, Decimal256Type, Field, TimestampMicrosecondType, TimestampNanosecondType,
};
use icesonde_core::relation::{CHANGE_TYPE, CHANGED_COLUMNS};
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink};
use icesonde_protocol::grid::GridColumn;
use icesonde_reader::text::{text, typed, write_joined, write_json_string, write_member};
use icesonde_scan::row_buffer::{FILE_LINK, RowBuffer, SNAPSHOT_LINK, broken};
use icesonde_spec::datum::Datum;
use icesonde_spec::interval::{INTERVAL_KEY, Interval};

use crate::grid::arranged_rows::check_export_size;
use crate::grid::sheet::SheetRows;
use crate::grid::sort_key::CellSortKey;

/// The rows of a run, and whether they are all there.
#[derive(Clone, Default)]
pub(crate) struct QueryResult {
    pub buffer: RowBuffer,
    pub is_done: bool,
}

impl QueryResult {
    pub(crate) fn whole(&self) -> Result<&Self> {
        let partial = || {
            Problem::new(
                Cause::Truncated,
                "the rows are still coming, so the export would look whole but not be",
            )
            .remedy("Export when they are all here.")
        };
        Some(self).filter(|_| self.is_done).ok_or_else(partial)
    }

    fn names(&self) -> Vec<String> {
        self.columns()
            .into_iter()
            .map(|column| column.title)
            .collect()
    }

    /// For formats in which two columns cannot share a name.
    fn distinct_names(&self) -> Vec<String> {
        let (given, mut names) = (self.names(), Vec::new());
        for name in &given {
            let mut numbered = (2..)
                .map(|number| format!("{name}_{number}"))
                .filter(|other| !given.contains(other));
            let free = if names.contains(name) {
                numbered.find(|other| !names.contains(other))
            } else {
                None
            };
            names.push(free.unwrap_or_else(|| name.clone()));
        }
        names
    }

    pub(crate) fn json_lines(&self, order: &[u32]) -> Result<String> {
        let (names, mut out) = (self.whole()?.distinct_names(), String::new());
        for row in order {
            write_joined(['{', '}'], names.len(), &mut out, &|column, out| {
                let (array, row) = self.buffer.value(*row as usize, column);
                write_member(&names[column], array, row, out);
            });
            out.push('\n');
            check_export_size(out.len())?;
        }
        Ok(out)
    }

    /// `{"columns": […], "rows": [[…]]}`, with every value as text or null.
    pub(crate) fn json(&self) -> Result<String> {
        let (names, mut out) = (self.whole()?.names(), String::from("{\"columns\":"));
        write_joined(['[', ']'], names.len(), &mut out, &|column, out| {
            write_json_string(&names[column], out)
        });
        out.push_str(",\"rows\":[");
        for row in 0..self.buffer.rows() {
            out.push_str(if row > 0 { "," } else { "" });
            write_joined(['[', ']'], names.len(), &mut out, &|column, out| {
                let (array, row) = self.buffer.value(row, column);
                match text(array, row) {
                    Some(text) => write_json_string(&text, out),
                    None => out.push_str("null"),
                }
            });
            check_export_size(out.len())?;
        }
        Ok(out + "]}")
    }

    pub(crate) fn only_value(&self) -> Result<Option<String>> {
        match (self.whole()?.buffer.rows(), self.names().len()) {
            (1, 1) => Ok(text(self.buffer.value(0, 0).0, self.buffer.place(0).1)),
            (rows, columns) => {
                let detail = format!(
                    "the query gave {} of {}",
                    counted(rows as u64, "row"),
                    counted(columns as u64, "column")
                );
                Err(Problem::new(Cause::BadInput, detail)
                    .remedy("Select one value, from an aggregate such as count(*)."))
            }
        }
    }

    pub(crate) fn change_counts(&self) -> Vec<(String, u64)> {
        let mut counts = BTreeMap::<_, u64>::new();
        let columns = self
            .buffer
            .batches()
            .iter()
            .filter_map(|batch| batch.column_by_name(CHANGE_TYPE)?.as_string_opt::<i32>());
        columns
            .flatten()
            .flatten()
            .for_each(|kind| *counts.entry(kind).or_default() += 1);
        counts
            .into_iter()
            .map(|(kind, count)| (kind.to_owned(), count))
            .collect()
    }

    /// These rows, under distinct names.
    pub(crate) fn batch(&self, rows: &[u32]) -> Result<RecordBatch> {
        let batch = self.whole()?.buffer.gathered(rows)?;
        RecordBatch::try_from_iter_with_nullable(
            self.distinct_names()
                .into_iter()
                .zip(batch.columns())
                .map(|(name, column)| (name, column.clone(), true)),
        )
        .map_err(broken)
    }
}

fn shown(field: &Field, text: String) -> Cell {
    let badge = |kind| Cell::Badges(vec![Badge::new(kind, text.clone())]);
    match &*text {
        _ if field.metadata().contains_key(FILE_LINK) => Cell::file(&text),
        _ if field.metadata().contains_key(SNAPSHOT_LINK)
            && let Ok(id) = text.parse() =>
        {
            Cell::Link(text, CellLink::Snapshot(id))
        }
        "INSERT" if field.name() == CHANGE_TYPE => badge(BadgeKind::Good),
        "DELETE" if field.name() == CHANGE_TYPE => badge(BadgeKind::Warning),
        _ if field.name() == CHANGE_TYPE => badge(BadgeKind::Plain),
        _ if field.data_type().is_nested() || *field.data_type() == DataType::Binary => {
            Cell::Code(text)
        }
        _ => Cell::Text(text),
    }
}

impl SheetRows for QueryResult {
    fn columns(&self) -> Vec<GridColumn> {
        let fields = self
            .buffer
            .batches()
            .first()
            .into_iter()
            .flat_map(|batch| batch.schema_ref().fields());
        let title = |name: &str| {
            if name.is_empty() {
                "\"\"".to_owned()
            } else {
                name.to_owned()
            }
        };
        fields
            .map(|field| GridColumn {
                title: title(field.name()),
                is_numeric: field.data_type().is_numeric(),
                is_sortable: true,
            })
            .collect()
    }

    fn len(&self) -> usize {
        self.buffer.rows()
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (batch, row) = self.buffer.place(row);
        let (batch, field) = (
            &self.buffer.batches()[batch],
            self.buffer.batches()[batch].schema_ref().field(column),
        );
        let cell = text(batch.column(column), row).map_or(Cell::Null, |text| shown(field, text));
        let changed = batch.columns().last().filter(|_| {
            batch
                .schema_ref()
                .fields()
                .last()
                .is_some_and(|last| last.name() == CHANGED_COLUMNS)
        });
        let names = changed.and_then(|lists| Some(lists.as_list_opt::<i32>()?.value(row)));
        let is_changed = names
            .as_ref()
            .and_then(AsArray::as_string_opt::<i32>)
            .is_some_and(|all| all.iter().any(|name| name == Some(field.name())));
        if is_changed {
            Cell::Changed(cell.into())
        } else {
            cell
        }
    }

    fn key(&self, row: usize, column: usize) -> CellSortKey<'_> {
        let is_interval = self.buffer.batches()[0]
            .schema_ref()
            .field(column)
            .metadata()
            .contains_key(INTERVAL_KEY);
        let (array, row) = self.buffer.value(row, column);
        let Some(text) = text(array, row) else {
            return CellSortKey::Missing;
        };
        match typed(array, row) {
            Some((_, Datum::Long(number))) => CellSortKey::Number(number.into()),
            Some((_, Datum::Decimal(number))) => CellSortKey::Number(number),
            Some((_, Datum::Double(number))) => CellSortKey::Number(number.rank().into()),
            _ if is_interval && let Some(interval) = Interval::parse(&text) => {
                CellSortKey::Number(interval.length())
            }
            // The texts of a zone's times are out of order in the hour that comes twice.
            _ if let Some(times) = array.as_primitive_opt::<TimestampMicrosecondType>() => {
                CellSortKey::Number(times.value(row).into())
            }
            _ if let Some(times) = array.as_primitive_opt::<TimestampNanosecondType>() => {
                CellSortKey::Number(times.value(row).into())
            }
            // With its sign bit flipped, a number's bytes sort as it does.
            _ if let Some(wide) = array.as_primitive_opt::<Decimal256Type>() => {
                let (low, high) = wide.value(row).to_parts();
                CellSortKey::Text(format!("{:039}{low:039}", (high ^ i128::MIN) as u128).into())
            }
            // A column's decimals all have the same scale.
            _ if array.data_type().is_numeric() => {
                CellSortKey::Number(text.replace('.', "").parse().unwrap_or(
                    if text.starts_with('-') {
                        i128::MIN
                    } else {
                        i128::MAX
                    },
                ))
            }
            _ => CellSortKey::Text(text.into()),
        }
    }

    fn contains(&self, row: usize, needle: &str) -> bool {
        let (batch, row) = self.buffer.place(row);
        self.buffer.batches()[batch].columns().iter().any(|column| {
            text(column, row).is_some_and(|text| text.to_lowercase().contains(needle))
        })
    }
}
