//! `GROUP BY`: its keys, and the aggregates that the clauses after it call.

use std::ops::ControlFlow;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan};
use icesonde_functions::{Arithmetic, SqlType};
use sqlparser::ast;
use sqlparser::ast::{
    GroupByExpr, GroupByWithModifier, Ident, Visit, Visitor, visit_expressions,
    visit_expressions_mut,
};

use super::calls::function_name;
use super::expressions::ClausePlanner;
use super::scope::{Scope, ScopeField, Symbol, Visibility};
use super::select_items::{OutputItem, by_position};
use super::steps::PlanStep;
use super::typed::TypedExpr;
use super::{PlanError, QueryPlanner, Result, nodes};

const MAX_SETS: usize = 2048;

pub struct Grouping {
    /// Of the rows before they are grouped, which an aggregate's arguments see.
    pub scope: Scope,
    /// What the keys and the aggregates' arguments need.
    pub steps: Vec<PlanStep>,
    pub aggregates: Vec<Expr>,
    /// The keys and the aggregates so far, by their [canonical] syntax.
    known: Vec<(ast::Expr, TypedExpr)>,
    sets: Vec<Vec<Column>>,
    /// Which keys a row's set lacks. See [`nodes::aggregate_sets`].
    absent: Symbol,
}

impl Grouping {
    /// The key or the aggregate that an expression repeats.
    pub(crate) fn find_known(&self, expr: &ast::Expr, scope: &Scope) -> Option<TypedExpr> {
        if self.known.is_empty() || matches!(expr, ast::Expr::Value(_) | ast::Expr::Nested(_)) {
            return None;
        }
        let wanted = canonical(expr, scope);
        self.known
            .iter()
            .find(|(known, _)| *known == wanted)
            .map(|(_, value)| value.clone())
    }

    /// The key that holds a column.
    pub(crate) fn key_for(&self, symbol: &Symbol) -> Option<TypedExpr> {
        let wanted = canonical_column(symbol);
        self.known
            .iter()
            .find(|(known, _)| *known == wanted)
            .map(|(_, value)| value.clone())
    }

    pub(crate) fn remember(&mut self, expr: &ast::Expr, value: &TypedExpr) {
        self.known
            .push((canonical(expr, &self.scope), value.clone()));
    }

    fn keys(&self) -> Vec<Column> {
        nodes::without_repeats(self.sets.iter().flatten())
    }

    /// The fields as the clauses after `GROUP BY` see them.
    pub(crate) fn grouped_fields(&self, fields: &[ScopeField]) -> Vec<ScopeField> {
        let keys = self.keys();
        let field = |field: &ScopeField| match field.visibility {
            Visibility::QualifiedOnly if !keys.contains(&field.symbol.column) => None,
            _ if keys.contains(&field.symbol.column) => Some(field.clone()),
            _ => Some(ScopeField {
                visibility: Visibility::Ungrouped,
                ..field.clone()
            }),
        };
        fields.iter().filter_map(field).collect()
    }

    pub(crate) fn apply(self, planner: &QueryPlanner, input: LogicalPlan) -> Result<LogicalPlan> {
        let keys = self.keys();
        let input = planner.apply_steps(input, self.steps)?;
        match self.sets.len() {
            1 => nodes::aggregate(input, keys, self.aggregates),
            _ if keys.is_empty() || keys.len() > 32 => Err(PlanError::unsupported(
                "GROUPING SETS with no key or more than 32",
                "Use UNION ALL.",
            )),
            _ => nodes::aggregate_sets(input, &self.sets, self.aggregates, &self.absent),
        }
    }
}

pub(crate) fn canonical_column(symbol: &Symbol) -> ast::Expr {
    ast::Expr::Identifier(Ident::with_quote('[', symbol.column.quoted_flat_name()))
}

/// The same for two ways of writing one expression: without brackets, and with each column under its unique name.
pub(crate) fn canonical(expr: &ast::Expr, scope: &Scope) -> ast::Expr {
    let has_own_scope = |part: &ast::Expr| {
        use ast::Expr::{Exists, InSubquery, Subquery};
        if matches!(part, Subquery(_) | Exists { .. } | InSubquery { .. }) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut expr = expr.clone();
    if visit_expressions(&expr, has_own_scope).is_break() {
        return expr;
    }
    let _: ControlFlow<()> = visit_expressions_mut(&mut expr, |part| {
        let parts = match part {
            ast::Expr::Identifier(name) => std::slice::from_ref(name),
            ast::Expr::CompoundIdentifier(parts) => &parts[..],
            _ => &[],
        };
        if let Ok(Some(found)) = scope.find(parts) {
            let fields = parts[found.parts..].iter().map(|name| {
                ast::AccessExpr::Dot(ast::Expr::Identifier(Ident::new(name.value.to_lowercase())))
            });
            let access_chain: Vec<_> = fields.collect();
            let column = canonical_column(&found.field.symbol);
            *part = if access_chain.is_empty() {
                column
            } else {
                ast::Expr::CompoundFieldAccess {
                    root: column.into(),
                    access_chain,
                }
            };
        } else if let ast::Expr::Nested(inner) = part {
            *part = (**inner).clone();
        } else if let ast::Expr::Function(function) = part {
            function.name = vec![Ident::new(function.name.to_string().to_lowercase())].into();
        }
        ControlFlow::Continue(())
    });
    expr
}

/// Looks for a call of an aggregate outside any subquery.
struct AggregateFinder<'a> {
    planner: &'a QueryPlanner<'a>,
    depth: usize,
}

impl Visitor for AggregateFinder<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        if self.depth == 0 && self.planner.is_aggregate_call(expr) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

/// The keys of each grouping set, as the query writes them.
type WrittenSets<'a> = Vec<Vec<&'a ast::Expr>>;

fn too_many_sets() -> PlanError {
    PlanError::mistake(
        format!("GROUP BY is limited to {MAX_SETS} grouping sets"),
        "Give CUBE fewer columns.",
    )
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

impl<'a> QueryPlanner<'a> {
    /// One with `OVER` is a window function.
    pub(super) fn is_aggregate_call(&self, expr: &ast::Expr) -> bool {
        matches!(expr, ast::Expr::Function(function) if function.over.is_none() && self.is_aggregate(&function_name(function)))
    }

    pub(super) fn has_aggregate(&self, syntax: &impl Visit) -> bool {
        syntax
            .visit(&mut AggregateFinder {
                planner: self,
                depth: 0,
            })
            .is_break()
    }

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
                super::scope::choose_by_name(name, items.iter(), |item| &item.name)?.unwrap_or(&own)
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

    /// `grouping(a, b)`: a bit for each key that a row's set lacks, the highest for the first.
    pub(crate) fn grouping_bits(&self, arguments: &[TypedExpr]) -> Result<TypedExpr> {
        let misplaced = || {
            PlanError::mistake(
                "grouping takes keys of GROUP BY",
                "Call it after GROUP BY, with columns that are named there.",
            )
        };
        let grouping = self.grouping.as_ref().ok_or_else(misplaced)?;
        let keys = grouping.keys();
        let mut bits = TypedExpr::bigint(0);
        for argument in arguments {
            let place = keys
                .iter()
                .rev()
                .position(|key| argument.expr.try_as_col() == Some(key))
                .ok_or_else(misplaced)?;
            let absent = if grouping.sets.len() > 1 {
                grouping.absent.typed()
            } else {
                TypedExpr::bigint(0)
            };
            let bit = absent
                .compute(Arithmetic::Divide, TypedExpr::bigint(1 << place.min(62)))?
                .compute(Arithmetic::Modulus, TypedExpr::bigint(2))?;
            bits = bits
                .compute(Arithmetic::Multiply, TypedExpr::bigint(2))?
                .compute(Arithmetic::Add, bit)?;
        }
        Ok(bits)
    }
}
