//! Parses cells of text under each convention that fits them, or under the one that was chosen.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use icesonde_core::Result;
use icesonde_spec::datum::Datum;
use icesonde_spec::instant::has_nonzero_offset;
use icesonde_spec::literal::NULL_WORDS;
use icesonde_spec::schema::{PrimitiveType, Type};

use super::numbers::{DecimalMark, parse_numbers};
use super::times::time_readings;
use super::typed_column::{ColumnReading, Convention, NumberSpelling, TypedColumn};
use crate::target_types::is_text;

/// Returns a cell's trimmed text, or `None` if that is empty or a word for null, such as `N/A`.
pub(crate) fn non_null_text(cell: &str) -> Option<&str> {
    let text = cell.trim();
    let is_null = NULL_WORDS
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    (!is_null).then_some(text)
}

/// Returns the [`non_null_text`] of each row.
fn row_texts(cells: &StringArray) -> impl Iterator<Item = Option<&str>> {
    cells.iter().map(|cell| cell.and_then(non_null_text))
}

/// Returns the [`non_null_text`] of each cell that has one.
pub(super) fn non_null_texts(cells: &StringArray) -> Vec<&str> {
    row_texts(cells).flatten().collect()
}

/// Parses cells under the convention that was chosen for their column. Returns `None` if one is not
/// written in that way.
///
/// The cells stay as they are if they are `wanted` as text. They are only trimmed, and still have
/// to be converted, if there is no convention or if `wanted` would drop an offset from UTC.
pub(crate) fn parse_cells(
    name: &str,
    cells: StringArray,
    convention: Option<Convention>,
    wanted: Option<&Type>,
) -> Result<Option<ArrayRef>> {
    use PrimitiveType::{Date, Timestamp, TimestampNs};
    if is_text(wanted) {
        return Ok(Some(Arc::new(cells)));
    }

    let texts = non_null_texts(&cells);
    let is_without_zone = matches!(
        wanted,
        Some(Type::Primitive(Timestamp | TimestampNs | Date))
    );
    let loses_offset = is_without_zone && texts.iter().any(|text| has_nonzero_offset(text));
    let convention = match convention {
        Some(convention) if !texts.is_empty() && !loses_offset => convention,
        _ => return Ok(Some(Arc::new(StringArray::from_iter(row_texts(&cells))))),
    };

    match readings_among(&texts, |candidate| candidate == convention).pop() {
        Some(reading) => parsed_cells_array(name, &cells, reading.column).map(Some),
        None => Ok(None),
    }
}

/// Builds the array of `parsed`, which has the values of `cells`, with a null for each null cell.
pub(crate) fn parsed_cells_array(
    name: &str,
    cells: &StringArray,
    parsed: TypedColumn,
) -> Result<ArrayRef> {
    let has_value = row_texts(cells).map(|text| text.is_some());
    Ok(parsed.into_column(name, has_value)?.array)
}

/// Returns a reading for each convention that fits all the texts, in order of preference. A decimal
/// comma is tried only where a mark could be one.
pub(super) fn readings(texts: &[&str], spelling: NumberSpelling) -> Vec<ColumnReading> {
    let has_mark = |mark| texts.iter().any(|text| text.contains(mark));
    let may_use_comma = has_mark(',') || (spelling == NumberSpelling::EitherMark && has_mark('.'));
    readings_among(texts, |convention| {
        convention != Convention::DecimalComma || may_use_comma
    })
}

/// Tries booleans, then numbers, then times, and stops at the first of those kinds that fits.
/// Booleans are tried whatever `is_tried` says.
fn readings_among(texts: &[&str], is_tried: impl Fn(Convention) -> bool) -> Vec<ColumnReading> {
    if texts.is_empty() {
        return Vec::new();
    }

    if let Some(values) = texts.iter().map(|text| parse_boolean(text)).collect() {
        let primitive = PrimitiveType::Boolean;
        return vec![ColumnReading {
            convention: Convention::Boolean,
            column: TypedColumn { primitive, values },
        }];
    }

    let mut numbers = Vec::new();
    for (convention, mark) in [
        (Convention::DecimalPoint, DecimalMark::Point),
        (Convention::DecimalComma, DecimalMark::Comma),
    ] {
        if is_tried(convention)
            && let Some(column) = parse_numbers(texts, mark)
        {
            numbers.push(ColumnReading { convention, column });
        }
    }
    if !numbers.is_empty() {
        return numbers;
    }

    time_readings(texts, is_tried)
}

fn parse_boolean(text: &str) -> Option<Datum> {
    if text.eq_ignore_ascii_case("true") {
        Some(Datum::Boolean(true))
    } else if text.eq_ignore_ascii_case("false") {
        Some(Datum::Boolean(false))
    } else {
        None
    }
}
