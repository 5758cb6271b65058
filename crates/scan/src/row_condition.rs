//! A condition that finds a result's row in the table again.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use icesonde_core::quoting::Engine;
use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_reader::text::value_text;
use icesonde_spec::reserved::row_position_fields;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::value_kind::ValueKind::{
    Boolean, Date, Decimal, Integer, String as Text, Time, Timestamp, Uuid,
};

/// These two keep the condition within a filter's limits.
const MAX_COLUMNS: usize = 40;
const MAX_TEXT_BYTES: usize = 1000;

/// Returns an SQL condition that holds for the first row of `row`.
///
/// It tests the identifier fields if the row has them all, or else `_file` and `_pos`, or else the
/// table's columns that can be compared exactly. It fails if the row has none of those.
pub fn condition_for_row(schema: &Schema, row: &RecordBatch) -> Result<String> {
    let test = |field: &NestedField| equality_sql(field, row, 0);
    let test_identifier = |id: &i32| test(schema.fields.iter().find(|field| field.id == *id)?);

    let by_identifiers: Option<Vec<_>> = schema
        .identifier_field_ids
        .iter()
        .map(test_identifier)
        .collect();
    let by_position: Option<Vec<_>> = row_position_fields().iter().map(test).collect();
    let by_values: Vec<_> = schema
        .fields
        .iter()
        .filter_map(test)
        .take(MAX_COLUMNS)
        .collect();

    let mut choices = [by_identifiers, by_position, Some(by_values)]
        .into_iter()
        .flatten();
    match choices.find(|tests| !tests.is_empty()) {
        Some(tests) => Ok(tests.join(" AND ")),
        None => {
            let detail = "the result has no column of the open table that can identify this row";
            Err(Problem::new(Cause::BadInput, detail)
                .with_remedy("Select the table's key too, or _file and _pos."))
        }
    }
}

/// Returns SQL that holds for this row's value of the column. It is `None` if `rows` lack the
/// column, if its type cannot be compared exactly, or if the value is too long.
pub(crate) fn equality_sql(field: &NestedField, rows: &RecordBatch, row: usize) -> Option<String> {
    let is_exact = matches!(
        field.field_type.value_kind(),
        Boolean | Integer | Decimal { .. } | Date | Time(_) | Timestamp { .. } | Text | Uuid
    );
    if !is_exact {
        return None;
    }

    let column = rows.column_by_name(&field.name)?;
    let dialect = EngineDialect {
        engine: Engine::Trino,
    };
    let name = dialect.identifier(&field.name);
    let is_unquoted = column.data_type().is_numeric() || *column.data_type() == DataType::Boolean;
    match value_text(column, row) {
        None => Some(format!("{name} IS NULL")),
        Some(value) if is_unquoted => Some(format!("{name} = {value}")),
        Some(value) if value.len() > MAX_TEXT_BYTES => None,
        Some(value) => Some(format!("{name} = {}", dialect.string_literal(&value))),
    }
}
