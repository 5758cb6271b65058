//! A column of text as the one type that all its cells have. Where they could be read in two ways, it stays text.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use icesonde_format::datum::Datum;
use icesonde_format::schema::{NestedField, PrimitiveType};
use icesonde_format::value::Value;
use icesonde_scan::arrays::array_of;
use icesonde_storage::Result;

use crate::numbers::{self, Marks};
use crate::times;

/// Among numbers, dates or booleans, these mean no value.
const NULLS: [&str; 7] = ["", "null", "na", "n/a", "#n/a", "\\n", "none"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spelling {
    /// 1.234 is a little more than one.
    PointFirst,
    /// It may as well be a thousand and more, as in the places whose spreadsheets save with semicolons.
    EitherMark,
}

/// A type, and a value for each cell that is not null.
pub(crate) type Reading = (PrimitiveType, Vec<Datum>);

pub(crate) fn infer(
    name: &str,
    cells: StringArray,
    spelling: Spelling,
    notes: &mut Vec<String>,
) -> Result<(NestedField, ArrayRef)> {
    let texts: Vec<_> = cells.iter().filter_map(filled).collect();
    let mut readings = readings(&texts, spelling);
    readings.dedup();
    match readings.pop() {
        Some(only) if readings.is_empty() => {
            return column(name, only, cells.iter().map(|cell| filled(cell).is_some()));
        }
        Some(other) => {
            let differs = texts
                .iter()
                .zip(readings[0].1.iter().zip(&other.1))
                .find(|(_, (a, b))| readings[0].0.value_kind().text(a) != other.0.value_kind().text(b));
            let (text, (a, b)) = differs.unwrap_or((&texts[0], (&readings[0].1[0], &other.1[0])));
            let (a, b) = (readings[0].0.value_kind().text(a), other.0.value_kind().text(b));
            notes.push(format!("The column {name} is read as text, as {text} could mean {a} or {b}."));
        }
        None => notes.extend(
            outlier(&texts).map(|text| format!("The column {name} is read as text, because of the value \"{text}\".")),
        ),
    }
    Ok((NestedField::optional(0, name, PrimitiveType::String), Arc::new(cells)))
}

fn filled(cell: Option<&str>) -> Option<&str> {
    cell.map(str::trim).filter(|text| !NULLS.iter().any(|null| text.eq_ignore_ascii_case(null)))
}

/// `is_filled` tells, for each row, whether it takes the reading's next value.
pub(crate) fn column(
    name: &str,
    (primitive, values): Reading,
    is_filled: impl Iterator<Item = bool>,
) -> Result<(NestedField, ArrayRef)> {
    let (field, values) =
        (NestedField::optional(0, name, primitive), Vec::from_iter(values.into_iter().map(Value::from)));
    let mut next = values.iter();
    let rows: Vec<_> =
        is_filled.map(|is_filled| is_filled.then(|| next.next()).flatten().unwrap_or(&Value::Null)).collect();
    let array = array_of(&field, &rows)?;
    Ok((field, array))
}

fn readings(texts: &[&str], spelling: Spelling) -> Vec<Reading> {
    if texts.is_empty() {
        return Vec::new();
    }
    let flags = texts.iter().map(|text| {
        ["false", "true"]
            .iter()
            .position(|flag| text.eq_ignore_ascii_case(flag))
            .map(|place| Datum::Boolean(place == 1))
    });
    if let Some(flags) = flags.collect() {
        return vec![(PrimitiveType::Boolean, flags)];
    }
    let has = |mark| texts.iter().any(|text| text.contains(mark));
    let is_in_doubt = has(',') || (spelling == Spelling::EitherMark && has('.'));
    let marks = [Marks::DecimalPoint].into_iter().chain(is_in_doubt.then_some(Marks::DecimalComma));
    let numbers: Vec<_> = marks.filter_map(|marks| numbers::read(texts, marks)).collect();
    if numbers.is_empty() { times::readings(texts) } else { numbers }
}

/// In a column that is mostly numbers or dates, the first value that is neither.
fn outlier<'a>(texts: &[&'a str]) -> Option<&'a str> {
    let is_typed = |text: &&str| !readings(&[text], Spelling::EitherMark).is_empty();
    let sample = &texts[..texts.len().min(100)];
    let is_mostly_typed = sample.iter().filter(|text| is_typed(text)).count() * 2 > sample.len();
    // An amount such as $12 or 5%.
    let has_unit = |text: &&str| is_typed(&text.trim_matches(|one: char| "$€£¥% ".contains(one)));
    let odd = (is_mostly_typed || sample.iter().all(has_unit))
        .then(|| texts.iter().find(|text| !is_typed(text)).or(texts.first()));
    odd.flatten().map(|text| text.get(..text.floor_char_boundary(60)).unwrap_or(text))
}
