//! Values as the lower and upper bounds of a manifest or a manifest list.

use crate::datum::Datum;
use crate::schema::PrimitiveType;

/// Returns the fewest bytes that hold every decimal of this precision.
pub fn decimal_length(precision: u8) -> usize {
    (1..16)
        .find(|length| 10_u128.saturating_pow(precision.into()) <= 1 << (8 * length - 1))
        .unwrap_or(16)
}

/// Encodes a value in Iceberg's single-value serialisation. Returns `None` if it is not of that
/// type.
pub fn bound_bytes(primitive: &PrimitiveType, value: &Datum) -> Option<Vec<u8>> {
    use PrimitiveType as P;
    Some(match (primitive, value) {
        (P::Boolean, Datum::Boolean(flag)) => vec![u8::from(*flag)],
        (P::Int | P::Date, Datum::Long(number)) => {
            i32::try_from(*number).ok()?.to_le_bytes().into()
        }
        (
            P::Long | P::Time | P::Timestamp | P::Timestamptz | P::TimestampNs | P::TimestamptzNs,
            Datum::Long(number),
        ) => number.to_le_bytes().into(),
        (P::Float, Datum::Double(number)) => (number.get() as f32).to_le_bytes().into(),
        (P::Double, Datum::Double(number)) => number.get().to_le_bytes().into(),
        (P::Decimal { .. }, Datum::Decimal(unscaled)) => Datum::decimal_bytes(*unscaled),
        (P::String | P::Binary | P::Uuid | P::Fixed(_), Datum::Bytes(bytes)) => bytes.clone(),
        _ => return None,
    })
}

/// Cuts a lower and an upper bound to at most `length` characters or bytes. An upper one that
/// cannot be raised is left out. Only strings and binaries are cut.
pub fn truncated_bounds(
    primitive: &PrimitiveType,
    [lower, upper]: [Vec<u8>; 2],
    length: usize,
) -> [Option<Vec<u8>>; 2] {
    match primitive {
        PrimitiveType::Binary => {
            truncate_bounds(&lower, &upper, length, |byte| byte.checked_add(1))
        }
        PrimitiveType::String => {
            let [lower, upper] =
                [lower, upper].map(|text| Vec::from_iter(String::from_utf8_lossy(&text).chars()));
            let next_character = |character| (character..=char::MAX).nth(1);
            truncate_bounds(&lower, &upper, length, next_character)
                .map(|bound| Some(String::from_iter(bound?).into()))
        }
        _ => [Some(lower), Some(upper)],
    }
}

/// `next` gives the byte or the character after another, if there is one.
fn truncate_bounds<T: Copy>(
    lower: &[T],
    upper: &[T],
    length: usize,
    next: fn(T) -> Option<T>,
) -> [Option<Vec<T>>; 2] {
    let lower = lower[..length.min(lower.len())].to_vec();
    if upper.len() <= length {
        return [Some(lower), Some(upper.to_vec())];
    }
    // A prefix is an upper bound only once its last item has been raised.
    let raised = (0..length).rev().find_map(|position| {
        let last = next(upper[position])?;
        Some([&upper[..position], &[last]].concat())
    });
    [Some(lower), raised]
}
