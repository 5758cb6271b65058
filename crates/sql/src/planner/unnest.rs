//! Plans `UNNEST` in `FROM`.

use datafusion::common::NullHandling;
use icesonde_functions::SqlType;
use sqlparser::ast;
use sqlparser::ast::{Spanned, TableFactor};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::from::{FromScopes, aliased};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField};
use super::typed::TypedExpr;

/// The names of the two columns that a map gives.
const MAP_COLUMN_NAMES: [&str; 2] = ["key", "value"];

/// An argument of `UNNEST`. A map has been turned into the array of its entries.
struct UnnestArgument {
    array: TypedExpr,
    is_map: bool,
}

/// A column that `UNNEST` gives, under the name that it has without an alias.
struct UnnestColumn {
    name: String,
    value: TypedExpr,
}

impl QueryPlanner<'_> {
    /// Plans an `UNNEST`, in which a map gives its keys and its values, and an array of rows their
    /// fields. `empty_arrays` says whether arrays with no elements give a row of nulls. Any other
    /// factor is planned as usual.
    pub(super) fn plan_unnest(
        &self,
        factor: &TableFactor,
        empty_arrays: NullHandling,
        scopes: &FromScopes,
    ) -> Result<RelationPlan> {
        let TableFactor::UNNEST {
            alias,
            array_exprs,
            with_ordinality,
            ..
        } = factor
        else {
            return self.plan_table_factor(factor, scopes);
        };
        let mut clause = ClausePlanner::new(self, "UNNEST");
        let arguments: Vec<_> = array_exprs
            .iter()
            .map(|expr| plan_argument(&mut clause, expr, &scopes.lateral))
            .collect::<Result<_>>()?;

        // With one name for an array of rows, the rows stay whole, as in Athena and Spark.
        let name_count = alias.as_ref().map_or(0, |alias| alias.columns.len());
        let keeps_rows = name_count == arguments.len() + usize::from(*with_ordinality);

        // One column holds an array before the unnest node, and its element after it.
        let mut array_definitions = Vec::new();
        let mut array_columns = Vec::new();
        let mut element_of = |array: TypedExpr| {
            let element = self.new_symbol("element", &array.element_type());
            array_definitions.push(element.defined_as(array.expr));
            array_columns.push(element.column.clone());
            element.typed()
        };
        let mut columns = Vec::new();
        let mut ordinals = Vec::new();
        for UnnestArgument { array, is_map } in arguments {
            if *with_ordinality {
                ordinals.push(element_of(TypedExpr::call(
                    "$ordinals",
                    vec![array.clone()],
                )?));
            }
            let element = element_of(array);
            match &element.data_type {
                SqlType::Row(fields) if !keeps_rows || fields.len() == 1 || is_map => {
                    for (index, field) in fields.iter().enumerate() {
                        let name = match &field.name {
                            _ if is_map => MAP_COLUMN_NAMES[index].to_owned(),
                            Some(name) => name.clone(),
                            None => format!("field{index}"),
                        };
                        let value = element.clone().field(index)?;
                        columns.push(UnnestColumn { name, value });
                    }
                }
                _ => columns.push(UnnestColumn {
                    name: "value".to_owned(),
                    value: element,
                }),
            }
        }
        if *with_ordinality {
            // The longest array has an ordinal in every row.
            columns.push(UnnestColumn {
                name: "ordinality".to_owned(),
                value: self.coalesce(ordinals)?,
            });
        }

        let plan = self.apply_steps(nodes::one_row(), std::mem::take(&mut clause.steps))?;
        let plan = nodes::project(plan, array_definitions)?;
        let plan = nodes::unnest(plan, array_columns, empty_arrays)?;
        let fields = columns
            .into_iter()
            .map(|column| ScopeField::new(column.name, clause.column_for(column.value)))
            .collect();
        let plan = self.apply_steps(plan, clause.steps)?;
        aliased(RelationPlan { plan, fields }, alias.as_ref())
    }
}

fn plan_argument(
    clause: &mut ClausePlanner,
    expr: &ast::Expr,
    scope: &Scope,
) -> Result<UnnestArgument> {
    let value = clause.plan(expr, scope)?;
    match value.data_type {
        SqlType::Array(_) => Ok(UnnestArgument {
            array: value,
            is_map: false,
        }),
        SqlType::Map(..) => Ok(UnnestArgument {
            array: TypedExpr::call("map_entries", vec![value])?,
            is_map: true,
        }),
        other => Err(PlanError::mistake(
            format!(
                "UNNEST needs an array or a map, and not {}",
                other.with_article()
            ),
            "For JSON, write CAST(json_parse(x) AS array(json)).",
        )
        .at(expr.span())),
    }
}
