//! A SQL literal as a value of a column's type, without rounding it into a different condition.

use crate::calendar::parse_nanos_of_day;
use crate::datum::Datum;
use crate::instant::parse_instant;
use crate::numeral::{Numeral, Truncated};
use crate::value_kind::ValueKind;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

#[derive(Debug, Clone, PartialEq)]
pub enum BoundLiteral {
    Exactly(Datum),
    /// Between this value and the next one that the type has.
    JustAbove(Datum),
    AboveAll,
    BelowAll,
}

/// `text` is the literal without its quotes. `None` if it is no value of that kind.
pub fn bind(kind: ValueKind, text: &str) -> Option<BoundLiteral> {
    let long = |number: i128| i64::try_from(number).ok().map(Datum::Long);
    let divided = |nanos: i128, per_unit: i128| {
        from_floor(nanos.div_euclid(per_unit), nanos % per_unit == 0, long)
    };
    let instant = || {
        let time = parse_instant(text)?.and_utc();
        Some(
            i128::from(time.timestamp()) * NANOS_PER_SECOND
                + i128::from(time.timestamp_subsec_nanos()),
        )
    };
    Some(match kind {
        ValueKind::Integer => bind_decimal(text, 0, long)?,
        ValueKind::Decimal { scale } => {
            bind_decimal(text, scale, |number| Some(Datum::Decimal(number)))?
        }
        ValueKind::Date => divided(instant()?, 86_400 * NANOS_PER_SECOND),
        ValueKind::Timestamp { unit, .. } => {
            divided(instant()?, NANOS_PER_SECOND / i128::from(unit.per_second()))
        }
        ValueKind::Time(unit) => divided(parse_nanos_of_day(text)?.into(), unit.nanos().into()),
        ValueKind::Float => BoundLiteral::Exactly(ValueKind::Double.parse(text.trim())?),
        ValueKind::String => BoundLiteral::Exactly(Datum::Bytes(text.into())),
        _ => BoundLiteral::Exactly(kind.parse(&text.trim().to_lowercase())?),
    })
}

fn from_floor(
    floor: i128,
    is_exact: bool,
    to_datum: impl Fn(i128) -> Option<Datum>,
) -> BoundLiteral {
    match to_datum(floor) {
        Some(value) if is_exact => BoundLiteral::Exactly(value),
        Some(value) => BoundLiteral::JustAbove(value),
        None => out_of_range(floor < 0),
    }
}

fn out_of_range(is_negative: bool) -> BoundLiteral {
    if is_negative {
        BoundLiteral::BelowAll
    } else {
        BoundLiteral::AboveAll
    }
}

/// A decimal number, perhaps with an exponent, in units of 10 to the `-scale`.
fn bind_decimal(
    text: &str,
    scale: u32,
    to_datum: impl Fn(i128) -> Option<Datum>,
) -> Option<BoundLiteral> {
    let numeral = Numeral::parse(text.trim())?;
    if numeral
        .exponent
        .is_some_and(|exponent| i16::try_from(exponent).is_err())
    {
        return None;
    }
    let Some(Truncated {
        magnitude,
        is_exact,
    }) = numeral.truncate(scale)
    else {
        return Some(out_of_range(numeral.is_negative));
    };
    let Ok(magnitude) = i128::try_from(magnitude) else {
        return Some(out_of_range(numeral.is_negative));
    };
    let floor = if numeral.is_negative {
        -magnitude - i128::from(!is_exact)
    } else {
        magnitude
    };
    Some(from_floor(floor, is_exact, to_datum))
}
