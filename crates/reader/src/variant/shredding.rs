//! Turns a variant column, shredded or not, into a column of JSON.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray, ListArray, StringArray, StructArray,
};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType, ToByteSlice};
use parquet_variant_compute::cast_to_variant;

use super::encoding::{
    DATE, Result, TIMESTAMP, TIMESTAMPTZ, UUID, VariantMetadata, invalid_variant, object_json,
};

const JSON_NULL: &str = "null";

/// Returns the JSON of each row. A null row stays null, and a row with no value is JSON's `null`.
/// It is an error if a value or its shredding breaks the variant spec.
pub(crate) fn variant_json(column: &StructArray) -> Result<ArrayRef> {
    let metadata = column
        .column_by_name("metadata")
        .ok_or_else(|| invalid_variant("has no metadata"))?;
    let metadata = to_binary(metadata)?;
    let group = VariantGroup::new(column)?;

    let row_json = |row| {
        if column.is_null(row) {
            return Ok(None);
        }
        let json = if metadata.is_null(row) {
            None
        } else {
            group.json(row, &VariantMetadata::new(metadata.value(row))?)?
        };
        Ok(Some(json.unwrap_or_else(|| JSON_NULL.to_owned())))
    };
    let texts = (0..column.len())
        .map(row_json)
        .collect::<Result<StringArray>>()?;
    Ok(Arc::new(texts))
}

fn to_binary(array: &ArrayRef) -> Result<BinaryArray> {
    Ok(cast(array, &DataType::Binary)?.as_binary().clone())
}

/// A `value` and a `typed_value`, of which a file may leave out either.
struct VariantGroup {
    nulls: Option<NullBuffer>,
    value: Option<BinaryArray>,
    typed_value: Option<TypedValueColumn>,
}

struct TypedValueColumn {
    /// The column as it is stored, which tells in which rows it has a value.
    stored: ArrayRef,
    shredded: Shredded,
}

enum Shredded {
    /// The primitives, each put back into the variant encoding.
    Scalars(BinaryArray),
    Array {
        lists: ListArray,
        element: Box<VariantGroup>,
    },
    /// The group of each shredded field, by the field's name.
    Object(Vec<(String, VariantGroup)>),
}

impl VariantGroup {
    fn new(array: &dyn Array) -> Result<Self> {
        let group = array
            .as_struct_opt()
            .ok_or_else(|| invalid_variant("is shredded into a field that is not a group"))?;
        let column = |name| {
            group
                .column_by_name(name)
                .filter(|column| !column.data_type().is_null())
        };

        let value = column("value").map(to_binary).transpose()?;
        let typed_value = match column("typed_value") {
            Some(stored) => Some(TypedValueColumn {
                stored: stored.clone(),
                shredded: Shredded::new(stored)?,
            }),
            None => None,
        };
        Ok(Self {
            nulls: group.nulls().cloned(),
            value,
            typed_value,
        })
    }

    /// Returns `None` for a value that is missing, as an object's field may be.
    fn json(&self, row: usize, metadata: &VariantMetadata) -> Result<Option<String>> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(None);
        }
        let value = match &self.value {
            Some(values) if values.is_valid(row) => Some(values.value(row)),
            _ => None,
        };
        let shredded = match &self.typed_value {
            Some(typed) if typed.stored.is_valid(row) => &typed.shredded,
            _ => return value.map(|value| metadata.value_json(value)).transpose(),
        };

        let json = match shredded {
            Shredded::Object(fields) => shredded_object_json(fields, value, row, metadata)?,
            _ if value.is_some() => {
                return Err(invalid_variant("has both a value and a typed value"));
            }
            Shredded::Scalars(values) => metadata.value_json(values.value(row))?,
            Shredded::Array { lists, element } => {
                shredded_array_json(lists, element, row, metadata)?
            }
        };
        Ok(Some(json))
    }
}

/// `unshredded` is the encoded object of the row's other fields, if it has any.
fn shredded_object_json(
    fields: &[(String, VariantGroup)],
    unshredded: Option<&[u8]>,
    row: usize,
    metadata: &VariantMetadata,
) -> Result<String> {
    let mut members = match unshredded {
        Some(object) => metadata.object_members(object)?,
        None => Vec::new(),
    };
    // The spec lets a shredded field, even a missing one, overrule another of its name.
    members.retain(|(key, _)| fields.iter().all(|(name, _)| name != key));
    for (name, field) in fields {
        if let Some(json) = field.json(row, metadata)? {
            members.push((name.as_str(), json));
        }
    }
    Ok(object_json(members))
}

fn shredded_array_json(
    lists: &ListArray,
    element: &VariantGroup,
    row: usize,
    metadata: &VariantMetadata,
) -> Result<String> {
    let offsets = lists.value_offsets();
    let mut elements = Vec::new();
    for index in offsets[row] as usize..offsets[row + 1] as usize {
        let json = element.json(index, metadata)?;
        elements.push(json.unwrap_or_else(|| JSON_NULL.to_owned()));
    }
    Ok(format!("[{}]", elements.join(",")))
}

impl Shredded {
    fn new(typed: &ArrayRef) -> Result<Self> {
        Ok(match typed.data_type() {
            DataType::Struct(fields) => {
                let mut groups = Vec::new();
                for (field, group) in fields.iter().zip(typed.as_struct().columns()) {
                    groups.push((field.name().clone(), VariantGroup::new(group)?));
                }
                Self::Object(groups)
            }
            DataType::List(_) => {
                let lists = typed.as_list::<i32>();
                Self::Array {
                    lists: lists.clone(),
                    element: Box::new(VariantGroup::new(lists.values())?),
                }
            }
            // The library would take a uuid for bytes, and has no room for a far date.
            DataType::FixedSizeBinary(16) => {
                let uuids = typed.as_fixed_size_binary().iter();
                Self::Scalars(
                    uuids
                        .map(|uuid| Some(encode_primitive(UUID, uuid?)))
                        .collect(),
                )
            }
            DataType::Date32 => Self::from_times::<Date32Type>(DATE, typed),
            DataType::Timestamp(TimeUnit::Microsecond, zone) => {
                let type_id = if zone.is_some() {
                    TIMESTAMPTZ
                } else {
                    TIMESTAMP
                };
                Self::from_times::<TimestampMicrosecondType>(type_id, typed)
            }
            _ => Self::Scalars(to_binary(cast_to_variant(typed)?.value_column())?),
        })
    }

    fn from_times<T: ArrowPrimitiveType>(type_id: u8, typed: &ArrayRef) -> Self {
        let encode =
            |count: Option<T::Native>| Some(encode_primitive(type_id, count?.to_byte_slice()));
        Self::Scalars(typed.as_primitive::<T>().iter().map(encode).collect())
    }
}

fn encode_primitive(type_id: u8, bytes: &[u8]) -> Vec<u8> {
    [&[type_id << 2], bytes].concat()
}
