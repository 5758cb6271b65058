//! Plans the names of columns, and the fields and subscripts that follow them.

use icesonde_functions::{SqlType, SqlValue};
use sqlparser::ast;
use sqlparser::ast::{AccessExpr, Ident, Subscript};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::scope::{Scope, Visibility, choose_by_name};
use super::typed::TypedExpr;

impl ClausePlanner<'_> {
    /// Plans a name with any number of dots: a column, perhaps after its table's name, and then
    /// fields of its rows.
    pub(super) fn plan_column(&mut self, parts: &[Ident], scope: &Scope) -> Result<TypedExpr> {
        let Some(resolved) = scope.find(parts)? else {
            let aliased_item = self.plan_select_alias(parts, scope)?;
            return aliased_item.ok_or_else(|| scope.unknown_name_error(parts));
        };
        let field = resolved.field;
        if field.visibility == Visibility::Ungrouped {
            return Err(PlanError::mistake(
                format!("{} is neither grouped nor in an aggregate", field.name),
                "Add it to GROUP BY, or put it in an aggregate such as arbitrary or max.",
            ));
        }

        let column = if resolved.is_outer {
            field.symbol.outer()
        } else {
            field.symbol.typed()
        };
        parts[resolved.part_count..]
            .iter()
            .try_fold(column, named_field)
    }

    /// Plans the item of `SELECT` with this alias, which Spark lets `GROUP BY` and `HAVING` name.
    fn plan_select_alias(&mut self, parts: &[Ident], scope: &Scope) -> Result<Option<TypedExpr>> {
        let [name] = parts else { return Ok(None) };

        // The item is planned with no aliases in sight, so that it cannot name itself.
        let items = std::mem::take(&mut self.select_items);
        let exprs_by_alias = items.iter().filter_map(|item| match item {
            ast::SelectItem::ExprWithAlias { expr, alias } => Some((&*alias.value, expr)),
            _ => None,
        });
        let planned = match choose_by_name(name, exprs_by_alias, |(alias, _)| alias)? {
            Some((_, expr)) => self.plan(expr, scope).map(Some),
            None => Ok(None),
        };
        self.select_items = items;
        planned
    }

    /// Plans a value with the fields and subscripts that follow it, as in `t.a[1].b`.
    pub(super) fn plan_access_chain(
        &mut self,
        root: &ast::Expr,
        mut chain: &[AccessExpr],
        scope: &Scope,
    ) -> Result<TypedExpr> {
        // The first names may be a table's and its column's.
        let mut value = if let ast::Expr::Identifier(first) = root {
            let mut parts = vec![first.clone()];
            parts.extend(chain.iter().map_while(accessed_name).cloned());
            chain = &chain[parts.len() - 1..];
            self.plan(&ast::Expr::CompoundIdentifier(parts), scope)?
        } else {
            self.plan(root, scope)?
        };

        for access in chain {
            value = match access {
                AccessExpr::Dot(ast::Expr::Identifier(name)) => named_field(value, name)?,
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

fn accessed_name(access: &AccessExpr) -> Option<&Ident> {
    match access {
        AccessExpr::Dot(ast::Expr::Identifier(name)) => Some(name),
        _ => None,
    }
}

fn named_field(row: TypedExpr, name: &Ident) -> Result<TypedExpr> {
    let SqlType::Row(fields) = &row.data_type else {
        return Err(not_a_struct(&row.data_type, &name.value).at(name.span));
    };
    let named_fields = fields
        .iter()
        .enumerate()
        .filter_map(|(index, field)| Some((index, field.name.as_deref()?)));
    match choose_by_name(name, named_fields, |(_, field_name)| field_name)? {
        Some((index, _)) => row.field(index),
        None => Err(PlanError::mistake(
            format!("there is no field {}", name.value),
            format!("The struct is a {}.", row.data_type),
        )
        .at(name.span)),
    }
}

fn not_a_struct(data_type: &SqlType, field_name: &str) -> PlanError {
    let detail = format!("{} has no field {field_name}", data_type.with_article());
    let remedy = match data_type {
        SqlType::Varchar | SqlType::Json => {
            format!("For JSON or a variant, write json_extract_scalar(x, '$.{field_name}').")
        }
        SqlType::Map(..) => format!("For a map, write element_at(m, '{field_name}')."),
        _ => "Only a struct has fields.".to_owned(),
    };
    PlanError::mistake(detail, remedy)
}

/// Plans `value[index]`. A struct takes a constant: a field's name, or its position from 1.
fn subscript(value: TypedExpr, index: TypedExpr) -> Result<TypedExpr> {
    match (&value.data_type, index.constant()) {
        (SqlType::Row(_), Some(SqlValue::Text(name))) => named_field(value, &Ident::new(name)),
        (SqlType::Row(_), Some(SqlValue::Integer(position @ 1..))) => {
            value.field(usize::try_from(position - 1).unwrap_or(usize::MAX - 1))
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
