//! Parquet's types and statistics as people read them.

use std::collections::BTreeSet;

use icesonde_protocol::cell::Cell;
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use parquet::basic;
use parquet::basic::{ConvertedType, LogicalType, SortOrder, Type};
use parquet::data_type::AsBytes;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::{ColumnIndexMetaData, PrimitiveColumnIndex};
use parquet::schema::types::ColumnDescriptor;

const JULIAN_DAY_OF_1970: i64 = 2_440_588;

#[derive(Clone, Copy)]
pub(super) enum End {
    Min,
    Max,
}

/// Negative sizes, which only a damaged footer has, count as nothing.
pub(super) fn sum(values: impl Iterator<Item = i64>) -> u64 {
    values.fold(0, |sum, value| sum.saturating_add(value.try_into().unwrap_or(0)))
}

fn listed(names: impl Iterator<Item = String>) -> Cell {
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
    if names.is_empty() { Cell::Missing } else { Cell::Text(names.join(", ")) }
}

pub(super) fn codecs<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData>) -> Cell {
    listed(chunks.map(|chunk| chunk.compression_codec().to_string()))
}

pub(super) fn encodings<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData>) -> Cell {
    listed(chunks.flat_map(ColumnChunkMetaData::encodings).map(|encoding| encoding.to_string()))
}

fn time_unit(unit: basic::TimeUnit) -> (TimeUnit, &'static str) {
    match unit {
        basic::TimeUnit::MILLIS => (TimeUnit::Millis, "ms"),
        basic::TimeUnit::MICROS => (TimeUnit::Micros, "µs"),
        basic::TimeUnit::NANOS => (TimeUnit::Nanos, "ns"),
    }
}

/// The physical type, and what annotates it.
pub fn type_name(column: &ColumnDescriptor) -> String {
    let zone = |is_utc| if is_utc { ", UTC" } else { "" };
    let logical = match (column.logical_type_ref(), column.converted_type()) {
        (_, ConvertedType::DECIMAL) => format!("decimal({}, {})", column.type_precision(), column.type_scale()),
        (Some(LogicalType::Time(time)), _) => format!("time({})", time_unit(time.unit).1),
        (Some(LogicalType::Timestamp(time)), _) => {
            format!("timestamp({}{})", time_unit(time.unit).1, zone(time.is_adjusted_to_u_t_c))
        }
        (Some(LogicalType::Uuid), _) => "uuid".to_owned(),
        (Some(LogicalType::Float16), _) => "float16".to_owned(),
        (Some(LogicalType::Geometry(_)), _) => "geometry".to_owned(),
        (Some(LogicalType::Geography(_)), _) => "geography".to_owned(),
        (Some(LogicalType::Unknown), _) => "null".to_owned(),
        (_, ConvertedType::UTF8) => "string".to_owned(),
        (_, ConvertedType::NONE) => String::new(),
        (_, other) => other.to_string().to_lowercase(),
    };
    let physical = match column.physical_type() {
        Type::FIXED_LEN_BYTE_ARRAY => format!("FIXED[{}]", column.type_length()),
        other => other.to_string(),
    };
    format!("{physical} {logical}").trim_end().to_owned()
}

fn value_kind(column: &ColumnDescriptor) -> ValueKind {
    match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Time(time)), ..) => ValueKind::Time(time_unit(time.unit).0),
        (Some(LogicalType::Timestamp(time)), ..) => {
            ValueKind::Timestamp { unit: time_unit(time.unit).0, utc: time.is_adjusted_to_u_t_c }
        }
        (Some(LogicalType::Uuid), ..) => ValueKind::Uuid,
        (Some(LogicalType::Float16), ..) | (.., Type::FLOAT) => ValueKind::Float,
        (_, ConvertedType::DECIMAL, _) => u8::try_from(column.type_scale())
            .map_or(ValueKind::Opaque, |scale| ValueKind::Decimal { scale: scale.into() }),
        (_, ConvertedType::DATE, _) => ValueKind::Date,
        (_, ConvertedType::TIME_MILLIS, _) => ValueKind::Time(TimeUnit::Millis),
        (_, ConvertedType::TIME_MICROS, _) => ValueKind::Time(TimeUnit::Micros),
        (_, ConvertedType::TIMESTAMP_MILLIS, _) => ValueKind::Timestamp { unit: TimeUnit::Millis, utc: true },
        (_, ConvertedType::TIMESTAMP_MICROS, _) => ValueKind::Timestamp { unit: TimeUnit::Micros, utc: true },
        (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON, _) => ValueKind::String,
        (.., Type::INT96) => ValueKind::Timestamp { unit: TimeUnit::Nanos, utc: false },
        _ => ValueKind::Opaque,
    }
}

/// A plain-encoded statistic.
fn value(column: &ColumnDescriptor, bytes: &[u8]) -> Cell {
    let kind = value_kind(column);
    let is_decimal = matches!(kind, ValueKind::Decimal { .. });
    let decoded = || match column.physical_type() {
        Type::BOOLEAN => ValueKind::Boolean.decode_bound(bytes),
        Type::FLOAT | Type::DOUBLE => ValueKind::Double.decode_bound(bytes),
        Type::INT32 | Type::INT64 => match ValueKind::Integer.decode_bound(bytes)? {
            Datum::Long(unscaled) if is_decimal => Some(Datum::Decimal(unscaled.into())),
            _ if column.sort_order() == SortOrder::UNSIGNED => {
                Some(Datum::Decimal(bytes.iter().rev().fold(0, |all, byte| all << 8 | i128::from(*byte))))
            }
            signed => Some(signed),
        },
        Type::INT96 => {
            let (nanos, day) = bytes.split_first_chunk()?;
            let days = i64::from(i32::from_le_bytes(day.try_into().ok()?)) - JULIAN_DAY_OF_1970;
            days.checked_mul(86_400_000_000_000)?.checked_add(i64::from_le_bytes(*nanos)).map(Datum::Long)
        }
        _ if is_decimal => Datum::decimal(bytes),
        _ if kind == ValueKind::Float => Some(Datum::double(half::f16::from_le_bytes(bytes.try_into().ok()?).to_f64())),
        _ => None,
    };
    Cell::Code(kind.text(&decoded().unwrap_or_else(|| Datum::Bytes(bytes.to_vec()))))
}

pub(super) fn chunk_bound(chunk: &ColumnChunkMetaData, end: End) -> Cell {
    if let Some(area) = chunk.geo_statistics().and_then(|statistics| statistics.bounding_box()) {
        return Cell::Code(match end {
            End::Min => format!("({}, {})", area.get_xmin(), area.get_ymin()),
            End::Max => format!("({}, {})", area.get_xmax(), area.get_ymax()),
        });
    }
    let bytes = chunk.statistics().and_then(|statistics| match end {
        End::Min => statistics.min_bytes_opt(),
        End::Max => statistics.max_bytes_opt(),
    });
    Cell::or_missing(bytes, |bytes| value(chunk.column_descr(), bytes))
}

/// `page` must be below the index's page count.
pub(super) fn page_bound(column: &ColumnDescriptor, index: &ColumnIndexMetaData, page: usize, end: End) -> Cell {
    fn primitive<T: AsBytes>(index: &PrimitiveColumnIndex<T>, page: usize, end: End) -> Option<&[u8]> {
        match end {
            End::Min => index.min_value(page).map(AsBytes::as_bytes),
            End::Max => index.max_value(page).map(AsBytes::as_bytes),
        }
    }
    let bytes = match index {
        ColumnIndexMetaData::NONE => None,
        ColumnIndexMetaData::BOOLEAN(index) => primitive(index, page, end),
        ColumnIndexMetaData::INT32(index) => primitive(index, page, end),
        ColumnIndexMetaData::INT64(index) => primitive(index, page, end),
        ColumnIndexMetaData::INT96(index) => primitive(index, page, end),
        ColumnIndexMetaData::FLOAT(index) => primitive(index, page, end),
        ColumnIndexMetaData::DOUBLE(index) => primitive(index, page, end),
        ColumnIndexMetaData::BYTE_ARRAY(index) | ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(index) => match end {
            End::Min => index.min_value(page),
            End::Max => index.max_value(page),
        },
    };
    Cell::or_missing(bytes, |bytes| value(column, bytes))
}
