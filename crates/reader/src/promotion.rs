//! Converts a primitive column from the type that a file stores to the table's type.
//!
//! Only type promotions and other spellings of the same value are allowed.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType, Decimal128Type, Float32Type, Float64Type, Int64Type, Time64MicrosecondType,
    Time64NanosecondType, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::schema::{NestedField, PrimitiveType};
use icesonde_spec::value_kind::ValueKind;

use crate::arrays::arrow_type;
use crate::errors::undecodable;
use crate::variant::variant_json;

type ArrowResult<T> = std::result::Result<T, ArrowError>;

/// The type that ORC's timestamps are decoded as, since no 64-bit unit holds them all.
pub(crate) const NANOS_AS_DECIMAL: DataType = DataType::Decimal128(38, 9);
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// Converts a stored column to `primitive`, which is the type of `field`. It is an error if the
/// stored type cannot be read as that, or if a value does not fit it.
pub(crate) fn promote(
    array: &ArrayRef,
    field: &NestedField,
    primitive: &PrimitiveType,
) -> Result<ArrayRef> {
    use DataType as D;
    let stored = array.data_type();
    let wanted = arrow_type(&field.field_type);
    let is_bytes = matches!(stored, D::Utf8 | D::Binary | D::FixedSizeBinary(_));
    let as_wanted_time = |counts: Int64Array| reinterpret_as_time(&counts, wanted.clone());

    let converted = match (primitive, stored, &wanted) {
        (_, D::Null, _) | (_, _, D::Null) => Ok(new_null_array(&wanted, array.len())),

        // These types are read as text.
        (PrimitiveType::Variant, D::Struct(_), _) => variant_json(array.as_struct()),
        (PrimitiveType::Variant, ..) => return Err(type_mismatch(field, stored)),
        (PrimitiveType::Uuid, ..) if is_bytes => bytes_to_text(array, uuid_text),
        (PrimitiveType::Spatial(_), ..) if is_bytes => bytes_to_text(array, wkt_text),

        (_, D::Float16 | D::Float32, D::Float32 | D::Float64) | (_, D::Float64, D::Float64) => {
            strict_cast(array, &wanted).map(with_canonical_nan)
        }
        _ if *stored == wanted => Ok(array.clone()),
        // A reader gives a dictionary only for a column that was asked for as one.
        (PrimitiveType::String, D::Dictionary(..), _) => Ok(array.clone()),
        (_, _, D::Utf8 | D::Binary) if is_bytes => {
            strict_cast(array, &D::Binary).and_then(|bytes| strict_cast(&bytes, &wanted))
        }
        (
            _,
            D::Decimal128(_, stored_scale) | D::Decimal256(_, stored_scale),
            D::Decimal128(_, wanted_scale) | D::Decimal256(_, wanted_scale),
        ) if stored_scale == wanted_scale => strict_cast(array, &wanted),
        (_, _, D::Int32 | D::Int64 | D::Date32 | D::Decimal128(_, 0)) if stored.is_integer() => {
            strict_cast(array, &wanted)
        }

        // The rest are times and timestamps.
        (_, D::Int64, D::Time64(_) | D::Timestamp(..)) => {
            Ok(reinterpret_as_time(array.as_primitive(), wanted.clone()))
        }
        (_, D::Time64(TimeUnit::Nanosecond), D::Time64(TimeUnit::Microsecond))
            if has_partial_microseconds(array) =>
        {
            let detail = format!(
                "the file's column {} has times with nanoseconds, which the type time cannot store",
                field.name
            );
            return Err(Problem::new(Cause::BadInput, detail)
                .with_remedy("Write the file with microseconds."));
        }
        (_, D::Time32(from) | D::Time64(from), D::Time64(to))
        | (_, D::Timestamp(from, _), D::Timestamp(to, _)) => {
            rescale(array, nanos_per_unit(*from), nanos_per_unit(*to)).map(as_wanted_time)
        }
        (_, D::Date32, D::Timestamp(to, None)) => {
            rescale(array, NANOS_PER_DAY, nanos_per_unit(*to)).map(as_wanted_time)
        }
        (_, &NANOS_AS_DECIMAL, D::Timestamp(to, _)) => array
            .as_primitive::<Decimal128Type>()
            .try_unary(|nanos| nanos_to_units(nanos, nanos_per_unit(*to)))
            .map(as_wanted_time),

        _ => return Err(type_mismatch(field, stored)),
    };

    converted.map_err(|error| match error {
        ArrowError::ArithmeticOverflow(_) if wanted.is_temporal() => {
            let detail = format!(
                "the file's column {} has a time that is out of the range of {}",
                field.name, field.field_type
            );
            Problem::new(Cause::Unsupported, detail).with_remedy("Select the other columns.")
        }
        _ => {
            let subject = format!("as {}, the file's column {}", field.field_type, field.name);
            undecodable(&subject, error)
        }
    })
}

/// Reports that a file stores `field` in a type that cannot be read as the field's own.
pub(crate) fn type_mismatch(field: &NestedField, stored: &DataType) -> Problem {
    let full_name = stored.to_string().to_lowercase();
    // Only a decimal keeps its parameters.
    let stored = if full_name.starts_with("decimal") {
        &full_name
    } else {
        full_name.split('(').next().unwrap_or_default()
    };
    let detail = format!(
        "the file stores {} as {stored}, which cannot be read as {}",
        field.name, field.field_type
    );
    Problem::new(Cause::Corrupt, detail)
        .with_remedy("Select the other columns, or rewrite the file with the table's types.")
}

/// Casts so that a value that does not fit is an error, and never a null.
fn strict_cast(array: &dyn Array, to: &DataType) -> ArrowResult<ArrayRef> {
    let options = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    cast_with_options(array, to, &options)
}

/// Gives every NaN the same bits, as Arrow orders a NaN whose sign bit is set below every number.
fn with_canonical_nan(array: ArrayRef) -> ArrayRef {
    if let Some(floats) = array.as_primitive_opt::<Float32Type>()
        && floats.values().iter().any(|float| float.is_nan())
    {
        let canonical = |float: f32| if float.is_nan() { f32::NAN } else { float };
        return Arc::new(floats.unary::<_, Float32Type>(canonical));
    }
    if let Some(doubles) = array.as_primitive_opt::<Float64Type>()
        && doubles.values().iter().any(|double| double.is_nan())
    {
        let canonical = |double: f64| if double.is_nan() { f64::NAN } else { double };
        return Arc::new(doubles.unary::<_, Float64Type>(canonical));
    }
    array
}

fn has_partial_microseconds(times: &ArrayRef) -> bool {
    let times = times.as_primitive::<Time64NanosecondType>();
    times.iter().flatten().any(|nanos| nanos % 1000 != 0)
}

/// Returns how many nanoseconds one `unit` lasts.
pub(crate) fn nanos_per_unit(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Rounds down to units of `unit_nanos` nanoseconds. It is an error if a long cannot hold that.
fn nanos_to_units(nanos: i128, unit_nanos: i128) -> ArrowResult<i64> {
    nanos
        .div_euclid(unit_nanos)
        .try_into()
        .map_err(|_| ArrowError::ArithmeticOverflow(nanos.to_string()))
}

/// Converts dates, times or timestamps between two units, each given in nanoseconds.
fn rescale(array: &ArrayRef, from_nanos: i128, to_nanos: i128) -> ArrowResult<Int64Array> {
    let castable = match array.data_type() {
        DataType::Date32 | DataType::Time32(_) => strict_cast(array, &DataType::Int32)?,
        _ => array.clone(),
    };
    let counts = strict_cast(&castable, &DataType::Int64)?;
    let counts = counts.as_primitive::<Int64Type>();
    if from_nanos == to_nanos {
        return Ok(counts.clone());
    }

    // An infinite timestamp is the greatest count in any unit but nanoseconds.
    let keeps_infinity = from_nanos.min(to_nanos) > 1;
    counts.try_unary(|count: i64| {
        if keeps_infinity && count.unsigned_abs() == i64::MAX.unsigned_abs() {
            Ok(count)
        } else {
            nanos_to_units(i128::from(count) * from_nanos, to_nanos)
        }
    })
}

/// Gives `counts` the type `wanted`, which is a time or a timestamp in the same unit.
fn reinterpret_as_time(counts: &Int64Array, wanted: DataType) -> ArrayRef {
    match wanted {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            let timestamps = counts.reinterpret_cast::<TimestampNanosecondType>();
            Arc::new(timestamps.with_timezone_opt(zone))
        }
        DataType::Timestamp(_, zone) => {
            let timestamps = counts.reinterpret_cast::<TimestampMicrosecondType>();
            Arc::new(timestamps.with_timezone_opt(zone))
        }
        DataType::Time64(TimeUnit::Nanosecond) => {
            Arc::new(counts.reinterpret_cast::<Time64NanosecondType>())
        }
        _ => Arc::new(counts.reinterpret_cast::<Time64MicrosecondType>()),
    }
}

fn bytes_to_text(
    array: &ArrayRef,
    to_text: fn(&[u8]) -> std::result::Result<String, String>,
) -> ArrowResult<ArrayRef> {
    let binary = strict_cast(array, &DataType::Binary)?;
    let texts = binary
        .as_binary::<i32>()
        .iter()
        .map(|bytes| bytes.map(to_text).transpose())
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(ArrowError::CastError)?;
    Ok(Arc::new(StringArray::from(texts)))
}

/// A uuid may be stored as its 16 bytes, or as its 36 characters.
fn uuid_text(bytes: &[u8]) -> std::result::Result<String, String> {
    match ValueKind::Uuid.partition_value(Datum::Bytes(bytes.to_vec())) {
        Datum::Bytes(uuid) if uuid.len() == 16 => Ok(ValueKind::Uuid.text(&Datum::Bytes(uuid))),
        _ => Err(format!("a value has {} bytes", bytes.len())),
    }
}

fn wkt_text(bytes: &[u8]) -> std::result::Result<String, String> {
    let geometry = wkb::reader::read_wkb(bytes).map_err(|error| error.to_string())?;
    let mut text = String::new();
    wkt::to_wkt::write_geometry(&mut text, &geometry).map_err(|error| error.to_string())?;
    Ok(text)
}
