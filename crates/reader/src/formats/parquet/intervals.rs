//! Finds the Parquet columns that hold a length of time, and reads them as text.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::datatypes::{Int64Type, TimeUnit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use icesonde_core::Result;
use icesonde_spec::interval::Interval;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataBuilder};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};

use crate::errors::undecodable;
use crate::formats::leaves::map_leaves;
use crate::promotion::nanos_per_unit;

/// In Arrow's IPC format, a message comes after this marker and a length of four bytes.
const IPC_MARKER: [u8; 4] = [0xff; 4];

/// The way in which a leaf stores a length of time.
#[derive(Debug, Clone, Copy)]
pub(super) enum IntervalColumn {
    /// Parquet's INTERVAL has months, days and milliseconds in twelve bytes.
    Interval,
    /// Parquet has no such type, so Arrow stores a plain INT64, and names the unit in a schema of
    /// its own.
    Duration(TimeUnit),
}

impl IntervalColumn {
    /// Returns an item for each of the file's leaves, which is `None` for one of any other type.
    pub(super) fn for_each_leaf(file: &FileMetaData) -> Vec<Option<Self>> {
        let leaves = file.schema_descr().columns();
        let mut units = duration_units(file)
            .filter(|units| units.len() == leaves.len())
            .unwrap_or_default()
            .into_iter();

        let interval_of = |leaf: &ColumnDescPtr| {
            let unit = units.next().flatten();
            let is_int64 = leaf.physical_type() == PhysicalType::INT64;
            match leaf.converted_type() {
                ConvertedType::INTERVAL => Some(Self::Interval),
                ConvertedType::NONE | ConvertedType::INT_64 if is_int64 => unit.map(Self::Duration),
                _ => None,
            }
        };
        leaves.iter().map(interval_of).collect()
    }

    /// An interval must have been read [as bytes](with_intervals_as_bytes). A leaf of an unexpected
    /// type is left as it is.
    fn leaf_as_text(self, leaf: &ArrayRef) -> ArrayRef {
        let texts: StringArray = match self {
            Self::Interval if let Some(intervals) = leaf.as_fixed_size_binary_opt() => intervals
                .iter()
                .map(|bytes| Some(Interval::from_parquet(bytes?)?.to_string()))
                .collect(),
            Self::Duration(unit) if let Some(counts) = leaf.as_primitive_opt::<Int64Type>() => {
                let nanos = |count: i64| i128::from(count) * nanos_per_unit(unit);
                counts
                    .iter()
                    .map(|count| Some(Interval::from_nanos(nanos(count?)).to_string()))
                    .collect()
            }
            _ => return leaf.clone(),
        };
        Arc::new(texts)
    }
}

/// Turns the intervals and durations in `columns` into text. `intervals` has an item for each leaf.
pub(super) fn with_intervals_as_text(
    columns: &[ArrayRef],
    intervals: &[Option<IntervalColumn>],
) -> Result<Vec<ArrayRef>> {
    if intervals.iter().all(Option::is_none) {
        return Ok(columns.to_vec());
    }
    let mut intervals = intervals.iter();
    map_leaves(columns, &mut |leaf| match intervals.next() {
        Some(Some(interval)) => Ok(interval.leaf_as_text(leaf)),
        _ => Ok(leaf.clone()),
    })
}

/// Returns an item for each leaf of the Arrow schema that the file embeds, if it has one. Arrow's
/// own conversion of a schema is not used, as it panics on one that it does not know.
fn duration_units(file: &FileMetaData) -> Option<Vec<Option<TimeUnit>>> {
    let entry = file
        .key_value_metadata()?
        .iter()
        .find(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    let message = bytes.strip_prefix(&IPC_MARKER).unwrap_or(&bytes).get(4..)?;
    let schema = arrow_ipc::root_as_message(message)
        .ok()?
        .header_as_schema()?;

    let mut units = Vec::new();
    for field in schema.fields()? {
        push_duration_units(field, &mut units);
    }
    Some(units)
}

fn push_duration_units(field: arrow_ipc::Field, units: &mut Vec<Option<TimeUnit>>) {
    if let Some(children) = field.children()
        && !children.is_empty()
    {
        for child in children {
            push_duration_units(child, units);
        }
        return;
    }
    units.push(
        match field.type_as_duration().map(|duration| duration.unit()) {
            Some(arrow_ipc::TimeUnit::SECOND) => Some(TimeUnit::Second),
            Some(arrow_ipc::TimeUnit::MILLISECOND) => Some(TimeUnit::Millisecond),
            Some(arrow_ipc::TimeUnit::MICROSECOND) => Some(TimeUnit::Microsecond),
            Some(arrow_ipc::TimeUnit::NANOSECOND) => Some(TimeUnit::Nanosecond),
            _ => None,
        },
    );
}

/// Takes the INTERVAL annotations out of the schema, as the `parquet` crate would drop the months.
pub(super) fn with_intervals_as_bytes(metadata: ParquetMetaData) -> Result<ParquetMetaData> {
    let file = metadata.file_metadata();
    let leaves = file.schema_descr().columns();
    if leaves
        .iter()
        .all(|leaf| leaf.converted_type() != ConvertedType::INTERVAL)
    {
        return Ok(metadata);
    }

    let root = without_interval_annotations(&file.schema_descr().root_schema_ptr())
        .map_err(|error| undecodable("the file's Parquet schema", error))?;
    let file = FileMetaData::new(
        file.version(),
        file.num_rows(),
        None,
        None,
        Arc::new(SchemaDescriptor::new(root)),
        file.column_orders().cloned(),
    );
    Ok(ParquetMetaDataBuilder::new(file)
        .set_row_groups(metadata.row_groups().to_vec())
        .build())
}

fn without_interval_annotations(node: &TypePtr) -> std::result::Result<TypePtr, ParquetError> {
    let rebuilt = match &**node {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields
                .iter()
                .map(without_interval_annotations)
                .collect::<std::result::Result<_, _>>()?,
        },
        Type::PrimitiveType {
            basic_info,
            physical_type,
            type_length,
            ..
        } if basic_info.converted_type() == ConvertedType::INTERVAL => {
            Type::primitive_type_builder(basic_info.name(), *physical_type)
                .with_length(*type_length)
                .with_repetition(basic_info.repetition())
                .with_id(basic_info.has_id().then(|| basic_info.id()))
                .build()?
        }
        Type::PrimitiveType { .. } => return Ok(node.clone()),
    };
    Ok(Arc::new(rebuilt))
}
