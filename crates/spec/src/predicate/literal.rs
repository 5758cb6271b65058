//! A SQL literal as a value of a column's type, without rounding it into a different condition.

use chrono::{NaiveTime, Timelike};

use crate::datum::Datum;
use crate::instant::parse_instant;
use crate::value_kind::ValueKind;

const NANOS: i128 = 1_000_000_000;

#[derive(Debug, Clone, PartialEq)]
pub enum Bound {
    Exactly(Datum),
    /// Between this value and the next one that the type has.
    JustAbove(Datum),
    AboveAll,
    BelowAll,
}

/// `text` is the literal without its quotes. `None` if it is no value of that kind.
pub fn bind(kind: ValueKind, text: &str) -> Option<Bound> {
    let long = |number: i128| i64::try_from(number).ok().map(Datum::Long);
    let divided = |nanos: i128, per_unit: i128| within(nanos.div_euclid(per_unit), nanos % per_unit == 0, long);
    let instant = || {
        let time = parse_instant(text)?.and_utc();
        Some(i128::from(time.timestamp()) * NANOS + i128::from(time.timestamp_subsec_nanos()))
    };
    Some(match kind {
        ValueKind::Integer => scaled(text, 0, long)?,
        ValueKind::Decimal { scale } => scaled(text, scale, |number| Some(Datum::Decimal(number)))?,
        ValueKind::Date => divided(instant()?, 86_400 * NANOS),
        ValueKind::Timestamp { unit, .. } => divided(instant()?, NANOS / i128::from(unit.per_second())),
        ValueKind::Time(unit) => {
            let time: NaiveTime = text.parse().ok()?;
            let nanos = i128::from(time.num_seconds_from_midnight()) * NANOS + i128::from(time.nanosecond());
            divided(nanos, NANOS / i128::from(unit.per_second()))
        }
        ValueKind::Float => Bound::Exactly(ValueKind::Double.parse(text.trim())?),
        ValueKind::String => Bound::Exactly(Datum::Bytes(text.into())),
        _ => Bound::Exactly(kind.parse(&text.trim().to_lowercase())?),
    })
}

fn within(floor: i128, is_exact: bool, datum: impl Fn(i128) -> Option<Datum>) -> Bound {
    match datum(floor) {
        Some(value) if is_exact => Bound::Exactly(value),
        Some(value) => Bound::JustAbove(value),
        None => beyond(floor < 0),
    }
}

fn beyond(is_negative: bool) -> Bound {
    if is_negative { Bound::BelowAll } else { Bound::AboveAll }
}

/// A decimal number, perhaps with an exponent, in units of 10 to the `-scale`.
fn scaled(text: &str, scale: u32, datum: impl Fn(i128) -> Option<Datum>) -> Option<Bound> {
    let text = text.trim();
    let (is_negative, text) = (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let point = (whole.len() as i64 + i64::from(exponent.parse::<i16>().ok()?) + i64::from(scale)).max(0) as usize;
    let (kept, rest) = digits.split_at(point.min(digits.len()));
    let Ok(magnitude) = format!("0{kept}{}", "0".repeat(point - kept.len())).parse::<i128>() else {
        return Some(beyond(is_negative));
    };
    let is_exact = rest.bytes().all(|digit| digit == b'0');
    Some(within(if is_negative { -magnitude - i128::from(!is_exact) } else { magnitude }, is_exact, datum))
}
