//! `UNNEST` in `FROM`.

use icesonde_functions::SqlType;
use sqlparser::ast::{Spanned, TableFactor};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::from::{FromScopes, aliased};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, ScopeField};
use super::typed::TypedExpr;

impl QueryPlanner<'_> {
    /// A map gives its keys and its values, and an array of rows their fields.
    pub(super) fn plan_unnest(
        &self,
        factor: &TableFactor,
        keeps_empty: bool,
        around: &FromScopes,
    ) -> Result<RelationPlan> {
        let TableFactor::UNNEST {
            alias,
            array_exprs,
            with_ordinality,
            ..
        } = factor
        else {
            return self.plan_table_factor(factor, around);
        };
        let mut clause = ClausePlanner::new(self, "UNNEST");
        let mut arrays = Vec::new();
        for expr in array_exprs {
            let value = clause.plan(expr, &around.lateral)?;
            arrays.push(match value.data_type {
                SqlType::Array(_) => (value, None),
                SqlType::Map(..) => (
                    TypedExpr::call("map_entries", vec![value])?,
                    Some(["key", "value"]),
                ),
                other => {
                    return Err(PlanError::mistake(
                        format!(
                            "UNNEST needs an array or a map, and not {}",
                            other.with_article()
                        ),
                        "For JSON, write CAST(json_parse(x) AS array(json)).",
                    )
                    .at(expr.span()));
                }
            });
        }
        let mut unnested = Vec::new();
        let mut elements_of = |array: TypedExpr| {
            let element = self.new_symbol(
                "element",
                if let SqlType::Array(element) = &array.data_type {
                    element
                } else {
                    &SqlType::Unknown
                },
            );
            unnested.push((element.defined_as(array.expr), element.column.clone()));
            element.typed()
        };
        let name_count = alias.as_ref().map_or(0, |alias| alias.columns.len());
        // With one name for an array of rows, the rows stay whole, as in Athena and Spark.
        let keeps_rows = name_count == arrays.len() + usize::from(*with_ordinality);
        let mut columns = Vec::new();
        let mut ordinals = Vec::new();
        for (array, map_names) in arrays {
            if *with_ordinality {
                ordinals.push(elements_of(TypedExpr::call(
                    "$ordinals",
                    vec![array.clone()],
                )?));
            }
            let element = elements_of(array);
            match &element.data_type {
                SqlType::Row(fields) if !keeps_rows || fields.len() == 1 || map_names.is_some() => {
                    for (place, field) in fields.iter().enumerate() {
                        let name = map_names
                            .map(|names| names[place].to_owned())
                            .or(field.name.clone());
                        columns.push((
                            name.unwrap_or_else(|| format!("field{place}")),
                            element.clone().field(place)?,
                        ));
                    }
                }
                _ => columns.push(("value".to_owned(), element)),
            }
        }
        if *with_ordinality {
            columns.push(("ordinality".to_owned(), self.coalesce(ordinals)?));
        }
        let (arrays, unnested) = unnested.into_iter().unzip();
        let input = nodes::project(
            self.apply_steps(nodes::one_row(), std::mem::take(&mut clause.steps))?,
            arrays,
        )?;
        let plan = nodes::Unnesting {
            columns: unnested,
            keeps_empty,
        }
        .over(input)?;
        let fields = columns
            .into_iter()
            .map(|(name, value)| ScopeField::new(name, clause.column_for(value)))
            .collect();
        aliased(
            RelationPlan {
                plan: self.apply_steps(plan, clause.steps)?,
                fields,
            },
            alias.as_ref(),
        )
    }
}
