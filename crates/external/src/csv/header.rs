//! Tells a CSV file's header from the titles above it and from the rows below it.

use crate::csv::records::{CsvRecord, line_ends};
use crate::inference::readings::filled;
use crate::inference::times;

/// What a cell that is no name looks like.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CellShape {
    Boolean,
    Number,
    Time,
}

pub(crate) fn shape(text: &str) -> Option<CellShape> {
    if ["true", "false"]
        .iter()
        .any(|flag| text.eq_ignore_ascii_case(flag))
    {
        return Some(CellShape::Boolean);
    } else if !text.contains(|one: char| one.is_ascii_digit()) {
        return None;
    } else if !times::readings(&[text], |_| true).is_empty() && text.parse::<f64>().is_err() {
        return Some(CellShape::Time);
    }
    let is_numeric = |one: char| one.is_ascii_digit() || ".,'+-−$€£¥% \u{a0}\u{202f}".contains(one);
    (text.chars().all(is_numeric) || text.parse::<f64>().is_ok()).then_some(CellShape::Number)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowRole {
    Title,
    Header,
    /// It is taken for the header, and the user should be told.
    LikelyHeader,
    TitleOrHeader,
}

/// The first rows of a file that are not blank.
pub(crate) struct HeaderSample<'a> {
    pub text: &'a str,
    pub rows: Vec<CsvRecord<'a>>,
    /// The usual number of cells in a row.
    pub width: usize,
}

impl HeaderSample<'_> {
    /// Of the row at `place`, if all before it are titles.
    pub(crate) fn role(&self, place: usize) -> RowRole {
        let row = &self.rows[place];
        let widest = self.rows.iter().map(CsvRecord::filled).max().unwrap_or(0);
        let is_lone = |row: &CsvRecord| widest > 1 && row.filled() == 1;
        let may_be_title = |row: &CsvRecord| is_lone(row) || is_comment(row);
        let titles = self.rows[place..]
            .iter()
            .take_while(|row| may_be_title(row))
            .count();
        let below = place + titles.max(1);
        let Some(next) = self.rows.get(below) else {
            return RowRole::Header;
        };
        let is_set_off = self.has_gap_before(below) && !self.has_gap_before(below + 1);
        // A row that only lacks the last delimiter of the rows below is their header.
        let is_short =
            row.cells.len() < self.width.min(widest) && row.cells.len() + 1 != self.width.max(3);
        let begins_with_value = next.texts().next().and_then(shape).is_some();
        // Such as `Smith, John` under `name`, where the comma is part of the text.
        let heads_one_column = place == 0
            && row.cells.len() == 1
            && has_padding(next)
            && !self.rows.iter().any(has_value);

        if (row.filled() < widest || is_comment(row) || is_set_off && widest == 1)
            && self.has_names(below, widest)
        {
            RowRole::Title
        } else if is_comment(row) {
            let is_header =
                row.cells.len() == self.width && !self.rows.get(place + 1).is_some_and(is_comment);
            if is_header {
                RowRole::LikelyHeader
            } else {
                RowRole::Title
            }
        } else if is_short {
            if is_set_off || !(heads_one_column || begins_with_value) {
                RowRole::Title
            } else {
                RowRole::Header
            }
        } else if !is_lone(row) || row.texts().next().is_some_and(str::is_empty) {
            RowRole::Header
        } else if is_set_off || widest > 2 && !self.is_data(below) {
            RowRole::Title
        } else if widest > 2 {
            RowRole::TitleOrHeader
        } else {
            RowRole::LikelyHeader
        }
    }

    /// Whether the row at `place` holds values of the same shapes as the rows below it, and so is no header.
    pub(crate) fn is_data(&self, place: usize) -> bool {
        let row = &self.rows[place];
        let labels = Vec::from_iter(row.texts().filter(|text| !text.is_empty()));
        // Pandas numbers the columns that have no names.
        let is_numbered = labels.len() > 1
            && labels
                .iter()
                .enumerate()
                .all(|(index, text)| text.parse() == Ok(index));
        if is_numbered || !has_value(row) {
            return false;
        }
        let mut has_like_value = false;
        for (column, text) in row
            .texts()
            .enumerate()
            .filter(|(_, text)| filled(Some(text)).is_some())
        {
            let names_year = is_year(text) && !self.cells_below(place, column).any(is_year);
            match self.shape_below(place, column) {
                Some(below) if shape(text) != Some(below) => return false,
                Some(_) => has_like_value |= !names_year,
                None => {
                    has_like_value |=
                        place + 1 == self.rows.len() && shape(text).is_some() && !names_year
                }
            }
        }
        has_like_value
    }

    /// Whether the row at `place` is full, holds no value, and has a word above a column of values.
    fn has_names(&self, place: usize, widest: usize) -> bool {
        let row = &self.rows[place];
        let names_values = |(column, text)| {
            filled(Some(text)).is_some() && self.shape_below(place, column).is_some()
        };
        row.filled() == widest && !has_value(row) && row.texts().enumerate().any(names_values)
    }

    fn cells_below(&self, place: usize, column: usize) -> impl Iterator<Item = &str> {
        self.rows[place + 1..]
            .iter()
            .filter_map(move |row| filled(Some(&row.cells.get(column)?.text)))
    }

    /// The one that all of a column's cells have.
    fn shape_below(&self, place: usize, column: usize) -> Option<CellShape> {
        let mut shapes = self.cells_below(place, column).map(shape);
        shapes
            .next()?
            .filter(|first| shapes.all(|other| other == Some(*first)))
    }

    fn has_gap_before(&self, place: usize) -> bool {
        let between = self
            .rows
            .get(place)
            .map(|row| &self.text[self.rows[place - 1].end..row.start]);
        between.is_some_and(|between| line_ends(between).count() > 1)
    }
}

pub(crate) fn has_value(row: &CsvRecord) -> bool {
    row.texts().any(|text| shape(text).is_some())
}

/// Whether spaces were typed after the delimiters.
pub(crate) fn has_padding(row: &CsvRecord) -> bool {
    row.cells.len() > 1
        && row
            .cells
            .iter()
            .skip(1)
            .all(|cell| !cell.is_quoted && cell.text.starts_with(' '))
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
