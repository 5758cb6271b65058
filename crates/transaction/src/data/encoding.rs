//! A table's columns as the spec has Parquet store them.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeBinaryArray, ListArray, MapArray, StructArray,
};
use arrow::datatypes::{Field, Fields};
use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::arrays::check_readable;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::writing::decimal_length;
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{Type as Node, TypePtr};
use uuid::Uuid;

/// A scan gives variants and geometries as text, from which they would not come back the same.
pub(crate) fn check_writable(schema: &Schema) -> Result<()> {
    use PrimitiveType::{Other, Spatial, Unknown, Variant};
    let is_unwritable = |kind: &Type| match kind {
        Type::Struct(fields) => fields.is_empty(),
        other => matches!(
            other,
            Type::Primitive(Unknown | Variant | Spatial(_) | Other(_))
        ),
    };
    match schema
        .flatten()
        .iter()
        .find(|one| is_unwritable(&one.field.field_type))
    {
        Some(one) => {
            let detail = format!(
                "the column {} has the type {}, which is not written here",
                one.path, one.field.field_type
            );
            Err(Problem::new(Cause::Unsupported, detail).remedy("Make this change with an engine."))
        }
        None => schema.fields.iter().try_for_each(check_readable),
    }
}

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
    use PrimitiveType as P;
    let repetition = if field.required {
        Repetition::REQUIRED
    } else {
        Repetition::OPTIONAL
    };
    let children = nodes(field.field_type.children())?;
    let group = Node::group_type_builder(&field.name)
        .with_repetition(repetition)
        .with_id(Some(field.id));
    let (name, logical) = match &field.field_type {
        Type::Struct(_) => return group.with_fields(children).build(),
        Type::List(_) => ("list", LogicalType::List),
        Type::Map(_) => ("key_value", LogicalType::Map),
        Type::Primitive(primitive) => {
            let instant = |unit| {
                Some(LogicalType::timestamp(
                    matches!(primitive, P::Timestamptz | P::TimestamptzNs),
                    unit,
                ))
            };
            let (physical, logical, length) = match *primitive {
                P::Boolean => (Physical::BOOLEAN, None, -1),
                P::Int => (Physical::INT32, None, -1),
                P::Long => (Physical::INT64, None, -1),
                P::Float => (Physical::FLOAT, None, -1),
                P::Double => (Physical::DOUBLE, None, -1),
                P::Date => (Physical::INT32, Some(LogicalType::Date), -1),
                P::Time => (
                    Physical::INT64,
                    Some(LogicalType::time(false, TimeUnit::MICROS)),
                    -1,
                ),
                P::Timestamp | P::Timestamptz => (Physical::INT64, instant(TimeUnit::MICROS), -1),
                P::TimestampNs | P::TimestamptzNs => {
                    (Physical::INT64, instant(TimeUnit::NANOS), -1)
                }
                P::String => (Physical::BYTE_ARRAY, Some(LogicalType::String), -1),
                P::Uuid => (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Uuid), 16),
                P::Fixed(length) => (Physical::FIXED_LEN_BYTE_ARRAY, None, length as i32),
                P::Decimal { precision, scale } => {
                    let logical = Some(LogicalType::decimal(scale.into(), precision.into()));
                    match precision {
                        ..=9 => (Physical::INT32, logical, -1),
                        10..=18 => (Physical::INT64, logical, -1),
                        _ => (
                            Physical::FIXED_LEN_BYTE_ARRAY,
                            logical,
                            decimal_length(precision) as i32,
                        ),
                    }
                }
                _ => (Physical::BYTE_ARRAY, None, -1),
            };
            let leaf = Node::primitive_type_builder(&field.name, physical)
                .with_repetition(repetition)
                .with_id(Some(field.id));
            let leaf = match *primitive {
                P::Decimal { precision, scale } => leaf
                    .with_precision(precision.into())
                    .with_scale(scale.into()),
                _ => leaf,
            };
            return leaf.with_logical_type(logical).with_length(length).build();
        }
    };
    let repeated = Node::group_type_builder(name)
        .with_repetition(Repetition::REPEATED)
        .with_fields(children)
        .build()?;
    group
        .with_logical_type(Some(logical))
        .with_fields(vec![Arc::new(repeated)])
        .build()
}

/// Columns that have been [fitted](super::fit::fit), in the shape of [`parquet_schema`].
pub(super) fn stored(
    fields: &[NestedField],
    columns: &[ArrayRef],
) -> std::result::Result<(Fields, Vec<ArrayRef>), ArrowError> {
    let arrays = fields
        .iter()
        .zip(columns)
        .map(|(field, column)| stored_array(field, column));
    let arrays = arrays.collect::<std::result::Result<Vec<_>, _>>()?;
    let fields = fields
        .iter()
        .zip(&arrays)
        .map(|(field, array)| Field::new(&field.name, array.data_type().clone(), !field.required));
    Ok((fields.collect(), arrays))
}

fn stored_array(
    field: &NestedField,
    array: &ArrayRef,
) -> std::result::Result<ArrayRef, ArrowError> {
    let (children, nulls) = (field.field_type.children(), array.nulls().cloned());
    Ok(match &field.field_type {
        Type::Primitive(PrimitiveType::Uuid) => {
            let uuids = array
                .as_string::<i32>()
                .iter()
                .map(|text| Uuid::try_parse(text?).ok().map(Uuid::into_bytes));
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                uuids, 16,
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
            let (fields, members) = stored(children, array.as_struct().columns())?;
            Arc::new(StructArray::try_new(fields, members, nulls)?)
        }
        Type::List(_) => {
            let list = array.as_list::<i32>();
            let (fields, items) = stored(children, std::slice::from_ref(list.values()))?;
            Arc::new(ListArray::try_new(
                fields[0].clone(),
                list.offsets().clone(),
                items[0].clone(),
                nulls,
            )?)
        }
        Type::Map(_) => {
            let (fields, pair) = stored(children, array.as_map().entries().columns())?;
            let (entry, entries) = (
                Field::new_struct("key_value", fields.clone(), false),
                StructArray::try_new(fields, pair, None)?,
            );
            Arc::new(MapArray::try_new(
                Arc::new(entry),
                array.as_map().offsets().clone(),
                entries,
                nulls,
                false,
            )?)
        }
    })
}
