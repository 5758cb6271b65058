//! What `FROM` can name: tables, CTEs, subqueries, `UNNEST` and table functions.

use datafusion::catalog::TableFunctionArgs;
use datafusion::logical_expr::Expr;
use icesonde_functions::SqlType;
use sqlparser::ast;
use sqlparser::ast::{FunctionArg, FunctionArgExpr, Spanned, TableAlias, TableFactor};

use super::datafusion_functions::from_arrow_expr;
use super::expressions::ClausePlanner;
use super::lateral::Unnesting;
use super::scope::{RelationPlan, Scope, ScopeField, Symbol, Visibility, is_same_name};
use super::typed::TypedExpr;
use super::{PlanError, QueryPlanner, QueryTable, Result, nodes};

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

    /// DataFusion's `generate_series` and `range`.
    fn plan_table_function(&self, name: &str, arguments: &[FunctionArg]) -> Result<RelationPlan> {
        let function = self
            .state
            .table_functions()
            .get(&name.to_lowercase())
            .ok_or_else(|| {
                PlanError::mistake(
                    format!("there is no table function {name}"),
                    "Use changes, appends, read_csv, generate_series or UNNEST.",
                )
            })?;
        let wrong = || {
            PlanError::mistake(
                format!("{name} does not take these arguments"),
                format!("Give it constants, as in {name}(1, 100)."),
            )
        };
        let constant = |argument: &FunctionArg| {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument else {
                return Err(wrong());
            };
            let value =
                ClausePlanner::new(self, "a table function").plan(expr, &Scope::default())?;
            let value = match value.data_type {
                SqlType::Timestamp(_) => value.cast(&SqlType::Timestamp(9))?,
                SqlType::TimestampTz(_, zone) => value.cast(&SqlType::TimestampTz(9, zone))?,
                _ => value,
            };
            Ok(super::datafusion_functions::to_arrow_expr(&value)?.0)
        };
        let constants: Vec<_> = arguments.iter().map(constant).collect::<Result<_>>()?;
        let provider = function
            .create_table_provider_with_args(TableFunctionArgs::new(&constants, self.state))
            .map_err(|_| wrong())?;
        let plan = self.scan(name, provider)?;
        let mut clause = ClausePlanner::new(self, "a table function");
        let field = |(column, field): (_, &datafusion::arrow::datatypes::FieldRef)| ScopeField {
            qualifier: vec![name.to_owned()],
            ..ScopeField::new(
                field.name(),
                clause.column_for(from_arrow_expr(Expr::Column(column), field.data_type())),
            )
        };
        let fields = plan
            .schema()
            .columns()
            .into_iter()
            .zip(plan.schema().fields())
            .map(field)
            .collect();
        Ok(RelationPlan {
            plan: self.apply_steps(plan, clause.steps)?,
            fields,
        })
    }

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
        let plan = Unnesting {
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
