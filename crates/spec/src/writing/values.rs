//! Single values: as bounds, and in a partition tuple.

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::datum::Datum;
use crate::schema::PrimitiveType;

/// The fewest bytes that hold every decimal of this precision.
pub fn decimal_length(precision: u8) -> usize {
    (1..16)
        .find(|length| 10_u128.saturating_pow(precision.into()) <= 1 << (8 * length - 1))
        .unwrap_or(16)
}

/// Iceberg's single-value serialisation. `None` if the value is not of that type.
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

/// Bounds of at most `length` characters or bytes. An upper one that cannot be raised is left out.
pub fn truncated_bounds(
    primitive: &PrimitiveType,
    [lower, upper]: [Vec<u8>; 2],
    length: usize,
) -> [Option<Vec<u8>>; 2] {
    fn truncate_bounds<T: Copy>(
        lower: &[T],
        upper: &[T],
        length: usize,
        next: fn(T) -> Option<T>,
    ) -> [Option<Vec<T>>; 2] {
        let raised = || {
            (0..length)
                .rev()
                .find_map(|position| Some([&upper[..position], &[next(upper[position])?]].concat()))
        };
        [
            Some(lower[..length.min(lower.len())].to_vec()),
            if upper.len() <= length {
                Some(upper.to_vec())
            } else {
                raised()
            },
        ]
    }
    match primitive {
        PrimitiveType::Binary => {
            truncate_bounds(&lower, &upper, length, |byte| byte.checked_add(1))
        }
        PrimitiveType::String => {
            let [lower, upper] =
                [lower, upper].map(|text| Vec::from_iter(String::from_utf8_lossy(&text).chars()));
            truncate_bounds(&lower, &upper, length, |last| (last..=char::MAX).nth(1))
                .map(|bound| Some(String::from_iter(bound?).into()))
        }
        _ => [Some(lower), Some(upper)],
    }
}

/// `name` is for a type that needs one.
pub(super) fn avro_type(primitive: &PrimitiveType, name: &str) -> Option<Json> {
    use PrimitiveType as P;
    let timestamp = |unit: &str, utc: bool| json!({ "type": "long", "logicalType": format!("timestamp-{unit}"), "adjust-to-utc": utc });
    Some(match primitive {
        P::Boolean => "boolean".into(),
        P::Int => "int".into(),
        P::Long => "long".into(),
        P::Float => "float".into(),
        P::Double => "double".into(),
        P::String => "string".into(),
        P::Binary => "bytes".into(),
        P::Date => json!({ "type": "int", "logicalType": "date" }),
        P::Time => json!({ "type": "long", "logicalType": "time-micros" }),
        P::Timestamp | P::Timestamptz => timestamp("micros", *primitive == P::Timestamptz),
        P::TimestampNs | P::TimestamptzNs => timestamp("nanos", *primitive == P::TimestamptzNs),
        P::Uuid => json!({ "type": "fixed", "name": name, "size": 16, "logicalType": "uuid" }),
        P::Fixed(size) => json!({ "type": "fixed", "name": name, "size": size }),
        P::Decimal { precision, scale } => json!({
            "type": "fixed", "name": name, "size": decimal_length(*precision),
            "logicalType": "decimal", "precision": precision, "scale": scale,
        }),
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

/// A partition value, as the Avro type that [`avro_type`] gives it.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum PartitionValue {
    Boolean(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl PartitionValue {
    /// Returns `None` if the value is not of that type.
    pub(crate) fn new(primitive: &PrimitiveType, value: &Datum) -> Option<Self> {
        use PrimitiveType as P;
        let bytes = bound_bytes(primitive, value)?;
        Some(match (primitive, value) {
            (_, Datum::Boolean(flag)) => Self::Boolean(*flag),
            (P::Int | P::Date, Datum::Long(number)) => Self::Int(i32::try_from(*number).ok()?),
            (_, Datum::Long(number)) => Self::Long(*number),
            (P::Float, Datum::Double(number)) => Self::Float(number.get() as f32),
            (_, Datum::Double(number)) => Self::Double(number.get()),
            (P::Decimal { precision, .. }, Datum::Decimal(unscaled)) => {
                let length = decimal_length(*precision);
                if bytes.len() > length {
                    return None;
                }
                Self::Bytes(unscaled.to_be_bytes()[16 - length..].to_vec())
            }
            (P::Uuid, _) if bytes.len() != 16 => return None,
            (P::Fixed(length), _) if bytes.len() != *length as usize => return None,
            _ => Self::Bytes(bytes),
        })
    }
}
