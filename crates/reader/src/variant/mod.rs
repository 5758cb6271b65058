//! A variant column, shredded or not, as JSON.

mod encoding;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray, ListArray, StringArray, StructArray,
};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType, ToByteSlice};
use parquet_variant_compute::cast_to_variant;

use self::encoding::{
    DATE, Result, TIMESTAMP, TIMESTAMPTZ, UUID, VariantMetadata, invalid, object_json,
};

const NULL: &str = "null";

pub(crate) fn variant_json(column: &StructArray) -> Result<ArrayRef> {
    let metadata = binary(
        column
            .column_by_name("metadata")
            .ok_or_else(|| invalid("has no metadata"))?,
    )?;
    let group = VariantGroup::new(column)?;
    let json = |row| {
        if column.is_null(row) {
            return Ok(None);
        }
        let found = if metadata.is_null(row) {
            None
        } else {
            group.json(row, &VariantMetadata::new(metadata.value(row))?)?
        };
        Ok(Some(found.unwrap_or_else(|| NULL.to_owned())))
    };
    Ok(Arc::new(
        (0..column.len())
            .map(json)
            .collect::<Result<StringArray>>()?,
    ))
}

fn binary(array: &ArrayRef) -> Result<BinaryArray> {
    Ok(cast(array, &DataType::Binary)?.as_binary().clone())
}

/// A `value` and a `typed_value`, of which a file may leave out either.
struct VariantGroup {
    nulls: Option<NullBuffer>,
    value: Option<BinaryArray>,
    typed_value: Option<(ArrayRef, Shredded)>,
}

enum Shredded {
    /// In the variant encoding.
    Scalars(BinaryArray),
    Array(ListArray, Box<VariantGroup>),
    Object(Vec<(String, VariantGroup)>),
}

impl VariantGroup {
    fn new(array: &dyn Array) -> Result<Self> {
        let group = array
            .as_struct_opt()
            .ok_or_else(|| invalid("is shredded into a field that is not a group"))?;
        let part = |name| {
            group
                .column_by_name(name)
                .filter(|part| !part.data_type().is_null())
        };
        let shred =
            |typed: &ArrayRef| Shredded::new(typed).map(|shredded| (typed.clone(), shredded));
        Ok(Self {
            nulls: group.nulls().cloned(),
            value: part("value").map(binary).transpose()?,
            typed_value: part("typed_value").map(shred).transpose()?,
        })
    }

    /// `None` for a value that is missing, as an object's field may be.
    fn json(&self, row: usize, metadata: &VariantMetadata) -> Result<Option<String>> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(None);
        }
        let value = self
            .value
            .as_ref()
            .filter(|values| values.is_valid(row))
            .map(|values| values.value(row));
        let Some((_, shredded)) = self
            .typed_value
            .as_ref()
            .filter(|(typed, _)| typed.is_valid(row))
        else {
            return value.map(|value| metadata.json(value)).transpose();
        };
        Ok(Some(match shredded {
            Shredded::Object(fields) => {
                let mut members = value
                    .map(|rest| metadata.members(rest))
                    .transpose()?
                    .unwrap_or_default();
                // The spec lets a shredded field, even a missing one, overrule another of its name.
                members.retain(|(key, _)| fields.iter().all(|(name, _)| name != key));
                for (name, field) in fields {
                    members.extend(field.json(row, metadata)?.map(|json| (name.as_str(), json)));
                }
                object_json(members)
            }
            _ if value.is_some() => return Err(invalid("has both a value and a typed value")),
            Shredded::Scalars(values) => metadata.json(values.value(row))?,
            Shredded::Array(lists, element) => {
                let places =
                    lists.value_offsets()[row] as usize..lists.value_offsets()[row + 1] as usize;
                let json = |place| {
                    Ok(element
                        .json(place, metadata)?
                        .unwrap_or_else(|| NULL.to_owned()))
                };
                format!(
                    "[{}]",
                    places.map(json).collect::<Result<Vec<_>>>()?.join(",")
                )
            }
        }))
    }
}

impl Shredded {
    fn new(typed: &ArrayRef) -> Result<Self> {
        Ok(match typed.data_type() {
            DataType::Struct(fields) => {
                let groups = fields.iter().zip(typed.as_struct().columns());
                let named = groups
                    .map(|(field, group)| Ok((field.name().clone(), VariantGroup::new(group)?)));
                Self::Object(named.collect::<Result<_>>()?)
            }
            DataType::List(_) => {
                let lists = typed.as_list::<i32>();
                Self::Array(lists.clone(), Box::new(VariantGroup::new(lists.values())?))
            }
            // The library would take a uuid for bytes, and has no room for a far date.
            DataType::FixedSizeBinary(16) => Self::Scalars(
                typed
                    .as_fixed_size_binary()
                    .iter()
                    .map(|uuid| Some(primitive(UUID, uuid?)))
                    .collect(),
            ),
            DataType::Date32 => Self::of_counts::<Date32Type>(DATE, typed),
            DataType::Timestamp(TimeUnit::Microsecond, zone) => {
                Self::of_counts::<TimestampMicrosecondType>(
                    if zone.is_some() {
                        TIMESTAMPTZ
                    } else {
                        TIMESTAMP
                    },
                    typed,
                )
            }
            _ => Self::Scalars(binary(cast_to_variant(typed)?.value_column())?),
        })
    }

    fn of_counts<T: ArrowPrimitiveType>(type_id: u8, typed: &ArrayRef) -> Self {
        let encode = |count: Option<T::Native>| Some(primitive(type_id, count?.to_byte_slice()));
        Self::Scalars(typed.as_primitive::<T>().iter().map(encode).collect())
    }
}

fn primitive(type_id: u8, bytes: &[u8]) -> Vec<u8> {
    [&[type_id << 2], bytes].concat()
}
