//! How wide text is, roughly, and so how wide a grid's columns must be.

use std::ops::Range;

use icesonde_core::units;
use icesonde_protocol::cell::{Cell, CellLink, SHOWN_CHARACTERS};
use icesonde_protocol::grid::GridPage;

const PADDING: f64 = 15.0;
const CODE_CHARACTER: f64 = 7.25;
/// Longer text is cut, unless there is room to spare. The cell viewer shows all of it.
const MAX_WIDTH: f64 = 250.0;
const LAST_WIDTH: f64 = 1600.0;
/// A longer name of a type is cut.
const TYPE_WIDTH: f64 = 90.0;
const SENTENCE_WIDTH: f64 = 560.0;
const PARTITION_WIDTH: f64 = 400.0;
/// A file's name gives way to the other columns down to this.
const NAME_WIDTH: f64 = 250.0;
/// The width of one lane of the commit graph, in pixels.
pub const LANE_WIDTH: f64 = 14.0;

/// Estimates a text's width in pixels, in the page's proportional font at this size. It errs on the
/// wide side.
pub fn text_width(text: &str, font_size: f64) -> f64 {
    let ems = text
        .chars()
        .take(SHOWN_CHARACTERS)
        .map(|character| match character {
            ' ' | '.' | ',' | ':' | 'i' | 'j' | 'l' | 'I' => 0.3,
            'f' | 'r' | 't' | '/' | '(' | ')' => 0.4,
            'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' | '\u{2e80}'.. => 1.0,
            'A'..='Z' => 0.72,
            'a'..='z' => 0.6,
            _ => 0.65,
        });
    ems.sum::<f64>() * font_size
}

/// What a column needs, and what it could use.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct ColumnWidth {
    /// The width in pixels below which the column must not shrink.
    pub least: f64,
    /// The width in pixels at which nothing in it is cut.
    pub full: f64,
}

/// Fits the columns to these rows, and never below `earlier`, so that they do not jitter while
/// scrolling.
pub fn column_widths(page: &GridPage, earlier: &[ColumnWidth]) -> Vec<ColumnWidth> {
    let widths = page.columns.iter().enumerate().map(|(index, column)| {
        let type_name = match column.type_name.as_str() {
            "" => 0.0,
            name => (text_width(name, 11.0) + 6.0).min(TYPE_WIDTH),
        };
        let title = text_width(&column.title, 12.0) + type_name + PADDING + 4.0;
        let earlier = earlier.get(index).copied().unwrap_or_default();
        let mut width = ColumnWidth {
            least: earlier.least.max(title),
            full: earlier.full.max(title),
        };
        for cell in page.rows.iter().filter_map(|row| row.get(index)) {
            let full = cell_width(cell) + PADDING;
            let limit = match cell {
                Cell::Link(_, link) if is_file_link(link) => NAME_WIDTH,
                _ if index + 1 == page.columns.len() => LAST_WIDTH,
                Cell::Link(_, CellLink::Partition(_)) => PARTITION_WIDTH,
                _ if column.is_numeric => full,
                // Such a column holds sentences.
                _ if !column.is_sortable => SENTENCE_WIDTH,
                _ => MAX_WIDTH,
            };
            width.least = width.least.max(full.min(limit)).ceil();
            width.full = width.full.max(full).ceil();
        }
        width
    });
    widths.collect()
}

/// Gives the columns to draw of a grid that is scrolled to `left`. Only a wide grid leaves any out.
pub fn columns_in_sight(widths: &[ColumnWidth], left: f64, room: f64) -> Range<usize> {
    const STEP: usize = 8;
    let ends = widths.iter().scan(0.0, |end, width| {
        *end += width.least;
        Some(*end)
    });
    let [first, last] =
        [left, left + room].map(|edge| ends.clone().take_while(|end| *end < edge).count());
    if widths.len() <= 5 * STEP {
        0..usize::MAX
    } else {
        (first / STEP).saturating_sub(1) * STEP..(last / STEP + 2) * STEP
    }
}

/// Whether the link's text is a path, of which the file's name is shown.
pub fn is_file_link(link: &CellLink) -> bool {
    matches!(
        link,
        CellLink::File(_) | CellLink::Manifest(_) | CellLink::ManifestList | CellLink::Metadata(_)
    )
}

fn cell_width(cell: &Cell) -> f64 {
    let plain = |text: &str| text_width(text, 13.0);
    let code = |text: &str| {
        text.chars()
            .take(SHOWN_CHARACTERS)
            .map(|character| {
                if character.is_ascii() {
                    CODE_CHARACTER
                } else {
                    12.0
                }
            })
            .sum::<f64>()
    };
    match cell {
        Cell::Missing | Cell::Null | Cell::Share(_) | Cell::Ratio(_) => 48.0,
        Cell::Bytes(_) => 60.0,
        Cell::BytesChange(_) => 70.0,
        Cell::Time(_) => 168.0,
        Cell::Operation(_) => 76.0,
        Cell::Number(number) => plain(&number.to_string()),
        Cell::Count(count) => plain(&units::count(*count)),
        Cell::Expired(_) | Cell::Link(_, CellLink::Snapshot(_)) => 9.0 * CODE_CHARACTER,
        Cell::Link(path, link) if is_file_link(link) => {
            code(path.rsplit('/').next().unwrap_or(path))
        }
        Cell::Text(text) | Cell::Link(text, _) => plain(text),
        Cell::Code(text) => code(text),
        Cell::Changed(cell) | Cell::Partial(cell, _) => cell_width(cell) + 8.0,
        Cell::Nested { depth, name } => f64::from(*depth) * 18.0 + code(name),
        Cell::Badges(badges) => badges
            .iter()
            .map(|badge| text_width(&badge.text, 11.0) + 22.0)
            .sum(),
        Cell::Graph(row) => {
            f64::from((row.children | row.passing | 1 << row.lane).ilog2() + 1) * LANE_WIDTH
        }
    }
}
