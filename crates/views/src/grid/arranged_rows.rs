//! A grid's rows as one query arranges them: searched, sorted, paged and exported.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use icesonde_core::coverage::Coverage;
use icesonde_core::{Cause, Problem, Result, lock};
use icesonde_protocol::grid::{GridPage, GridQuery};

use super::lazy_sort::LazySort;
use super::sheet::SheetRows;
use crate::cells::plain_text;

const MAX_EXPORT_BYTES: usize = 400 << 20;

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
