//! A column of text as the one type that all its cells have. Where they could be read in two ways, it stays text.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::arrays::array_of;
use icesonde_spec::datum::Datum;
use icesonde_spec::instant::is_off_utc;
use icesonde_spec::literal::NULL_WORDS;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;

use crate::inference::numbers::DecimalMark;
use crate::target_types::is_text;
use crate::{inference::numbers, inference::times};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NumberSpelling {
    /// 1.234 is a little more than one.
    PointFirst,
    /// It may as well be a thousand and more, as in the places whose spreadsheets save with semicolons.
    EitherMark,
}

/// A type, and a value for each cell that is not null.
pub(crate) type TypedColumn = (PrimitiveType, Vec<Datum>);

/// A way to write values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Convention {
    Boolean,
    Point,
    Comma,
    Iso,
    /// With its format.
    Local(&'static str),
}

/// A cell that has two readings, in words.
pub(crate) struct Ambiguity(String);

impl Ambiguity {
    /// `None` if the two readings agree on every value.
    pub(crate) fn of(texts: &[&str], first: &TypedColumn, other: &TypedColumn) -> Option<Self> {
        let value = |(primitive, values): &TypedColumn, row: usize| {
            let text = primitive.value_kind().text(&values[row]);
            // A decimal is padded to its column's scale.
            let is_padded = matches!(primitive, PrimitiveType::Decimal { scale: 1.., .. });
            if is_padded {
                text.trim_end_matches('0').trim_end_matches('.').to_owned()
            } else {
                text
            }
        };
        let rows = if first == other { 0 } else { texts.len() };
        let row = (0..rows).find(|row| value(first, *row) != value(other, *row))?;
        Some(Self(format!(
            "{} could mean {} or {}",
            texts[row],
            value(first, row),
            value(other, row)
        )))
    }

    /// An error if the column has to take a type.
    pub(crate) fn note(&self, name: &str, wanted: Option<&Type>) -> Result<String> {
        match wanted {
            None => Ok(format!("The column {name} is read as text, as {}.", self.0)),
            Some(_) => Err(Problem::new(Cause::BadInput, format!("in the column {name}, {}", self.0))
                .remedy("Save dates as 2026-03-14, and numbers with a point for decimals and no other mark.")),
        }
    }
}

/// `None` if a cell is not written in that way. With no convention, text that is still to be fitted to `wanted`.
pub(crate) fn read_as(
    name: &str,
    cells: StringArray,
    convention: Option<Convention>,
    wanted: Option<&Type>,
) -> Result<Option<ArrayRef>> {
    let texts = Vec::from_iter(cells.iter().filter_map(filled));
    let is_without_zone = matches!(
        wanted,
        Some(Type::Primitive(
            PrimitiveType::Timestamp | PrimitiveType::TimestampNs | PrimitiveType::Date
        ))
    );
    let loses_offset = is_without_zone && texts.iter().any(|text| is_off_utc(text));
    let reading = match convention {
        _ if is_text(wanted) => return Ok(Some(Arc::new(cells))),
        Some(convention) if !texts.is_empty() && !loses_offset => {
            readings_of(&texts, |one| one == convention).pop()
        }
        _ => {
            return Ok(Some(Arc::new(StringArray::from_iter(
                cells.iter().map(filled),
            ))));
        }
    };
    let is_filled = cells.iter().map(|cell| filled(cell).is_some());
    Ok(reading
        .map(|(_, reading)| column(name, reading, is_filled))
        .transpose()?
        .map(|(_, array)| array))
}

pub(crate) fn filled(cell: Option<&str>) -> Option<&str> {
    cell.map(str::trim).filter(|text| {
        !NULL_WORDS
            .iter()
            .any(|null| text.eq_ignore_ascii_case(null))
    })
}

/// `is_filled` tells, for each row, whether it takes the reading's next value.
pub(crate) fn column(
    name: &str,
    (primitive, values): TypedColumn,
    is_filled: impl Iterator<Item = bool>,
) -> Result<(NestedField, ArrayRef)> {
    let (field, values) = (
        NestedField::optional(0, name, primitive),
        Vec::from_iter(values.into_iter().map(Value::from)),
    );
    let mut next = values.iter();
    let rows: Vec<_> = is_filled
        .map(|is_filled| {
            is_filled
                .then(|| next.next())
                .flatten()
                .unwrap_or(&Value::Null)
        })
        .collect();
    let array = array_of(&field, &rows)?;
    Ok((field, array))
}

pub(crate) fn readings(texts: &[&str], spelling: NumberSpelling) -> Vec<(Convention, TypedColumn)> {
    let has = |mark| texts.iter().any(|text| text.contains(mark));
    let is_in_doubt = has(',') || (spelling == NumberSpelling::EitherMark && has('.'));
    readings_of(texts, |one| one != Convention::Comma || is_in_doubt)
}

fn readings_of(
    texts: &[&str],
    tried: impl Fn(Convention) -> bool,
) -> Vec<(Convention, TypedColumn)> {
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
        return vec![(Convention::Boolean, (PrimitiveType::Boolean, flags))];
    }
    let marks = [
        (Convention::Point, DecimalMark::DecimalPoint),
        (Convention::Comma, DecimalMark::DecimalComma),
    ];
    let numbers = marks.into_iter().filter(|(one, _)| tried(*one));
    let numbers = Vec::from_iter(
        numbers.filter_map(|(one, marks)| Some((one, numbers::read(texts, marks)?))),
    );
    if numbers.is_empty() {
        times::readings(texts, tried)
    } else {
        numbers
    }
}

/// A note that names the `known` value or, in a column that is mostly numbers or dates, the first that is unlike the rest.
pub(crate) fn outlier(name: &str, texts: &[&str], known: Option<&str>) -> Option<String> {
    let is_typed = |text: &&str| !readings(&[text], NumberSpelling::EitherMark).is_empty();
    let sample = &texts[..texts.len().min(100)];
    let is_mostly_typed = sample.iter().filter(|text| is_typed(text)).count() * 2 > sample.len();
    // An amount such as $12, 5%, 3 kg, or an accountant's (12) and 12-.
    let has_unit = |text: &&str| {
        let is_unit = |word: &str| word.len() <= 3 && word.chars().all(char::is_alphabetic);
        let amount = text
            .rsplit_once(' ')
            .filter(|(_, word)| is_unit(word))
            .map_or(*text, |(amount, _)| amount);
        is_typed(&amount.trim_matches(|one: char| "$€£¥%()- ".contains(one)))
    };
    // Each value may have a type, and still not the type of those before it.
    let first_unlike = || {
        let lengths = Vec::from_iter(1..texts.len());
        texts.get(lengths.partition_point(|length| {
            !readings(&texts[..*length], NumberSpelling::EitherMark).is_empty()
        }))
    };
    let found = || {
        texts
            .iter()
            .find(|text| !is_typed(text))
            .or_else(first_unlike)
            .copied()
    };
    let odd = known.or_else(|| {
        (is_mostly_typed || sample.iter().all(has_unit))
            .then(found)
            .flatten()
    })?;
    let odd = odd.get(..odd.floor_char_boundary(60)).unwrap_or(odd);
    Some(format!(
        "The column {name} is read as text, because of the value \"{odd}\"."
    ))
}
