//! Plans what `FROM` can name: tables, CTEs, subqueries, `UNNEST` and table functions.

use datafusion::common::NullHandling;
use sqlparser::ast;
use sqlparser::ast::{Spanned, TableAlias, TableFactor};

use super::error::{PlanError, Result};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField, Visibility};
use super::symbol::Symbol;
use super::syntax::last_identifier;
use super::tables::QueryTable;

/// The names that an item of `FROM` can see.
pub(super) struct FromScopes {
    /// The names from outside this `FROM`, which every item sees.
    pub outer: Scope,
    /// Those names and the columns of the items before it, which `UNNEST` and `LATERAL` see.
    pub lateral: Scope,
}

impl FromScopes {
    /// Returns the scopes of an item that follows `before`.
    pub(super) fn after(&self, before: &RelationPlan) -> Self {
        Self {
            outer: self.outer.clone(),
            lateral: self
                .lateral
                .with_fields(before.fields.clone())
                .around_subquery(),
        }
    }
}

/// Puts the relation under an alias, if there is one. If the alias names columns too, it must name
/// all that `*` gives.
pub(super) fn aliased(
    mut relation: RelationPlan,
    alias: Option<&TableAlias>,
) -> Result<RelationPlan> {
    let Some(alias) = alias else {
        return Ok(relation);
    };
    relation
        .fields
        .retain(|field| field.visibility != Visibility::QualifiedOnly);

    let mut shown_fields: Vec<_> = relation
        .fields
        .iter_mut()
        .filter(|field| field.visibility == Visibility::Shown)
        .collect();
    if !alias.columns.is_empty() && alias.columns.len() != shown_fields.len() {
        let detail = format!(
            "{} names {} columns, and has {}",
            alias.name.value,
            alias.columns.len(),
            shown_fields.len()
        );
        let remedy = "Give a name for each column. UNNEST gives one for each field of a struct, \
                      and two for a map.";
        return Err(PlanError::mistake(detail, remedy).at(alias.name.span));
    }
    for (field, column) in shown_fields.iter_mut().zip(&alias.columns) {
        field.name.clone_from(&column.name.value);
    }

    // A table's full name still qualifies its columns if the alias is only its last part.
    for field in &mut relation.fields {
        if !field.is_qualified_by(std::slice::from_ref(&alias.name)) {
            field.qualifier = vec![alias.name.value.clone()];
        }
    }
    Ok(relation)
}

impl QueryPlanner<'_> {
    /// Plans the cross join of the items between the commas. With no items, it gives one row.
    pub(super) fn plan_from(
        &self,
        items: &[ast::TableWithJoins],
        outer: &Scope,
    ) -> Result<RelationPlan> {
        let Some((first, rest)) = items.split_first() else {
            return Ok(RelationPlan {
                plan: nodes::one_row(),
                fields: Vec::new(),
            });
        };
        let scopes = FromScopes {
            outer: outer.clone(),
            lateral: outer.clone(),
        };

        let mut relation = self.plan_joins(first, &scopes)?;
        for item in rest {
            let right = self.plan_joins(item, &scopes.after(&relation))?;
            relation = self.cross_join_relations(relation, right)?;
        }
        Ok(relation)
    }

    /// Plans one operand of a join, under its alias.
    pub(super) fn plan_table_factor(
        &self,
        factor: &TableFactor,
        scopes: &FromScopes,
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
                let relation = self.plan_named_relation(name, args.as_ref(), &scopes.outer)?;
                aliased(relation, alias.as_ref())
            }
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                ..
            } => {
                let scope = if *lateral {
                    &scopes.lateral
                } else {
                    &scopes.outer
                };
                aliased(self.plan_query(subquery, scope)?, alias.as_ref())
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => aliased(self.plan_joins(table_with_joins, scopes)?, alias.as_ref()),
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => Err(PlanError::unsupported(
                "PIVOT or UNPIVOT",
                "Use aggregates with FILTER, or CROSS JOIN UNNEST.",
            )),
            TableFactor::UNNEST {
                with_offset: false, ..
            } => self.plan_unnest(factor, NullHandling::Drop, scopes),
            _ => Err(PlanError::unsupported(
                &format!("{:.60} in FROM", factor.to_string()),
                "Name a table, a subquery or UNNEST there.",
            )),
        }
    }

    /// Plans a table function if the name has arguments, and else a CTE or a table.
    fn plan_named_relation(
        &self,
        name: &ast::ObjectName,
        arguments: Option<&ast::TableFunctionArgs>,
        scope: &Scope,
    ) -> Result<RelationPlan> {
        let key = last_identifier(name).map_or("", |part| &part.value);
        if let Some(arguments) = arguments {
            self.plan_table_function(key, &arguments.args)
                .map_err(|error| error.at(name.span()))
        } else if let Some(cte) = scope.cte(key) {
            self.plan_cte(cte)
        } else if let Some(table) = self.sources.tables.get(key) {
            self.scan_table(table)
        } else if let Some(view) = self.sources.views.get(key) {
            self.plan_view(view)
        } else {
            // Every name that is not a CTE's has been opened as a table.
            Err(PlanError::mistake(
                format!("{key} names itself outside a union's second part"),
                "Write it as SELECT … UNION ALL SELECT … FROM it.",
            ))
        }
    }

    /// Scans a table, and converts the columns that the scan gives in another type.
    fn scan_table(&self, table: &QueryTable) -> Result<RelationPlan> {
        let hint = table.name.last().map_or("table", String::as_str);
        let plan = self.scan(hint, table.scanned.clone())?;
        let scanned_columns = plan.schema().columns();

        let mut fields = Vec::new();
        let mut conversions = Vec::new();
        for column in &table.columns {
            let mut symbol = Symbol {
                column: scanned_columns[column.index].clone(),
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
