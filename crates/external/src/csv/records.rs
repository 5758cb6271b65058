//! Splits CSV text into rows and cells.
//!
//! The `csv` crate is not used, as it reads on past a stray quote, which joins rows, and does not
//! tell `""` from an empty cell.

use std::borrow::Cow;

use icesonde_core::Problem;

use super::options::WHERE_TO_SET;
use crate::limits::MAX_COLUMNS;

/// The characters that separate and enclose the cells of one file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CsvDialect {
    pub delimiter: u8,
    /// With `None`, quotes are text.
    pub quote: Option<u8>,
    /// What may stand before a quote within quotes, besides another quote.
    pub escape: Option<u8>,
    /// Whether spaces were typed around the delimiters, and so are no part of a cell.
    pub is_padded: bool,
}

/// One cell of a record.
pub(super) struct CsvCell<'a> {
    /// The cell's text, without its quotes and escapes.
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
    /// The byte offset of the delimiter or the line end that follows the cell.
    end: usize,
}

/// One row of cells, which may span several lines.
pub(super) struct CsvRecord<'a> {
    /// The record's byte offset in the text.
    pub start: usize,
    /// The byte offset of the record's line end.
    pub end: usize,
    /// There is at least one cell, and at most one more than [`MAX_COLUMNS`].
    pub cells: Vec<CsvCell<'a>>,
    /// If this is set, the record is one line, split as if it had no quotes.
    pub stray_quote: Option<StrayQuote>,
}

impl CsvRecord<'_> {
    /// Returns the trimmed text of each cell.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.text.trim())
    }

    /// Returns how many cells hold more than white space.
    pub(super) fn filled_count(&self) -> usize {
        self.texts().filter(|text| !text.is_empty()).count()
    }

    /// Returns whether no cell holds more than white space.
    pub(super) fn is_blank(&self) -> bool {
        self.texts().all(str::is_empty)
    }
}

/// A quote that opens a cell, and has no partner at the end of that cell.
#[derive(Clone, Copy)]
pub(super) struct StrayQuote {
    /// The quote's byte offset in the text.
    pub opening: usize,
    /// The offset of the next quote, which more text follows, or `None` if the text ends first.
    pub next: Option<usize>,
}

impl StrayQuote {
    /// Returns whether the cell has a quote after a backslash, which is Spark's default escape.
    pub(super) fn follows_backslash(self, text: &str) -> bool {
        let end = self.next.map_or(text.len(), |next| next + 1);
        text[self.opening..end].contains("\\\"")
    }

    /// Reports the quote by its line. `text` starts after `lines_before` lines of its file.
    pub(super) fn problem(self, text: &str, lines_before: usize) -> Problem {
        let line_in_file = |offset| lines_before + line_at(text, offset);
        let line = line_in_file(self.opening);
        let detail = match self.next.map(line_in_file) {
            None => format!("a quote in line {line} is never closed"),
            Some(next) if next == line => {
                format!("a quoted cell in line {line} goes on after its closing quote")
            }
            Some(next) => format!(
                "a quote in line {line} is never closed: the next one, in line {next}, ends no cell"
            ),
        };
        let remedy = if self.follows_backslash(text) {
            "If a backslash escapes a quote, as in Spark's files, set escape => '\\'."
        } else {
            "Close the quote, double a quote that is part of the text, or set quote => '' if all \
             quotes are text."
        };
        Problem::bad_input(detail).with_remedy(format!("{remedy} {WHERE_TO_SET}"))
    }
}

impl CsvDialect {
    /// Returns the same dialect, but with all quotes read as text.
    pub(super) fn without_quotes(self) -> Self {
        Self {
            quote: None,
            ..self
        }
    }

    /// Returns the records from the byte offset `start` on. An empty line is no record.
    pub(super) fn records(
        self,
        text: &str,
        mut start: usize,
    ) -> impl Iterator<Item = CsvRecord<'_>> {
        let mut previous_width = 1;
        std::iter::from_fn(move || {
            let rest = text.as_bytes().get(start..)?;
            start += rest.iter().position(|byte| !is_line_end(*byte))?;

            let record = match self.read_record(text, start, previous_width) {
                Ok(record) => record,
                Err(stray) => CsvRecord {
                    stray_quote: Some(stray),
                    ..self
                        .without_quotes()
                        .read_record(text, start, previous_width)
                        .ok()?
                },
            };
            start = record.end;
            previous_width = record.cells.len();
            Some(record)
        })
    }

    fn read_record(
        self,
        text: &str,
        start: usize,
        expected_width: usize,
    ) -> Result<CsvRecord<'_>, StrayQuote> {
        let mut cells = Vec::with_capacity(expected_width);
        let mut cell_start = start;
        loop {
            let cell = self.read_cell(text, cell_start)?;
            let end = cell.end;
            if cells.len() <= MAX_COLUMNS {
                cells.push(cell);
            }
            if text.as_bytes().get(end) != Some(&self.delimiter) {
                return Ok(CsvRecord {
                    start,
                    end,
                    cells,
                    stray_quote: None,
                });
            }
            cell_start = end + 1;
        }
    }

    fn read_cell(self, text: &str, start: usize) -> Result<CsvCell<'_>, StrayQuote> {
        let bytes = text.as_bytes();
        let content_start = if self.is_padded {
            self.skip_spaces(bytes, start)
        } else {
            start
        };
        if let Some(quote) = self.quote
            && bytes.get(content_start) == Some(&quote)
        {
            return self.read_quoted_cell(text, content_start, quote);
        }

        let length = bytes[start..].iter().position(|byte| self.ends_cell(*byte));
        let end = length.map_or(text.len(), |length| start + length);
        let mut content = &text[start..end];
        if self.is_padded {
            content = content.trim();
        }
        Ok(CsvCell {
            text: content.into(),
            is_quoted: false,
            end,
        })
    }

    fn read_quoted_cell(
        self,
        text: &str,
        opening: usize,
        quote: u8,
    ) -> Result<CsvCell<'_>, StrayQuote> {
        let bytes = text.as_bytes();
        let is_quote_or_escape = |byte: &u8| *byte == quote || Some(*byte) == self.escape;
        // This stays borrowed unless an escape has to be left out of its middle.
        let mut unescaped = Cow::Borrowed("");
        let mut uncopied = opening + 1;
        let mut offset = uncopied;

        let closing = loop {
            let Some(distance) = bytes[offset..].iter().position(is_quote_or_escape) else {
                return Err(StrayQuote {
                    opening,
                    next: None,
                });
            };
            offset += distance;

            let is_quote = bytes[offset] == quote;
            let escapes_next = bytes
                .get(offset + 1)
                .is_some_and(|next| *next == quote || (!is_quote && is_quote_or_escape(next)));
            if escapes_next {
                unescaped += &text[uncopied..offset];
                uncopied = offset + 1;
                offset += 2;
            } else if is_quote {
                break offset;
            } else {
                offset += 1;
            }
        };

        let end = self.skip_spaces(bytes, closing + 1);
        if bytes.get(end).is_some_and(|byte| !self.ends_cell(*byte)) {
            return Err(StrayQuote {
                opening,
                next: Some(closing),
            });
        }
        unescaped += &text[uncopied..closing];
        Ok(CsvCell {
            text: unescaped,
            is_quoted: true,
            end,
        })
    }

    fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte)
    }

    /// Returns the offset after the spaces at `start`, unless a space is the delimiter.
    fn skip_spaces(self, bytes: &[u8], start: usize) -> usize {
        if self.delimiter == b' ' {
            return start;
        }
        start
            + bytes[start..]
                .iter()
                .take_while(|byte| **byte == b' ')
                .count()
    }
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Returns the byte offset after each `\n`, `\r\n` and lone `\r`.
pub(crate) fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends_line = move |offset: &usize| match bytes[*offset] {
        b'\r' => bytes.get(offset + 1) != Some(&b'\n'),
        byte => byte == b'\n',
    };
    (0..bytes.len()).filter(ends_line).map(|offset| offset + 1)
}

/// Returns the number, from 1, of the line that holds this byte offset.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    line_ends(text).take_while(|end| *end <= offset).count() + 1
}
