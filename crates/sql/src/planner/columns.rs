//! Names of columns, and the fields and subscripts that follow them.

use icesonde_functions::{SqlType, SqlValue};
use sqlparser::ast;
use sqlparser::ast::{AccessExpr, Ident, Subscript};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::scope::{Scope, Visibility, choose_by_name};
use super::typed::TypedExpr;

impl ClausePlanner<'_> {
    pub(crate) fn plan_column(&mut self, parts: &[Ident], scope: &Scope) -> Result<TypedExpr> {
        let Some(found) = scope.find(parts)? else {
            return self
                .plan_select_alias(parts, scope)?
                .ok_or_else(|| scope.unknown_name_error(parts));
        };
        if found.field.visibility == Visibility::Ungrouped {
            let detail = format!(
                "{} is neither grouped nor in an aggregate",
                found.field.name
            );
            return Err(PlanError::mistake(
                detail,
                "Add it to GROUP BY, or put it in an aggregate such as arbitrary or max.",
            ));
        }
        let value = if found.is_outer {
            found.field.symbol.outer()
        } else {
            found.field.symbol.typed()
        };
        parts[found.parts..].iter().try_fold(value, named_field)
    }

    /// Spark lets `GROUP BY` and `HAVING` name an item of `SELECT`.
    fn plan_select_alias(&mut self, parts: &[Ident], scope: &Scope) -> Result<Option<TypedExpr>> {
        let [name] = parts else { return Ok(None) };
        let items = std::mem::take(&mut self.select_items);
        let aliased = items.iter().filter_map(|item| match item {
            ast::SelectItem::ExprWithAlias { expr, alias } => Some((&*alias.value, expr)),
            _ => None,
        });
        let planned = choose_by_name(name, aliased, |(alias, _)| alias)?
            .map(|(_, expr)| self.plan(expr, scope))
            .transpose();
        self.select_items = items;
        planned
    }

    pub(crate) fn plan_access_chain(
        &mut self,
        root: &ast::Expr,
        chain: &[AccessExpr],
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let name_of = |access: &AccessExpr| match access {
            AccessExpr::Dot(ast::Expr::Identifier(name)) => Some(name.clone()),
            _ => None,
        };
        // The first names may be a table's and its column's.
        let (mut value, rest) = match root {
            ast::Expr::Identifier(first) => {
                let parts: Vec<_> = [first.clone()]
                    .into_iter()
                    .chain(chain.iter().map_while(name_of))
                    .collect();
                let rest = &chain[parts.len() - 1..];
                (
                    self.plan(&ast::Expr::CompoundIdentifier(parts), scope)?,
                    rest,
                )
            }
            _ => (self.plan(root, scope)?, chain),
        };
        for access in rest {
            value = match access {
                _ if let Some(name) = name_of(access) => named_field(value, &name)?,
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    subscript(value, self.plan(index, scope)?)?
                }
                _ => {
                    return Err(PlanError::unsupported(
                        &format!("the access {access}"),
                        "For a part of an array, use slice.",
                    ));
                }
            };
        }
        Ok(value)
    }
}

fn named_field(row: TypedExpr, name: &Ident) -> Result<TypedExpr> {
    let SqlType::Row(fields) = &row.data_type else {
        let remedy = match row.data_type {
            SqlType::Varchar | SqlType::Json => {
                format!(
                    "For JSON or a variant, write json_extract_scalar(x, '$.{}').",
                    name.value
                )
            }
            SqlType::Map(..) => format!("For a map, write element_at(m, '{}').", name.value),
            _ => "Only a struct has fields.".to_owned(),
        };
        return Err(PlanError::mistake(
            format!(
                "{} has no field {}",
                row.data_type.with_article(),
                name.value
            ),
            remedy,
        )
        .at(name.span));
    };
    let named = fields
        .iter()
        .enumerate()
        .filter_map(|(place, field)| Some((place, field.name.as_deref()?)));
    match choose_by_name(name, named, |(_, own)| own)? {
        Some((place, _)) => row.field(place),
        None => Err(PlanError::mistake(
            format!("there is no field {}", name.value),
            format!("The struct is a {}.", row.data_type),
        )
        .at(name.span)),
    }
}

fn subscript(value: TypedExpr, index: TypedExpr) -> Result<TypedExpr> {
    match (&value.data_type, index.constant()) {
        (SqlType::Row(_), Some(SqlValue::Text(name))) => named_field(value, &Ident::new(name)),
        (SqlType::Row(_), Some(SqlValue::Integer(place @ 1..))) => {
            value.field(usize::try_from(place - 1).unwrap_or(usize::MAX - 1))
        }
        (SqlType::Array(_) | SqlType::Map(..), _) => {
            TypedExpr::call("$subscript", vec![value, index])
        }
        (other, _) => Err(PlanError::mistake(
            format!("{} cannot have this subscript", other.with_article()),
            "Arrays and maps have subscripts. For JSON, use json_extract.",
        )),
    }
}
