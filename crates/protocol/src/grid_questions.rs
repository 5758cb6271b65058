//! Questions about any grid, each of which goes to the worker that holds the grid's rows.

use crate::grid::{
    CellRange, CellValue, GridPage, GridQuery, GridSource, SelectedText, TextFormat,
};
use crate::question::{
    Question, ResultCells, ResultExport, ResultRows, TableExport, TableGridCells, TableRows,
    WorkerRequest,
};

/// Asks for some rows of any grid, from the worker that holds them.
#[derive(Debug, Clone, PartialEq)]
pub struct GridRows {
    /// The grid, and how it is arranged.
    pub query: GridQuery,
    /// The first row that is wanted.
    pub offset: u32,
    /// The most rows that are wanted.
    pub limit: u32,
}

impl Question for GridRows {
    type Answer = GridPage;
}

impl From<GridRows> for WorkerRequest {
    fn from(
        GridRows {
            query,
            offset,
            limit,
        }: GridRows,
    ) -> Self {
        match query.source.clone() {
            GridSource::Table(grid) => TableRows {
                query: query.with_source(grid),
                offset,
                limit,
            }
            .into(),
            GridSource::Result { run } => ResultRows {
                query: query.with_source(run),
                offset,
                limit,
            }
            .into(),
        }
    }
}

/// Asks for every row of any grid as text, from the worker that holds them.
#[derive(Debug, Clone, PartialEq)]
pub struct GridExport {
    /// The grid, and how it is arranged.
    pub query: GridQuery,
    /// The format of the text.
    pub format: TextFormat,
}

impl Question for GridExport {
    type Answer = String;
}

impl From<GridExport> for WorkerRequest {
    fn from(GridExport { query, format }: GridExport) -> Self {
        match query.source.clone() {
            GridSource::Table(grid) => TableExport {
                query: query.with_source(grid),
                format,
            }
            .into(),
            GridSource::Result { run } => ResultExport {
                query: query.with_source(run),
                format,
            }
            .into(),
        }
    }
}

/// Asks for the text of some cells of any grid, from the worker that holds them.
#[derive(Debug, Clone, PartialEq)]
pub struct GridCells {
    /// The grid, and how it is arranged.
    pub query: GridQuery,
    /// The cells.
    pub range: CellRange,
    /// What is wanted of them.
    pub wanted: SelectedText,
}

impl Question for GridCells {
    type Answer = CellValue;
}

impl From<GridCells> for WorkerRequest {
    fn from(
        GridCells {
            query,
            range,
            wanted,
        }: GridCells,
    ) -> Self {
        match query.source.clone() {
            GridSource::Table(grid) => TableGridCells {
                query: query.with_source(grid),
                range,
                wanted,
            }
            .into(),
            GridSource::Result { run } => ResultCells {
                query: query.with_source(run),
                range,
                wanted,
            }
            .into(),
        }
    }
}
