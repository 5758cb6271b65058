//! Iceberg's partition transforms, as functions.

use icesonde_functions::SqlType;

use super::error::{PlanError, Result, wrong_arguments};
use super::typed::TypedExpr;

fn is_width(argument: &TypedExpr) -> bool {
    argument.is_constant() && argument.data_type.is_integer()
}

/// Trino's own `truncate` takes a number and then a count of digits, and has no use for a constant before a column.
pub(crate) fn is_partition_transform(arguments: &[TypedExpr]) -> bool {
    let [first, second] = arguments else {
        return false;
    };
    let is_of_text = [first, second]
        .iter()
        .any(|argument| matches!(argument.data_type, SqlType::Varchar | SqlType::Varbinary));
    is_of_text
        || (is_width(first) && matches!(second.data_type, SqlType::Decimal { .. }))
        || (is_width(first) && !second.is_constant())
}

/// Spark writes the width first and Trino last. Of two whole constants, the first is the width.
pub(crate) fn iceberg_transform(
    name: &str,
    mut arguments: Vec<TypedExpr>,
    name_parts: usize,
) -> Result<TypedExpr> {
    let shown = name.trim_start_matches('$');
    match &arguments[..] {
        [first, second] if is_width(first) && is_width(second) && name_parts > 2 => {
            let detail =
                format!("Spark and Trino would take different numbers for the width of {shown}");
            return Err(PlanError::mistake(
                detail,
                format!("Write system.{shown}(width, value)."),
            ));
        }
        [first, _] if is_width(first) => {}
        [_, second] if is_width(second) => arguments.reverse(),
        _ => return Err(wrong_arguments(shown, &format!("{shown}(16, id)"))),
    }
    arguments[0] = arguments[0].clone().cast(&SqlType::Integer)?;
    TypedExpr::call(name, arguments)
}
