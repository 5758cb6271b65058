//! CSV as people save it: any usual delimiter, blank rows, and a title above the header.

use std::collections::HashSet;

use arrow::array::{ArrayBuilder, StringArray, StringBuilder};
use csv::{ByteRecord, Reader, ReaderBuilder, StringRecord};
use icesonde_storage::{Cause, Problem, Result, file_name};
use indexmap::IndexMap;

use crate::infer::{Spelling, infer};
use crate::{Parsed, Text, check_size};

/// A tie goes to the earlier one, as commas also turn up inside numbers and text.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const SAMPLE_ROWS: usize = 200;

/// What becomes of a row of empty cells, such as `,,`. An empty line is never a row.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Blanks {
    /// A query passes over it, as a spreadsheet saves rows that were once touched.
    Skipped,
    /// An import keeps it, unless no filled row follows in a file of several columns. To an import, `""` is an empty
    /// string even where every cell is in quotes.
    Kept,
}

/// The rows of some files, before they are given types.
pub(crate) struct Cells {
    pub columns: Vec<(String, StringArray)>,
    pub spelling: Spelling,
    pub rows_per_file: Vec<usize>,
    pub notes: Vec<String>,
}

pub(crate) fn parse(texts: &[Text]) -> Result<Parsed> {
    let Cells { columns, spelling, rows_per_file, mut notes } = cells(texts, Blanks::Skipped)?;
    let columns = columns.into_iter().map(|(name, cells)| infer(&name, cells, spelling, &mut notes));
    Ok(Parsed { columns: columns.collect::<Result<_>>()?, rows_per_file, notes })
}

/// Columns of the same name in several files are one column.
pub(crate) fn cells(texts: &[Text], blanks: Blanks) -> Result<Cells> {
    let (mut columns, mut rows_per_file, mut notes, mut has_semicolons) =
        (IndexMap::new(), Vec::new(), Vec::new(), false);
    for text in texts {
        let layout = text.head.map_or_else(|| Layout::of(text.text), |head| head.layout(text.text));
        has_semicolons |= layout.delimiter == b';';
        let before = rows_per_file.iter().sum();
        rows_per_file.push(
            layout
                .read(text, blanks, before, &mut columns, &mut notes)
                .map_err(|problem| problem.in_file(text.location))?,
        );
    }
    // A spreadsheet also saves the empty columns that were once touched.
    let columns = columns.into_iter().map(|(name, mut cells)| (name, cells.finish()));
    let columns =
        columns.filter(|((_, is_named), cells)| *is_named || cells.iter().flatten().any(|cell| !cell.is_empty()));
    let spelling = if has_semicolons { Spelling::EitherMark } else { Spelling::PointFirst };
    Ok(Cells { columns: columns.map(|((name, _), cells)| (name, cells)).collect(), spelling, rows_per_file, notes })
}

/// What the start of a file says about the rest.
pub(crate) struct Head {
    delimiter: u8,
    width: usize,
    header: StringRecord,
}

impl Head {
    /// With the length of the whole rows that it is taken from. `None` until one follows the header.
    pub fn with_rows(text: &str) -> Option<(usize, Self)> {
        let length = Self::of(text)?.whole_rows(text);
        Some((length, Self::of(text.get(..length)?)?))
    }

    fn of(text: &str) -> Option<Self> {
        let layout = Layout::of(text);
        let mut rows = layout.reader().into_records().flatten().filter(|record| !is_blank(record));
        let header = rows.nth(layout.rows_above_header())?;
        rows.next().map(|_| Self { delimiter: layout.delimiter, width: layout.width, header })
    }

    fn layout<'a>(&self, text: &'a str) -> Layout<'a> {
        Layout { text, delimiter: self.delimiter, width: self.width }
    }

    /// The length of `text` without its last filled row, which may go on or be the last of the file.
    pub fn whole_rows(&self, text: &str) -> usize {
        let (mut reader, mut record, mut start) = (self.layout(text).reader(), ByteRecord::new(), 0);
        while matches!(reader.read_byte_record(&mut record), Ok(true)) {
            if record.iter().any(|cell| !cell.trim_ascii().is_empty()) || self.width == 1 {
                start = record.position().map_or(0, |position| position.byte() as usize);
            }
        }
        start
    }
}

/// The delimiter and the names of a file that begins with its header, if each name is there once and as it is read.
pub(crate) fn plain_header(text: &str) -> Option<(char, Vec<String>)> {
    let layout = Layout::of(text);
    let header = layout.reader().into_records().next()?.ok().filter(|_| layout.rows_above_header() == 0)?;
    let distinct = HashSet::<_>::from_iter(header.iter().map(str::to_lowercase));
    let is_plain = distinct.len() == header.len() && header.iter().all(|name| !name.is_empty() && name.trim() == name);
    is_plain.then(|| (layout.delimiter.into(), header.iter().map(str::to_owned).collect()))
}

/// By name, and whether the header gave that name.
type Columns = IndexMap<(String, bool), StringBuilder>;

struct Layout<'a> {
    text: &'a str,
    delimiter: u8,
    /// The usual number of cells in a row.
    width: usize,
}

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

impl<'a> Layout<'a> {
    fn of(text: &'a str) -> Self {
        let stated = text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next());
        let candidates = DELIMITERS.into_iter().filter(|one| stated.is_none_or(|stated| stated == *one));
        let scored = candidates.map(|delimiter| {
            let sample =
                Self { text, delimiter, width: 0 }.reader().into_records().flatten().filter(|record| !is_blank(record));
            let widths: Vec<_> = sample.take(SAMPLE_ROWS).map(|record| record.len()).collect();
            let (rows, width) = widths
                .iter()
                .map(|width| (widths.iter().filter(|same| *same == width).count(), *width))
                .max()
                .unwrap_or((0, 1));
            (if width > 1 { rows } else { 0 }, Self { text, delimiter, width })
        });
        match scored.rev().max_by_key(|(rows, _)| *rows) {
            Some((1.., layout)) => layout,
            _ => Self { text, delimiter: stated.unwrap_or(b','), width: 1 },
        }
    }

    fn reader(&self) -> Reader<&'a [u8]> {
        ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.text.as_bytes())
    }

    /// How many of the rows that are not blank are titles and comments.
    fn rows_above_header(&self) -> usize {
        let sample: Vec<_> =
            self.reader().into_records().flatten().filter(|record| !is_blank(record)).take(SAMPLE_ROWS).collect();
        let filled = |record: &StringRecord| record.iter().filter(|cell| !cell.trim().is_empty()).count();
        let has_value = |record: &StringRecord| {
            record
                .iter()
                .any(|cell| cell.trim().trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()))
        };
        let widest = sample.iter().map(filled).max().unwrap_or(0);
        let is_title = |(place, record): &(usize, &StringRecord)| {
            let is_lone = self.width > 1 && filled(record) == 1 && !record[0].trim().is_empty();
            // A row that only lacks the last delimiter of the rows below is their header.
            let is_short = record.len() < self.width && record.len() + 1 != self.width.max(3);
            let precedes_names = match &sample[place + 1..] {
                [next, rest @ ..] => {
                    filled(record) < widest
                        && filled(next) == widest
                        && !has_value(next)
                        && rest.first().is_some_and(has_value)
                }
                [] => false,
            };
            // Such as `Smith, John` under `name`, where the comma is part of the text.
            let heads_one_column = *place == 0
                && record.len() == 1
                && sample.get(1).is_some_and(has_padding)
                && !sample.iter().any(has_value);
            record[0].starts_with("sep=")
                || record[0].starts_with("# ")
                || !heads_one_column && (is_lone || is_short || precedes_names)
        };
        sample.iter().enumerate().take_while(is_title).count()
    }

    /// Appends the rows to `columns`, which have `before` rows, and returns their number.
    fn read(
        &self,
        part: &Text,
        blanks: Blanks,
        before: usize,
        columns: &mut Columns,
        notes: &mut Vec<String>,
    ) -> Result<usize> {
        let bad = |detail: String, remedy: &str| Problem::new(Cause::BadInput, detail).remedy(remedy);
        let (mut reader, mut record) = (self.reader(), StringRecord::new());
        let (name, mut rows, mut last_start) = (file_name(part.location), 0, 0);
        let (mut places, mut is_padded, mut titles) = match part.head {
            Some(head) => (header(&head.header, before, columns), has_padding(&head.header), 0..0),
            None => (Vec::new(), false, 0..self.rows_above_header()),
        };
        let (mut first_blank, mut end) = (None, None);
        while reader.read_record(&mut record).map_err(|error| bad(error.to_string(), "Save it again as CSV."))? {
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let line = || part.lines_before + self.line_at(start);
            last_start = start;
            let is_row = blanks == Blanks::Kept && !places.is_empty() && record.len() >= places.len().min(self.width);
            if is_blank(&record) && !is_row {
                continue;
            } else if is_blank(&record)
                && places.len() > 1
                && !part.is_cut
                && start >= *end.get_or_insert_with(|| self.end_of_filled_rows())
            {
                notes.push(format!("From line {} to its end, {name} has only empty cells, which are skipped.", line()));
                break;
            } else if is_blank(&record) {
                first_blank.get_or_insert_with(line);
            } else if titles.next().is_some() {
                notes.extend(
                    (!record[0].starts_with("sep="))
                        .then(|| format!("Line {} of {name} is above the header, and is skipped.", line())),
                );
                continue;
            } else if places.is_empty() {
                check_size(columns.len() + record.len(), 0)?;
                places = header(&record, before, columns);
                is_padded = has_padding(&record);
                if record.iter().any(|cell| cell.trim().parse::<f64>().is_ok_and(f64::is_finite)) {
                    notes.push(format!("Line {} of {name} is read as the header, though it holds a number.", line()));
                }
                continue;
            }
            let filled = record
                .iter()
                .enumerate()
                .filter(|(_, cell)| !cell.trim().is_empty())
                .last()
                .map_or(0, |(place, _)| place + 1);
            if filled > places.len() || record.len() < places.len().min(self.width) {
                let detail = format!(
                    "line {} has {} cell{}, but the header has {}",
                    line(),
                    record.len(),
                    if record.len() == 1 { "" } else { "s" },
                    places.len()
                );
                return Err(bad(
                    detail,
                    "Put quotes around text that holds the delimiter, and remove lines that are not rows.",
                ));
            }
            let written = self.text.get(start..reader.position().byte() as usize).unwrap_or_default();
            let quoted = if written.contains("\"\"") { self.quoted_cells(written) } else { Vec::new() };
            let tells_null = blanks == Blanks::Kept || quoted.contains(&false);
            for (place, column) in places.iter().enumerate() {
                let cell = record.get(place).map(|cell| if is_padded { cell.trim() } else { cell });
                let is_string = tells_null && quoted.get(place) == Some(&true);
                columns[*column].append_option(cell.filter(|cell| is_string || !cell.is_empty()));
            }
            rows += 1;
            check_size(columns.len(), before + rows)?;
        }
        notes.extend(
            first_blank.map(|line| format!("Line {line} of {name} has only empty cells. Each such line is a row.")),
        );
        if places.is_empty() {
            return Err(bad("it has no header row".into(), "Put the columns' names in a row above their values."));
        }
        let last = self.text.get(last_start..).unwrap_or_default().trim();
        if !part.is_cut && last.contains('\n') && last.matches('"').count() % 2 == 1 {
            return Err(bad(
                format!("a quote in line {} is never closed", part.lines_before + self.line_at(last_start)),
                "Close it, or double a quote that is part of the text.",
            ));
        }
        check_size(columns.len(), before + rows)?;
        columns.values_mut().for_each(|cells| cells.append_nulls(before + rows - cells.len()));
        Ok(rows)
    }

    fn end_of_filled_rows(&self) -> usize {
        let filled = self.reader().into_records().flatten().filter(|record| !is_blank(record));
        filled.last().and_then(|record| Some(record.position()?.byte() as usize + 1)).unwrap_or(0)
    }

    /// For each cell of a row as it is written, whether it is in quotes. The reader does not tell.
    fn quoted_cells(&self, row: &str) -> Vec<bool> {
        let (mut all, mut is_at_start, mut is_inside) = (vec![false], true, false);
        for byte in row.trim_matches(['\r', '\n']).bytes() {
            if byte == b'"'
                && let Some(is_quoted) = all.last_mut().filter(|is_quoted| is_at_start || **is_quoted)
            {
                (*is_quoted, is_inside) = (true, !is_inside);
            }
            is_at_start = byte == self.delimiter && !is_inside;
            all.extend(is_at_start.then_some(false));
        }
        all
    }

    /// A record's position is before the line ends that precede it.
    fn line_at(&self, position: usize) -> usize {
        let rest = self.text.get(position..).unwrap_or_default().trim_start_matches(['\r', '\n']);
        self.text[..self.text.len() - rest.len()].matches('\n').count() + 1
    }
}

/// Whether spaces were typed around the delimiters.
fn has_padding(header: &StringRecord) -> bool {
    header.len() > 1 && header.iter().skip(1).all(|cell| cell.starts_with(' '))
}

/// The place in `columns` of each cell of a row. A repeated name gets a number.
fn header(record: &StringRecord, before: usize, columns: &mut Columns) -> Vec<usize> {
    let mut places = Vec::new();
    for (cell, number) in record.iter().map(str::trim).zip(1..) {
        let stem = if cell.is_empty() { format!("column_{number}") } else { cell.to_owned() };
        let mut names = std::iter::once(stem.clone())
            .chain((2..).map(|repeat| format!("{stem}_{repeat}")))
            .map(|name| (name, !cell.is_empty()));
        let name = names
            .find(|name| columns.get_index_of(name).is_none_or(|place| !places.contains(&place)))
            .unwrap_or_default();
        let entry = columns.entry(name);
        places.push(entry.index());
        entry.or_insert_with(|| {
            let mut cells = StringBuilder::with_capacity(0, 0);
            cells.append_nulls(before);
            cells
        });
    }
    places
}
