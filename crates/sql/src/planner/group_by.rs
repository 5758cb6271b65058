//! Plans the keys of `GROUP BY`.

use datafusion::common::Column;
use icesonde_functions::SqlType;
use sqlparser::ast;
use sqlparser::ast::{GroupByExpr, GroupByWithModifier};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::grouping::Grouping;
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{Scope, choose_by_name};
use super::select_items::{OutputItem, by_position};
use super::typed::TypedExpr;

const MAX_SETS: usize = 2048;

/// The keys of each grouping set, as the query writes them.
type WrittenSets<'a> = Vec<Vec<&'a ast::Expr>>;

impl<'a> QueryPlanner<'a> {
    /// `scope` is that of the rows to be grouped.
    pub(super) fn plan_group_by(
        &'a self,
        select: &'a ast::Select,
        items: &[OutputItem],
        scope: &Scope,
    ) -> Result<Grouping> {
        let elements = match &select.group_by {
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let is_key = |(_, item): &(usize, &OutputItem)| {
                    item.syntax().is_none_or(|expr| !self.has_aggregate(expr))
                };
                items
                    .iter()
                    .enumerate()
                    .filter(is_key)
                    .map(|(place, _)| {
                        ast::Expr::value(ast::Value::Number((place + 1).to_string(), false))
                    })
                    .collect()
            }
            GroupByExpr::Expressions(keys, modifiers) => {
                let groups = || keys.iter().map(|key| vec![key.clone()]).collect();
                match modifiers[..] {
                    [] => keys.clone(),
                    [GroupByWithModifier::Rollup] => vec![ast::Expr::Rollup(groups())],
                    [GroupByWithModifier::Cube] => vec![ast::Expr::Cube(groups())],
                    _ => {
                        return Err(PlanError::unsupported(
                            "this form of GROUP BY",
                            "Write GROUP BY GROUPING SETS ((a, b), (a), ()).",
                        ));
                    }
                }
            }
            GroupByExpr::All(_) => {
                return Err(PlanError::unsupported(
                    "GROUP BY ALL with a modifier",
                    "Name the keys.",
                ));
            }
        };
        let mut sets: WrittenSets = vec![Vec::new()];
        for element in &elements {
            let own = grouping_sets_of(element)?;
            if sets.len() * own.len() > MAX_SETS {
                return Err(too_many_sets());
            }
            sets = sets
                .iter()
                .flat_map(|before| own.iter().map(|set| [&before[..], set].concat()))
                .collect();
        }
        let mut clause = ClausePlanner {
            select_items: &select.projection,
            ..ClausePlanner::new(self, "GROUP BY")
        };
        let mut known = Vec::new();
        let mut key_sets = Vec::new();
        for set in sets {
            let keys: Vec<_> = set
                .into_iter()
                .map(|key| clause.plan_group_key(key, items, &mut known, scope))
                .collect::<Result<_>>()?;
            key_sets.push(nodes::without_repeats(keys.iter()));
        }
        let absent = self.new_symbol("grouping", &SqlType::Bigint);
        Ok(Grouping {
            scope: scope.clone(),
            steps: clause.steps,
            aggregates: Vec::new(),
            known,
            sets: key_sets,
            absent,
        })
    }
}

impl ClausePlanner<'_> {
    /// A number is a position in `SELECT`, and a name that no column has is an alias there.
    fn plan_group_key(
        &mut self,
        key: &ast::Expr,
        items: &[OutputItem],
        known: &mut Vec<(ast::Expr, TypedExpr)>,
        scope: &Scope,
    ) -> Result<Column> {
        let own = OutputItem::unaliased(key);
        let item = match key {
            _ if let Some(item) = by_position(key, items, "GROUP BY")? => item,
            ast::Expr::Identifier(name) if scope.find(std::slice::from_ref(name))?.is_none() => {
                choose_by_name(name, items.iter(), |item| &item.name)?.unwrap_or(&own)
            }
            _ => &own,
        };
        let syntax = item.canonical(scope);
        if let Some(column) = known
            .iter()
            .find(|(other, _)| *other == syntax)
            .and_then(|(_, key)| key.expr.try_as_col())
        {
            return Ok(column.clone());
        }
        let value = self.plan_item(item, scope)?.into_key("GROUP BY")?;
        let symbol = self.column_for(value);
        known.push((syntax, symbol.typed()));
        Ok(symbol.column)
    }
}

fn grouping_sets_of(element: &ast::Expr) -> Result<WrittenSets<'_>> {
    Ok(match element {
        ast::Expr::Rollup(groups) => (0..=groups.len())
            .rev()
            .map(|count| groups[..count].iter().flatten().collect())
            .collect(),
        ast::Expr::Cube(groups) if groups.len() > MAX_SETS.ilog2() as usize => {
            return Err(too_many_sets());
        }
        ast::Expr::Cube(groups) => {
            let subset = |absent: usize| {
                groups
                    .iter()
                    .enumerate()
                    .filter(move |(place, _)| absent >> place & 1 == 0)
                    .flat_map(|(_, group)| group)
            };
            (0..1 << groups.len())
                .map(|absent| subset(absent).collect())
                .collect()
        }
        ast::Expr::GroupingSets(sets) => sets.iter().map(|set| set.iter().collect()).collect(),
        ast::Expr::Tuple(keys) => vec![keys.iter().collect()],
        key => vec![vec![key]],
    })
}

fn too_many_sets() -> PlanError {
    PlanError::mistake(
        format!("GROUP BY is limited to {MAX_SETS} grouping sets"),
        "Give CUBE fewer columns.",
    )
}
