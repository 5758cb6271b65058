//! A condition that finds a result's row in the table again.

use arrow::array::RecordBatch;
use icesonde_core::quoting::Engine;
use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_reader::text::text;
use icesonde_spec::reserved::row_place_fields;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::value_kind::ValueKind::{
    Boolean, Date, Decimal, Integer, String as Text, Time, Timestamp, Uuid,
};

/// These two keep the condition within a filter's limits.
const MAX_COLUMNS: usize = 40;
const MAX_TEXT: usize = 1000;

/// By the identifier fields if `row` has them all, or else by each of the table's columns that can be compared exactly.
pub fn condition(schema: &Schema, row: &RecordBatch) -> Result<String> {
    let test = |field: &NestedField| equality(field, row, 0);
    let identifier = |id: &i32| test(schema.fields.iter().find(|field| field.id == *id)?);
    let choices = [
        schema
            .identifier_field_ids
            .iter()
            .map(identifier)
            .collect::<Option<Vec<_>>>()
            .unwrap_or_default(),
        row_place_fields()
            .iter()
            .map(test)
            .collect::<Option<_>>()
            .unwrap_or_default(),
        schema
            .fields
            .iter()
            .filter_map(test)
            .take(MAX_COLUMNS)
            .collect(),
    ];
    choices
        .into_iter()
        .find(|tests| !tests.is_empty())
        .map(|tests| tests.join(" AND "))
        .ok_or_else(|| {
            Problem::new(
                Cause::BadInput,
                "this row has no column of the open table that it could be found by",
            )
            .remedy("Select the table's key too, or _file and _pos.")
        })
}

/// SQL that holds for this row's value of the column. `None` if `rows` lack it, or it cannot be compared exactly.
pub(crate) fn equality(field: &NestedField, rows: &RecordBatch, row: usize) -> Option<String> {
    let dialect = EngineDialect(Engine::Trino);
    let (kind, name) = (field.field_type.value_kind(), dialect.name(&field.name));
    let is_exact = matches!(
        kind,
        Boolean | Integer | Decimal { .. } | Date | Time(_) | Timestamp { .. } | Text | Uuid
    );
    let column = rows.column_by_name(&field.name).filter(|_| is_exact)?;
    let is_bare = column.data_type().is_numeric()
        || *column.data_type() == arrow::datatypes::DataType::Boolean;
    match text(column, row) {
        None => Some(format!("{name} IS NULL")),
        Some(value) if is_bare => Some(format!("{name} = {value}")),
        Some(value) => {
            (value.len() <= MAX_TEXT).then(|| format!("{name} = {}", dialect.string(&value)))
        }
    }
}
