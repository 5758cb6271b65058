//! Reads text as a value of a type, if that loses nothing. Only a fraction is rounded to a float.

use chrono::{DateTime, Utc};

use crate::calendar::SECONDS_PER_DAY;
use crate::datum::Datum;
use crate::instant::{has_nonzero_offset, parse_instant};
use crate::numeral::{Numeral, second_fraction};
use crate::schema::PrimitiveType;

/// Returns `None` if `text` is not a value that `primitive` can hold. Spaces around the text count
/// only in a string.
pub fn parse(primitive: &PrimitiveType, text: &str) -> Option<Datum> {
    use PrimitiveType as P;
    let kind = primitive.value_kind();
    let trimmed = text.trim();
    Some(match primitive {
        P::String => Datum::Bytes(text.into()),
        P::Boolean => Datum::Boolean(match &*trimmed.to_ascii_lowercase() {
            "true" | "1" => true,
            "false" | "0" => false,
            _ => return None,
        }),
        P::Int => Datum::Long(i32::try_from(parse_unscaled(trimmed, 0)?).ok()?.into()),
        P::Long => Datum::Long(parse_unscaled(trimmed, 0)?.try_into().ok()?),
        P::Decimal { precision, scale } => {
            let unscaled = parse_unscaled(trimmed, *scale)?;
            let limit = 10_u128.saturating_pow((*precision).into());
            if unscaled.unsigned_abs() >= limit {
                return None;
            }
            Datum::Decimal(unscaled)
        }
        P::Float => float_datum(trimmed.parse::<f32>().ok()?.into(), trimmed)?,
        P::Double => float_datum(trimmed.parse().ok()?, trimmed)?,
        P::Date => {
            let time = parse_utc(primitive, trimmed)?;
            let seconds = time.timestamp();
            if time.timestamp_subsec_nanos() != 0 || seconds % SECONDS_PER_DAY != 0 {
                return None;
            }
            Datum::Long(seconds / SECONDS_PER_DAY)
        }
        // Java fails on a file that holds 24:00:00.
        P::Time if !trimmed.contains(':') || trimmed.starts_with("24") => return None,
        P::Time | P::Timestamp | P::Timestamptz if has_digits_past(trimmed, 6) => return None,
        P::TimestampNs | P::TimestamptzNs if has_digits_past(trimmed, 9) => return None,
        P::Timestamp | P::Timestamptz => {
            Datum::Long(parse_utc(primitive, trimmed)?.timestamp_micros())
        }
        P::TimestampNs | P::TimestamptzNs => {
            Datum::Long(parse_utc(primitive, trimmed)?.timestamp_nanos_opt()?)
        }
        P::Uuid => kind.parse(trimmed.trim_start_matches("0x"))?,
        // The text is `0x` and two digits for each byte.
        P::Fixed(length) if trimmed.len() as u64 != 2 + 2 * u64::from(*length) => return None,
        P::Time | P::Binary | P::Fixed(_) => kind.parse(trimmed)?,
        P::Unknown
        | P::Variant
        | P::Spatial(_)
        | P::Other(_)
        | P::TimeNs
        | P::Interval
        | P::WideDecimal { .. } => {
            return None;
        }
    })
}

/// Returns `number`, which was read from `text`, unless reading it overflowed or rounded a whole
/// number.
fn float_datum(number: f64, text: &str) -> Option<Datum> {
    let has_overflowed =
        number.is_infinite() && text.contains(|character: char| character.is_ascii_digit());
    let is_rounded_whole = !text.contains(['e', 'E'])
        && parse_unscaled(text, 0).is_some_and(|whole| whole != number as i128);
    if has_overflowed || is_rounded_whole {
        return None;
    }
    Some(Datum::double(number))
}

/// Reads an instant, unless it has an offset that `primitive` cannot keep.
fn parse_utc(primitive: &PrimitiveType, text: &str) -> Option<DateTime<Utc>> {
    let time = parse_instant(text)?;
    let has_zone = matches!(
        primitive,
        PrimitiveType::Timestamptz | PrimitiveType::TimestamptzNs
    );
    if !has_zone && has_nonzero_offset(text) {
        return None;
    }
    Some(time.and_utc())
}

/// Whether the fraction of a second has more than this many digits that count.
fn has_digits_past(time: &str, digits: usize) -> bool {
    second_fraction(time)
        .bytes()
        .skip(digits)
        .any(|digit| digit != b'0')
}

/// Returns the number times 10 to the `scale`, if that is whole. Its digits and its power of ten
/// must each fit 128 bits.
fn parse_unscaled(text: &str, scale: u8) -> Option<i128> {
    let mut numeral = Numeral::parse(text)?;
    numeral.fraction = numeral.fraction.trim_end_matches('0');
    let shift = numeral.shift(scale.into());
    if shift.abs() > i128::MAX.ilog10().into() {
        return None;
    }
    if shift < 0 && numeral.with_sign(numeral.shifted(0)?.magnitude).is_none() {
        return None;
    }
    numeral.exact(scale.into())
}

/// The words, in lower case, that mean no value among numbers, dates or booleans.
pub const NULL_WORDS: [&str; 7] = ["", "null", "na", "n/a", "#n/a", "\\n", "none"];
