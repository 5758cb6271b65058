//! Maps a table's columns to the Parquet types that the spec gives them.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeBinaryArray, ListArray, MapArray, StructArray,
};
use arrow::datatypes::{Field, Fields};
use arrow::error::ArrowError;
use icesonde_core::Result;
use icesonde_reader::arrays::check_readable;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::writing::decimal_length;
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{Type as Node, TypePtr};
use uuid::Uuid;

use crate::errors::needs_engine;

/// Parquet's length for a type that is not a fixed-length byte array.
const NO_LENGTH: i32 = -1;
const UUID_LENGTH: i32 = 16;

/// Fails if a column has a type that is not written here.
///
/// A scan gives variants and geometries as text, from which they would not come back the same.
pub(crate) fn check_writable(schema: &Schema) -> Result<()> {
    for column in schema.flatten() {
        if !is_writable(&column.field.field_type) {
            return Err(needs_engine(format!(
                "the column {} has the type {}, which Icesonde cannot write",
                column.path, column.field.field_type
            )));
        }
    }
    schema.fields.iter().try_for_each(check_readable)
}

fn is_writable(field_type: &Type) -> bool {
    use PrimitiveType::{Other, Spatial, Unknown, Variant};
    match field_type {
        Type::Struct(fields) => !fields.is_empty(),
        Type::Primitive(Unknown | Variant | Spatial(_) | Other(_)) => false,
        _ => true,
    }
}

/// The Parquet schema of a file with these columns, each with its field id.
pub(super) fn parquet_schema(fields: &[NestedField]) -> std::result::Result<TypePtr, ParquetError> {
    Node::group_type_builder("table")
        .with_fields(nodes(fields)?)
        .build()
        .map(Arc::new)
}

fn nodes(fields: &[NestedField]) -> std::result::Result<Vec<TypePtr>, ParquetError> {
    fields
        .iter()
        .map(|field| node(field).map(Arc::new))
        .collect()
}

fn node(field: &NestedField) -> std::result::Result<Node, ParquetError> {
    let children = nodes(field.field_type.children())?;
    let group = Node::group_type_builder(&field.name)
        .with_repetition(repetition(field))
        .with_id(Some(field.id));
    let (repeated_name, logical_type) = match &field.field_type {
        Type::Primitive(primitive) => return leaf_node(field, primitive),
        Type::Struct(_) => return group.with_fields(children).build(),
        Type::List(_) => ("list", LogicalType::List),
        Type::Map(_) => ("key_value", LogicalType::Map),
    };

    let repeated = Node::group_type_builder(repeated_name)
        .with_repetition(Repetition::REPEATED)
        .with_fields(children)
        .build()?;
    group
        .with_logical_type(Some(logical_type))
        .with_fields(vec![Arc::new(repeated)])
        .build()
}

fn leaf_node(
    field: &NestedField,
    primitive: &PrimitiveType,
) -> std::result::Result<Node, ParquetError> {
    let physical_type = physical_type(primitive);
    let length = match *primitive {
        PrimitiveType::Uuid => UUID_LENGTH,
        PrimitiveType::Fixed(length) => length as i32,
        PrimitiveType::Decimal { precision, .. }
            if physical_type == Physical::FIXED_LEN_BYTE_ARRAY =>
        {
            decimal_length(precision) as i32
        }
        _ => NO_LENGTH,
    };

    let mut leaf = Node::primitive_type_builder(&field.name, physical_type)
        .with_repetition(repetition(field))
        .with_id(Some(field.id));
    if let PrimitiveType::Decimal { precision, scale } = *primitive {
        leaf = leaf
            .with_precision(precision.into())
            .with_scale(scale.into());
    }
    leaf.with_logical_type(logical_type(primitive))
        .with_length(length)
        .build()
}

fn repetition(field: &NestedField) -> Repetition {
    if field.required {
        Repetition::REQUIRED
    } else {
        Repetition::OPTIONAL
    }
}

fn physical_type(primitive: &PrimitiveType) -> Physical {
    use PrimitiveType as P;
    match *primitive {
        P::Boolean => Physical::BOOLEAN,
        P::Int | P::Date => Physical::INT32,
        P::Long | P::Time => Physical::INT64,
        P::Timestamp | P::Timestamptz | P::TimestampNs | P::TimestamptzNs => Physical::INT64,
        P::Float => Physical::FLOAT,
        P::Double => Physical::DOUBLE,
        P::Uuid | P::Fixed(_) => Physical::FIXED_LEN_BYTE_ARRAY,
        P::Decimal { precision, .. } => match precision {
            ..=9 => Physical::INT32,
            10..=18 => Physical::INT64,
            _ => Physical::FIXED_LEN_BYTE_ARRAY,
        },
        _ => Physical::BYTE_ARRAY,
    }
}

fn logical_type(primitive: &PrimitiveType) -> Option<LogicalType> {
    use PrimitiveType as P;
    let is_utc = matches!(primitive, P::Timestamptz | P::TimestamptzNs);
    Some(match *primitive {
        P::Date => LogicalType::Date,
        P::Time => LogicalType::time(is_utc, TimeUnit::MICROS),
        P::Timestamp | P::Timestamptz => LogicalType::timestamp(is_utc, TimeUnit::MICROS),
        P::TimestampNs | P::TimestamptzNs => LogicalType::timestamp(is_utc, TimeUnit::NANOS),
        P::String => LogicalType::String,
        P::Uuid => LogicalType::Uuid,
        P::Decimal { precision, scale } => LogicalType::decimal(scale.into(), precision.into()),
        _ => return None,
    })
}

/// Arrow columns in the shape of [`parquet_schema`].
pub(super) struct StoredColumns {
    pub fields: Fields,
    pub arrays: Vec<ArrayRef>,
}

/// Converts columns that have been fitted to `fields`, for the Parquet writer.
pub(super) fn stored_columns(
    fields: &[NestedField],
    columns: &[ArrayRef],
) -> std::result::Result<StoredColumns, ArrowError> {
    let arrays = fields
        .iter()
        .zip(columns)
        .map(|(field, column)| stored_array(field, column))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let fields = fields
        .iter()
        .zip(&arrays)
        .map(|(field, array)| Field::new(&field.name, array.data_type().clone(), !field.required))
        .collect();
    Ok(StoredColumns { fields, arrays })
}

fn stored_array(
    field: &NestedField,
    array: &ArrayRef,
) -> std::result::Result<ArrayRef, ArrowError> {
    let children = field.field_type.children();
    let nulls = array.nulls().cloned();
    Ok(match &field.field_type {
        Type::Primitive(PrimitiveType::Uuid) => {
            let uuids = array
                .as_string::<i32>()
                .iter()
                .map(|text| Uuid::try_parse(text?).ok().map(Uuid::into_bytes));
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                uuids,
                UUID_LENGTH,
            )?)
        }
        Type::Primitive(PrimitiveType::Fixed(length)) => {
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                array.as_binary::<i32>().iter(),
                *length as i32,
            )?)
        }
        Type::Primitive(_) => array.clone(),
        Type::Struct(_) => {
            let members = stored_columns(children, array.as_struct().columns())?;
            Arc::new(StructArray::try_new(members.fields, members.arrays, nulls)?)
        }
        Type::List(_) => {
            let list = array.as_list::<i32>();
            let element = stored_columns(children, std::slice::from_ref(list.values()))?;
            Arc::new(ListArray::try_new(
                element.fields[0].clone(),
                list.offsets().clone(),
                element.arrays[0].clone(),
                nulls,
            )?)
        }
        Type::Map(_) => {
            let map = array.as_map();
            let key_value = stored_columns(children, map.entries().columns())?;
            let entry_field = Field::new_struct("key_value", key_value.fields.clone(), false);
            let entries = StructArray::try_new(key_value.fields, key_value.arrays, None)?;
            Arc::new(MapArray::try_new(
                Arc::new(entry_field),
                map.offsets().clone(),
                entries,
                nulls,
                false,
            )?)
        }
    })
}
