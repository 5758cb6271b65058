//! Lists the items of `SELECT`, with their names and with each `*` written out.

use std::collections::HashMap;

use icesonde_functions::SqlType;
use sqlparser::ast;
use sqlparser::ast::{
    AccessExpr, ExcludeSelectItem, Ident, SelectItem, SelectItemQualifiedWildcardKind, Spanned,
    Subscript, WildcardAdditionalOptions,
};

use super::canonical::{canonical, canonical_column};
use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::query_planner::QueryPlanner;
use super::scope::{Scope, ScopeField, Visibility, choose_by_name, is_same_name};
use super::symbol::Symbol;
use super::syntax::{identifiers, last_identifier, name_parts, position_literal};
use super::typed::TypedExpr;

/// One column of a `SELECT`'s result, before it is planned.
pub(super) struct OutputItem {
    /// The name that the column has in the result.
    pub name: String,
    source: OutputSource,
}

enum OutputSource {
    /// An expression gives the column.
    Written(Box<ast::Expr>),
    /// A `*` gives a column of the input.
    Column(Symbol),
}

impl OutputItem {
    /// Makes the item for an expression with no alias. It is named after the name that the
    /// expression ends in, or else as it is written.
    pub(super) fn unaliased(expr: &ast::Expr) -> Self {
        let last_name = match expr {
            ast::Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last() {
                Some(AccessExpr::Dot(ast::Expr::Identifier(name))) => Some(name),
                _ => None,
            },
            _ => name_parts(expr).last(),
        };
        let name = match last_name {
            Some(name) => name.value.clone(),
            None => expr.to_string(),
        };
        Self::named(name, expr)
    }

    fn named(name: String, expr: &ast::Expr) -> Self {
        Self {
            name,
            source: OutputSource::Written(expr.clone().into()),
        }
    }

    /// Returns its expression, or `None` for a column of the input that a `*` gives.
    pub(super) fn syntax(&self) -> Option<&ast::Expr> {
        match &self.source {
            OutputSource::Written(expr) => Some(expr),
            OutputSource::Column(_) => None,
        }
    }

    /// Returns its [canonical] form, by which a key that repeats it is recognized.
    pub(super) fn canonical(&self, scope: &Scope) -> ast::Expr {
        match &self.source {
            OutputSource::Written(expr) => canonical(expr, scope),
            OutputSource::Column(symbol) => canonical_column(symbol),
        }
    }
}

/// Returns the one of `items` that a number in `GROUP BY` or `ORDER BY` stands for, or `None` if
/// the key is not a whole number. It fails if no item has that position.
pub(super) fn by_position<'a, T>(
    key: &ast::Expr,
    items: &'a [T],
    clause_name: &str,
) -> Result<Option<&'a T>> {
    let digits = match key {
        ast::Expr::Nested(inner) => return by_position(inner, items, clause_name),
        ast::Expr::Value(ast::ValueWithSpan {
            value: ast::Value::Number(digits, _),
            ..
        }) => digits,
        _ => return Ok(None),
    };
    let Ok(position) = digits.parse::<u64>() else {
        return Ok(None);
    };

    if let Ok(position @ 1..) = usize::try_from(position)
        && let Some(item) = items.get(position - 1)
    {
        return Ok(Some(item));
    }
    let error = PlanError::mistake(
        format!("{clause_name} {position} names no column of SELECT"),
        format!("Count from 1 to {}.", items.len()),
    );
    Err(error.at(key.span()))
}

impl ClausePlanner<'_> {
    /// Plans an item's value. If the rows are grouped, a column from a `*` must be a key.
    pub(super) fn plan_item(&mut self, item: &OutputItem, scope: &Scope) -> Result<TypedExpr> {
        match (&item.source, &self.grouping) {
            (OutputSource::Written(expr), _) => self.plan(expr, scope),
            (OutputSource::Column(symbol), None) => Ok(symbol.typed()),
            (OutputSource::Column(symbol), Some(grouping)) => {
                grouping.key_for(symbol).ok_or_else(|| {
                    PlanError::mistake(
                        format!("* has {}, which is not grouped", item.name),
                        "Name the columns, or add it to GROUP BY.",
                    )
                })
            }
        }
    }
}

impl QueryPlanner<'_> {
    /// Returns an item for each column of the result, and fails if there is none. `fields` are
    /// those of `FROM`, and `scope` has them.
    pub(super) fn expand_select_items(
        &self,
        select: &ast::Select,
        fields: &[ScopeField],
        scope: &Scope,
    ) -> Result<Vec<OutputItem>> {
        let star = [SelectItem::Wildcard(WildcardAdditionalOptions::default())];
        let projection = if select.projection.is_empty() {
            &star
        } else {
            &select.projection[..]
        };

        let mut items = Vec::new();
        let mut occurrences = HashMap::<String, usize>::new();
        for written in projection {
            match written {
                SelectItem::ExprWithAlias { expr, alias } => {
                    items.push(OutputItem::named(alias.value.clone(), expr))
                }
                SelectItem::UnnamedExpr(expr) => {
                    let mut item = OutputItem::unaliased(expr);
                    // A column keeps the letter case in which it was defined.
                    let parts = name_parts(expr);
                    if let Some(resolved) = scope.find(parts)?
                        && resolved.part_count == parts.len()
                    {
                        item.name.clone_from(&resolved.field.name);
                    }

                    // An expression that comes again gets a number.
                    let count = occurrences.entry(expr.to_string()).or_default();
                    *count += 1;
                    if *count > 1 {
                        item.name = format!("{}_{count}", item.name);
                    }
                    items.push(item);
                }
                SelectItem::Wildcard(options) => {
                    let expanded = wildcard_items(fields.iter());
                    items.extend(apply_wildcard_options(expanded, options)?)
                }
                SelectItem::QualifiedWildcard(qualifier, options) => {
                    let expanded = self.expand_qualified_wildcard(qualifier, fields, scope)?;
                    items.extend(apply_wildcard_options(expanded, options)?)
                }
                SelectItem::ExprWithAliases { .. } => {
                    return Err(PlanError::unsupported(
                        "an item with several aliases",
                        "Give it one.",
                    ));
                }
            }
        }

        if items.is_empty() {
            return Err(PlanError::mistake(
                "SELECT has no columns",
                "Name a table in FROM, or leave out fewer columns.",
            ));
        }
        Ok(items)
    }

    /// Writes out `x.*` as the columns of the table `x`, or else as the fields of the struct `x`.
    fn expand_qualified_wildcard(
        &self,
        qualifier: &SelectItemQualifiedWildcardKind,
        fields: &[ScopeField],
        scope: &Scope,
    ) -> Result<Vec<OutputItem>> {
        let row = match qualifier {
            SelectItemQualifiedWildcardKind::ObjectName(name) => {
                let parts = identifiers(name);
                if fields.iter().any(|field| field.is_qualified_by(&parts)) {
                    let table_fields = fields.iter().filter(|field| field.is_qualified_by(&parts));
                    return Ok(wildcard_items(table_fields));
                }
                ast::Expr::CompoundIdentifier(parts)
            }
            SelectItemQualifiedWildcardKind::Expr(expr) => expr.clone(),
        };

        let value = ClausePlanner::new(self, "front of .*").plan(&row, scope)?;
        let SqlType::Row(row_fields) = value.data_type else {
            return Err(PlanError::mistake(
                format!("{row} is neither a table nor a struct"),
                "Leave out the .* after it.",
            )
            .at(row.span()));
        };

        let mut items = Vec::new();
        for (index, field) in row_fields.into_iter().enumerate() {
            let subscript = Subscript::Index {
                index: position_literal(index),
            };
            let access = ast::Expr::CompoundFieldAccess {
                root: ast::Expr::Nested(row.clone().into()).into(),
                access_chain: vec![AccessExpr::Subscript(subscript)],
            };
            let name = field.name.unwrap_or_else(|| format!("field{index}"));
            items.push(OutputItem::named(name, &access));
        }
        Ok(items)
    }
}

/// Returns an item for each of the fields that `*` gives.
fn wildcard_items<'a>(fields: impl Iterator<Item = &'a ScopeField>) -> Vec<OutputItem> {
    fields
        .filter(|field| field.visibility == Visibility::Shown)
        .map(|field| OutputItem {
            name: field.name.clone(),
            source: OutputSource::Column(field.symbol.clone()),
        })
        .collect()
}

/// Applies the `EXCLUDE`, `EXCEPT` and `REPLACE` that follow a `*`.
fn apply_wildcard_options(
    mut items: Vec<OutputItem>,
    options: &WildcardAdditionalOptions,
) -> Result<Vec<OutputItem>> {
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    for name in excluded.iter().filter_map(last_identifier) {
        remove_items(&mut items, name)?;
    }

    if let Some(except) = &options.opt_except {
        remove_items(&mut items, &except.first_element)?;
        for name in &except.additional_elements {
            remove_items(&mut items, name)?;
        }
    }

    if let Some(replace) = &options.opt_replace {
        for replacement in &replace.items {
            let name = &replacement.column_name;
            let item = choose_by_name(name, items.iter_mut(), |item| &item.name)?
                .ok_or_else(|| not_in_wildcard(name))?;
            item.source = OutputSource::Written(replacement.expr.clone().into());
        }
    }
    Ok(items)
}

/// Removes the items with exactly this name, or if there are none, those that have it in any case.
fn remove_items(items: &mut Vec<OutputItem>, name: &Ident) -> Result<()> {
    let count_before = items.len();
    if items.iter().any(|item| item.name == name.value) {
        items.retain(|item| item.name != name.value);
    } else {
        items.retain(|item| !is_same_name(&item.name, &name.value));
    }
    if items.len() == count_before {
        return Err(not_in_wildcard(name));
    }
    Ok(())
}

fn not_in_wildcard(name: &Ident) -> PlanError {
    let detail = format!("* has no column {}", name.value);
    PlanError::mistake(detail, "Name one that it has.").at(name.span)
}
