//! Writes Parquet's types and statistics as people read them.

use std::collections::BTreeSet;

use icesonde_protocol::cell::Cell;
use icesonde_reader::parquet_bounds::{BoundSide, PlainBound, value_kind};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::schema::types::ColumnDescriptor;

/// Adds up sizes. Negative ones, which only a damaged footer has, count as nothing.
pub(super) fn total_size(sizes: impl Iterator<Item = i64>) -> u64 {
    sizes.fold(0, |sum, size| {
        sum.saturating_add(size.try_into().unwrap_or(0))
    })
}

/// Joins texts with commas. With none, the cell is missing.
pub(super) fn list_cell(texts: Vec<String>) -> Cell {
    if texts.is_empty() {
        Cell::Missing
    } else {
        Cell::Text(texts.join(", "))
    }
}

/// Lists the distinct compression codecs of these chunks, in alphabetical order.
pub(super) fn codecs<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData>) -> Cell {
    let names: BTreeSet<_> = chunks
        .map(|chunk| chunk.compression_codec().to_string())
        .collect();
    list_cell(Vec::from_iter(names))
}

/// Lists the distinct encodings of these chunks, in alphabetical order.
pub(super) fn encodings<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData>) -> Cell {
    let names: BTreeSet<_> = chunks
        .flat_map(ColumnChunkMetaData::encodings)
        .map(|encoding| encoding.to_string())
        .collect();
    list_cell(Vec::from_iter(names))
}

fn unit_symbol(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::MILLIS => "ms",
        TimeUnit::MICROS => "µs",
        TimeUnit::NANOS => "ns",
    }
}

/// Writes a column's physical type, followed by the logical type that annotates it, if any.
pub(super) fn type_name(column: &ColumnDescriptor) -> String {
    let physical = match column.physical_type() {
        Type::FIXED_LEN_BYTE_ARRAY => format!("FIXED[{}]", column.type_length()),
        other => other.to_string(),
    };
    let logical = logical_type_name(column);
    format!("{physical} {logical}").trim_end().to_owned()
}

fn logical_type_name(column: &ColumnDescriptor) -> String {
    match (column.logical_type_ref(), column.converted_type()) {
        (_, ConvertedType::DECIMAL) => format!(
            "decimal({}, {})",
            column.type_precision(),
            column.type_scale()
        ),
        (Some(LogicalType::Time(time)), _) => format!("time({})", unit_symbol(time.unit)),
        (Some(LogicalType::Timestamp(time)), _) => {
            let zone = if time.is_adjusted_to_u_t_c {
                ", UTC"
            } else {
                ""
            };
            format!("timestamp({}{zone})", unit_symbol(time.unit))
        }
        (Some(LogicalType::Uuid), _) => "uuid".to_owned(),
        (Some(LogicalType::Float16), _) => "float16".to_owned(),
        (Some(LogicalType::Geometry(_)), _) => "geometry".to_owned(),
        (Some(LogicalType::Geography(_)), _) => "geography".to_owned(),
        (Some(LogicalType::Unknown), _) => "null".to_owned(),
        (_, ConvertedType::UTF8) => "string".to_owned(),
        (_, ConvertedType::NONE) => String::new(),
        (_, other) => other.to_string().to_lowercase(),
    }
}

fn bound_cell(column: &ColumnDescriptor, bound: Option<PlainBound>) -> Cell {
    Cell::or_missing(bound, |bound| {
        Cell::Code(value_kind(column).text(&bound.file_value(column)))
    })
}

/// Shows a column chunk's bound or, for geospatial values, a corner of its bounding box.
pub(super) fn chunk_bound(chunk: &ColumnChunkMetaData, side: BoundSide) -> Cell {
    if let Some(statistics) = chunk.geo_statistics()
        && let Some(area) = statistics.bounding_box()
    {
        return Cell::Code(match side {
            BoundSide::Min => format!("({}, {})", area.get_xmin(), area.get_ymin()),
            BoundSide::Max => format!("({}, {})", area.get_xmax(), area.get_ymax()),
        });
    }
    bound_cell(
        chunk.column_descr(),
        PlainBound::from_column_chunk(chunk, side),
    )
}

/// Shows a page's bound. `page` must be below the index's page count.
pub(super) fn page_bound(
    column: &ColumnDescriptor,
    index: &ColumnIndexMetaData,
    page: usize,
    side: BoundSide,
) -> Cell {
    bound_cell(column, PlainBound::from_page(index, page, side))
}
