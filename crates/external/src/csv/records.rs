//! Splits CSV text into rows and cells.
//!
//! The `csv` crate is not used, as it reads on past a stray quote, which joins rows, and does not tell `""` from an empty cell.

use std::borrow::Cow;

use crate::MAX_COLUMNS;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CsvDialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// Whether spaces were typed around the delimiters, and so are no part of a cell.
    pub is_padded: bool,
}

pub(crate) struct CsvCell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

/// Its places are byte offsets in the text.
pub(crate) struct CsvRecord<'a> {
    pub start: usize,
    /// Before its line end.
    pub end: usize,
    /// At least one, and at most one more than [`MAX_COLUMNS`].
    pub cells: Vec<CsvCell<'a>>,
    /// If set, the record is one line, split as if it had no quotes.
    pub stray_quote: Option<StrayQuote>,
}

/// A quote that opens a cell, and has no partner at the end of that cell.
#[derive(Clone, Copy)]
pub(crate) struct StrayQuote {
    pub opening: usize,
    /// The next quote, which more text follows. `None` if the text ends first.
    pub next: Option<usize>,
}

impl CsvRecord<'_> {
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.text.trim())
    }

    pub(crate) fn filled(&self) -> usize {
        self.texts().filter(|text| !text.is_empty()).count()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.texts().all(str::is_empty)
    }
}

impl StrayQuote {
    /// Whether the text was written with Spark's default escape.
    pub(crate) fn follows_backslash(self, text: &str) -> bool {
        let cell = &text[self.opening..self.next.map_or(text.len(), |next| next + 1)];
        cell.contains("\\\"")
    }
}

impl CsvDialect {
    /// From the offset `start` on. An empty line is no record.
    pub(crate) fn records(
        self,
        text: &str,
        mut start: usize,
    ) -> impl Iterator<Item = CsvRecord<'_>> {
        let mut width = 1;
        std::iter::from_fn(move || {
            start += text
                .as_bytes()
                .get(start..)?
                .iter()
                .position(|byte| !is_line_end(*byte))?;
            let record = match self.record(text, start, width) {
                Ok(record) => record,
                Err(stray) => {
                    let line = Self {
                        quote: None,
                        ..self
                    }
                    .record(text, start, width)
                    .ok()?;
                    CsvRecord {
                        stray_quote: Some(stray),
                        ..line
                    }
                }
            };
            start = record.end;
            width = record.cells.len();
            Some(record)
        })
    }

    fn record(
        self,
        text: &str,
        start: usize,
        usual_width: usize,
    ) -> Result<CsvRecord<'_>, StrayQuote> {
        let mut cells = Vec::with_capacity(usual_width);
        let mut place = start;
        loop {
            let (cell, end) = self.cell(text, place)?;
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
            place = end + 1;
        }
    }

    /// Also returns the offset of the delimiter or the line end that follows.
    fn cell(self, text: &str, start: usize) -> Result<(CsvCell<'_>, usize), StrayQuote> {
        let bytes = text.as_bytes();
        let first = if self.is_padded {
            self.after_spaces(bytes, start)
        } else {
            start
        };
        if let Some(quote) = self.quote.filter(|quote| bytes.get(first) == Some(quote)) {
            return self.quoted_cell(text, first, quote);
        }
        let end = bytes[start..]
            .iter()
            .position(|byte| self.ends_cell(*byte))
            .map_or(text.len(), |end| start + end);
        let own = if self.is_padded {
            text[start..end].trim()
        } else {
            &text[start..end]
        };
        Ok((
            CsvCell {
                text: own.into(),
                is_quoted: false,
            },
            end,
        ))
    }

    fn quoted_cell(
        self,
        text: &str,
        opening: usize,
        quote: u8,
    ) -> Result<(CsvCell<'_>, usize), StrayQuote> {
        let bytes = text.as_bytes();
        let is_special = |byte: &u8| *byte == quote || Some(*byte) == self.escape;
        let mut unescaped = Cow::Borrowed("");
        let mut copied = opening + 1;
        let mut place = copied;
        loop {
            place += bytes[place..]
                .iter()
                .position(is_special)
                .ok_or(StrayQuote {
                    opening,
                    next: None,
                })?;
            let is_quote = bytes[place] == quote;
            let escapes_next = bytes
                .get(place + 1)
                .is_some_and(|next| *next == quote || !is_quote && is_special(next));
            if escapes_next {
                unescaped += &text[copied..place];
                copied = place + 1;
                place += 2;
            } else if is_quote {
                break;
            } else {
                place += 1;
            }
        }
        let end = self.after_spaces(bytes, place + 1);
        if bytes.get(end).is_some_and(|byte| !self.ends_cell(*byte)) {
            return Err(StrayQuote {
                opening,
                next: Some(place),
            });
        }
        unescaped += &text[copied..place];
        Ok((
            CsvCell {
                text: unescaped,
                is_quoted: true,
            },
            end,
        ))
    }

    fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte)
    }

    fn after_spaces(self, bytes: &[u8], start: usize) -> usize {
        start
            + bytes[start..]
                .iter()
                .take_while(|byte| **byte == b' ' && self.delimiter != b' ')
                .count()
    }
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// The offset after each `\n`, `\r\n` and lone `\r`.
pub(crate) fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends_line = move |place: &usize| match bytes[*place] {
        b'\r' => bytes.get(place + 1) != Some(&b'\n'),
        byte => byte == b'\n',
    };
    (0..bytes.len()).filter(ends_line).map(|place| place + 1)
}

/// The line that holds this offset, from 1.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    line_ends(text).take_while(|end| *end <= offset).count() + 1
}
