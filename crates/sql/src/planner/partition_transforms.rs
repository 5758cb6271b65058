//! Plans Iceberg's `bucket` and `truncate` transforms, which Spark and Trino call differently.

use icesonde_functions::SqlType;
use sqlparser::ast::Ident;

use super::error::{PlanError, Result, wrong_arguments};
use super::typed::TypedExpr;

/// Returns whether a name with dots is `system.bucket` or `system.truncate`, in any catalog. `name`
/// is the last of `name_parts`, in lower case.
pub(super) fn is_system_transform(name: &str, name_parts: &[Ident]) -> bool {
    let [.., schema, _] = name_parts else {
        return false;
    };
    schema.value.eq_ignore_ascii_case("system") && ["bucket", "truncate"].contains(&name)
}

/// Returns whether a plain `truncate` with these arguments means Iceberg's. Trino's own takes a
/// number and then a count of digits, and has no use for a constant before a column.
pub(super) fn fits_truncate_transform(arguments: &[TypedExpr]) -> bool {
    let [first, second] = arguments else {
        return false;
    };
    let has_text_or_bytes = arguments
        .iter()
        .any(|argument| matches!(argument.data_type, SqlType::Varchar | SqlType::Varbinary));
    let is_decimal_or_varies =
        matches!(second.data_type, SqlType::Decimal { .. }) || !second.is_constant();
    has_text_or_bytes || (can_be_width(first) && is_decimal_or_varies)
}

/// Calls our function for a transform, with the width first.
///
/// Spark writes the width first and Trino last. Of two whole constants, the first is the width,
/// unless the name has three parts or more, as both engines write it. That call is refused.
pub(super) fn call_transform(
    name: &str,
    mut arguments: Vec<TypedExpr>,
    name_part_count: usize,
) -> Result<TypedExpr> {
    let sql_name = name.trim_start_matches('$');
    match &arguments[..] {
        [first, second] if can_be_width(first) && can_be_width(second) && name_part_count > 2 => {
            return Err(PlanError::mistake(
                format!("Spark and Trino would take different numbers for the width of {sql_name}"),
                format!("Write system.{sql_name}(width, value)."),
            ));
        }
        [first, _] if can_be_width(first) => {}
        [_, second] if can_be_width(second) => arguments.reverse(),
        _ => return Err(wrong_arguments(sql_name, &format!("{sql_name}(16, id)"))),
    }
    arguments[0] = arguments[0].clone().cast(&SqlType::Integer)?;
    TypedExpr::call(name, arguments)
}

fn can_be_width(argument: &TypedExpr) -> bool {
    argument.is_constant() && argument.data_type.is_integer()
}
