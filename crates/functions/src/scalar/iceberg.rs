//! Iceberg's partition transforms, with their arguments in the order that Spark and the page write
//! them.

use arrow::datatypes::i256;
use icesonde_core::Result;
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::Transform;
use icesonde_spec::value_kind::{TimeUnit, ValueKind};

use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::problems::invalid;
use crate::types::SqlType;
use crate::value::SqlValue;

/// The transforms that take a count of buckets or a width.
pub(super) const ALL: &[Definition] = &[
    define("bucket(integer, T) -> integer", |call| {
        apply(call, Transform::Bucket)
    }),
    define("$truncate(integer, T) -> T", |call| {
        apply(call, Transform::Truncate)
    }),
];

fn apply(call: &RowArguments, transform: fn(u32) -> Transform) -> Result<SqlValue> {
    let name = call.function.name.trim_start_matches('$');
    let width = u32::try_from(call.integer(0))
        .ok()
        .filter(|width| *width > 0);
    let transform =
        transform(width.ok_or_else(|| invalid(format!("{name} needs a positive number")))?);
    let result = to_stored_value(call.value(1), call.type_of(1))
        .and_then(|StoredValue { kind, datum }| transform.apply(kind, &datum));
    match result {
        Some(Datum::Long(number)) => Ok(number.into()),
        Some(Datum::Decimal(unscaled)) => Ok(SqlValue::Decimal(i256::from_i128(unscaled))),
        Some(Datum::Bytes(bytes)) if call.function.result == SqlType::Varbinary => Ok(bytes.into()),
        Some(Datum::Bytes(bytes)) if call.function.result == SqlType::Varchar => {
            Ok(String::from_utf8(bytes).ok().into())
        }
        _ => Err(invalid(format!(
            "Iceberg has no {name} of {}",
            call.type_of(1).with_article()
        ))),
    }
}

/// A value as Iceberg stores it.
struct StoredValue {
    kind: ValueKind,
    datum: Datum,
}

/// Gives `None` for a type that has no bucket, or a value that Iceberg cannot hold.
fn to_stored_value(value: &SqlValue, data_type: &SqlType) -> Option<StoredValue> {
    let long = |number: i128| i64::try_from(number).ok().map(Datum::Long);
    let micros = || long(value.integer().div_euclid(1000));
    let (kind, datum) = match data_type {
        _ if data_type.is_integer() => (ValueKind::Integer, long(value.integer())?),
        SqlType::Decimal { scale, .. } => (
            ValueKind::Decimal {
                scale: (*scale).into(),
            },
            Datum::Decimal(value.unscaled().to_i128()?),
        ),
        SqlType::Date => (ValueKind::Date, long(value.integer())?),
        SqlType::Time(_) => (ValueKind::Time(TimeUnit::Micros), micros()?),
        SqlType::Timestamp(_) | SqlType::TimestampTz(..) => (
            ValueKind::Timestamp {
                unit: TimeUnit::Micros,
                utc: false,
            },
            micros()?,
        ),
        SqlType::Varchar => (ValueKind::String, Datum::Bytes(value.bytes().to_vec())),
        SqlType::Varbinary => (ValueKind::Binary, Datum::Bytes(value.bytes().to_vec())),
        SqlType::Uuid => (ValueKind::Uuid, ValueKind::Uuid.parse(value.text())?),
        _ => return None,
    };
    Some(StoredValue { kind, datum })
}
