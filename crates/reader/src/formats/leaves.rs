//! Replaces the primitive arrays inside columns, for types that a format's library does not decode as they are wanted.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::datatypes::{DataType, FieldRef};
use icesonde_core::Result;

use crate::arrays::undecodable_column;

type Replace<'a> = dyn FnMut(&ArrayRef) -> Result<ArrayRef> + 'a;

/// `replace` is called for each leaf in schema order, and must keep its length. A struct with no fields is a leaf.
pub(super) fn map_leaves(columns: &[ArrayRef], replace: &mut Replace) -> Result<Vec<ArrayRef>> {
    columns
        .iter()
        .map(|column| map_column(column, replace))
        .collect()
}

fn map_column(column: &ArrayRef, replace: &mut Replace) -> Result<ArrayRef> {
    let nulls = column.nulls().cloned();
    Ok(match column.data_type() {
        DataType::Struct(fields) if !fields.is_empty() => {
            Arc::new(map_struct(column.as_struct(), replace)?)
        }
        DataType::List(element) => {
            let list = column.as_list::<i32>();
            let values = map_column(list.values(), replace)?;
            let element = retyped(element, &values);
            Arc::new(
                ListArray::try_new(element, list.offsets().clone(), values, nulls)
                    .map_err(undecodable_column)?,
            )
        }
        DataType::Map(entry, is_sorted) => {
            let map = column.as_map();
            let entries = map_struct(map.entries(), replace)?;
            let entry = retyped(entry, &entries);
            Arc::new(
                MapArray::try_new(entry, map.offsets().clone(), entries, nulls, *is_sorted)
                    .map_err(undecodable_column)?,
            )
        }
        _ => replace(column)?,
    })
}

fn map_struct(record: &StructArray, replace: &mut Replace) -> Result<StructArray> {
    let children = map_leaves(record.columns(), replace)?;
    let fields = record
        .fields()
        .iter()
        .zip(&children)
        .map(|(field, child)| retyped(field, child))
        .collect();
    StructArray::try_new(fields, children, record.nulls().cloned()).map_err(undecodable_column)
}

fn retyped(field: &FieldRef, array: &dyn Array) -> FieldRef {
    Arc::new(
        field
            .as_ref()
            .clone()
            .with_data_type(array.data_type().clone()),
    )
}
