//! Turns the rows of a CSV file into columns of text, and refuses rows that may be misread.

use arrow::array::{StringArray, StringBuilder};
use icesonde_core::units::counted;
use icesonde_core::{Problem, Result, file_name};
use indexmap::IndexSet;

use super::header::cell_shape;
use super::layout::CsvLayout;
use super::options::WHERE_TO_SET;
use super::records::{CsvRecord, line_at};
use crate::inference::typed_column::NumberSpelling;
use crate::limits::check_size;
use crate::text_part::TextPart;

/// Some rows of a file, before they are given types.
pub(crate) struct CsvCells {
    pub columns: Vec<NamedCells>,
    pub spelling: NumberSpelling,
    pub rows: usize,
    /// What was skipped or could have been read in another way, as sentences.
    pub notes: Vec<String>,
}

/// One column of text, under a name that no other column of its file has.
pub(crate) struct NamedCells {
    pub name: String,
    pub cells: StringArray,
}

/// Splits a part into columns. It is an error if a row has a stray quote or the wrong width.
///
/// An empty cell is null, and `""` is an empty string. A line of empty cells is a row, unless only
/// such lines follow it in a file of several columns, since a spreadsheet also saves the rows that
/// were once touched.
pub(crate) fn read_cells(part: &TextPart, layout: &CsvLayout) -> Result<CsvCells> {
    let reader = CsvReader { part, layout };
    let mut columns: Vec<_> = layout
        .names
        .iter()
        .map(|_| StringBuilder::with_capacity(0, 0))
        .collect();
    let mut notes = if part.is_first {
        layout.notes.clone()
    } else {
        Vec::new()
    };
    let may_end_in_padding = columns.len() > 1 && !part.has_more;

    let mut rows = 0;
    let mut filled_rows_end = None;
    let mut blank_row_note = None;
    let mut joined_rows_note = None;
    for record in reader.records() {
        if record.is_blank() {
            if record.cells.len() < layout.min_cells {
                continue;
            }
            if may_end_in_padding
                && record.start
                    >= *filled_rows_end.get_or_insert_with(|| reader.end_of_filled_rows())
            {
                let remark = "and all later lines have only empty cells, and are skipped.";
                notes.push(reader.note_on(&record, remark));
                break;
            }
            if blank_row_note.is_none() {
                let remark = "has only empty cells. Each such line is a row.";
                blank_row_note = Some(reader.note_on(&record, remark));
            }
        }

        reader.check_record(&record)?;
        if reader.may_have_joined_rows(&record)? && joined_rows_note.is_none() {
            let remark =
                "has a quoted cell whose lines look like rows. If they are rows, set quote => ''.";
            joined_rows_note = Some(reader.note_on(&record, remark));
        }

        for (index, column) in columns.iter_mut().enumerate() {
            match record.cells.get(index) {
                Some(cell) if cell.is_quoted || !cell.text.is_empty() => {
                    column.append_value(&cell.text)
                }
                _ => column.append_null(),
            }
        }
        rows += 1;
        check_size(columns.len(), rows)?;
    }
    notes.extend(blank_row_note);
    notes.extend(joined_rows_note);

    Ok(CsvCells {
        columns: name_columns(&layout.names, columns),
        spelling: match layout.dialect.delimiter {
            b';' => NumberSpelling::EitherMark,
            _ => NumberSpelling::PointFirst,
        },
        rows,
        notes,
    })
}

/// A column with neither a name nor a value is left out, as it only pads a sheet.
fn name_columns(header: &[String], columns: Vec<StringBuilder>) -> Vec<NamedCells> {
    let mut named = Vec::with_capacity(columns.len());
    for ((name, label), mut column) in unique_names(header).into_iter().zip(header).zip(columns) {
        let cells = column.finish();
        let is_padding = label.is_empty() && cells.iter().flatten().all(str::is_empty);
        if !is_padding {
            named.push(NamedCells { name, cells });
        }
    }
    named
}

/// An empty label becomes `column_3`, and a repeated one gets a number. A name that is made up is
/// never one that the header has.
fn unique_names(header: &[String]) -> IndexSet<String> {
    let mut names = IndexSet::new();
    for (label, number) in header.iter().zip(1..) {
        let stem = if label.is_empty() {
            format!("column_{number}")
        } else {
            label.clone()
        };
        let mut name = stem.clone();
        let mut repeat = 1;
        while names.contains(&name) || (name != *label && header.contains(&name)) {
            repeat += 1;
            name = format!("{stem}_{repeat}");
        }
        names.insert(name);
    }
    names
}

struct CsvReader<'a> {
    part: &'a TextPart<'a>,
    layout: &'a CsvLayout,
}

impl<'a> CsvReader<'a> {
    fn records(&self) -> impl Iterator<Item = CsvRecord<'a>> {
        let start = if self.part.is_first {
            self.layout.rows_start
        } else {
            0
        };
        self.layout.dialect.records(self.part.text, start)
    }

    /// Returns the line of the file, from 1, that holds this offset of the part.
    fn line_at(&self, offset: usize) -> usize {
        self.part.lines_before + line_at(self.part.text, offset)
    }

    fn note_on(&self, record: &CsvRecord, remark: &str) -> String {
        let line = self.line_at(record.start);
        format!("Line {line} of {} {remark}", file_name(self.part.location))
    }

    fn end_of_filled_rows(&self) -> usize {
        let last_filled = self.records().filter(|record| !record.is_blank()).last();
        last_filled.map_or(0, |record| record.end)
    }

    /// Refuses a stray quote, too few cells, or a value past the last column.
    fn check_record(&self, record: &CsvRecord) -> Result<()> {
        if let Some(stray) = record.stray_quote {
            return Err(stray.problem(self.part.text, self.part.lines_before));
        }
        check_size(record.cells.len(), 0)?;
        let width = self.layout.names.len();
        if record.cells.len() >= self.layout.min_cells
            && record.texts().skip(width).all(str::is_empty)
        {
            return Ok(());
        }

        let line = self.line_at(record.start);
        let cells = counted(record.cells.len() as u64, "cell");
        let first_row = if self.layout.has_header {
            "header"
        } else {
            "first row"
        };
        let detail = format!("line {line} has {cells}, but the {first_row} has {width}");
        Err(Problem::bad_input(detail).with_remedy(format!(
            "Put quotes around text that contains the delimiter, and remove lines that are not \
             rows. Or set delimiter, escape or skip. {WHERE_TO_SET}"
        )))
    }

    /// Returns whether each line of a record of several would be a row if its quotes were text. Two
    /// stray quotes can pair up in that way. It is an error if the lines also begin with the same
    /// kind of value, such as an id, unless the delimiter is a tab.
    fn may_have_joined_rows(&self, record: &CsvRecord) -> Result<bool> {
        let dialect = self.layout.dialect;
        let width = self.layout.names.len();
        let spans_lines = record
            .cells
            .iter()
            .any(|cell| cell.is_quoted && cell.text.contains(['\r', '\n']));
        if !spans_lines || width == 1 || self.layout.is_quote_given {
            return Ok(false);
        }

        let lines = || {
            dialect
                .without_quotes()
                .records(&self.part.text[..record.end], record.start)
        };
        if lines().any(|line| line.cells.len() != width) {
            return Ok(false);
        }

        let first_cell_shape = |line: &CsvRecord| line.texts().next().and_then(cell_shape);
        let shape = first_cell_shape(record);
        if shape.is_none()
            || dialect.delimiter == b'\t'
            || lines().any(|line| first_cell_shape(&line) != shape)
        {
            return Ok(true);
        }

        let detail = format!(
            "the quotes in lines {} and {} enclose lines that look like rows",
            self.line_at(record.start),
            self.line_at(record.end - 1)
        );
        Err(Problem::bad_input(detail).with_remedy(format!(
            "Set quote => '' if the quotes are text, or quote => '\"' if the lines are one cell. \
             {WHERE_TO_SET}"
        )))
    }
}
