//! The rows of a CSV file as columns of text.

use arrow::array::{StringArray, StringBuilder};
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result, file_name};
use indexmap::IndexSet;

use crate::csv::header::shape;
use crate::csv::layout::CsvLayout;
use crate::csv::options::WHERE_TO_SET;
use crate::csv::records::{CsvDialect, CsvRecord, StrayQuote, line_at};
use crate::inference::readings::NumberSpelling;
use crate::{TextPart, check_size};

/// Some rows of a file, before they are given types.
pub(crate) struct CsvCells {
    pub columns: Vec<(String, StringArray)>,
    pub spelling: NumberSpelling,
    pub rows: usize,
    pub notes: Vec<String>,
}

/// An empty cell is null, and `""` is an empty string. A line of empty cells is a row, unless only such lines follow
/// it in a file of several columns, since a spreadsheet also saves the rows that were once touched.
pub(crate) fn cells(part: &TextPart, layout: &CsvLayout) -> Result<CsvCells> {
    let reader = CsvReader { part, layout };
    let mut columns = Vec::from_iter(
        layout
            .names
            .iter()
            .map(|_| StringBuilder::with_capacity(0, 0)),
    );
    let mut notes = if part.is_first {
        layout.notes.clone()
    } else {
        Vec::new()
    };
    let about = |record: &CsvRecord, what: &str| {
        format!(
            "Line {} of {} {what}",
            reader.line(record.start),
            file_name(part.location)
        )
    };
    let (mut rows, mut filled_end) = (0, None);
    let (mut blank_note, mut joined_note) = (None, None);
    for record in reader.records() {
        if record.is_blank() {
            if record.cells.len() < layout.min_cells {
                continue;
            } else if columns.len() > 1
                && !part.has_more
                && record.start >= *filled_end.get_or_insert_with(|| reader.end_of_filled_rows())
            {
                notes.push(about(
                    &record,
                    "and all after it have only empty cells, and are skipped.",
                ));
                break;
            }
            blank_note.get_or_insert_with(|| {
                about(&record, "has only empty cells. Each such line is a row.")
            });
        }
        reader.check(&record)?;
        if reader.may_have_joined_rows(&record)? && joined_note.is_none() {
            joined_note = Some(about(
                &record,
                "has a quoted cell whose lines look like rows. If they are, give quote => ''.",
            ));
        }
        for (place, column) in columns.iter_mut().enumerate() {
            let cell = record
                .cells
                .get(place)
                .filter(|cell| cell.is_quoted || !cell.text.is_empty());
            column.append_option(cell.map(|cell| &cell.text));
        }
        rows += 1;
        check_size(columns.len(), rows)?;
    }
    notes.extend(blank_note.into_iter().chain(joined_note));
    let spelling = if layout.dialect.delimiter == b';' {
        NumberSpelling::EitherMark
    } else {
        NumberSpelling::PointFirst
    };
    Ok(CsvCells {
        columns: named(&layout.names, columns),
        spelling,
        rows,
        notes,
    })
}

/// A repeated name gets a number. A column with neither a name nor a value is left out, as it only pads a sheet.
fn named(header: &[String], columns: Vec<StringBuilder>) -> Vec<(String, StringArray)> {
    let mut names = IndexSet::new();
    for (cell, number) in header.iter().zip(1..) {
        let stem = if cell.is_empty() {
            format!("column_{number}")
        } else {
            cell.clone()
        };
        let mut choices =
            std::iter::once(stem.clone()).chain((2..).map(|repeat| format!("{stem}_{repeat}")));
        let is_free =
            |name: &String| !names.contains(name) && (name == cell || !header.contains(name));
        names.extend(choices.find(is_free));
    }
    let all = names
        .into_iter()
        .zip(columns)
        .map(|(name, mut cells)| (name, cells.finish()))
        .zip(header);
    let kept = all.filter(|((_, cells), own)| {
        !own.is_empty() || cells.iter().flatten().any(|cell| !cell.is_empty())
    });
    kept.map(|(column, _)| column).collect()
}

struct CsvReader<'a> {
    part: &'a TextPart<'a>,
    layout: &'a CsvLayout,
}

impl<'a> CsvReader<'a> {
    fn records(&self) -> impl Iterator<Item = CsvRecord<'a>> {
        self.layout.dialect.records(
            self.part.text,
            if self.part.is_first {
                self.layout.rows_start
            } else {
                0
            },
        )
    }

    fn line(&self, offset: usize) -> usize {
        self.part.lines_before + line_at(self.part.text, offset)
    }

    fn end_of_filled_rows(&self) -> usize {
        self.records()
            .filter(|record| !record.is_blank())
            .last()
            .map_or(0, |record| record.end)
    }

    fn check(&self, record: &CsvRecord) -> Result<()> {
        if let Some(stray) = record.stray_quote {
            return Err(stray_quote(self.part.text, self.part.lines_before, stray));
        }
        check_size(record.cells.len(), 0)?;
        let width = self.layout.names.len();
        if record.cells.len() >= self.layout.min_cells
            && record.texts().skip(width).all(str::is_empty)
        {
            return Ok(());
        }
        let first = if self.layout.has_header {
            "header"
        } else {
            "first row"
        };
        let cells = counted(record.cells.len() as u64, "cell");
        Err(bad(format!("line {} has {cells}, but the {first} has {width}", self.line(record.start))).remedy(format!(
            "Put quotes around text that holds the delimiter, and remove lines that are not rows. Or give delimiter, \
             escape or skip. {WHERE_TO_SET}"
        )))
    }

    /// Whether each line of a record of several would be a row if its quotes were text. Two stray quotes can pair up
    /// in that way. It is an error if the lines also begin with the same kind of value, such as an id.
    fn may_have_joined_rows(&self, record: &CsvRecord) -> Result<bool> {
        let CsvLayout {
            dialect,
            names,
            is_quote_given,
            ..
        } = self.layout;
        let spans_lines = record
            .cells
            .iter()
            .any(|cell| cell.is_quoted && cell.text.contains(['\r', '\n']));
        if !spans_lines || names.len() == 1 || *is_quote_given {
            return Ok(false);
        }
        let lines = || {
            CsvDialect {
                quote: None,
                ..*dialect
            }
            .records(&self.part.text[..record.end], record.start)
        };
        if lines().any(|line| line.cells.len() != names.len()) {
            return Ok(false);
        }
        let first_shape = |line: &CsvRecord| line.texts().next().and_then(shape);
        let own = first_shape(record);
        if own.is_none()
            || dialect.delimiter == b'\t'
            || lines().any(|line| first_shape(&line) != own)
        {
            return Ok(true);
        }
        let detail = format!(
            "the quotes in lines {} and {} enclose lines that look like rows",
            self.line(record.start),
            self.line(record.end - 1)
        );
        Err(bad(detail).remedy(format!(
            "Give quote => '' if the quotes are text, or quote => '\"' if the lines are one cell. {WHERE_TO_SET}"
        )))
    }
}

pub(crate) fn stray_quote(text: &str, lines_before: usize, stray: StrayQuote) -> Problem {
    let line_of = |offset| lines_before + line_at(text, offset);
    let line = line_of(stray.opening);
    let detail = match stray.next.map(line_of) {
        None => format!("a quote in line {line} is never closed"),
        Some(next) if next == line => {
            format!("a quoted cell in line {line} goes on after its closing quote")
        }
        Some(next) => format!(
            "a quote in line {line} is never closed: the next one, in line {next}, ends no cell"
        ),
    };
    let remedy = match stray.follows_backslash(text) {
        true => "If a backslash escapes a quote, as in Spark's files, give escape => '\\'.",
        false => {
            "Close it, double a quote that is part of the text, or give quote => '' if all quotes are text."
        }
    };
    bad(detail).remedy(format!("{remedy} {WHERE_TO_SET}"))
}

fn bad(detail: String) -> Problem {
    Problem::new(Cause::BadInput, detail)
}
