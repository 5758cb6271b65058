//! String columns that stay dictionaries, so that a repeated value is not copied for every row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::take;
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use arrow::error::ArrowError;

/// Returns the Arrow type of a string column that stays a dictionary.
pub(crate) fn string_dictionary() -> DataType {
    DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
}

/// Returns `schema` with the types of `columns`, which differ only where one is a dictionary.
pub(crate) fn schema_for(schema: &SchemaRef, columns: &[ArrayRef]) -> SchemaRef {
    let is_dictionary = |column: &ArrayRef| column.as_any_dictionary_opt().is_some();
    if !columns.iter().any(is_dictionary) {
        return schema.clone();
    }
    with_types_of(schema, columns)
}

fn with_types_of(schema: &Schema, columns: &[ArrayRef]) -> SchemaRef {
    let fields = schema.fields().iter().zip(columns).map(|(field, column)| {
        let data_type = column.data_type().clone();
        field.as_ref().clone().with_data_type(data_type)
    });
    Arc::new(Schema::new(Fields::from_iter(fields)))
}

/// Makes plain strings of each dictionary that has more than one value for every two rows. Every
/// batch carries its whole dictionary, which would then be the larger form.
pub(crate) fn expand_sparse(batch: RecordBatch) -> Result<RecordBatch, ArrowError> {
    let mut columns = batch.columns().to_vec();
    let mut has_changed = false;
    for column in &mut columns {
        if let Some(dictionary) = column.as_any_dictionary_opt()
            && dictionary.values().len() > dictionary.len() / 2
        {
            *column = take(dictionary.values(), dictionary.keys(), None)?;
            has_changed = true;
        }
    }
    if !has_changed {
        return Ok(batch);
    }
    RecordBatch::try_new(with_types_of(batch.schema_ref(), &columns), columns)
}
