//! Any Arrow value as exact text, written as the rest of the page writes it. Nested values are JSON.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Time64MicrosecondType,
    Time64NanosecondType, TimeUnit, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType, TimestampSecondType,
};
use arrow::util::display::array_value_to_string;
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind;
use icesonde_spec::value_kind::ValueKind;

use crate::arrays::UTC;

fn is_null(array: &dyn Array, row: usize) -> bool {
    array.is_null(row) || array.data_type().is_null()
}

/// `None` for a null.
pub fn text(array: &dyn Array, row: usize) -> Option<String> {
    if is_null(array, row) {
        return None;
    }
    Some(match (typed(array, row), array.as_string_opt::<i32>()) {
        (_, Some(strings)) => strings.value(row).to_owned(),
        (Some((kind, datum)), _) => kind.text(&datum),
        _ if array.data_type().is_nested() => {
            let mut out = String::new();
            write_json(array, row, &mut out);
            out
        }
        _ if matches!(array.data_type(), DataType::Timestamp(..))
            && let Ok(time) = array_value_to_string(array, row) =>
        {
            time.replacen('T', " ", 1)
        }
        _ => array_value_to_string(array, row).unwrap_or_else(|_| "(out of range)".to_owned()),
    })
}

/// A value that is not null, if it has a kind whose text Arrow would write in another way.
pub fn typed(array: &dyn Array, row: usize) -> Option<(ValueKind, Datum)> {
    use value_kind::TimeUnit::{Micros, Millis, Nanos};
    let bytes = |bytes: &[u8]| (ValueKind::Binary, Datum::Bytes(bytes.to_vec()));
    Some(match array.data_type() {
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
                TimeUnit::Second => (
                    Millis,
                    array
                        .as_primitive::<TimestampSecondType>()
                        .value(row)
                        .checked_mul(1000)?,
                ),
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
            (
                ValueKind::Timestamp {
                    unit,
                    utc: zone.is_some(),
                },
                Datum::Long(count),
            )
        }
        DataType::Binary => bytes(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => bytes(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => bytes(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary().value(row)),
        _ => return None,
    })
}

pub fn write_json_string(text: &str, out: &mut String) {
    out.push_str(&serde_json::to_string(text).unwrap_or_default());
}

/// Numbers keep every digit. NaN and the infinities become strings, and so do a map's keys.
pub(crate) fn write_json(array: &dyn Array, row: usize, out: &mut String) {
    let list = |items: ArrayRef, out: &mut String| {
        write_joined(['[', ']'], items.len(), out, &|item, out| {
            write_json(&items, item, out)
        })
    };
    match array.data_type() {
        _ if is_null(array, row) => out.push_str("null"),
        DataType::List(_) => list(array.as_list::<i32>().value(row), out),
        DataType::LargeList(_) => list(array.as_list::<i64>().value(row), out),
        DataType::FixedSizeList(..) => list(array.as_fixed_size_list().value(row), out),
        DataType::Struct(fields) => write_joined(['{', '}'], fields.len(), out, &|field, out| {
            write_member(
                fields[field].name(),
                array.as_struct().column(field),
                row,
                out,
            );
        }),
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            write_joined(['{', '}'], entries.len(), out, &|entry, out| {
                write_member(
                    &text(entries.column(0), entry).unwrap_or_default(),
                    entries.column(1),
                    entry,
                    out,
                );
            });
        }
        other if other.is_nested() => {
            write_json_string(&array_value_to_string(array, row).unwrap_or_default(), out)
        }
        other => {
            let text = text(array, row).unwrap_or_default();
            let is_bare = *other == DataType::Boolean
                || (other.is_numeric() && text.ends_with(|last: char| last.is_ascii_digit()));
            if is_bare {
                out.push_str(&text)
            } else {
                write_json_string(&text, out)
            }
        }
    }
}

pub fn write_member(name: &str, array: &dyn Array, row: usize, out: &mut String) {
    write_json_string(name, out);
    out.push(':');
    write_json(array, row, out);
}

/// `count` items between two brackets, with commas.
pub fn write_joined(
    [open, close]: [char; 2],
    count: usize,
    out: &mut String,
    item: &dyn Fn(usize, &mut String),
) {
    out.push(open);
    for index in 0..count {
        if index > 0 {
            out.push(',');
        }
        item(index, out);
    }
    out.push(close);
}
