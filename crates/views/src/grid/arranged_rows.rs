//! Searches and sorts a grid's rows as one query asks, and gives them as pages or as text.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use icesonde_core::coverage::Coverage;
use icesonde_core::pacing::yield_if_due;
use icesonde_core::{Cause, Problem, Result, lock};
use icesonde_protocol::grid::{GridPage, GridQuery};

use super::lazy_sort::{KeyOrder, LazySort};
use super::sheet::SheetRows;
use crate::cells::plain_text;

const MAX_EXPORT_BYTES: usize = 400 << 20;
/// A search or an export can be cancelled after each step of this many rows.
const STEP_ROWS: usize = 1024;

/// The rows that a query's search finds, in the order that it asks for.
pub(crate) struct ArrangedRows {
    rows: Arc<dyn SheetRows>,
    /// How many rows the search found.
    total: usize,
    order: Mutex<LazySort>,
    sort_column: usize,
    coverage: Option<Coverage>,
}

impl ArrangedRows {
    /// Searches the rows at once, and leaves their sorting until some are asked for.
    ///
    /// `coverage` is given for rows that come from a snapshot's manifests. A sort on a column that
    /// the grid lacks is ignored.
    pub(crate) async fn new<S>(
        rows: Arc<dyn SheetRows>,
        query: &GridQuery<S>,
        coverage: Option<Coverage>,
    ) -> Self {
        let needle = query.search.trim().to_lowercase();
        let found = if needle.is_empty() {
            (0..rows.len() as u32).collect()
        } else {
            search(&*rows, &needle).await
        };

        let sort = query
            .sort
            .filter(|sort| usize::from(sort.column) < rows.columns().len());
        let key_order = match sort {
            None => KeyOrder::Unsorted,
            Some(sort) if sort.descending => KeyOrder::Descending,
            Some(_) => KeyOrder::Ascending,
        };
        Self {
            rows,
            total: found.len(),
            order: Mutex::new(LazySort::new(found, key_order)),
            sort_column: sort.map_or(0, |sort| sort.column.into()),
            coverage,
        }
    }

    /// Returns the rows in their own order.
    pub(crate) fn sheet(&self) -> &dyn SheetRows {
        &*self.rows
    }

    /// Returns the indexes of the rows at these positions, or at as many of them as there are.
    pub(crate) fn rows(&self, positions: Range<usize>) -> Vec<u32> {
        let key = |row: u32| self.rows.key(row as usize, self.sort_column);
        lock(&self.order).rows(positions, &key).to_vec()
    }

    /// Makes the cells of up to `limit` rows, from the position `offset` on. Long texts are cut.
    pub(crate) fn page(&self, offset: u32, limit: u32) -> GridPage {
        let columns = self.rows.columns();
        let cells = |row: u32| {
            (0..columns.len())
                .map(|column| self.rows.cell(row as usize, column).shortened())
                .collect()
        };
        let positions = offset as usize..offset.saturating_add(limit) as usize;
        let rows = self.rows(positions).into_iter().map(cells).collect();
        GridPage {
            columns,
            total: self.total as u32,
            offset,
            coverage: self.coverage,
            rows,
        }
    }

    /// Passes the index of every row to `visit` in order, until that fails.
    pub(crate) async fn try_for_each(&self, visit: impl FnMut(usize) -> Result<()>) -> Result<()> {
        self.try_for_each_in(0..self.total, visit).await
    }

    /// Does as [`Self::try_for_each`] for the rows at these positions.
    pub(crate) async fn try_for_each_in(
        &self,
        positions: Range<usize>,
        mut visit: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let end = positions.end.min(self.total);
        for start in (positions.start..end).step_by(STEP_ROWS) {
            yield_if_due().await;
            for row in self.rows(start..end.min(start + STEP_ROWS)) {
                visit(row as usize)?;
            }
        }
        Ok(())
    }

    /// Writes every row as delimited text, under a line of titles.
    ///
    /// Columns with no title are drawings, and are left out. It fails if the rows come from only
    /// some of a snapshot's manifests, or if the text grows too large.
    pub(crate) async fn export(&self, delimiter: u8) -> Result<String> {
        if self
            .coverage
            .is_some_and(|coverage| !coverage.is_complete())
        {
            return Err(Problem::new(
                Cause::Truncated,
                "not every manifest has been read, so the export would be incomplete",
            )
            .with_remedy(
                "Export when the snapshot has finished loading. If the snapshot is too large to \
                 load, filter by a partition column.",
            ));
        }
        let columns: Vec<_> = self
            .rows
            .columns()
            .into_iter()
            .enumerate()
            .filter(|(_, column)| !column.title.is_empty())
            .collect();

        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .from_writer(Vec::new());
        let titles = columns
            .iter()
            .map(|(_, column)| escape_formula(column.title.clone()));
        writer.write_record(titles).map_err(|_| too_large())?;
        self.try_for_each(|row| {
            let cells = columns
                .iter()
                .map(|(index, _)| escape_formula(plain_text(self.rows.cell(row, *index))));
            writer.write_record(cells).map_err(|_| too_large())?;
            check_export_size(writer.get_ref().len())
        })
        .await?;

        let written = writer.into_inner().map_err(|_| too_large())?;
        String::from_utf8(written).map_err(|_| too_large())
    }
}

/// Returns the indexes of the rows that hold `needle`, which is in lower case.
async fn search(rows: &dyn SheetRows, needle: &str) -> Vec<u32> {
    let mut found = Vec::new();
    for start in (0..rows.len()).step_by(STEP_ROWS) {
        yield_if_due().await;
        let step = start..rows.len().min(start + STEP_ROWS);
        found.extend(
            step.filter(|row| rows.contains(*row, needle))
                .map(|row| row as u32),
        );
    }
    found
}

fn too_large() -> Problem {
    Problem::new(
        Cause::TooLarge,
        format!("a text export is limited to {} MiB", MAX_EXPORT_BYTES >> 20),
    )
    .with_remedy("Narrow the rows with a selection, a search or a LIMIT.")
}

/// Fails once an export's text has grown past the limit.
pub(crate) fn check_export_size(bytes: usize) -> Result<()> {
    if bytes > MAX_EXPORT_BYTES {
        Err(too_large())
    } else {
        Ok(())
    }
}

/// Keeps a spreadsheet from taking a table's text for a formula.
pub(crate) fn escape_formula(text: String) -> String {
    let is_formula = text
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula && !text.parse::<f64>().is_ok_and(f64::is_finite) {
        format!("'{text}")
    } else {
        text
    }
}
