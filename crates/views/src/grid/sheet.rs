//! The rows behind every grid: sorting, searching, paging and export.

use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::GridColumn;

use super::sort_key::{CellSortKey, sort_key};
use crate::cells::plain_text;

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
