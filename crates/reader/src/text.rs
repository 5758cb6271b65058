//! Writes any Arrow value as exact text, as the rest of the page writes it. Nested values are JSON.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    Time64MicrosecondType, Time64NanosecondType, TimeUnit, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType,
};
use arrow::util::display::array_value_to_string;
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind;
use icesonde_spec::value_kind::ValueKind;

use crate::arrays::UTC;

/// Whether a row's value is null, as every value of the null type is.
pub fn is_null(array: &dyn Array, row: usize) -> bool {
    array.is_null(row) || array.data_type().is_null()
}

/// Returns the exact text of a row's value, or `None` for a null.
pub fn value_text(array: &dyn Array, row: usize) -> Option<String> {
    if is_null(array, row) {
        return None;
    }
    if let Some(strings) = array.as_string_opt::<i32>() {
        return Some(strings.value(row).to_owned());
    }
    if let Some(integer) = integer_value(array, row) {
        return Some(integer.to_string());
    }
    if let Some(TypedDatum { kind, datum }) = typed_datum(array, row) {
        return Some(kind.text(&datum));
    }
    if array.data_type().is_nested() {
        let mut json = String::new();
        write_json(array, row, &mut json);
        return Some(json);
    }

    let is_timestamp = matches!(array.data_type(), DataType::Timestamp(..));
    Some(match array_value_to_string(array, row) {
        Ok(timestamp) if is_timestamp => timestamp.replacen('T', " ", 1),
        Ok(text) => text,
        Err(_) => "(out of range)".to_owned(),
    })
}

/// Returns a row's value if the array is of ints or longs. The row must not be null.
pub fn integer_value(array: &dyn Array, row: usize) -> Option<i64> {
    match array.data_type() {
        DataType::Int32 => Some(array.as_primitive::<Int32Type>().value(row).into()),
        DataType::Int64 => Some(array.as_primitive::<Int64Type>().value(row)),
        _ => None,
    }
}

/// A value, with the kind that says how it is written.
pub struct TypedDatum {
    /// How the value is to be understood, such as its unit or its scale.
    pub kind: ValueKind,
    /// The value, in the form in which Iceberg compares it.
    pub datum: Datum,
}

/// Returns a row's value with its kind, if Arrow would write its text in another way than the page
/// does. That is so for floats, decimals, dates, times and bytes. The row must not be null.
pub fn typed_datum(array: &dyn Array, row: usize) -> Option<TypedDatum> {
    use value_kind::TimeUnit::{Micros, Millis, Nanos};
    let bytes = |bytes: &[u8]| (ValueKind::Binary, Datum::Bytes(bytes.to_vec()));
    let (kind, datum) = match array.data_type() {
        DataType::Float32 => (
            ValueKind::Float,
            Datum::double(array.as_primitive::<Float32Type>().value(row).into()),
        ),
        DataType::Float64 => (
            ValueKind::Double,
            Datum::double(array.as_primitive::<Float64Type>().value(row)),
        ),
        DataType::Decimal128(_, scale @ 0..) => (
            ValueKind::Decimal {
                scale: *scale as u32,
            },
            Datum::Decimal(array.as_primitive::<Decimal128Type>().value(row)),
        ),
        DataType::Date32 => (
            ValueKind::Date,
            Datum::Long(array.as_primitive::<Date32Type>().value(row).into()),
        ),
        DataType::Time64(TimeUnit::Microsecond) => (
            ValueKind::Time(Micros),
            Datum::Long(array.as_primitive::<Time64MicrosecondType>().value(row)),
        ),
        DataType::Time64(TimeUnit::Nanosecond) => (
            ValueKind::Time(Nanos),
            Datum::Long(array.as_primitive::<Time64NanosecondType>().value(row)),
        ),
        DataType::Timestamp(unit, zone) if matches!(zone.as_deref(), None | Some(UTC | "UTC")) => {
            let (unit, count) = match unit {
                TimeUnit::Second => {
                    let seconds = array.as_primitive::<TimestampSecondType>().value(row);
                    (Millis, seconds.checked_mul(1000)?)
                }
                TimeUnit::Millisecond => (
                    Millis,
                    array.as_primitive::<TimestampMillisecondType>().value(row),
                ),
                TimeUnit::Microsecond => (
                    Micros,
                    array.as_primitive::<TimestampMicrosecondType>().value(row),
                ),
                TimeUnit::Nanosecond => (
                    Nanos,
                    array.as_primitive::<TimestampNanosecondType>().value(row),
                ),
            };
            let utc = zone.is_some();
            (ValueKind::Timestamp { unit, utc }, Datum::Long(count))
        }
        DataType::Binary => bytes(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => bytes(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => bytes(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary().value(row)),
        _ => return None,
    };
    Some(TypedDatum { kind, datum })
}

/// Appends `text` to `out` as a JSON string, with its quotes and escapes.
pub fn write_json_string(text: &str, out: &mut String) {
    out.push_str(&serde_json::to_string(text).unwrap_or_default());
}

/// Appends a row's value to `out` as JSON. Numbers keep every digit. NaN and the infinities become
/// strings, and so do a map's keys.
pub(crate) fn write_json(array: &dyn Array, row: usize, out: &mut String) {
    match array.data_type() {
        _ if is_null(array, row) => out.push_str("null"),
        DataType::List(_) => write_json_array(&array.as_list::<i32>().value(row), out),
        DataType::LargeList(_) => write_json_array(&array.as_list::<i64>().value(row), out),
        DataType::FixedSizeList(..) => {
            write_json_array(&array.as_fixed_size_list().value(row), out)
        }
        DataType::Struct(fields) => {
            let members = array.as_struct().columns();
            write_joined(['{', '}'], fields.len(), out, &|index, out| {
                write_json_member(fields[index].name(), &members[index], row, out);
            });
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            write_joined(['{', '}'], entries.len(), out, &|entry, out| {
                let key = value_text(entries.column(0), entry).unwrap_or_default();
                write_json_member(&key, entries.column(1), entry, out);
            });
        }
        other if other.is_nested() => {
            write_json_string(&array_value_to_string(array, row).unwrap_or_default(), out);
        }
        primitive => {
            let text = value_text(array, row).unwrap_or_default();
            let is_finite_number =
                primitive.is_numeric() && text.ends_with(|last: char| last.is_ascii_digit());
            if is_finite_number || *primitive == DataType::Boolean {
                out.push_str(&text);
            } else {
                write_json_string(&text, out);
            }
        }
    }
}

fn write_json_array(elements: &ArrayRef, out: &mut String) {
    write_joined(['[', ']'], elements.len(), out, &|index, out| {
        write_json(elements, index, out);
    });
}

/// Appends a member of a JSON object to `out`: `name`, a colon, and the row's value.
pub fn write_json_member(name: &str, array: &dyn Array, row: usize, out: &mut String) {
    write_json_string(name, out);
    out.push(':');
    write_json(array, row, out);
}

/// Appends `count` items to `out`, between two brackets and with commas. `write_item` is given the
/// index of each.
pub fn write_joined(
    [open, close]: [char; 2],
    count: usize,
    out: &mut String,
    write_item: &dyn Fn(usize, &mut String),
) {
    out.push(open);
    for index in 0..count {
        if index > 0 {
            out.push(',');
        }
        write_item(index, out);
    }
    out.push(close);
}
