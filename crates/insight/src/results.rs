//! The rows that a preview or a query has given, as a grid and as files.

use arrow::array::{Array, RecordBatch};
use arrow::compute::interleave_record_batch;
use arrow::datatypes::DataType;
use icesonde_format::datum::Datum;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::Column;
use icesonde_scan::text::{text, typed, write_joined, write_json_string, write_member};
use icesonde_storage::{Cause, Problem, Result};

use crate::sheet::{Key, Rows, check_export_size};

const MAX_ROWS: usize = 5_000_000;
const MAX_BYTES: usize = 512 << 20;
const EXPORT_STEP: usize = 8192;

/// Cheap to clone. The first batch may have no rows, and tells the columns.
#[derive(Clone, Default)]
pub(crate) struct Held {
    batches: Vec<RecordBatch>,
    /// Where each batch's rows end.
    ends: Vec<usize>,
    bytes: usize,
    pub is_done: bool,
}

impl Held {
    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn append(&mut self, batch: RecordBatch) -> Result<()> {
        let size = |column: &dyn Array| {
            column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size())
        };
        self.bytes = batch.columns().iter().fold(self.bytes, |sum, column| sum.saturating_add(size(column)));
        if self.bytes > MAX_BYTES || self.rows() + batch.num_rows() > MAX_ROWS {
            let detail = format!(
                "the result is past the limit of {} million rows or {} MiB",
                MAX_ROWS / 1_000_000,
                MAX_BYTES >> 20
            );
            return Err(Problem::new(Cause::TooLarge, detail)
                .remedy("Add a LIMIT, select fewer columns, or run it in Spark or Trino."));
        }
        if batch.num_rows() > 0 || self.batches.is_empty() {
            self.ends.push(self.rows() + batch.num_rows());
            self.batches.push(batch);
        }
        Ok(())
    }

    pub fn whole(&self) -> Result<&Self> {
        let partial = || {
            Problem::new(Cause::Cut, "the rows are still coming, so the export would look whole but not be")
                .remedy("Export when they are all here.")
        };
        Some(self).filter(|_| self.is_done).ok_or_else(partial)
    }

    fn place(&self, row: usize) -> (usize, usize) {
        let batch = self.ends.partition_point(|end| *end <= row);
        (batch, row - (self.ends[batch] - self.batches[batch].num_rows()))
    }

    fn value(&self, row: usize, column: usize) -> (&dyn Array, usize) {
        let (batch, row) = self.place(row);
        (self.batches[batch].column(column), row)
    }

    fn names(&self) -> Vec<String> {
        self.columns().into_iter().map(|column| column.title).collect()
    }

    /// For formats in which two columns cannot share a name.
    fn distinct_names(&self) -> Vec<String> {
        let (given, mut names) = (self.names(), Vec::new());
        for name in &given {
            let mut numbered = (2..).map(|number| format!("{name}_{number}")).filter(|other| !given.contains(other));
            let free = if names.contains(name) { numbered.find(|other| !names.contains(other)) } else { None };
            names.push(free.unwrap_or_else(|| name.clone()));
        }
        names
    }

    pub fn json_lines(&self, order: &[u32]) -> Result<String> {
        let (names, mut out) = (self.whole()?.distinct_names(), String::new());
        for row in order {
            write_joined(['{', '}'], names.len(), &mut out, &|column, out| {
                let (array, row) = self.value(*row as usize, column);
                write_member(&names[column], array, row, out);
            });
            out.push('\n');
            check_export_size(out.len())?;
        }
        Ok(out)
    }

    /// `{"columns": […], "rows": [[…]]}`, with every value as text or null.
    pub fn json(&self) -> Result<String> {
        let (names, mut out) = (self.whole()?.names(), String::from("{\"columns\":"));
        write_joined(['[', ']'], names.len(), &mut out, &|column, out| write_json_string(&names[column], out));
        out.push_str(",\"rows\":[");
        for row in 0..self.rows() {
            out.push_str(if row > 0 { "," } else { "" });
            write_joined(['[', ']'], names.len(), &mut out, &|column, out| {
                let (array, row) = self.value(row, column);
                match text(array, row) {
                    Some(text) => write_json_string(&text, out),
                    None => out.push_str("null"),
                }
            });
            check_export_size(out.len())?;
        }
        Ok(out + "]}")
    }

    /// Some of the rows of `order`, from `offset` on, under distinct names. It has none past the end.
    pub fn batch(&self, order: &[u32], offset: usize) -> Result<RecordBatch> {
        let broken = |error: arrow::error::ArrowError| {
            Problem::new(Cause::TooLarge, format!("the rows could not be gathered ({error})"))
        };
        let places: Vec<_> = order.iter().skip(offset).take(EXPORT_STEP).map(|row| self.place(*row as usize)).collect();
        let batch = interleave_record_batch(&Vec::from_iter(&self.whole()?.batches), &places).map_err(broken)?;
        RecordBatch::try_from_iter_with_nullable(
            self.distinct_names().into_iter().zip(batch.columns()).map(|(name, column)| (name, column.clone(), true)),
        )
        .map_err(broken)
    }
}

impl Rows for Held {
    fn columns(&self) -> Vec<Column> {
        let fields = self.batches.first().into_iter().flat_map(|batch| batch.schema_ref().fields());
        let title = |name: &str| if name.is_empty() { "\"\"".to_owned() } else { name.to_owned() };
        fields
            .map(|field| Column {
                title: title(field.name()),
                is_numeric: field.data_type().is_numeric(),
                is_sortable: true,
            })
            .collect()
    }

    fn len(&self) -> usize {
        self.rows()
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (array, row) = self.value(row, column);
        let is_code = array.data_type().is_nested() || matches!(array.data_type(), DataType::Binary);
        text(array, row).map_or(Cell::Null, if is_code { Cell::Code } else { Cell::Text })
    }

    fn key(&self, row: usize, column: usize) -> Key<'_> {
        let (array, row) = self.value(row, column);
        let Some(text) = text(array, row) else { return Key::Missing };
        match typed(array, row) {
            Some((_, Datum::Long(number))) => Key::Number(number.into()),
            Some((_, Datum::Decimal(number))) => Key::Number(number),
            Some((_, Datum::Double(number))) => Key::Number(number.rank().into()),
            // A column's decimals all have the same scale.
            _ if array.data_type().is_numeric() => {
                Key::Number(text.replace('.', "").parse().unwrap_or(if text.starts_with('-') {
                    i128::MIN
                } else {
                    i128::MAX
                }))
            }
            _ => Key::Text(text.into()),
        }
    }

    fn contains(&self, row: usize, needle: &str) -> bool {
        let (batch, row) = self.place(row);
        self.batches[batch]
            .columns()
            .iter()
            .any(|column| text(column, row).is_some_and(|text| text.to_lowercase().contains(needle)))
    }
}
