//! `VALUES`.

use icesonde_functions::{SqlType, encode};
use sqlparser::ast;
use sqlparser::ast::Spanned;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField};
use super::symbol::Symbol;
use super::typed::TypedExpr;

impl QueryPlanner<'_> {
    pub(crate) fn plan_values(&self, values: &ast::Values, scope: &Scope) -> Result<RelationPlan> {
        let mut rows = Vec::new();
        for row in &values.rows {
            let mut clause = ClausePlanner::new(self, "VALUES");
            let mut cells = clause.plan_all(&row.content, scope)?;
            // As in VALUES (ROW(1, 2)), which has two columns.
            if let [
                TypedExpr {
                    data_type: SqlType::Row(fields),
                    ..
                },
            ] = &cells[..]
                && !values.explicit_row
            {
                cells = (0..fields.len())
                    .map(|place| cells[0].clone().field(place))
                    .collect::<Result<_>>()?;
            }
            rows.push((cells, clause.steps));
        }
        let width = rows.first().map_or(0, |(cells, _)| cells.len());
        if width == 0 || rows.iter().any(|(cells, _)| cells.len() != width) {
            return Err(PlanError::mistake(
                "the rows of VALUES differ in length",
                "Give each the same number of values.",
            )
            .at(values.span()));
        }
        let column = |place: usize| {
            TypedExpr::unify(
                rows.iter().map(|(cells, _)| cells[place].clone()).collect(),
                "a column of VALUES",
            )
        };
        let columns: Vec<_> = (0..width).map(column).collect::<Result<_>>()?;
        let array = |cells: &Vec<TypedExpr>| {
            encode(
                cells
                    .iter()
                    .map(TypedExpr::constant)
                    .collect::<Option<_>>()?,
                &cells[0].data_type,
            )
            .ok()
        };
        let plan = match columns.iter().map(array).collect() {
            Some(arrays) => self.scan_arrays(arrays)?,
            None => {
                let symbols: Vec<_> = columns
                    .iter()
                    .map(|cells| self.new_symbol("column", &cells[0].data_type))
                    .collect();
                let row = |(place, (_, steps))| {
                    let cells = symbols.iter().zip(&columns).map(
                        |(symbol, cells): (_, &Vec<TypedExpr>)| {
                            symbol.defined_as(TypedExpr::clone(&cells[place]).expr)
                        },
                    );
                    nodes::project(self.apply_steps(nodes::one_row(), steps)?, cells.collect())
                };
                nodes::union(
                    rows.into_iter()
                        .enumerate()
                        .map(row)
                        .collect::<Result<_>>()?,
                )?
            }
        };
        let field = |(place, (column, cells)): (usize, (_, &Vec<TypedExpr>))| {
            ScopeField::new(
                format!("column{}", place + 1),
                Symbol {
                    column,
                    data_type: cells[0].data_type.clone(),
                },
            )
        };
        let fields = plan
            .schema()
            .columns()
            .into_iter()
            .zip(&columns)
            .enumerate()
            .map(field)
            .collect();
        Ok(RelationPlan { plan, fields })
    }
}
