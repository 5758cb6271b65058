//! The functions that have a syntax of their own.

use sqlparser::ast;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::scope::Scope;
use super::typed::TypedExpr;

impl<'a> ClausePlanner<'a> {
    /// The functions that have a syntax of their own.
    pub(crate) fn plan_keyword_function(
        &mut self,
        expr: &ast::Expr,
        scope: &Scope,
    ) -> Result<Option<TypedExpr>> {
        use ast::Expr as Syntax;
        let whole = ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        let (name, arguments): (_, Vec<&Syntax>) = match expr {
            Syntax::AtTimeZone {
                timestamp,
                time_zone,
            } => ("at_timezone".to_owned(), vec![timestamp, time_zone]),
            Syntax::Extract { field, expr, .. } => (extract_function_name(field)?, vec![expr]),
            Syntax::Ceil { expr, field } if *field == whole => ("ceil".to_owned(), vec![expr]),
            Syntax::Floor { expr, field } if *field == whole => ("floor".to_owned(), vec![expr]),
            Syntax::Position { expr, r#in } => ("strpos".to_owned(), vec![r#in, expr]),
            Syntax::Substring {
                expr,
                substring_from: Some(start),
                substring_for,
                ..
            } => (
                "substr".to_owned(),
                [&**expr, start]
                    .into_iter()
                    .chain(substring_for.as_deref())
                    .collect(),
            ),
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
                (
                    name.to_owned(),
                    [&**expr]
                        .into_iter()
                        .chain(trim_what.as_deref())
                        .chain(trim_characters.iter().flatten())
                        .collect(),
                )
            }
            Syntax::Overlay {
                expr,
                overlay_what,
                overlay_from,
                overlay_for,
            } => {
                let arguments = self.plan_all(
                    [&**expr, overlay_what, overlay_from]
                        .into_iter()
                        .chain(overlay_for.as_deref()),
                    scope,
                )?;
                return self.planner.call_datafusion_function("overlay", arguments);
            }
            _ => return Ok(None),
        };
        self.plan_call(&name, arguments, scope).map(Some)
    }
}

/// The function that gives a field of `EXTRACT`.
fn extract_function_name(field: &ast::DateTimeField) -> Result<String> {
    const FIELDS: [&str; 17] = [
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
    let name = field.to_string().to_lowercase();
    if FIELDS.contains(&&*name) {
        return Ok(name);
    }
    Err(PlanError::mistake(
        format!("EXTRACT has no field {field}"),
        format!(
            "Use to_unixtime, millisecond, or one of {}.",
            FIELDS.join(", ")
        ),
    ))
}
