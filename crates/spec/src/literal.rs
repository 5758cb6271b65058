//! Text as a value of a type, if that loses nothing. Only a fraction is rounded to a float.

use crate::datum::Datum;
use crate::instant::{is_off_utc, parse_instant};
use crate::numeral::{Numeral, second_fraction};
use crate::schema::PrimitiveType;

pub fn parse(primitive: &PrimitiveType, text: &str) -> Option<Datum> {
    use PrimitiveType as P;
    let (kind, trimmed) = (primitive.value_kind(), text.trim());
    let has_zone = matches!(primitive, P::Timestamptz | P::TimestamptzNs);
    let instant = || {
        parse_instant(trimmed)
            .filter(|_| has_zone || !is_off_utc(trimmed))
            .map(|time| time.and_utc())
    };
    Some(match primitive {
        P::String => Datum::Bytes(text.into()),
        P::Boolean => Datum::Boolean(match &*trimmed.to_ascii_lowercase() {
            "true" | "1" => true,
            "false" | "0" => false,
            _ => return None,
        }),
        P::Int => Datum::Long(i32::try_from(parse_unscaled(trimmed, 0)?).ok()?.into()),
        P::Long => Datum::Long(parse_unscaled(trimmed, 0)?.try_into().ok()?),
        P::Decimal { precision, scale } => Datum::Decimal(
            parse_unscaled(trimmed, *scale)
                .filter(|digits| digits.unsigned_abs() < 10_u128.pow((*precision).into()))?,
        ),
        P::Float | P::Double => {
            let number = if *primitive == P::Float {
                trimmed.parse::<f32>().ok()?.into()
            } else {
                trimmed.parse::<f64>().ok()?
            };
            let has_overflowed = number.is_infinite()
                && trimmed.contains(|character: char| character.is_ascii_digit());
            let is_rounded_whole = !trimmed.contains(['e', 'E'])
                && parse_unscaled(trimmed, 0).is_some_and(|whole| whole != number as i128);
            (!has_overflowed && !is_rounded_whole).then(|| Datum::double(number))?
        }
        P::Date => {
            let seconds = instant()
                .filter(|time| time.timestamp_subsec_nanos() == 0)?
                .timestamp();
            Datum::Long((seconds % 86_400 == 0).then_some(seconds / 86_400)?)
        }
        // Java fails on a file that holds 24:00:00.
        P::Time => kind.parse(trimmed).filter(|_| {
            trimmed.contains(':') && !trimmed.starts_with("24") && !has_digits_past(trimmed, 6)
        })?,
        P::Timestamp | P::Timestamptz => Datum::Long(
            instant()
                .filter(|_| !has_digits_past(trimmed, 6))?
                .timestamp_micros(),
        ),
        P::TimestampNs | P::TimestamptzNs => Datum::Long(
            instant()
                .filter(|_| !has_digits_past(trimmed, 9))?
                .timestamp_nanos_opt()?,
        ),
        P::Uuid => kind.parse(trimmed.trim_start_matches("0x"))?,
        P::Binary => kind.parse(trimmed)?,
        P::Fixed(length) => kind
            .parse(trimmed)
            .filter(|_| trimmed.len() as u64 == 2 + 2 * u64::from(*length))?,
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

/// Whether the fraction of a second has more than this many digits that count.
fn has_digits_past(time: &str, digits: usize) -> bool {
    second_fraction(time)
        .bytes()
        .skip(digits)
        .any(|digit| digit != b'0')
}

/// The number times 10 to the `scale`, if that is whole. Its digits and its power of ten must each fit 128 bits.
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

/// Among numbers, dates or booleans, these mean no value.
pub const NULL_WORDS: [&str; 7] = ["", "null", "na", "n/a", "#n/a", "\\n", "none"];
