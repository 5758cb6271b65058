//! Tells a CSV file's header from the titles above it and from the rows below it.

use super::records::{CsvDialect, CsvRecord, line_ends};
use crate::inference::readings::non_null_text;
use crate::inference::times::time_readings;

/// The kind of value that a cell looks like, which shows that it is not a column's name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellShape {
    Boolean,
    Number,
    Time,
}

/// Returns what a trimmed cell looks like, or `None` for other text. An amount such as `$12` or
/// `5%` counts as a number.
pub(super) fn cell_shape(text: &str) -> Option<CellShape> {
    if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
        return Some(CellShape::Boolean);
    }
    if !text.contains(|character: char| character.is_ascii_digit()) {
        return None;
    }
    if text.parse::<f64>().is_ok() {
        return Some(CellShape::Number);
    }
    if !time_readings(&[text], |_| true).is_empty() {
        return Some(CellShape::Time);
    }
    let is_numeric = |character: char| {
        character.is_ascii_digit() || ".,'+-−$€£¥% \u{a0}\u{202f}".contains(character)
    };
    text.chars().all(is_numeric).then_some(CellShape::Number)
}

/// What a row at the top of a file is taken for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowRole {
    /// The row is a title or a comment above the header, and is skipped.
    Title,
    Header,
    /// The row is taken for the header, and the user should be told.
    LikelyHeader,
    /// The row could as well be either, so the user has to say.
    TitleOrHeader,
}

/// The first rows of a file that are not blank, as one dialect splits them.
pub(super) struct HeaderSample<'a> {
    pub dialect: CsvDialect,
    /// The text that the rows' offsets count in.
    pub text: &'a str,
    pub rows: Vec<CsvRecord<'a>>,
    /// The commonest number of cells in a row.
    pub width: usize,
}

impl HeaderSample<'_> {
    /// Returns the role of the row at `index`, given that all before it are titles.
    pub(super) fn role(&self, index: usize) -> RowRole {
        let row = &self.rows[index];
        let most_filled = self
            .rows
            .iter()
            .map(CsvRecord::filled_count)
            .max()
            .unwrap_or(0);
        let has_lone_cell = |row: &CsvRecord| most_filled > 1 && row.filled_count() == 1;

        // The row is compared with the first one below it that does not continue a title.
        let title_count = self.rows[index..]
            .iter()
            .take_while(|row| has_lone_cell(row) || is_comment(row))
            .count();
        let below = index + title_count.max(1);
        let Some(row_below) = self.rows.get(below) else {
            return RowRole::Header;
        };
        let is_set_off =
            self.has_blank_line_before(below) && !self.has_blank_line_before(below + 1);

        let may_be_title =
            row.filled_count() < most_filled || is_comment(row) || (is_set_off && most_filled == 1);
        if may_be_title && self.looks_like_names(below, most_filled) {
            return RowRole::Title;
        }

        if is_comment(row) {
            let is_last_comment = !self.rows.get(index + 1).is_some_and(is_comment);
            return if is_last_comment && row.cells.len() == self.width {
                RowRole::LikelyHeader
            } else {
                RowRole::Title
            };
        }

        // A row that only lacks the last delimiter of the rows below is their header.
        let lacks_only_last_delimiter = row.cells.len() + 1 == self.width.max(3);
        if row.cells.len() < self.width.min(most_filled) && !lacks_only_last_delimiter {
            let is_above_value = row_below.texts().next().and_then(cell_shape).is_some();
            // An example is `Smith, John` under `name`, where the comma is part of the text.
            let heads_one_column = index == 0
                && row.cells.len() == 1
                && has_padding(row_below)
                && !self.rows.iter().any(has_value);
            return if !is_set_off && (heads_one_column || is_above_value) {
                RowRole::Header
            } else {
                RowRole::Title
            };
        }

        if !has_lone_cell(row) || row.texts().next().is_some_and(str::is_empty) {
            RowRole::Header
        } else if is_set_off || (most_filled > 2 && !self.looks_like_data(below)) {
            RowRole::Title
        } else if most_filled > 2 {
            RowRole::TitleOrHeader
        } else {
            RowRole::LikelyHeader
        }
    }

    /// Returns whether the row at `index` holds values of the same shapes as the rows below it, and
    /// so is no header.
    pub(super) fn looks_like_data(&self, index: usize) -> bool {
        let row = &self.rows[index];
        if is_numbered_from_zero(row) || !has_value(row) {
            return false;
        }

        let is_last_row = index + 1 == self.rows.len();
        let mut has_matching_value = false;
        for (column, text) in row.texts().enumerate() {
            if non_null_text(text).is_none() {
                continue;
            }
            let is_matching = match self.shape_below(index, column) {
                Some(below) if cell_shape(text) != Some(below) => return false,
                Some(_) => true,
                None => is_last_row && cell_shape(text).is_some(),
            };
            // A year above other numbers is a column's name.
            let is_year_label = is_year(text) && !self.cells_below(index, column).any(is_year);
            has_matching_value |= is_matching && !is_year_label;
        }
        has_matching_value
    }

    /// Returns whether the row at `index` is full, holds no value, and has a word above a column of
    /// values.
    fn looks_like_names(&self, index: usize, most_filled: usize) -> bool {
        let row = &self.rows[index];
        let is_above_values = |(column, text)| {
            non_null_text(text).is_some() && self.shape_below(index, column).is_some()
        };
        row.filled_count() == most_filled
            && !has_value(row)
            && row.texts().enumerate().any(is_above_values)
    }

    /// Returns a column's cells that are not null, in the rows after the one at `index`.
    fn cells_below(&self, index: usize, column: usize) -> impl Iterator<Item = &str> {
        self.rows[index + 1..]
            .iter()
            .filter_map(move |row| non_null_text(&row.cells.get(column)?.text))
    }

    /// Returns the shape that all of those cells have, if there is one.
    fn shape_below(&self, index: usize, column: usize) -> Option<CellShape> {
        let mut shapes = self.cells_below(index, column).map(cell_shape);
        let first = shapes.next().flatten()?;
        shapes.all(|shape| shape == Some(first)).then_some(first)
    }

    fn has_blank_line_before(&self, index: usize) -> bool {
        let Some(row) = self.rows.get(index) else {
            return false;
        };
        let between = &self.text[self.rows[index - 1].end..row.start];
        line_ends(between).count() > 1
    }
}

/// Returns whether any cell of a row looks like a boolean, a number or a time.
pub(super) fn has_value(row: &CsvRecord) -> bool {
    row.texts().any(|text| cell_shape(text).is_some())
}

/// Returns whether a space was typed after each of a row's delimiters.
pub(super) fn has_padding(row: &CsvRecord) -> bool {
    let mut after_delimiters = row.cells.iter().skip(1);
    row.cells.len() > 1
        && after_delimiters.all(|cell| !cell.is_quoted && cell.text.starts_with(' '))
}

/// Pandas numbers the columns that have no names.
fn is_numbered_from_zero(row: &CsvRecord) -> bool {
    let labels = row.texts().filter(|text| !text.is_empty());
    row.filled_count() > 1
        && labels
            .enumerate()
            .all(|(index, text)| text.parse() == Ok(index))
}

fn is_comment(row: &CsvRecord) -> bool {
    row.cells
        .first()
        .is_some_and(|cell| cell.text.starts_with("# "))
}

fn is_year(text: &str) -> bool {
    text.parse()
        .is_ok_and(|year: u16| (1900..=2100).contains(&year))
}
