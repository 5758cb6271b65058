//! From a primitive column as a file stores it to the table's type. Only promotions and other spellings of the same
//! value are allowed.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType, Decimal128Type, Float32Type, Float64Type, Int64Type, Time64NanosecondType, TimeUnit,
};
use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::schema::{NestedField, PrimitiveType};
use icesonde_spec::value_kind::ValueKind;

use crate::arrays::arrow_type;
use crate::variant::variant_json;

type Converted = std::result::Result<ArrayRef, ArrowError>;

/// ORC's timestamps are read as this, since no 64-bit unit holds them all.
pub(crate) const NANOS_AS_DECIMAL: DataType = DataType::Decimal128(38, 9);
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

pub(crate) fn convert(
    array: &ArrayRef,
    field: &NestedField,
    primitive: &PrimitiveType,
) -> Result<ArrayRef> {
    use DataType as D;
    let (stored, wanted) = (array.data_type(), arrow_type(&field.field_type));
    let is_bytes = matches!(stored, D::Utf8 | D::Binary | D::FixedSizeBinary(_));
    let converted = match (primitive, stored, &wanted) {
        (_, D::Null, _) | (_, _, D::Null) => Ok(new_null_array(&wanted, array.len())),
        (PrimitiveType::Variant, D::Struct(_), _) => variant_json(array.as_struct()),
        (PrimitiveType::Variant, ..) => return Err(mismatch(field, stored)),
        (PrimitiveType::Uuid, ..) if is_bytes => each_text(array, uuid_text),
        (PrimitiveType::Spatial(_), ..) if is_bytes => each_text(array, wkt_text),
        (_, D::Float16 | D::Float32, D::Float32 | D::Float64) | (_, D::Float64, D::Float64) => {
            cast(array, &wanted).map(with_canonical_nan)
        }
        _ if *stored == wanted => Ok(array.clone()),
        (_, _, D::Utf8 | D::Binary) if is_bytes => {
            cast(array, &D::Binary).and_then(|bytes| cast(&bytes, &wanted))
        }
        (
            _,
            D::Decimal128(_, scale) | D::Decimal256(_, scale),
            D::Decimal128(_, same) | D::Decimal256(_, same),
        ) if scale == same => cast(array, &wanted),
        (_, _, D::Int32 | D::Int64 | D::Date32 | D::Decimal128(_, 0)) if stored.is_integer() => {
            cast(array, &wanted)
        }
        (_, D::Int64, D::Time64(_) | D::Timestamp(..)) => {
            Ok(relabel(array.as_primitive(), wanted.clone()))
        }
        (_, D::Time64(TimeUnit::Nanosecond), D::Time64(TimeUnit::Microsecond))
            if array
                .as_primitive::<Time64NanosecondType>()
                .iter()
                .flatten()
                .any(|nanos| nanos % 1000 != 0) =>
        {
            let detail = format!(
                "its column {} has times with nanoseconds, which the type time cannot hold",
                field.name
            );
            return Err(
                Problem::new(Cause::BadInput, detail).remedy("Write the file with microseconds.")
            );
        }
        (_, D::Time32(from) | D::Time64(from), D::Time64(to))
        | (_, D::Timestamp(from, _), D::Timestamp(to, _)) => {
            rescale(array, nanos_in(*from), nanos_in(*to))
                .map(|counts| relabel(&counts, wanted.clone()))
        }
        (_, D::Date32, D::Timestamp(to, None)) => rescale(array, NANOS_PER_DAY, nanos_in(*to))
            .map(|counts| relabel(&counts, wanted.clone())),
        (_, &NANOS_AS_DECIMAL, D::Timestamp(to, _)) => {
            let counts = array
                .as_primitive::<Decimal128Type>()
                .try_unary(|nanos| in_units(nanos, nanos_in(*to)));
            counts.map(|counts| relabel(&counts, wanted.clone()))
        }
        _ => return Err(mismatch(field, stored)),
    };
    converted.map_err(|error| match error {
        ArrowError::ArithmeticOverflow(_) if wanted.is_temporal() => {
            let detail = format!(
                "its column {} has a time that is out of the range of {}",
                field.name, field.field_type
            );
            Problem::new(Cause::Unsupported, detail).remedy("Select the other columns.")
        }
        _ => crate::undecodable(
            &format!("as {}, its column {}", field.field_type, field.name),
            error,
        ),
    })
}

pub(crate) fn mismatch(field: &NestedField, stored: &DataType) -> Problem {
    let stored = stored.to_string().to_lowercase();
    let stored = if stored.starts_with("decimal") {
        &stored
    } else {
        stored.split('(').next().unwrap_or_default()
    };
    Problem::new(
        Cause::Corrupt,
        format!(
            "it stores {} as {stored}, which cannot be read as {}",
            field.name, field.field_type
        ),
    )
    .remedy("Select the other columns, or rewrite the file with the table's types.")
}

/// A value that does not fit is an error, never a null.
fn cast(array: &dyn Array, to: &DataType) -> Converted {
    cast_with_options(
        array,
        to,
        &CastOptions {
            safe: false,
            ..CastOptions::default()
        },
    )
}

/// Arrow orders a NaN whose sign bit is set below every number.
fn with_canonical_nan(array: ArrayRef) -> ArrayRef {
    match (
        array.as_primitive_opt::<Float32Type>(),
        array.as_primitive_opt::<Float64Type>(),
    ) {
        (Some(floats), _) if floats.values().iter().any(|one| one.is_nan()) => Arc::new(
            floats.unary::<_, Float32Type>(|one| if one.is_nan() { f32::NAN } else { one }),
        ),
        (_, Some(doubles)) if doubles.values().iter().any(|one| one.is_nan()) => Arc::new(
            doubles.unary::<_, Float64Type>(|one| if one.is_nan() { f64::NAN } else { one }),
        ),
        _ => array,
    }
}

pub(crate) fn nanos_in(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn in_units(nanos: i128, unit: i128) -> std::result::Result<i64, ArrowError> {
    nanos
        .div_euclid(unit)
        .try_into()
        .map_err(|_| ArrowError::ArithmeticOverflow(nanos.to_string()))
}

fn rescale(array: &ArrayRef, from: i128, to: i128) -> std::result::Result<Int64Array, ArrowError> {
    let is_narrow = matches!(array.data_type(), DataType::Date32 | DataType::Time32(_));
    let counts = cast(
        &if is_narrow {
            cast(array, &DataType::Int32)?
        } else {
            array.clone()
        },
        &DataType::Int64,
    )?;
    let counts = counts.as_primitive::<Int64Type>();
    // An infinite timestamp is the greatest count in any unit but nanoseconds.
    let keeps_infinity = from.min(to) > 1;
    let convert =
        |count: i64| match count.unsigned_abs() == i64::MAX.unsigned_abs() && keeps_infinity {
            true => Ok(count),
            false => in_units(i128::from(count) * from, to),
        };
    if from == to {
        Ok(counts.clone())
    } else {
        counts.try_unary(convert)
    }
}

/// `wanted` is a time or a timestamp, and `counts` are in its unit.
fn relabel(counts: &Int64Array, wanted: DataType) -> ArrayRef {
    use arrow::datatypes::{
        Time64MicrosecondType, TimestampMicrosecondType, TimestampNanosecondType,
    };
    match wanted {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => Arc::new(
            counts
                .reinterpret_cast::<TimestampNanosecondType>()
                .with_timezone_opt(zone),
        ),
        DataType::Timestamp(_, zone) => Arc::new(
            counts
                .reinterpret_cast::<TimestampMicrosecondType>()
                .with_timezone_opt(zone),
        ),
        DataType::Time64(TimeUnit::Nanosecond) => {
            Arc::new(counts.reinterpret_cast::<Time64NanosecondType>())
        }
        _ => Arc::new(counts.reinterpret_cast::<Time64MicrosecondType>()),
    }
}

fn each_text(
    array: &ArrayRef,
    text: fn(&[u8]) -> std::result::Result<String, String>,
) -> Converted {
    let bytes = cast(array, &DataType::Binary)?;
    let texts = bytes
        .as_binary::<i32>()
        .iter()
        .map(|one| one.map(text).transpose());
    Ok(Arc::new(StringArray::from(
        texts
            .collect::<std::result::Result<Vec<_>, _>>()
            .map_err(ArrowError::CastError)?,
    )))
}

fn uuid_text(bytes: &[u8]) -> std::result::Result<String, String> {
    match ValueKind::Uuid.partition_value(Datum::Bytes(bytes.to_vec())) {
        Datum::Bytes(bytes) if bytes.len() == 16 => Ok(ValueKind::Uuid.text(&Datum::Bytes(bytes))),
        _ => Err(format!("a value has {} bytes", bytes.len())),
    }
}

fn wkt_text(bytes: &[u8]) -> std::result::Result<String, String> {
    let (geometry, mut text) = (
        wkb::reader::read_wkb(bytes).map_err(|error| error.to_string())?,
        String::new(),
    );
    wkt::to_wkt::write_geometry(&mut text, &geometry).map_err(|error| error.to_string())?;
    Ok(text)
}
