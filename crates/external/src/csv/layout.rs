//! Finds a CSV file's delimiter, its columns' names and where its rows begin, from its start.

use std::collections::HashSet;

use icesonde_core::{Problem, Result, file_name};

use super::header::{HeaderSample, RowRole, has_padding, has_value};
use super::options::{CsvOptions, WHERE_TO_SET};
use super::records::{CsvDialect, CsvRecord, line_at, line_ends};
use crate::inference::numbers::{DecimalMark, parse_numbers};
use crate::inference::readings::non_null_text;
use crate::limits::check_size;

/// A tie goes to the earlier delimiter, as commas also turn up inside numbers and text.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const SAMPLE_ROWS: usize = 200;

/// How the rows of one CSV file are to be read.
pub(crate) struct CsvLayout {
    pub dialect: CsvDialect,
    /// The columns' names, which are trimmed, and may be empty or repeated.
    pub names: Vec<String>,
    /// The fewest cells that a row may have. It may lack the empty cells that end the header.
    pub min_cells: usize,
    /// The byte offset of what follows the header.
    pub rows_start: usize,
    pub has_header: bool,
    /// Whether the user has said what quotes mean.
    pub is_quote_given: bool,
    /// Whether the file begins with its header, each name is there once as it is read, and quotes
    /// are RFC 4180's. Other engines then read the file as the page does.
    pub is_plain: bool,
    /// What was guessed or skipped in finding this layout, as sentences.
    pub notes: Vec<String>,
}

impl CsvLayout {
    /// Returns the length of `text` without its last filled row, which may go on or be the last of
    /// the file. The rows begin at `start`. A stray quote is left in, so that reading names it.
    pub(crate) fn whole_rows_length(&self, text: &str, start: usize) -> usize {
        let mut length = 0;
        for record in self.dialect.records(text, start) {
            match record.stray_quote {
                Some(stray) if stray.next.is_some() => return text.len(),
                // The closing quote may be in the text that is still to come.
                Some(_) => return record.start,
                None if !record.is_blank() || self.names.len() == 1 => length = record.start,
                None => {}
            }
        }
        length
    }
}

/// The start of one CSV file, with what the user has said about it.
pub(crate) struct FileStart<'a> {
    pub location: &'a str,
    pub text: &'a str,
    /// Whether `text` is all of the file.
    pub is_whole: bool,
    pub options: &'a CsvOptions,
    /// The columns that the user has named, for a file that has no header.
    pub given_names: &'a [String],
}

impl<'a> FileStart<'a> {
    /// Returns the file's layout, or `None` if more of the file is needed. It is an error if the
    /// header cannot be told without the user's help.
    pub(crate) fn detect_layout(&self) -> Result<Option<CsvLayout>> {
        let mut notes = Vec::new();
        let stated_delimiter = self.stated_delimiter();
        let mut skipped_lines = self.options.skip.unwrap_or(0);
        if stated_delimiter.is_some() {
            skipped_lines = skipped_lines.max(1);
        }
        let start = self.offset_after_lines(skipped_lines);

        let mut sample = match self.options.delimiter.or(stated_delimiter) {
            Some(delimiter) => self.sample_with_delimiter(delimiter, start),
            None => self.sample_with_best_delimiter(start),
        };
        if self.has_only_stray_quotes(sample.dialect, start) {
            notes.push(format!(
                "{} has quotes that enclose no cell, so all its quotes are read as text.",
                file_name(self.location)
            ));
            sample = self.sample(sample.dialect.without_quotes(), start);
        }
        if !self.is_whole && sample.rows.len() < 2 {
            return Ok(None);
        }

        let header_index = self.header_index(&sample, &mut notes)?;
        let Some(sampled_row) = sample.rows.get(header_index) else {
            return Err(Problem::bad_input("the file has no header row")
                .with_remedy("Put the columns' names in a row above their values."));
        };

        // The first row shows whether cells are padded, and is then split again with that known.
        let dialect = CsvDialect {
            is_padded: has_padding(sampled_row),
            ..sample.dialect
        };
        let split_again = dialect.records(self.text, sampled_row.start).next();
        let first_row = split_again.as_ref().unwrap_or(sampled_row);
        check_size(first_row.cells.len(), 0)?;

        let has_header = self.options.header != Some(false);
        if has_header && let Some(stray) = first_row.stray_quote {
            return Err(stray.problem(self.text, 0));
        }
        let names = if has_header {
            first_row.texts().map(str::to_owned).collect()
        } else {
            self.names_without_header(first_row.cells.len())?
        };

        let filled_cells = first_row
            .texts()
            .enumerate()
            .filter(|(_, text)| !text.is_empty());
        let min_cells = match filled_cells.last() {
            Some((last_filled, _)) => (last_filled + 1).max(sample.width.min(names.len())),
            None => 1,
        };
        let starts_with_header = has_header && start == 0 && header_index == 0;
        let has_plain_quotes = dialect.quote == Some(b'"') && dialect.escape.is_none();
        Ok(Some(CsvLayout {
            dialect,
            min_cells,
            rows_start: if has_header { first_row.end } else { start },
            has_header,
            is_quote_given: self.options.is_quote_given(),
            is_plain: starts_with_header
                && has_plain_quotes
                && are_plain_names(sampled_row, &names),
            names,
            notes,
        }))
    }

    /// Returns the delimiter that Excel states in a first line such as `sep=;`.
    fn stated_delimiter(&self) -> Option<u8> {
        let first_line = self.text[..self.offset_after_lines(1)].trim_end_matches(['\r', '\n']);
        let delimiter = first_line
            .trim_start_matches('"')
            .strip_prefix("sep=")?
            .bytes()
            .next()?;
        (delimiter.is_ascii_punctuation() || delimiter == b'\t').then_some(delimiter)
    }

    fn offset_after_lines(&self, lines: usize) -> usize {
        match lines {
            0 => 0,
            _ => line_ends(self.text)
                .nth(lines - 1)
                .unwrap_or(self.text.len()),
        }
    }

    /// Samples the rows under the delimiter that gives the most rows of one width.
    fn sample_with_best_delimiter(&self, start: usize) -> HeaderSample<'a> {
        let best = DELIMITERS
            .into_iter()
            .rev()
            .map(|delimiter| self.sample_with_delimiter(delimiter, start))
            .max_by_key(delimiter_score);
        if let Some(sample) = best
            && delimiter_score(&sample) > 0
            && sample.dialect.delimiter != b','
        {
            return sample;
        }

        if self.options.header != Some(false) {
            let without_commas = self.sample_with_delimiter(b';', start);
            if is_one_column_of_numbers(&without_commas) {
                return without_commas;
            }
        }
        self.sample_with_delimiter(b',', start)
    }

    fn sample_with_delimiter(&self, delimiter: u8, start: usize) -> HeaderSample<'a> {
        let quote = self.options.quote_character();
        let dialect = CsvDialect {
            delimiter,
            quote,
            escape: self.options.escape.filter(|escape| Some(*escape) != quote),
            is_padded: false,
        };
        self.sample(dialect, start)
    }

    fn sample(&self, dialect: CsvDialect, start: usize) -> HeaderSample<'a> {
        let rows: Vec<_> = self
            .whole_records(dialect, start)
            .filter(|row| !row.is_blank())
            .take(SAMPLE_ROWS)
            .collect();
        let widths = || rows.iter().map(|row| row.cells.len());
        let frequency = |width: usize| widths().filter(|other| *other == width).count();
        let width = widths()
            .max_by_key(|width| (frequency(*width), *width))
            .unwrap_or(1);
        HeaderSample {
            dialect,
            text: self.text,
            rows,
            width,
        }
    }

    /// Returns the records from `start` on, up to one that may go on past the end of the text.
    fn whole_records(
        &self,
        dialect: CsvDialect,
        start: usize,
    ) -> impl Iterator<Item = CsvRecord<'a>> {
        let has_ended = |row: &CsvRecord| {
            row.end < self.text.len() && row.stray_quote.is_none_or(|stray| stray.next.is_some())
        };
        dialect
            .records(self.text, start)
            .take_while(move |row| self.is_whole || has_ended(row))
    }

    /// Many programs write tab-separated text with no quoting, and a value may then begin with a
    /// quote.
    fn has_only_stray_quotes(&self, dialect: CsvDialect, start: usize) -> bool {
        if dialect.delimiter != b'\t' || self.options.is_quote_given() {
            return false;
        }
        let mut has_stray = false;
        for row in self.whole_records(dialect, start) {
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

    /// Returns the index of the first sampled row that is no title, which may be past the last. No
    /// row is taken for a title once the user has given `header` or `skip`.
    fn header_index(&self, sample: &HeaderSample, notes: &mut Vec<String>) -> Result<usize> {
        if self.options.header.is_some() {
            return Ok(0);
        }
        for (index, row) in sample.rows.iter().enumerate() {
            let line = line_at(self.text, row.start);
            let mut note = |remark: &str| {
                notes.push(format!(
                    "Line {line} of {} {remark}",
                    file_name(self.location)
                ));
            };
            let role = match self.options.skip {
                Some(_) => RowRole::Header,
                None => sample.role(index),
            };
            match role {
                RowRole::Title => {
                    note("is above the header, and is skipped.");
                    continue;
                }
                RowRole::TitleOrHeader => return Err(title_or_header(line)),
                _ if sample.looks_like_data(index) => return Err(values_in_place_of_header(line)),
                RowRole::LikelyHeader => {
                    note(&format!(
                        "is read as the header. If it is a title, set skip => {line}."
                    ));
                }
                RowRole::Header if has_value(row) => {
                    note("is read as the header, though it contains a value.");
                }
                RowRole::Header => {}
            }
            return Ok(index);
        }
        Ok(sample.rows.len())
    }

    /// Returns the given names in their order, or numbered names if all the given ones are of the
    /// form `column_2`.
    fn names_without_header(&self, width: usize) -> Result<Vec<String>> {
        let numbered: Vec<_> = (1..=width)
            .map(|number| format!("column_{number}"))
            .collect();
        let given = self.given_names;
        if given
            .iter()
            .all(|name| numbered.contains(&name.to_lowercase()))
        {
            return Ok(numbered);
        }
        if given.len() == width {
            return Ok(given.to_vec());
        }

        let detail = format!(
            "the file has no header and {width} cells in a row, but they go into {} columns",
            given.len()
        );
        Err(Problem::bad_input(detail).with_remedy(
            "Give one column for each cell, in their order. Or give types by the names column_1, \
             column_2 and so on.",
        ))
    }
}

/// Returns how many rows have the commonest width, or 0 if the delimiter cannot be right.
fn delimiter_score(sample: &HeaderSample) -> usize {
    let usual_rows = || {
        sample
            .rows
            .iter()
            .filter(|row| row.cells.len() == sample.width)
    };
    // The wrong delimiter makes every quote look stray.
    let is_plausible = sample.width > 1 && usual_rows().any(|row| row.stray_quote.is_none());
    if is_plausible {
        usual_rows().count()
    } else {
        0
    }
}

/// An example is `1,5` and `2,75` under `amount`, where the comma is the decimal mark.
fn is_one_column_of_numbers(sample: &HeaderSample) -> bool {
    let lines = sample.rows.iter().map(|row| match &row.cells[..] {
        [only_cell] => Some(&*only_cell.text),
        _ => None,
    });
    let Some(lines) = lines.collect::<Option<Vec<_>>>() else {
        return false;
    };
    let Some(first_with_comma @ 1..) = lines.iter().position(|line| line.contains(',')) else {
        return false;
    };

    let values: Vec<_> = lines[first_with_comma..]
        .iter()
        .filter_map(|line| non_null_text(line))
        .collect();
    [DecimalMark::Comma, DecimalMark::Point]
        .into_iter()
        .any(|mark| parse_numbers(&values, mark).is_some())
}

/// Returns whether no name had to be trimmed, and none is empty or repeated in any letter case.
fn are_plain_names(header: &CsvRecord, names: &[String]) -> bool {
    let is_unpadded = header
        .cells
        .iter()
        .all(|cell| cell.text.trim() == cell.text);
    let distinct: HashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
    is_unpadded && distinct.len() == names.len() && !distinct.contains("")
}

fn title_or_header(line: usize) -> Problem {
    let detail = format!("line {line} could be a title, or a header that names one column");
    Problem::bad_input(detail).with_remedy(format!(
        "Set skip => {line} if it is a title, or else header => true{}. {WHERE_TO_SET}",
        skip_advice(line)
    ))
}

fn values_in_place_of_header(line: usize) -> Problem {
    let detail = format!("line {line} looks like a row of values, and not like a header");
    Problem::bad_input(detail).with_remedy(format!(
        "Set header => false if it is a row, or else header => true{}. {WHERE_TO_SET}",
        skip_advice(line)
    ))
}

/// Returns the words that tell the user to skip the lines above a header in `line`, if it has any.
fn skip_advice(line: usize) -> String {
    if line > 1 {
        format!(", with skip => {}", line - 1)
    } else {
        String::new()
    }
}
