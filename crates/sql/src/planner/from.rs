//! What `FROM` can name: tables, CTEs, subqueries, `UNNEST` and table functions.

use sqlparser::ast;
use sqlparser::ast::{Spanned, TableAlias, TableFactor};

use super::error::{PlanError, Result};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField, Visibility, is_same_name};
use super::symbol::Symbol;
use super::tables::QueryTable;

/// The names that an item of `FROM` can see.
#[derive(Clone)]
pub struct FromScopes {
    pub outer: Scope,
    /// With the items before it, which `UNNEST` and `LATERAL` see too.
    pub lateral: Scope,
}

impl FromScopes {
    pub(crate) fn after(&self, before: &RelationPlan) -> Self {
        Self {
            outer: self.outer.clone(),
            lateral: self
                .lateral
                .with_fields(before.fields.clone())
                .around_subquery(),
        }
    }
}

/// The relation under an alias, which may name its columns too.
pub(crate) fn aliased(
    mut relation: RelationPlan,
    alias: Option<&TableAlias>,
) -> Result<RelationPlan> {
    let Some(alias) = alias else {
        return Ok(relation);
    };
    relation
        .fields
        .retain(|field| field.visibility != Visibility::QualifiedOnly);
    let mut shown: Vec<_> = relation
        .fields
        .iter_mut()
        .filter(|field| field.visibility == Visibility::Shown)
        .collect();
    if !alias.columns.is_empty() && alias.columns.len() != shown.len() {
        let detail = format!(
            "{} names {} columns, and has {}",
            alias.name.value,
            alias.columns.len(),
            shown.len()
        );
        return Err(PlanError::mistake(
            detail,
            "Give a name for each column. UNNEST gives one for each field of a struct, and two for a map.",
        )
        .at(alias.name.span));
    }
    for (field, column) in shown.iter_mut().zip(&alias.columns) {
        field.name.clone_from(&column.name.value);
    }
    // A table's full name still qualifies its columns if the alias is only its last part.
    for field in relation.fields.iter_mut().filter(|field| {
        !field
            .qualifier
            .last()
            .is_some_and(|last| is_same_name(last, &alias.name.value))
    }) {
        field.qualifier = vec![alias.name.value.clone()];
    }
    Ok(relation)
}

impl QueryPlanner<'_> {
    pub(super) fn plan_from(
        &self,
        items: &[ast::TableWithJoins],
        outer: &Scope,
    ) -> Result<RelationPlan> {
        let around = FromScopes {
            outer: outer.clone(),
            lateral: outer.clone(),
        };
        let Some((first, rest)) = items.split_first() else {
            return Ok(RelationPlan {
                plan: nodes::one_row(),
                fields: Vec::new(),
            });
        };
        rest.iter()
            .try_fold(self.plan_joins(first, &around)?, |left, item| {
                let right = self.plan_joins(item, &around.after(&left))?;
                Ok(RelationPlan {
                    plan: self.cross_join_lateral(left.plan, right.plan)?,
                    fields: [left.fields, right.fields].concat(),
                })
            })
    }

    pub(super) fn plan_table_factor(
        &self,
        factor: &TableFactor,
        around: &FromScopes,
    ) -> Result<RelationPlan> {
        self.count_relation()?;
        match factor {
            TableFactor::Table {
                sample: Some(_), ..
            }
            | TableFactor::Derived {
                sample: Some(_), ..
            } => Err(PlanError::unsupported(
                "TABLESAMPLE",
                "Write WHERE random() < 0.1, or use LIMIT.",
            )),
            TableFactor::Table { partitions, .. } if !partitions.is_empty() => Err(
                PlanError::unsupported("PARTITION after a table", "Use WHERE."),
            ),
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                with_ordinality: false,
                ..
            } if with_hints.is_empty() => {
                let key = name
                    .0
                    .last()
                    .and_then(|part| part.as_ident())
                    .map_or("", |part| &part.value);
                let relation = match (args, around.outer.cte(key), self.tables.get(key)) {
                    (Some(args), ..) => self
                        .plan_table_function(key, &args.args)
                        .map_err(|failure| failure.at(name.span()))?,
                    (_, Some(cte), _) => self.plan_cte(cte)?,
                    (_, _, Some(table)) => self.scan_table(table)?,
                    _ => {
                        return Err(PlanError::mistake(
                            format!("{key} names itself outside a union's second part"),
                            "Write it as SELECT … UNION ALL SELECT … FROM it.",
                        ));
                    }
                };
                aliased(relation, alias.as_ref())
            }
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                ..
            } => aliased(
                self.plan_query(
                    subquery,
                    if *lateral {
                        &around.lateral
                    } else {
                        &around.outer
                    },
                )?,
                alias.as_ref(),
            ),
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => aliased(self.plan_joins(table_with_joins, around)?, alias.as_ref()),
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => Err(PlanError::unsupported(
                "PIVOT or UNPIVOT",
                "Use aggregates with FILTER, or CROSS JOIN UNNEST.",
            )),
            TableFactor::UNNEST {
                with_offset: false, ..
            } => self.plan_unnest(factor, false, around),
            _ => Err(PlanError::unsupported(
                &format!("{:.60} in FROM", factor.to_string()),
                "Name a table, a subquery or UNNEST there.",
            )),
        }
    }

    fn scan_table(&self, table: &QueryTable) -> Result<RelationPlan> {
        let plan = self.scan(
            table.name.last().map_or("table", String::as_str),
            table.scanned.clone(),
        )?;
        let scanned = plan.schema().columns();
        let mut fields = Vec::new();
        let mut conversions = Vec::new();
        for column in &table.columns {
            let mut symbol = Symbol {
                column: scanned[column.place].clone(),
                data_type: column.scanned_type(),
            };
            if symbol.data_type != column.data_type {
                let converted = symbol.typed().cast(&column.data_type)?;
                symbol = self.new_symbol(&column.name, &column.data_type);
                conversions.push(symbol.defined_as(converted.expr));
            }
            let visibility = if column.is_hidden {
                Visibility::Hidden
            } else {
                Visibility::Shown
            };
            fields.push(ScopeField {
                qualifier: table.name.clone(),
                name: column.name.clone(),
                symbol,
                visibility,
            });
        }
        Ok(RelationPlan {
            plan: nodes::extend(plan, conversions)?,
            fields,
        })
    }
}
