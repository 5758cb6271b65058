//! Replaces the primitive arrays inside columns, where a format's library decodes the wrong type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use icesonde_core::Result;

use crate::errors::undecodable_column;

type ReplaceLeaf<'a> = dyn FnMut(&ArrayRef) -> Result<ArrayRef> + 'a;

/// Rebuilds `columns` around new leaves. `replace` is called for each leaf in schema order, and
/// must keep its length. A struct with no fields is a leaf.
pub(super) fn map_leaves(columns: &[ArrayRef], replace: &mut ReplaceLeaf) -> Result<Vec<ArrayRef>> {
    columns
        .iter()
        .map(|column| map_column(column, replace))
        .collect()
}

fn map_column(column: &ArrayRef, replace: &mut ReplaceLeaf) -> Result<ArrayRef> {
    let nulls = column.nulls().cloned();
    match column.data_type() {
        DataType::Struct(fields) if !fields.is_empty() => {
            Ok(Arc::new(map_struct(column.as_struct(), replace)?))
        }
        DataType::List(element) => {
            let lists = column.as_list::<i32>();
            let values = map_column(lists.values(), replace)?;
            let element = with_type_of(element, &values);
            let rebuilt = ListArray::try_new(element, lists.offsets().clone(), values, nulls);
            Ok(Arc::new(rebuilt.map_err(undecodable_column)?))
        }
        DataType::Map(entry, is_sorted) => {
            let maps = column.as_map();
            let entries = map_struct(maps.entries(), replace)?;
            let entry = with_type_of(entry, &entries);
            let rebuilt =
                MapArray::try_new(entry, maps.offsets().clone(), entries, nulls, *is_sorted);
            Ok(Arc::new(rebuilt.map_err(undecodable_column)?))
        }
        _ => replace(column),
    }
}

fn map_struct(structs: &StructArray, replace: &mut ReplaceLeaf) -> Result<StructArray> {
    let children = map_leaves(structs.columns(), replace)?;
    let fields = structs
        .fields()
        .iter()
        .zip(&children)
        .map(|(field, child)| with_type_of(field, child))
        .collect();
    StructArray::try_new(fields, children, structs.nulls().cloned()).map_err(undecodable_column)
}

fn with_type_of(field: &Field, array: &dyn Array) -> FieldRef {
    Arc::new(field.clone().with_data_type(array.data_type().clone()))
}
