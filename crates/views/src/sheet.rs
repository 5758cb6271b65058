//! The rows behind every grid: sorting, searching, paging and export.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, SecondsFormat};
use icesonde_core::coverage::Coverage;
use icesonde_core::{Cause, Problem, Result, lock};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::{GridColumn, GridPage, GridQuery};

use crate::lazy_sort::LazySort;

const MAX_EXPORT_BYTES: usize = 400 << 20;

/// What a cell sorts by.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CellSortKey<'a> {
    Missing,
    Number(i128),
    Text(Cow<'a, str>),
}

/// Cells are made when asked for, so that a million rows cost only their indexes.
pub(crate) trait SheetRows: Send + Sync {
    fn columns(&self) -> Vec<GridColumn>;
    fn len(&self) -> usize;
    fn cell(&self, row: usize, column: usize) -> Cell;
    fn key(&self, row: usize, column: usize) -> CellSortKey<'_>;
    /// `needle` is in lower case.
    fn contains(&self, row: usize, needle: &str) -> bool;
}

type CellFn<C, T> = fn(&C, &T) -> Cell;
/// Whether a row holds some lower-case text.
type SearchFn<C, T> = fn(&C, &T, &str) -> bool;
type SortKeyFn<C, T> = for<'a> fn(&'a C, &T) -> CellSortKey<'a>;

/// Rows of `T`, with a function per column that may also look at a shared `C`.
pub(crate) struct Sheet<C, T> {
    context: C,
    rows: Vec<T>,
    columns: Vec<SheetColumn<C, T>>,
    searched: Option<SearchFn<C, T>>,
}

struct SheetColumn<C, T> {
    head: GridColumn,
    cell: CellFn<C, T>,
    key: Option<SortKeyFn<C, T>>,
}

impl<C: Send + Sync + 'static, T: Send + Sync + 'static> Sheet<C, T> {
    pub(crate) fn new(context: C, rows: Vec<T>) -> Self {
        Self {
            context,
            rows,
            columns: Vec::new(),
            searched: None,
        }
    }

    pub(crate) fn text(self, title: &str, cell: CellFn<C, T>) -> Self {
        self.column(
            GridColumn {
                title: title.to_owned(),
                is_numeric: false,
                is_sortable: true,
            },
            cell,
        )
    }

    pub(crate) fn number(self, title: &str, cell: CellFn<C, T>) -> Self {
        self.column(
            GridColumn {
                title: title.to_owned(),
                is_numeric: true,
                is_sortable: true,
            },
            cell,
        )
    }

    fn column(mut self, head: GridColumn, cell: CellFn<C, T>) -> Self {
        self.columns.push(SheetColumn {
            head,
            cell,
            key: None,
        });
        self
    }

    /// Sorts the last column by this in place of its cell.
    pub(crate) fn sorted_by(mut self, key: SortKeyFn<C, T>) -> Self {
        if let Some(last) = self.columns.last_mut() {
            last.key = Some(key);
        }
        self
    }

    /// For a last column whose text has no useful order.
    pub(crate) fn unsorted(mut self) -> Self {
        if let Some(last) = self.columns.last_mut() {
            last.head.is_sortable = false;
        }
        self
    }

    /// For rows too many to make every cell of.
    pub(crate) fn searched_by(self, holds: SearchFn<C, T>) -> Self {
        Self {
            searched: Some(holds),
            ..self
        }
    }

    pub(crate) fn boxed(self) -> Box<dyn SheetRows> {
        Box::new(self)
    }
}

impl<C: Send + Sync, T: Send + Sync> SheetRows for Sheet<C, T> {
    fn columns(&self) -> Vec<GridColumn> {
        self.columns
            .iter()
            .map(|column| column.head.clone())
            .collect()
    }

    fn len(&self) -> usize {
        self.rows.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        (self.columns[column].cell)(&self.context, &self.rows[row])
    }

    fn key(&self, row: usize, column: usize) -> CellSortKey<'_> {
        match self.columns[column].key {
            Some(key) => key(&self.context, &self.rows[row]),
            None => sort_key(self.cell(row, column)),
        }
    }

    fn contains(&self, row: usize, needle: &str) -> bool {
        let holds = |text: &str| text.to_lowercase().contains(needle);
        match self.searched {
            Some(own) => own(&self.context, &self.rows[row], needle),
            None => (0..self.columns.len()).any(|column| {
                !self.columns[column].head.is_numeric && holds(&plain_text(self.cell(row, column)))
            }),
        }
    }
}

fn sort_key(cell: Cell) -> CellSortKey<'static> {
    match cell {
        Cell::Missing | Cell::Null => CellSortKey::Missing,
        Cell::Expired(id) => CellSortKey::Number(id),
        Cell::Number(value) | Cell::Time(value) => CellSortKey::Number(value.into()),
        Cell::Count(value) | Cell::Bytes(value) => CellSortKey::Number(value.into()),
        Cell::Share(value) | Cell::Ratio(value) => CellSortKey::Number((value * 1e15) as i128),
        Cell::Link(text, _) => text
            .parse()
            .map_or(CellSortKey::Text(text.into()), CellSortKey::Number),
        other => CellSortKey::Text(plain_text(other).into()),
    }
}

/// Exact, with no units or grouping.
pub(crate) fn plain_text(cell: Cell) -> String {
    match cell {
        Cell::Missing | Cell::Null | Cell::Graph(_) => String::new(),
        Cell::Text(text)
        | Cell::Code(text)
        | Cell::Link(text, _)
        | Cell::Nested { name: text, .. } => text,
        Cell::Changed(cell) => plain_text(*cell),
        Cell::Number(value) => value.to_string(),
        Cell::Expired(id) => id.to_string(),
        Cell::Count(value) | Cell::Bytes(value) => value.to_string(),
        Cell::Share(value) | Cell::Ratio(value) => value.to_string(),
        Cell::Time(ms) => DateTime::from_timestamp_millis(ms).map_or_else(
            || ms.to_string(),
            |time| time.to_rfc3339_opts(SecondsFormat::Millis, true),
        ),
        Cell::Operation(operation) => operation.name().to_owned(),
        Cell::Badges(badges) => badges
            .into_iter()
            .map(|badge| badge.text)
            .collect::<Vec<_>>()
            .join(", "),
    }
}

/// Rows in the order that a query asks for.
pub(crate) struct ArrangedRows {
    rows: Arc<dyn SheetRows>,
    total: usize,
    order: Mutex<LazySort>,
    sorted_by: usize,
    coverage: Option<Coverage>,
}

impl ArrangedRows {
    pub(crate) fn new<S>(
        rows: Arc<dyn SheetRows>,
        query: &GridQuery<S>,
        coverage: Option<Coverage>,
    ) -> Self {
        let needle = query.search.trim().to_lowercase();
        let found = (0..rows.len() as u32)
            .filter(|row| needle.is_empty() || rows.contains(*row as usize, &needle));
        let (found, sort) = (
            Vec::from_iter(found),
            query
                .sort
                .filter(|sort| usize::from(sort.column) < rows.columns().len()),
        );
        let (total, sorted_by) = (found.len(), sort.map_or(0, |sort| sort.column.into()));
        let order = Mutex::new(LazySort::new(found, sort.map(|sort| sort.descending)));
        Self {
            rows,
            total,
            order,
            sorted_by,
            coverage,
        }
    }

    pub(crate) fn rows(&self, places: Range<usize>) -> Vec<u32> {
        lock(&self.order)
            .rows(places, &|row| self.rows.key(row as usize, self.sorted_by))
            .to_vec()
    }

    pub(crate) fn page(&self, offset: u32, limit: u32) -> GridPage {
        let columns = self.rows.columns();
        let cells = |row: &u32| {
            (0..columns.len())
                .map(|column| self.rows.cell(*row as usize, column))
                .collect()
        };
        let rows = self
            .rows(offset as usize..offset.saturating_add(limit) as usize)
            .iter()
            .map(cells)
            .collect();
        GridPage {
            columns,
            total: self.total as u32,
            offset,
            coverage: self.coverage,
            rows,
        }
    }

    /// Columns with no title are drawings, and are left out.
    pub(crate) fn export(&self, delimiter: u8) -> Result<String> {
        if self.coverage.is_some_and(|coverage| !coverage.is_whole()) {
            return Err(Problem::new(
                Cause::Truncated,
                "not every manifest has been read, so the export would look whole but not be",
            )
            .remedy("Export when the snapshot has been read or, if it is too large for that, filter it by a partition column."));
        }
        let columns: Vec<_> = self
            .rows
            .columns()
            .into_iter()
            .enumerate()
            .filter(|(_, c)| !c.title.is_empty())
            .collect();
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .from_writer(Vec::new());
        writer
            .write_record(
                columns
                    .iter()
                    .map(|(_, column)| escape_formula(column.title.clone())),
            )
            .map_err(|_| too_large())?;
        for row in &self.rows(0..self.total) {
            let cells = columns.iter().map(|(column, _)| {
                escape_formula(plain_text(self.rows.cell(*row as usize, *column)))
            });
            writer.write_record(cells).map_err(|_| too_large())?;
            check_export_size(writer.get_ref().len())?;
        }
        writer
            .into_inner()
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .ok_or_else(too_large)
    }
}

fn too_large() -> Problem {
    Problem::new(
        Cause::TooLarge,
        format!("rows as text are limited to {} MiB", MAX_EXPORT_BYTES >> 20),
    )
    .remedy("Narrow the rows with a selection, a search or a LIMIT.")
}

pub(crate) fn check_export_size(bytes: usize) -> Result<()> {
    if bytes > MAX_EXPORT_BYTES {
        Err(too_large())
    } else {
        Ok(())
    }
}

/// Keeps a spreadsheet from taking a table's text for a formula.
fn escape_formula(text: String) -> String {
    let is_formula = text
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula && !text.parse::<f64>().is_ok_and(f64::is_finite) {
        format!("'{text}")
    } else {
        text
    }
}

/// JSON as a grid of its indented lines.
pub(crate) fn json_rows(json: &serde_json::Value) -> Box<dyn SheetRows> {
    let text = format!("{json:#}");
    let mut start = 0;
    let lines = text.split('\n').zip(1..).map(|(line, number)| {
        let span = start..start + line.len();
        start = span.end + 1;
        (number, span)
    });
    let lines: Vec<(i64, _)> = lines.collect();
    Sheet::new(text, lines)
        .number("Line", |_, (number, _)| Cell::Number(*number))
        .unsorted()
        .text("JSON", |text, (_, span)| {
            Cell::Code(text[span.clone()].to_owned())
        })
        .unsorted()
        .boxed()
}

pub(crate) fn key_value_rows(pairs: Vec<(String, Option<String>)>) -> Box<dyn SheetRows> {
    Sheet::new((), pairs)
        .text("Key", |(), (key, _)| Cell::Code(key.clone()))
        .text("Value", |(), (_, value)| {
            Cell::or_missing(value.clone(), Cell::Code)
        })
        .boxed()
}
