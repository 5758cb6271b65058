//! Plans the keys of `GROUP BY`, with `ROLLUP`, `CUBE` and `GROUPING SETS` written out.

use datafusion::common::Column;
use icesonde_functions::SqlType;
use sqlparser::ast;
use sqlparser::ast::{GroupByExpr, GroupByWithModifier};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::grouping::{GroupedValue, Grouping};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{Scope, choose_by_name};
use super::select_items::{OutputItem, by_position};
use super::syntax::position_literal;

const MAX_SETS: usize = 2048;

/// The keys of each grouping set, as the query writes them.
type WrittenSets<'a> = Vec<Vec<&'a ast::Expr>>;

impl<'a> QueryPlanner<'a> {
    /// Returns a grouping that has its keys, and no aggregates yet. `scope` is that of the rows to
    /// be grouped. A query with no `GROUP BY` gets one set with no keys.
    pub(super) fn plan_group_by(
        &'a self,
        select: &'a ast::Select,
        items: &[OutputItem],
        scope: &Scope,
    ) -> Result<Grouping> {
        let elements = self.group_by_elements(&select.group_by, items)?;
        let written_sets = combine_elements(&elements)?;

        let mut clause = ClausePlanner {
            select_items: &select.projection,
            ..ClausePlanner::new(self, "GROUP BY")
        };
        let mut known = Vec::new();
        let mut sets = Vec::new();
        for written_set in written_sets {
            let keys: Vec<_> = written_set
                .into_iter()
                .map(|key| clause.plan_group_key(key, items, &mut known, scope))
                .collect::<Result<_>>()?;
            sets.push(nodes::without_repeats(keys.iter()));
        }

        Ok(Grouping {
            scope: scope.clone(),
            steps: clause.steps,
            aggregates: Vec::new(),
            known,
            sets,
            absent_keys: self.new_symbol("grouping", &SqlType::Bigint),
        })
    }

    /// Returns what stands between the commas of `GROUP BY`, with `ALL`, `WITH ROLLUP` and
    /// `WITH CUBE` rewritten in the standard's form.
    fn group_by_elements(
        &self,
        group_by: &GroupByExpr,
        items: &[OutputItem],
    ) -> Result<Vec<ast::Expr>> {
        match group_by {
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let mut positions = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    if item.syntax().is_none_or(|expr| !self.has_aggregate(expr)) {
                        positions.push(position_literal(index));
                    }
                }
                Ok(positions)
            }
            GroupByExpr::All(_) => Err(PlanError::unsupported(
                "GROUP BY ALL with a modifier",
                "Name the keys.",
            )),
            GroupByExpr::Expressions(keys, modifiers) => {
                let groups = || keys.iter().map(|key| vec![key.clone()]).collect();
                match modifiers[..] {
                    [] => Ok(keys.clone()),
                    [GroupByWithModifier::Rollup] => Ok(vec![ast::Expr::Rollup(groups())]),
                    [GroupByWithModifier::Cube] => Ok(vec![ast::Expr::Cube(groups())]),
                    _ => Err(PlanError::unsupported(
                        "this form of GROUP BY",
                        "Write GROUP BY GROUPING SETS ((a, b), (a), ()).",
                    )),
                }
            }
        }
    }
}

impl ClausePlanner<'_> {
    /// Returns the column that holds a key, and adds the key to `known` if it is new. A number is a
    /// position in `SELECT`, and a name that no column has is an alias there.
    fn plan_group_key(
        &mut self,
        key: &ast::Expr,
        items: &[OutputItem],
        known: &mut Vec<GroupedValue>,
        scope: &Scope,
    ) -> Result<Column> {
        let as_written = OutputItem::unaliased(key);
        let item = if let Some(item) = by_position(key, items, "GROUP BY")? {
            item
        } else if let ast::Expr::Identifier(name) = key
            && scope.find(std::slice::from_ref(name))?.is_none()
        {
            choose_by_name(name, items.iter(), |item| &item.name)?.unwrap_or(&as_written)
        } else {
            &as_written
        };

        let syntax = item.canonical(scope);
        if let Some(earlier) = known.iter().find(|earlier| earlier.syntax == syntax)
            && let Some(column) = earlier.value.expr.try_as_col()
        {
            return Ok(column.clone());
        }

        let value = self.plan_item(item, scope)?.into_key("GROUP BY")?;
        let symbol = self.column_for(value);
        known.push(GroupedValue {
            syntax,
            value: symbol.typed(),
        });
        Ok(symbol.column)
    }
}

/// Returns a grouping set for each way to take one set from every element.
fn combine_elements(elements: &[ast::Expr]) -> Result<WrittenSets<'_>> {
    let mut sets: WrittenSets = vec![Vec::new()];
    for element in elements {
        let element_sets = grouping_sets_of(element)?;
        if sets.len() * element_sets.len() > MAX_SETS {
            return Err(too_many_sets());
        }
        sets = sets
            .iter()
            .flat_map(|before| element_sets.iter().map(|set| [&before[..], set].concat()))
            .collect();
    }
    Ok(sets)
}

/// Returns the grouping sets that one element of `GROUP BY` stands for.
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
            let subset = |absent_bits: usize| {
                groups
                    .iter()
                    .enumerate()
                    .filter(|(index, _)| (absent_bits >> index) & 1 == 0)
                    .flat_map(|(_, group)| group)
                    .collect()
            };
            (0..1 << groups.len()).map(subset).collect()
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
