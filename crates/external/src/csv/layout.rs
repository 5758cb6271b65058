//! What the start of a CSV file says about the rest: its delimiter, its columns' names, and where its rows begin.

use std::collections::HashSet;

use icesonde_core::{Cause, Problem, Result, file_name};

use crate::csv::header::{HeaderSample, RowRole, has_padding, has_value};
use crate::csv::options::{CsvOptions, WHERE_TO_SET};
use crate::csv::records::{CsvDialect, CsvRecord, line_at, line_ends};
use crate::inference::numbers::DecimalMark;
use crate::inference::readings::filled;
use crate::{check_size, inference::numbers};

/// A tie goes to the earlier one, as commas also turn up inside numbers and text.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const SAMPLE_ROWS: usize = 200;

pub(crate) struct CsvLayout {
    pub dialect: CsvDialect,
    /// Trimmed, and perhaps empty or repeated.
    pub names: Vec<String>,
    /// A row may lack the empty cells that end the header.
    pub min_cells: usize,
    /// The offset of what follows the header.
    pub rows_start: usize,
    pub has_header: bool,
    /// Whether the user has said what quotes mean.
    pub is_quote_given: bool,
    /// Whether the file begins with its header, each name is there once as it is read, and quotes are RFC 4180's.
    pub is_plain: bool,
    pub notes: Vec<String>,
}

/// The start of one file.
pub(crate) struct FileStart<'a> {
    pub location: &'a str,
    pub text: &'a str,
    pub is_whole: bool,
    pub options: &'a CsvOptions,
    /// The columns that the user has named, for a file that has no header.
    pub given_names: &'a [String],
}

impl CsvLayout {
    /// The length of `text` without its last filled row, which may go on or be the last of the file. A stray quote is
    /// left in, so that reading names it.
    pub(crate) fn whole_rows_length(&self, text: &str, start: usize) -> usize {
        let mut length = 0;
        for record in self.dialect.records(text, start) {
            match record.stray_quote {
                Some(stray) if stray.next.is_some() => return text.len(),
                Some(_) => return record.start,
                None if !record.is_blank() || self.names.len() == 1 => length = record.start,
                None => {}
            }
        }
        length
    }
}

impl<'a> FileStart<'a> {
    /// `None` if more of the file is needed.
    pub(crate) fn layout(&self) -> Result<Option<CsvLayout>> {
        let mut notes = Vec::new();
        let (start, stated) = self.after_skipped_lines();
        let mut sample = self.best_sample(start, self.options.delimiter.or(stated));
        if self.has_only_stray_quotes(sample.0, start) {
            notes.push(format!(
                "{} has quotes that enclose no cell, so all its quotes are read as text.",
                self.name()
            ));
            sample = self.sample(
                CsvDialect {
                    quote: None,
                    ..sample.0
                },
                start,
            );
        }
        let (dialect, sample) = sample;
        if !self.is_whole && sample.rows.len() < 2 {
            return Ok(None);
        }
        let place = self.header_index(&sample, &mut notes)?;
        let first = sample.rows.get(place).ok_or_else(|| {
            bad("it has no header row".to_owned())
                .remedy("Put the columns' names in a row above their values.")
        })?;
        let dialect = CsvDialect {
            is_padded: has_padding(first),
            ..dialect
        };
        let is_unpadded = first.cells.iter().all(|cell| cell.text.trim() == cell.text);
        let padded = dialect.records(self.text, first.start).next();
        let first = padded.as_ref().unwrap_or(first);
        check_size(first.cells.len(), 0)?;

        let has_header = self.options.header != Some(false);
        if let Some(stray) = first.stray_quote.filter(|_| has_header) {
            return Err(crate::csv::cells::stray_quote(self.text, 0, stray));
        }
        let names = if has_header {
            first.texts().map(str::to_owned).collect()
        } else {
            self.names(first.cells.len())?
        };
        let distinct = HashSet::<_>::from_iter(names.iter().map(|name| name.to_lowercase()));
        let has_plain_names =
            is_unpadded && distinct.len() == names.len() && !distinct.contains("");
        let has_plain_quotes = dialect.quote == Some(b'"') && dialect.escape.is_none();
        Ok(Some(CsvLayout {
            dialect,
            min_cells: first
                .texts()
                .enumerate()
                .filter(|(_, text)| !text.is_empty())
                .last()
                .map_or(1, |(last, _)| (last + 1).max(sample.width.min(names.len()))),
            rows_start: if has_header { first.end } else { start },
            has_header,
            is_quote_given: self.options.quote.is_some() || self.options.escape.is_some(),
            is_plain: has_header && start == 0 && place == 0 && has_plain_names && has_plain_quotes,
            names,
            notes,
        }))
    }

    fn name(&self) -> &str {
        file_name(self.location)
    }

    /// Also returns the delimiter that Excel's first line `sep=;` states.
    fn after_skipped_lines(&self) -> (usize, Option<u8>) {
        let after_line = |line: usize| {
            line_ends(self.text)
                .nth(line - 1)
                .unwrap_or(self.text.len())
        };
        let first_line = self.text[..after_line(1)].trim_end_matches(['\r', '\n']);
        let stated = first_line
            .trim_start_matches('"')
            .strip_prefix("sep=")
            .and_then(|rest| rest.bytes().next());
        let stated =
            stated.filter(|delimiter| delimiter.is_ascii_punctuation() || *delimiter == b'\t');
        match self.options.skip.unwrap_or(0).max(stated.is_some().into()) {
            0 => (0, stated),
            lines => (after_line(lines), stated),
        }
    }

    /// Under the delimiter that gives the most rows of one width.
    fn best_sample(&self, start: usize, given: Option<u8>) -> (CsvDialect, HeaderSample<'a>) {
        let CsvOptions { escape, .. } = *self.options;
        let quote = self.options.quote();
        let escape = escape.filter(|escape| Some(*escape) != quote);
        let under = |delimiter| {
            self.sample(
                CsvDialect {
                    delimiter,
                    quote,
                    escape,
                    is_padded: false,
                },
                start,
            )
        };
        if let Some(delimiter) = given {
            return under(delimiter);
        }
        let score = |sample: &HeaderSample| {
            let usual = || {
                sample
                    .rows
                    .iter()
                    .filter(|row| row.cells.len() == sample.width)
            };
            // The wrong delimiter makes every quote look stray.
            let is_sound = sample.width > 1 && usual().any(|row| row.stray_quote.is_none());
            if is_sound { usual().count() } else { 0 }
        };
        let best = DELIMITERS
            .into_iter()
            .rev()
            .map(under)
            .max_by_key(|(_, sample)| score(sample));
        match best.filter(|(_, sample)| score(sample) > 0) {
            Some((dialect, sample)) if dialect.delimiter != b',' => (dialect, sample),
            _ if self.options.header != Some(false) && is_one_column_of_numbers(&under(b';').1) => {
                under(b';')
            }
            _ => under(b','),
        }
    }

    fn sample(&self, dialect: CsvDialect, start: usize) -> (CsvDialect, HeaderSample<'a>) {
        let rows = Vec::from_iter(
            self.records(dialect, start)
                .filter(|row| !row.is_blank())
                .take(SAMPLE_ROWS),
        );
        let rows_of = |width: usize| rows.iter().filter(|row| row.cells.len() == width).count();
        let width = rows
            .iter()
            .map(|row| row.cells.len())
            .max_by_key(|width| (rows_of(*width), *width))
            .unwrap_or(1);
        (
            dialect,
            HeaderSample {
                text: self.text,
                rows,
                width,
            },
        )
    }

    /// Without one that may go on past the end of the text.
    fn records(&self, dialect: CsvDialect, start: usize) -> impl Iterator<Item = CsvRecord<'a>> {
        let is_ended = |row: &CsvRecord| {
            row.end < self.text.len() && row.stray_quote.is_none_or(|one| one.next.is_some())
        };
        dialect
            .records(self.text, start)
            .take_while(move |row| self.is_whole || is_ended(row))
    }

    /// Many programs write tab-separated text with no quoting, and a value may then begin with a quote.
    fn has_only_stray_quotes(&self, dialect: CsvDialect, start: usize) -> bool {
        if dialect.delimiter != b'\t'
            || self.options.quote.is_some()
            || self.options.escape.is_some()
        {
            return false;
        }
        let mut has_stray = false;
        for row in self.records(dialect, start) {
            let is_escaped = row
                .stray_quote
                .is_some_and(|stray| stray.follows_backslash(self.text));
            if is_escaped || row.cells.iter().any(|cell| cell.is_quoted) {
                return false;
            }
            has_stray |= row.stray_quote.is_some();
        }
        has_stray
    }

    /// Nothing is guessed once the user has given `header` or `skip`.
    fn header_index(&self, sample: &HeaderSample, notes: &mut Vec<String>) -> Result<usize> {
        if self.options.header.is_some() {
            return Ok(0);
        }
        for (place, row) in sample.rows.iter().enumerate() {
            let line = line_at(self.text, row.start);
            let about = |what: &str| format!("Line {line} of {} {what}", self.name());
            let role = if self.options.skip.is_some() {
                RowRole::Header
            } else {
                sample.role(place)
            };
            let skip = if line > 1 {
                format!(", with skip => {}", line - 1)
            } else {
                String::new()
            };
            match role {
                RowRole::Title => {
                    notes.push(about("is above the header, and is skipped."));
                    continue;
                }
                RowRole::TitleOrHeader => {
                    return Err(bad(format!("line {line} could be a title, or a header that names one column"))
                        .remedy(format!(
                            "Give skip => {line} if it is a title, or else header => true{skip}. {WHERE_TO_SET}"
                        )));
                }
                _ if sample.is_data(place) => {
                    return Err(bad(format!("line {line} looks like a row of values, and not like a header")).remedy(
                        format!("Give header => false if it is a row, or else header => true{skip}. {WHERE_TO_SET}"),
                    ));
                }
                RowRole::LikelyHeader => {
                    notes.push(about(&format!(
                        "is read as the header. If it is a title, give skip => {line}."
                    )));
                }
                RowRole::Header if has_value(row) => {
                    notes.push(about("is read as the header, though it holds a value."))
                }
                RowRole::Header => {}
            }
            return Ok(place);
        }
        Ok(sample.rows.len())
    }

    /// For a file with no header: the given ones in their order, unless they are of the form `column_2`.
    fn names(&self, width: usize) -> Result<Vec<String>> {
        let numbered = Vec::from_iter((1..=width).map(|number| format!("column_{number}")));
        let given = self.given_names;
        if given
            .iter()
            .all(|name| numbered.contains(&name.to_lowercase()))
        {
            Ok(numbered)
        } else if given.len() == width {
            Ok(given.to_vec())
        } else {
            Err(bad(format!("it has no header and {width} cells in a row, but they go into {} columns", given.len()))
                .remedy("Give one column for each cell, in their order. Or give types by the names column_1, column_2 and so on."))
        }
    }
}

/// Such as `1,5` and `2,75` under `amount`, where the comma is the decimal mark.
fn is_one_column_of_numbers(sample: &HeaderSample) -> bool {
    let lines = sample.rows.iter().map(|row| {
        if let [only] = &row.cells[..] {
            Some(&*only.text)
        } else {
            None
        }
    });
    let Some(lines) = lines.collect::<Option<Vec<_>>>() else {
        return false;
    };
    let Some(first @ 1..) = lines.iter().position(|line| line.contains(',')) else {
        return false;
    };
    let values = Vec::from_iter(lines[first..].iter().filter_map(|line| filled(Some(line))));
    [DecimalMark::DecimalComma, DecimalMark::DecimalPoint]
        .into_iter()
        .any(|marks| numbers::read(&values, marks).is_some())
}

fn bad(detail: String) -> Problem {
    Problem::new(Cause::BadInput, detail)
}
