//! Defines a grid by its rows and a function for each column.

use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::GridColumn;

use super::sort_key::{CellSortKey, sort_key};
use crate::cells::plain_text;

/// The rows of a grid, in their own order.
///
/// Cells are made when asked for, so that a million rows cost only their indexes.
pub(crate) trait SheetRows: Send + Sync {
    /// Describes the columns, from left to right.
    fn columns(&self) -> Vec<GridColumn>;

    /// Returns the number of rows.
    fn len(&self) -> usize;

    /// Makes one cell. Both indexes must be in range.
    fn cell(&self, row: usize, column: usize) -> Cell;

    /// Returns what one cell sorts by. Both indexes must be in range.
    fn key(&self, row: usize, column: usize) -> CellSortKey<'_>;

    /// Tells whether a search for `needle`, which is in lower case, finds the row.
    fn contains(&self, row: usize, needle: &str) -> bool;
}

/// Makes a row's cell in one column.
type CellFn<C, T> = fn(&C, &T) -> Cell;
/// Tells whether a row holds some lower-case text.
type SearchFn<C, T> = fn(&C, &T, &str) -> bool;
/// Returns what a row sorts by in one column.
type SortKeyFn<C, T> = for<'a> fn(&'a C, &T) -> CellSortKey<'a>;

/// Rows of `T`, with a function per column that may also look at a shared `C`.
pub(crate) struct Sheet<C, T> {
    context: C,
    rows: Vec<T>,
    columns: Vec<SheetColumn<C, T>>,
    /// Without one, a search looks at the cells of every text column.
    search: Option<SearchFn<C, T>>,
}

struct SheetColumn<C, T> {
    header: GridColumn,
    cell: CellFn<C, T>,
    /// Without one, the column sorts by its cells.
    key: Option<SortKeyFn<C, T>>,
}

impl<C: Send + Sync + 'static, T: Send + Sync + 'static> Sheet<C, T> {
    /// Starts a sheet of these rows, with no columns yet.
    pub(crate) fn new(context: C, rows: Vec<T>) -> Self {
        Self {
            context,
            rows,
            columns: Vec::new(),
            search: None,
        }
    }

    /// Adds a column of text, which a search looks at.
    pub(crate) fn text(self, title: &str, cell: CellFn<C, T>) -> Self {
        let header = GridColumn {
            title: title.to_owned(),
            is_numeric: false,
            is_sortable: true,
            type_name: String::new(),
        };
        self.column(header, cell)
    }

    /// Adds a column that is set to the right, and that a search skips.
    pub(crate) fn number(self, title: &str, cell: CellFn<C, T>) -> Self {
        let header = GridColumn {
            title: title.to_owned(),
            is_numeric: true,
            is_sortable: true,
            type_name: String::new(),
        };
        self.column(header, cell)
    }

    fn column(mut self, header: GridColumn, cell: CellFn<C, T>) -> Self {
        self.columns.push(SheetColumn {
            header,
            cell,
            key: None,
        });
        self
    }

    /// Sorts the last column by this key in place of its cell.
    pub(crate) fn sorted_by(mut self, key: SortKeyFn<C, T>) -> Self {
        if let Some(last) = self.columns.last_mut() {
            last.key = Some(key);
        }
        self
    }

    /// Offers no sort on the last column, whose text has no useful order.
    pub(crate) fn unsorted(mut self) -> Self {
        if let Some(last) = self.columns.last_mut() {
            last.header.is_sortable = false;
        }
        self
    }

    /// Searches rows with this function, where they are too many to make every cell of.
    pub(crate) fn searched_by(mut self, search: SearchFn<C, T>) -> Self {
        self.search = Some(search);
        self
    }

    /// Finishes the sheet, and hides its types.
    pub(crate) fn boxed(self) -> Box<dyn SheetRows> {
        Box::new(self)
    }
}

impl<C: Send + Sync, T: Send + Sync> SheetRows for Sheet<C, T> {
    fn columns(&self) -> Vec<GridColumn> {
        self.columns
            .iter()
            .map(|column| column.header.clone())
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
        if let Some(search) = self.search {
            return search(&self.context, &self.rows[row], needle);
        }
        (0..self.columns.len())
            .filter(|column| !self.columns[*column].header.is_numeric)
            .map(|column| plain_text(self.cell(row, column)))
            .any(|text| text.to_lowercase().contains(needle))
    }
}
