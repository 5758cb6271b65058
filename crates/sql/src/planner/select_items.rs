//! The items of `SELECT`, with each `*` written out.

use std::collections::HashSet;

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
use super::typed::TypedExpr;

/// One column of a `SELECT`'s result.
pub struct OutputItem {
    pub name: String,
    source: OutputSource,
}

enum OutputSource {
    Written(Box<ast::Expr>),
    /// It comes from a `*`.
    Column(Symbol),
}

impl OutputItem {
    /// An expression with no alias. It is named after its last name, or else as it is written.
    pub(crate) fn unaliased(expr: &ast::Expr) -> Self {
        let last_name = match expr {
            ast::Expr::Identifier(name) => Some(name),
            ast::Expr::CompoundIdentifier(parts) => parts.last(),
            ast::Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last() {
                Some(AccessExpr::Dot(ast::Expr::Identifier(name))) => Some(name),
                _ => None,
            },
            _ => None,
        };
        Self::named(
            last_name.map_or_else(|| expr.to_string(), |name| name.value.clone()),
            expr,
        )
    }

    fn named(name: String, expr: &ast::Expr) -> Self {
        Self {
            name,
            source: OutputSource::Written(expr.clone().into()),
        }
    }

    pub(crate) fn syntax(&self) -> Option<&ast::Expr> {
        if let OutputSource::Written(expr) = &self.source {
            Some(expr)
        } else {
            None
        }
    }

    /// See [`canonical`].
    pub(crate) fn canonical(&self, scope: &Scope) -> ast::Expr {
        match &self.source {
            OutputSource::Written(expr) => canonical(expr, scope),
            OutputSource::Column(symbol) => canonical_column(symbol),
        }
    }
}

/// The one of `items` that a number in `GROUP BY` or `ORDER BY` stands for.
pub(crate) fn by_position<'a, T>(
    key: &ast::Expr,
    items: &'a [T],
    clause: &str,
) -> Result<Option<&'a T>> {
    let digits = match key {
        ast::Expr::Nested(inner) => return by_position(inner, items, clause),
        ast::Expr::Value(ast::ValueWithSpan {
            value: ast::Value::Number(digits, _),
            ..
        }) => digits,
        _ => return Ok(None),
    };
    let Ok(position) = digits.parse::<u64>() else {
        return Ok(None);
    };
    let item = usize::try_from(position)
        .ok()
        .and_then(|position| items.get(position.checked_sub(1)?));
    let missing = || {
        PlanError::mistake(
            format!("{clause} {position} names no column of SELECT"),
            format!("Count from 1 to {}.", items.len()),
        )
    };
    item.map(Some).ok_or_else(|| missing().at(key.span()))
}

impl ClausePlanner<'_> {
    pub(crate) fn plan_item(&mut self, item: &OutputItem, scope: &Scope) -> Result<TypedExpr> {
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
    /// `fields` are those of `FROM`, and `scope` has them.
    pub(super) fn expand_select_items(
        &self,
        select: &ast::Select,
        fields: &[ScopeField],
        scope: &Scope,
    ) -> Result<Vec<OutputItem>> {
        let star = [SelectItem::Wildcard(WildcardAdditionalOptions::default())];
        let mut items = Vec::new();
        let mut written_names = HashSet::new();
        for written in if select.projection.is_empty() {
            &star
        } else {
            &select.projection[..]
        } {
            match written {
                SelectItem::ExprWithAlias { expr, alias } => {
                    items.push(OutputItem::named(alias.value.clone(), expr))
                }
                SelectItem::UnnamedExpr(expr) => {
                    let mut item = OutputItem::unaliased(expr);
                    let parts = match expr {
                        ast::Expr::Identifier(name) => std::slice::from_ref(name),
                        ast::Expr::CompoundIdentifier(parts) => parts,
                        _ => &[],
                    };
                    if let Some(found) = scope
                        .find(parts)?
                        .filter(|found| found.parts == parts.len())
                    {
                        item.name.clone_from(&found.field.name);
                    }
                    // An expression that comes again gets a number.
                    let text = expr.to_string();
                    if let Some(number) = (1..)
                        .find(|number| written_names.insert((text.clone(), *number)))
                        .filter(|number| *number > 1)
                    {
                        item.name = format!("{}_{number}", item.name);
                    }
                    items.push(item);
                }
                SelectItem::Wildcard(options) => items.extend(apply_wildcard_options(
                    wildcard_items(fields.iter()),
                    options,
                )?),
                SelectItem::QualifiedWildcard(owner, options) => {
                    items.extend(apply_wildcard_options(
                        self.expand_qualified_wildcard(owner, fields, scope)?,
                        options,
                    )?)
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

    /// The columns of a table, or else the fields of a struct.
    fn expand_qualified_wildcard(
        &self,
        owner: &SelectItemQualifiedWildcardKind,
        fields: &[ScopeField],
        scope: &Scope,
    ) -> Result<Vec<OutputItem>> {
        let row = match owner {
            SelectItemQualifiedWildcardKind::ObjectName(name) => {
                let parts: Vec<_> = name
                    .0
                    .iter()
                    .filter_map(|part| part.as_ident().cloned())
                    .collect();
                if fields.iter().any(|field| field.is_qualified_by(&parts)) {
                    return Ok(wildcard_items(
                        fields.iter().filter(|field| field.is_qualified_by(&parts)),
                    ));
                }
                ast::Expr::CompoundIdentifier(parts)
            }
            SelectItemQualifiedWildcardKind::Expr(expr) => expr.clone(),
        };
        let SqlType::Row(row_fields) = ClausePlanner::new(self, "front of .*")
            .plan(&row, scope)?
            .data_type
        else {
            return Err(PlanError::mistake(
                format!("{row} is neither a table nor a struct"),
                "Leave out the .* after it.",
            )
            .at(row.span()));
        };
        let field = |(place, field): (usize, icesonde_functions::RowField)| {
            let index = ast::Expr::value(ast::Value::Number((place + 1).to_string(), false));
            let access_chain = vec![AccessExpr::Subscript(Subscript::Index { index })];
            let root = ast::Expr::Nested(row.clone().into()).into();
            OutputItem::named(
                field.name.unwrap_or_else(|| format!("field{place}")),
                &ast::Expr::CompoundFieldAccess { root, access_chain },
            )
        };
        Ok(row_fields.into_iter().enumerate().map(field).collect())
    }
}

fn wildcard_items<'a>(fields: impl Iterator<Item = &'a ScopeField>) -> Vec<OutputItem> {
    let shown = fields.filter(|field| field.visibility == Visibility::Shown);
    shown
        .map(|field| OutputItem {
            name: field.name.clone(),
            source: OutputSource::Column(field.symbol.clone()),
        })
        .collect()
}

/// Applies the `EXCEPT`, `EXCLUDE` and `REPLACE` that follow a `*`.
fn apply_wildcard_options(
    mut items: Vec<OutputItem>,
    options: &WildcardAdditionalOptions,
) -> Result<Vec<OutputItem>> {
    let missing = |name: &Ident| {
        PlanError::mistake(
            format!("* has no column {}", name.value),
            "Name one that it has.",
        )
        .at(name.span)
    };
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    let excepted = options.opt_except.iter().flat_map(|except| {
        [&except.first_element]
            .into_iter()
            .chain(&except.additional_elements)
    });
    for name in excluded
        .iter()
        .filter_map(|name| name.0.last()?.as_ident())
        .chain(excepted)
    {
        let is_exact = items.iter().any(|item| item.name == name.value);
        let count = items.len();
        items.retain(|item| {
            if is_exact {
                item.name != name.value
            } else {
                !is_same_name(&item.name, &name.value)
            }
        });
        if items.len() == count {
            return Err(missing(name));
        }
    }
    for replacement in options
        .opt_replace
        .iter()
        .flat_map(|replace| &replace.items)
    {
        let item = choose_by_name(&replacement.column_name, items.iter_mut(), |item| {
            &item.name
        })?
        .ok_or_else(|| missing(&replacement.column_name))?;
        item.source = OutputSource::Written(replacement.expr.clone().into());
    }
    Ok(items)
}
