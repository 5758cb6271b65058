//! A Parquet file's schema as Arrow reads it, and as stored fields.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use icesonde_core::Result;
use icesonde_spec::schema;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::ColumnDescPtr;

use crate::dictionaries::string_dictionary;
use crate::errors::undecodable;
use crate::file_schema::FileField;

/// Derives the Arrow schema that a file is decoded in, from its Parquet schema alone.
///
/// An INT96 is read in microseconds, which hold every year that it can, unless its field among
/// `wanted` is in nanoseconds.
pub(crate) fn reader_metadata(
    metadata: ParquetMetaData,
    wanted: &[NestedField],
) -> Result<ArrowReaderMetadata> {
    let undecodable_schema = |error| undecodable("the file's Parquet schema", error);
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let derived = ArrowReaderMetadata::try_new(Arc::new(metadata), options.clone())
        .map_err(undecodable_schema)?;
    if !derived.parquet_schema().columns().iter().any(is_int96) {
        return Ok(derived);
    }

    let schema = Schema::new(fields_with_int96_in_micros(&derived, wanted));
    ArrowReaderMetadata::try_new(
        derived.metadata().clone(),
        options.with_schema(Arc::new(schema)),
    )
    .map_err(undecodable_schema)
}

/// Has each of these top-level string fields decoded as a dictionary, if all its pages use one. The
/// ids are those that the file stores.
pub(super) fn with_dictionaries(
    plain: ArrowReaderMetadata,
    field_ids: &[i32],
) -> ArrowReaderMetadata {
    let mut fields = plain.schema().fields().to_vec();
    let mut has_changed = false;
    let parquet_schema = plain.parquet_schema();
    for leaf in 0..parquet_schema.num_columns() {
        let is_all_dictionary = |group: &RowGroupMetaData| {
            let chunk = group.columns().get(leaf);
            let encodings = chunk.and_then(ColumnChunkMetaData::page_encoding_stats_mask);
            encodings.is_some_and(|encodings| {
                encodings.is_only(Encoding::RLE_DICTIONARY)
                    || encodings.is_only(Encoding::PLAIN_DICTIONARY)
            })
        };
        if let Some(field) = fields.get_mut(parquet_schema.get_column_root_idx(leaf))
            && *field.data_type() == DataType::Utf8
            && field_id(field).is_some_and(|id| field_ids.contains(&id))
            && plain.metadata().row_groups().iter().all(is_all_dictionary)
        {
            *field = Arc::new(Field::clone(field).with_data_type(string_dictionary()));
            has_changed = true;
        }
    }
    if !has_changed {
        return plain;
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(plain.metadata().clone(), options).unwrap_or(plain)
}

fn is_int96(leaf: &ColumnDescPtr) -> bool {
    leaf.physical_type() == PhysicalType::INT96
}

fn fields_with_int96_in_micros(derived: &ArrowReaderMetadata, wanted: &[NestedField]) -> Fields {
    let wanted = schema::Schema::from_fields(wanted.to_vec());
    let wanted_in_nanos: Vec<_> = wanted
        .flatten()
        .into_iter()
        .map(|placed| placed.field)
        .filter(|field| {
            matches!(
                field.field_type,
                Type::Primitive(PrimitiveType::TimestampNs | PrimitiveType::TimestamptzNs)
            )
        })
        .collect();
    let keeps_nanos = |stored: &Field| match field_id(stored) {
        Some(id) => wanted_in_nanos.iter().any(|field| field.id == id),
        None => wanted_in_nanos
            .iter()
            .any(|field| field.name == *stored.name()),
    };

    let mut leaves = derived.parquet_schema().columns().iter();
    let mut leaf_type = |stored: &Field| {
        if leaves.next().is_some_and(is_int96) && !keeps_nanos(stored) {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        } else {
            stored.data_type().clone()
        }
    };
    let fields = derived.schema().fields().iter();
    fields
        .map(|field| with_leaf_types(field, &mut leaf_type))
        .collect()
}

/// Rebuilds a field with the type that `leaf_type` gives for each of its leaves, in schema order.
fn with_leaf_types(field: &Field, leaf_type: &mut dyn FnMut(&Field) -> DataType) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => {
            let members = members
                .iter()
                .map(|member| with_leaf_types(member, leaf_type));
            DataType::Struct(members.collect())
        }
        DataType::List(element) => DataType::List(with_leaf_types(element, leaf_type)),
        DataType::Map(entries, is_sorted) => {
            DataType::Map(with_leaf_types(entries, leaf_type), *is_sorted)
        }
        _ => leaf_type(field),
    };
    Arc::new(field.clone().with_data_type(data_type))
}

/// Returns a struct's members, a list's element, or a map's key and value.
pub(super) fn child_fields(field: &Field) -> &[FieldRef] {
    match field.data_type() {
        DataType::Struct(members) => members,
        DataType::List(element) => std::slice::from_ref(element),
        DataType::Map(entries, _) => child_fields(entries),
        _ => &[],
    }
}

fn field_id(field: &Field) -> Option<i32> {
    field
        .metadata()
        .get(PARQUET_FIELD_ID_META_KEY)?
        .parse()
        .ok()
}

/// Returns the type of each leaf at or under `fields`, in schema order.
pub(super) fn leaf_types(fields: &[FieldRef]) -> Vec<DataType> {
    let mut types = Vec::new();
    for field in fields {
        match child_fields(field) {
            [] => types.push(field.data_type().clone()),
            children => types.extend(leaf_types(children)),
        }
    }
    types
}

/// Describes a file's Arrow fields with the ids that it stores, before any name mapping.
pub(crate) fn file_fields(fields: &[FieldRef]) -> Vec<FileField> {
    fields.iter().map(|field| file_field(field)).collect()
}

fn file_field(field: &Field) -> FileField {
    let name = field.name();
    let id = field_id(field);
    match (field.data_type(), child_fields(field)) {
        (DataType::List(element), _) => FileField::list(name, id, file_field(element)),
        (DataType::Map(..), [key, value]) => {
            FileField::map(name, id, file_field(key), file_field(value))
        }
        (_, children) => FileField::new(name, id, file_fields(children)),
    }
}
