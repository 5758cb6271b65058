//! The functions that make a row and that take a field of one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Datum, make_array};
use arrow::buffer::NullBuffer;

use crate::function::{Function, RowArguments};
use crate::types::SqlType;

impl Function {
    /// The name of every [`Self::field`].
    pub const FIELD: &str = "field";

    /// Gives the function that makes a row of this type from its fields.
    pub fn row(result: SqlType) -> Self {
        let fields = if let SqlType::Row(fields) = &result {
            &fields[..]
        } else {
            &[]
        };
        let parameters = fields.iter().map(|field| field.data_type.clone()).collect();
        let function = Self::new("ROW", parameters, result, |call| {
            Ok(call.values.iter().copied().collect())
        });
        Self {
            takes_nulls: true,
            can_fail: false,
            ..function
        }
    }

    /// Gives the function that takes a field of a row. Its second argument is the field's index,
    /// from 0, and is a constant.
    pub fn field(row: SqlType, result: SqlType) -> Self {
        let body = |call: &RowArguments| Ok(call.list(0).get(call.integer(1) as usize).into());
        Self {
            kernel: Some(field_array),
            can_fail: false,
            ..Self::new(Self::FIELD, vec![row, SqlType::Integer], result, body)
        }
    }
}

/// Takes a field's whole array. Under a null row Arrow may keep any value, so the rows' nulls are
/// added to the field's.
fn field_array(_: &Function, arguments: &[&dyn Datum]) -> Option<ArrayRef> {
    let [rows, index] = *arguments else {
        return None;
    };
    let rows = rows.get().0.as_struct_opt()?;
    let index = *index
        .get()
        .0
        .as_primitive_opt::<arrow::datatypes::Int32Type>()?
        .values()
        .first()?;
    let field = rows.columns().get(index as usize)?;
    if rows.null_count() == 0 {
        return Some(Arc::clone(field));
    }
    let nulls = NullBuffer::union(rows.nulls(), field.nulls());
    field
        .to_data()
        .into_builder()
        .nulls(nulls)
        .build()
        .ok()
        .map(make_array)
}
