//! Plans `VALUES`.

use datafusion::arrow::array::ArrayRef;
use datafusion::logical_expr::LogicalPlan;
use icesonde_functions::{SqlType, encode};
use sqlparser::ast;
use sqlparser::ast::Spanned;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField};
use super::steps::PlanStep;
use super::symbol::Symbol;
use super::typed::TypedExpr;

/// One row of `VALUES`, before its cells are brought to their columns' types.
struct ValuesRow {
    cells: Vec<TypedExpr>,
    steps: Vec<PlanStep>,
}

impl QueryPlanner<'_> {
    /// Plans rows of constants as one scan, and any others as a union with a branch for each row.
    /// The columns are named `column1`, `column2` and so on.
    pub(super) fn plan_values(&self, values: &ast::Values, scope: &Scope) -> Result<RelationPlan> {
        let mut rows = Vec::new();
        for row in &values.rows {
            let mut clause = ClausePlanner::new(self, "VALUES");
            let mut cells = clause.plan_all(&row.content, scope)?;
            // VALUES (ROW(1, 2)) has two columns.
            if !values.explicit_row
                && let [only] = &cells[..]
                && let SqlType::Row(fields) = &only.data_type
            {
                cells = (0..fields.len())
                    .map(|index| only.clone().field(index))
                    .collect::<Result<_>>()?;
            }
            let steps = clause.steps;
            rows.push(ValuesRow { cells, steps });
        }

        let width = rows.first().map_or(0, |row| row.cells.len());
        if width == 0 || rows.iter().any(|row| row.cells.len() != width) {
            return Err(PlanError::mistake(
                "the rows of VALUES differ in length",
                "Give each the same number of values.",
            )
            .at(values.span()));
        }
        let mut columns = Vec::new();
        for index in 0..width {
            let cells = rows.iter().map(|row| row.cells[index].clone()).collect();
            columns.push(TypedExpr::unify(cells, "a column of VALUES")?);
        }

        let plan = match columns.iter().map(|cells| constant_array(cells)).collect() {
            Some(arrays) => self.scan_arrays(arrays)?,
            None => self.union_of_rows(rows, &columns)?,
        };

        let mut fields = Vec::new();
        for (column, cells) in plan.schema().columns().into_iter().zip(&columns) {
            let name = format!("column{}", fields.len() + 1);
            let data_type = cells[0].data_type.clone();
            fields.push(ScopeField::new(name, Symbol { column, data_type }));
        }
        Ok(RelationPlan { plan, fields })
    }

    /// Computes each row apart, with its steps from `rows` and its cast cells from `columns`.
    fn union_of_rows(
        &self,
        rows: Vec<ValuesRow>,
        columns: &[Vec<TypedExpr>],
    ) -> Result<LogicalPlan> {
        let symbols: Vec<_> = columns
            .iter()
            .map(|cells| self.new_symbol("column", &cells[0].data_type))
            .collect();

        let mut branches = Vec::new();
        for (index, row) in rows.into_iter().enumerate() {
            let input = self.apply_steps(nodes::one_row(), row.steps)?;
            let exprs = symbols
                .iter()
                .zip(columns)
                .map(|(symbol, cells)| symbol.defined_as(cells[index].expr.clone()))
                .collect();
            branches.push(nodes::project(input, exprs)?);
        }
        nodes::union(branches)
    }
}

/// Returns the cells of a column as an array, or `None` unless all are constants.
fn constant_array(cells: &[TypedExpr]) -> Option<ArrayRef> {
    let values = cells
        .iter()
        .map(TypedExpr::constant)
        .collect::<Option<_>>()?;
    encode(values, &cells[0].data_type).ok()
}
