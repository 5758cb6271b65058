//! Turns the rows that Trino has sent into a batch, so that the grid sorts and exports them.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Decimal128Array, Float32Array, Float64Array, Int64Array, RecordBatch,
    StringArray,
};
use arrow::compute::kernels::cast_utils::parse_decimal;
use arrow::datatypes::{Decimal128Type, Field, Schema};
use icesonde_core::relation::TYPE_NAME;
use icesonde_core::{Cause, Problem, Result};
use icesonde_scan::row_buffer::gather_problem;

/// Makes one batch. Numbers and booleans keep their types, and any other value stays Trino's text.
pub(crate) fn trino_batch(
    columns: &[(String, String)],
    rows: &[Vec<Option<String>>],
) -> Result<RecordBatch> {
    let mut fields = Vec::new();
    let mut arrays = Vec::new();
    for (index, (name, type_name)) in columns.iter().enumerate() {
        let values = Vec::from_iter(rows.iter().map(|row| row.get(index)?.as_deref()));
        let array = typed_array(type_name, &values).ok_or_else(|| {
            let detail =
                format!("Trino sent a value for the column {name} that is not a valid {type_name}");
            Problem::new(Cause::Unsupported, detail).with_remedy("Cast the column to varchar.")
        })?;
        let mut field = Field::new(name, array.data_type().clone(), true);
        field
            .metadata_mut()
            .insert(TYPE_NAME.to_owned(), type_name.clone());
        fields.push(field);
        arrays.push(array);
    }
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).map_err(gather_problem)
}

/// Returns `None` if a value is not of the type.
fn typed_array(type_name: &str, values: &[Option<&str>]) -> Option<ArrayRef> {
    if let Some(arguments) = type_name.strip_prefix("decimal(") {
        return decimal_array(arguments.strip_suffix(')')?, values);
    }
    Some(match type_name {
        "tinyint" | "smallint" | "integer" | "bigint" => {
            Arc::new(Int64Array::from(parsed(values, |text| text.parse().ok())?))
        }
        "real" => Arc::new(Float32Array::from(parsed(values, |text| {
            text.parse().ok()
        })?)),
        "double" => Arc::new(Float64Array::from(parsed(values, |text| {
            text.parse().ok()
        })?)),
        "boolean" => Arc::new(BooleanArray::from(parsed(values, |text| {
            text.parse().ok()
        })?)),
        _ => Arc::new(StringArray::from(values.to_vec())),
    })
}

/// `arguments` are the type's precision and scale, as in `10, 2`.
fn decimal_array(arguments: &str, values: &[Option<&str>]) -> Option<ArrayRef> {
    let (precision, scale) = arguments.split_once(',')?;
    let precision = precision.trim().parse().ok()?;
    let scale = scale.trim().parse().ok()?;
    let unscaled = parsed(values, |text| {
        parse_decimal::<Decimal128Type>(text, precision, scale).ok()
    })?;
    let array = Decimal128Array::from(unscaled).with_precision_and_scale(precision, scale);
    Some(Arc::new(array.ok()?))
}

fn parsed<T>(values: &[Option<&str>], parse: impl Fn(&str) -> Option<T>) -> Option<Vec<Option<T>>> {
    let parse_unless_null = |value: &Option<&str>| match value {
        Some(text) => parse(text).map(Some),
        None => Some(None),
    };
    values.iter().map(parse_unless_null).collect()
}
