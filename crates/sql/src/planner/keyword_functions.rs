//! Plans the functions that have a syntax of their own, such as `EXTRACT` and `TRIM`.

use sqlparser::ast;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::scope::Scope;
use super::typed::TypedExpr;

/// The fields of `EXTRACT`, each of which is also the name of the function that gives it.
const EXTRACT_FIELDS: [&str; 17] = [
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "day_of_month",
    "day_of_week",
    "dow",
    "day_of_year",
    "doy",
    "year_of_week",
    "yow",
    "hour",
    "minute",
    "second",
    "timezone_hour",
    "timezone_minute",
];

impl ClausePlanner<'_> {
    /// Plans such a call, or returns `None` if the expression is not one.
    pub(super) fn plan_keyword_function(
        &mut self,
        expr: &ast::Expr,
        scope: &Scope,
    ) -> Result<Option<TypedExpr>> {
        use ast::Expr as Syntax;

        let no_unit = ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        let (name, arguments): (_, Vec<&Syntax>) = match expr {
            Syntax::AtTimeZone {
                timestamp,
                time_zone,
            } => ("at_timezone", vec![timestamp, time_zone]),
            Syntax::Extract { field, expr, .. } => (extract_function_name(field)?, vec![expr]),
            Syntax::Ceil { expr, field } if *field == no_unit => ("ceil", vec![expr]),
            Syntax::Floor { expr, field } if *field == no_unit => ("floor", vec![expr]),
            Syntax::Position { expr, r#in } => ("strpos", vec![r#in, expr]),
            Syntax::Substring {
                expr,
                substring_from: Some(start),
                substring_for,
                ..
            } => {
                let mut arguments = vec![&**expr, start];
                arguments.extend(substring_for.as_deref());
                ("substr", arguments)
            }
            Syntax::Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                let mut arguments = vec![&**expr];
                arguments.extend(trim_what.as_deref());
                arguments.extend(trim_characters.iter().flatten());
                (name, arguments)
            }
            Syntax::Overlay {
                expr,
                overlay_what,
                overlay_from,
                overlay_for,
            } => {
                let mut arguments = vec![&**expr, overlay_what, overlay_from];
                arguments.extend(overlay_for.as_deref());
                let arguments = self.plan_all(arguments, scope)?;
                return self.planner.call_datafusion_function("overlay", &arguments);
            }
            _ => return Ok(None),
        };
        self.plan_call(name, arguments, scope).map(Some)
    }
}

/// Returns the name of the function that gives a field of `EXTRACT`.
fn extract_function_name(field: &ast::DateTimeField) -> Result<&'static str> {
    let written = field.to_string().to_lowercase();
    EXTRACT_FIELDS
        .into_iter()
        .find(|name| *name == written)
        .ok_or_else(|| {
            let fields = EXTRACT_FIELDS.join(", ");
            PlanError::mistake(
                format!("EXTRACT has no field {field}"),
                format!("Use to_unixtime, millisecond, or one of {fields}."),
            )
        })
}
