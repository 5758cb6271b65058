//! Parquet's types and statistics as people read them.

use std::collections::BTreeSet;

use icesonde_protocol::cell::Cell;
use icesonde_reader::parquet_bounds::{BoundSide, PlainBound, value_kind};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::schema::types::ColumnDescriptor;

/// Negative sizes, which only a damaged footer has, count as nothing.
pub(super) fn sum(values: impl Iterator<Item = i64>) -> u64 {
    values.fold(0, |sum, value| {
        sum.saturating_add(value.try_into().unwrap_or(0))
    })
}

fn listed(names: impl Iterator<Item = String>) -> Cell {
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
    if names.is_empty() {
        Cell::Missing
    } else {
        Cell::Text(names.join(", "))
    }
}

pub(super) fn codecs<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData>) -> Cell {
    listed(chunks.map(|chunk| chunk.compression_codec().to_string()))
}

pub(super) fn encodings<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData>) -> Cell {
    listed(
        chunks
            .flat_map(ColumnChunkMetaData::encodings)
            .map(|encoding| encoding.to_string()),
    )
}

fn unit_symbol(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::MILLIS => "ms",
        TimeUnit::MICROS => "µs",
        TimeUnit::NANOS => "ns",
    }
}

/// The physical type, and what annotates it.
pub(crate) fn type_name(column: &ColumnDescriptor) -> String {
    let zone = |is_utc| if is_utc { ", UTC" } else { "" };
    let logical = match (column.logical_type_ref(), column.converted_type()) {
        (_, ConvertedType::DECIMAL) => format!(
            "decimal({}, {})",
            column.type_precision(),
            column.type_scale()
        ),
        (Some(LogicalType::Time(time)), _) => format!("time({})", unit_symbol(time.unit)),
        (Some(LogicalType::Timestamp(time)), _) => {
            format!(
                "timestamp({}{})",
                unit_symbol(time.unit),
                zone(time.is_adjusted_to_u_t_c)
            )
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

fn bound_cell(column: &ColumnDescriptor, bound: Option<PlainBound>) -> Cell {
    Cell::or_missing(bound, |bound| {
        Cell::Code(value_kind(column).text(&bound.file_value(column)))
    })
}

pub(super) fn chunk_bound(chunk: &ColumnChunkMetaData, end: BoundSide) -> Cell {
    if let Some(area) = chunk
        .geo_statistics()
        .and_then(|statistics| statistics.bounding_box())
    {
        return Cell::Code(match end {
            BoundSide::Min => format!("({}, {})", area.get_xmin(), area.get_ymin()),
            BoundSide::Max => format!("({}, {})", area.get_xmax(), area.get_ymax()),
        });
    }
    bound_cell(chunk.column_descr(), PlainBound::of_chunk(chunk, end))
}

/// `page` must be below the index's page count.
pub(super) fn page_bound(
    column: &ColumnDescriptor,
    index: &ColumnIndexMetaData,
    page: usize,
    end: BoundSide,
) -> Cell {
    bound_cell(column, PlainBound::of_page(index, page, end))
}
