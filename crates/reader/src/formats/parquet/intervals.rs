//! The Parquet columns that hold a length of time, which are read as text.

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

use crate::formats::leaves::map_leaves;
use crate::promotion::nanos_in;
use crate::undecodable;

/// What comes before the message in Arrow's IPC format: a marker, and then a length of four bytes.
const IPC_MARKER: [u8; 4] = [0xff; 4];

#[derive(Debug, Clone, Copy)]
pub(crate) enum IntervalColumn {
    Interval,
    /// Parquet has no such type, so Arrow stores a plain INT64, and names the unit in a schema of its own.
    Duration(TimeUnit),
}

impl IntervalColumn {
    /// For each of the file's leaves.
    pub(crate) fn of_leaves(file: &FileMetaData) -> Vec<Option<Self>> {
        let leaves = file.schema_descr().columns();
        let mut units = duration_units(file)
            .filter(|units| units.len() == leaves.len())
            .into_iter()
            .flatten();
        let span = |leaf: &ColumnDescPtr| match (leaf.converted_type(), units.next().flatten()) {
            (ConvertedType::INTERVAL, _) => Some(Self::Interval),
            (ConvertedType::NONE | ConvertedType::INT_64, unit)
                if leaf.physical_type() == PhysicalType::INT64 =>
            {
                unit.map(Self::Duration)
            }
            _ => None,
        };
        leaves.iter().map(span).collect()
    }

    /// An interval must have been read [as bytes](with_intervals_as_bytes).
    fn text(self, leaf: &ArrayRef) -> ArrayRef {
        let texts: Option<StringArray> = match self {
            Self::Interval => leaf.as_fixed_size_binary_opt().map(|all| {
                all.iter()
                    .map(|one| Some(Interval::from_parquet(one?)?.to_string()))
                    .collect()
            }),
            Self::Duration(unit) => leaf.as_primitive_opt::<Int64Type>().map(|counts| {
                counts
                    .iter()
                    .map(|count| {
                        Some(Interval::of_nanos(i128::from(count?) * nanos_in(unit)).to_string())
                    })
                    .collect()
            }),
        };
        texts.map_or_else(|| leaf.clone(), |texts| Arc::new(texts))
    }
}

/// `spans` has one for each leaf of the columns.
pub(crate) fn with_intervals_as_text(
    columns: &[ArrayRef],
    spans: &[Option<IntervalColumn>],
) -> Result<Vec<ArrayRef>> {
    if spans.iter().all(Option::is_none) {
        return Ok(columns.to_vec());
    }
    let mut spans = spans.iter().copied();
    map_leaves(columns, &mut |leaf| {
        Ok(spans
            .next()
            .flatten()
            .map_or_else(|| leaf.clone(), |span| span.text(leaf)))
    })
}

/// For each leaf of the file's Arrow schema. Arrow's own conversion of a schema panics on one that it does not know.
fn duration_units(file: &FileMetaData) -> Option<Vec<Option<TimeUnit>>> {
    fn visit(field: arrow_ipc::Field, units: &mut Vec<Option<TimeUnit>>) {
        match field.children().filter(|children| !children.is_empty()) {
            Some(children) => children.iter().for_each(|child| visit(child, units)),
            None => units.push(field.type_as_duration().and_then(
                |duration| match duration.unit() {
                    arrow_ipc::TimeUnit::SECOND => Some(TimeUnit::Second),
                    arrow_ipc::TimeUnit::MILLISECOND => Some(TimeUnit::Millisecond),
                    arrow_ipc::TimeUnit::MICROSECOND => Some(TimeUnit::Microsecond),
                    arrow_ipc::TimeUnit::NANOSECOND => Some(TimeUnit::Nanosecond),
                    _ => None,
                },
            )),
        }
    }
    let pair = file
        .key_value_metadata()?
        .iter()
        .find(|pair| pair.key == ARROW_SCHEMA_META_KEY)?;
    let bytes = BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?;
    let message = bytes.strip_prefix(&IPC_MARKER).unwrap_or(&bytes).get(4..)?;
    let mut units = Vec::new();
    arrow_ipc::root_as_message(message)
        .ok()?
        .header_as_schema()?
        .fields()?
        .iter()
        .for_each(|one| visit(one, &mut units));
    Some(units)
}

/// The `parquet` crate would drop an interval's months.
pub(crate) fn with_intervals_as_bytes(metadata: ParquetMetaData) -> Result<ParquetMetaData> {
    let file = metadata.file_metadata();
    if file
        .schema_descr()
        .columns()
        .iter()
        .all(|leaf| leaf.converted_type() != ConvertedType::INTERVAL)
    {
        return Ok(metadata);
    }
    let root = unannotated(&file.schema_descr().root_schema_ptr());
    let schema =
        SchemaDescriptor::new(root.map_err(|error| undecodable("its Parquet schema", error))?);
    let file = FileMetaData::new(
        file.version(),
        file.num_rows(),
        None,
        None,
        Arc::new(schema),
        file.column_orders().cloned(),
    );
    Ok(ParquetMetaDataBuilder::new(file)
        .set_row_groups(metadata.row_groups().to_vec())
        .build())
}

fn unannotated(node: &TypePtr) -> std::result::Result<TypePtr, ParquetError> {
    Ok(Arc::new(match &**node {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields
                .iter()
                .map(unannotated)
                .collect::<std::result::Result<_, _>>()?,
        },
        Type::PrimitiveType {
            basic_info: own,
            physical_type,
            type_length,
            ..
        } if own.converted_type() == ConvertedType::INTERVAL => {
            Type::primitive_type_builder(own.name(), *physical_type)
                .with_length(*type_length)
                .with_repetition(own.repetition())
                .with_id(own.has_id().then(|| own.id()))
                .build()?
        }
        _ => return Ok(node.clone()),
    }))
}
