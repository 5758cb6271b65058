//! Binds a SQL literal to a column's type, without rounding it into a different condition.

use crate::calendar::{SECONDS_PER_DAY, parse_nanos_of_day};
use crate::datum::Datum;
use crate::instant::parse_instant;
use crate::numeral::Numeral;
use crate::value_kind::ValueKind;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// Where a literal lies among the values that a type has.
#[derive(Debug, Clone, PartialEq)]
pub enum BoundLiteral {
    /// The literal equals this value.
    Exactly(Datum),
    /// The literal lies between this value and the next one that the type has.
    JustAbove(Datum),
    /// The literal is greater than every value of the type.
    AboveAll,
    /// The literal is less than every value of the type.
    BelowAll,
}

/// Binds `text`, which is a literal without its quotes. Returns `None` if it is no value of `kind`.
pub fn bind_literal(kind: ValueKind, text: &str) -> Option<BoundLiteral> {
    Some(match kind {
        ValueKind::Integer => floor_at_scale(text, 0)?.bind(to_long),
        ValueKind::Decimal { scale } => {
            floor_at_scale(text, scale)?.bind(|unscaled| Some(Datum::Decimal(unscaled)))
        }
        ValueKind::Date => {
            let nanos_per_day = i128::from(SECONDS_PER_DAY) * NANOS_PER_SECOND;
            bind_nanos(parse_epoch_nanos(text)?, nanos_per_day)
        }
        ValueKind::Timestamp { unit, .. } => {
            bind_nanos(parse_epoch_nanos(text)?, unit.nanos().into())
        }
        ValueKind::Time(unit) => bind_nanos(parse_nanos_of_day(text)?.into(), unit.nanos().into()),
        ValueKind::Float => BoundLiteral::Exactly(ValueKind::Double.parse(text.trim())?),
        ValueKind::String => BoundLiteral::Exactly(Datum::Bytes(text.into())),
        _ => BoundLiteral::Exactly(kind.parse(&text.trim().to_lowercase())?),
    })
}

/// A literal in whole units of a type, rounded down.
enum Floor {
    Exact(i128),
    Inexact(i128),
    /// The count does not fit 128 bits.
    Overflow {
        is_negative: bool,
    },
}

impl Floor {
    /// `to_datum` returns `None` for a count that the type cannot hold.
    fn bind(self, to_datum: impl Fn(i128) -> Option<Datum>) -> BoundLiteral {
        let is_negative = match self {
            Self::Exact(count) | Self::Inexact(count) => count < 0,
            Self::Overflow { is_negative } => is_negative,
        };
        let in_range = match self {
            Self::Exact(count) => to_datum(count).map(BoundLiteral::Exactly),
            Self::Inexact(count) => to_datum(count).map(BoundLiteral::JustAbove),
            Self::Overflow { .. } => None,
        };
        match in_range {
            Some(literal) => literal,
            None if is_negative => BoundLiteral::BelowAll,
            None => BoundLiteral::AboveAll,
        }
    }
}

fn to_long(count: i128) -> Option<Datum> {
    i64::try_from(count).ok().map(Datum::Long)
}

fn parse_epoch_nanos(text: &str) -> Option<i128> {
    let time = parse_instant(text)?.and_utc();
    let seconds = i128::from(time.timestamp());
    Some(seconds * NANOS_PER_SECOND + i128::from(time.timestamp_subsec_nanos()))
}

fn bind_nanos(nanos: i128, nanos_per_unit: i128) -> BoundLiteral {
    let count = nanos.div_euclid(nanos_per_unit);
    let floor = if nanos % nanos_per_unit == 0 {
        Floor::Exact(count)
    } else {
        Floor::Inexact(count)
    };
    floor.bind(to_long)
}

/// Reads a decimal number, perhaps with an exponent, in units of 10 to the `-scale`.
fn floor_at_scale(text: &str, scale: u32) -> Option<Floor> {
    let numeral = Numeral::parse(text.trim())?;
    if let Some(exponent) = numeral.exponent
        && i16::try_from(exponent).is_err()
    {
        return None;
    }

    let is_negative = numeral.is_negative;
    let Some(truncated) = numeral.truncate(scale) else {
        return Some(Floor::Overflow { is_negative });
    };
    let Ok(magnitude) = i128::try_from(truncated.magnitude) else {
        return Some(Floor::Overflow { is_negative });
    };
    Some(match (is_negative, truncated.is_exact) {
        (false, true) => Floor::Exact(magnitude),
        (false, false) => Floor::Inexact(magnitude),
        (true, true) => Floor::Exact(-magnitude),
        (true, false) => Floor::Inexact(-magnitude - 1),
    })
}
