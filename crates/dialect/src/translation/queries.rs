//! VALUES and SELECT.

use icesonde_spec::schema::{NestedField, Type};
use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, JoinConstraint, JoinOperator, Query, Select, SelectItem, SetExpr,
    SetOperator, SetQuantifier, TableAlias, TableFactor, TableWithJoins, Values,
};

use super::error::{Translation, because};
use super::operand::{Operand, TypedSql};
use super::scope::{FromItem, TranslationScope};
use super::tables::levels;
use super::translated_query::{TargetColumns, TranslatedQuery};
use super::translator::Translator;
use super::types::{is_floating, is_same};

impl Translator<'_> {
    pub fn rows(&self, query: &Query, wanted: TargetColumns) -> Translation<TranslatedQuery> {
        self.query(&TranslationScope::default(), query, Some(wanted))
    }

    /// As an item of a FROM.
    pub fn aliased(&self, rows: &TranslatedQuery, alias: &str) -> String {
        let names = Vec::from_iter(
            rows.fields
                .iter()
                .map(|field| self.dialect.name(&field.name)),
        );
        format!("({}) AS {alias} ({})", rows.sql, names.join(", "))
    }

    /// An ORDER BY is left out, as it changes no row.
    pub(super) fn query(
        &self,
        outer: &TranslationScope,
        query: &Query,
        wanted: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        self.step()?;
        let known = [
            query.with.as_ref().map(ToString::to_string),
            Some(query.body.to_string()),
            query.order_by.as_ref().map(ToString::to_string),
        ];
        if query.limit_clause.is_some() || query.fetch.is_some() {
            return because("a LIMIT may keep other rows there");
        } else if query.to_string() != Vec::from_iter(known.into_iter().flatten()).join(" ")
            || query.with.iter().any(|with| with.recursive)
        {
            return self.unknown_form(query);
        }
        let mut scope = TranslationScope::within(outer);
        for named in query.with.iter().flat_map(|with| &with.cte_tables) {
            let rows = self.query(&scope, &named.query, None)?;
            // It is written out wherever it is used, so a chain of them could double at each link.
            (0..rows.sql.len() / 8).try_for_each(|_| self.step())?;
            let fields = renamed(rows.fields, Some(&named.alias));
            scope.named_queries.push((
                named.alias.name.value.clone(),
                TranslatedQuery { fields, ..rows },
            ));
        }
        self.body(&scope, &query.body, wanted)
    }

    /// A subquery of one column, in brackets.
    pub(super) fn only_column(
        &self,
        scope: &TranslationScope,
        query: &Query,
    ) -> Translation<TypedSql> {
        let TranslatedQuery { sql, fields } = self.query(scope, query, None)?;
        let [only] = &fields[..] else {
            return self.unknown_form(query);
        };
        Ok(TypedSql::new(format!("({sql})"), only.field_type.clone()))
    }

    fn body(
        &self,
        scope: &TranslationScope,
        body: &SetExpr,
        wanted: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        match body {
            SetExpr::Select(select) => self.select(scope, select, wanted),
            SetExpr::Query(query) => self.query(scope, query, wanted),
            SetExpr::Values(values) => self.values(scope, values, wanted),
            SetExpr::SetOperation {
                left,
                op: SetOperator::Union,
                set_quantifier: SetQuantifier::All,
                right,
            } => {
                let left = self.body(scope, left, wanted)?;
                let as_left = |_: &[String]| Ok(left.fields.iter().cloned().map(Some).collect());
                let right = self.body(scope, right, wanted.map(|_| &as_left as TargetColumns))?;
                let mut pairs = left.fields.iter().zip(&right.fields);
                if left.fields.len() != right.fields.len()
                    || !pairs.all(|(a, b)| is_same(&a.field_type, &b.field_type))
                {
                    return because("the two sides of a UNION ALL have different types");
                }
                Ok(TranslatedQuery {
                    sql: format!("({}) UNION ALL ({})", left.sql, right.sql),
                    fields: left.fields.clone(),
                })
            }
            other => self.unknown_form(other),
        }
    }

    /// Each column's SQL for each row, and the columns.
    fn columns(
        &self,
        columns: Vec<(String, Vec<Operand>)>,
        wanted: Option<TargetColumns>,
    ) -> Translation<(Vec<Vec<String>>, Vec<NestedField>)> {
        let names = Vec::from_iter(columns.iter().map(|(name, _)| name.clone()));
        let mut targets = wanted
            .map(|wanted| wanted(&names))
            .transpose()?
            .unwrap_or_default()
            .into_iter();
        let column = |(name, values): (String, Vec<Operand>)| match targets.next().flatten() {
            Some(field) => Ok((
                values
                    .into_iter()
                    .map(|value| self.assigned(value, &field))
                    .collect::<Translation<_>>()?,
                field,
            )),
            None => self
                .alike(values)
                .map(|(sql, kind)| (sql, NestedField::optional(0, &name, kind))),
        };
        columns.into_iter().map(column).collect()
    }

    fn values(
        &self,
        scope: &TranslationScope,
        values: &Values,
        wanted: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        let width = values.rows.first().map_or(0, |row| row.len());
        if values.rows.iter().any(|row| row.len() != width) {
            return because("the rows have different numbers of values");
        }
        let column = |place: usize| {
            let cells = values
                .rows
                .iter()
                .map(|row| self.operand(scope, &row[place]));
            Ok((
                format!("column{}", place + 1),
                cells.collect::<Translation<_>>()?,
            ))
        };
        let (columns, fields) =
            self.columns((0..width).map(column).collect::<Translation<_>>()?, wanted)?;
        let row = |row: usize| {
            format!(
                "({})",
                Vec::from_iter(columns.iter().map(|cells| &*cells[row])).join(", ")
            )
        };
        Ok(TranslatedQuery {
            sql: format!(
                "VALUES {}",
                Vec::from_iter((0..values.rows.len()).map(row)).join(", ")
            ),
            fields,
        })
    }

    fn select(
        &self,
        outer: &TranslationScope,
        select: &Select,
        wanted: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        let (projection, from, selection, having, distinct) = Default::default();
        let group_by = GroupByExpr::Expressions(Vec::new(), Vec::new());
        let rest = Select {
            projection,
            from,
            selection,
            having,
            distinct,
            group_by,
            ..select.clone()
        };
        let groups = match (&select.group_by, &select.distinct) {
            (GroupByExpr::Expressions(groups, modifiers), None | Some(Distinct::Distinct))
                if modifiers.is_empty() && rest.to_string().trim() == "SELECT" =>
            {
                groups
            }
            _ => return self.unknown_form(select),
        };
        let mut scope = TranslationScope::within(outer);
        let from = select
            .from
            .iter()
            .map(|item| self.joined(&mut scope, item))
            .collect::<Translation<Vec<_>>>()?;
        let items = select
            .projection
            .iter()
            .map(|item| self.projected(&scope, item))
            .collect::<Translation<Vec<_>>>()?;
        let items = Vec::from_iter(
            items
                .into_iter()
                .flatten()
                .map(|(name, value)| (name, vec![value])),
        );
        let own_types = Vec::from_iter(items.iter().filter_map(|(_, values)| values[0].kind()));
        let (columns, fields) = self.columns(items, wanted)?;
        let groups = groups
            .iter()
            .map(|group| self.natural(self.operand(&scope, group)?))
            .collect::<Translation<Vec<_>>>()?;
        let is_key = |kind: &Type| matches!(kind, Type::Primitive(_)) && !is_floating(kind);
        if select.distinct.is_some() && !own_types.iter().all(is_key)
            || !groups.iter().all(|group| is_key(&group.kind))
        {
            return because(
                "engines differ on which floating-point and nested values are the same",
            );
        }
        let filter = |condition: &Option<Expr>| {
            condition
                .iter()
                .map(|one| self.filter(&scope, one))
                .collect::<Translation<Vec<_>>>()
        };
        let clauses = [
            (
                if select.distinct.is_some() {
                    "SELECT DISTINCT"
                } else {
                    "SELECT"
                },
                columns.concat(),
            ),
            ("FROM", from),
            ("WHERE", filter(&select.selection)?),
            (
                "GROUP BY",
                groups.into_iter().map(|group| group.sql).collect(),
            ),
            ("HAVING", filter(&select.having)?),
        ];
        let clauses = clauses
            .iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(word, items)| format!("{word} {}", items.join(", ")));
        Ok(TranslatedQuery {
            sql: Vec::from_iter(clauses).join(" "),
            fields,
        })
    }

    /// With the names that the page gives them.
    fn projected(
        &self,
        scope: &TranslationScope,
        item: &SelectItem,
    ) -> Translation<Vec<(String, Operand)>> {
        let all_of = |relation: &FromItem| {
            let column = |field: &NestedField| {
                (
                    field.name.clone(),
                    Operand::Typed(self.reference(relation, &[field], false)),
                )
            };
            Vec::from_iter(relation.fields.iter().map(column))
        };
        let (name, expr) = match item {
            SelectItem::ExprWithAlias { expr, alias } => (alias.value.clone(), expr),
            SelectItem::UnnamedExpr(expr) => (scope.own_name(expr), expr),
            SelectItem::Wildcard(options) if options.to_string().is_empty() => {
                return Ok(scope.relations.iter().flat_map(all_of).collect());
            }
            SelectItem::QualifiedWildcard(name, options) if options.to_string().is_empty() => {
                let found = scope
                    .relations
                    .iter()
                    .find(|relation| relation.is_meant_by(name));
                return found
                    .map_or_else(|| self.unknown_form(item), |relation| Ok(all_of(relation)));
            }
            other => return self.unknown_form(other),
        };
        Ok(vec![(name, self.operand(scope, expr)?)])
    }

    /// Adds its tables to `scope`.
    fn joined(&self, scope: &mut TranslationScope, from: &TableWithJoins) -> Translation<String> {
        use JoinConstraint::On;
        use JoinOperator::*;
        let mut sql = self.relation(scope, &from.relation)?;
        for join in &from.joins {
            let (kind, on) = match &join.join_operator {
                Join(On(on)) | Inner(On(on)) => ("JOIN", Some(on)),
                Left(On(on)) | LeftOuter(On(on)) => ("LEFT JOIN", Some(on)),
                Right(On(on)) | RightOuter(On(on)) => ("RIGHT JOIN", Some(on)),
                FullOuter(On(on)) => ("FULL JOIN", Some(on)),
                CrossJoin(JoinConstraint::None) => ("CROSS JOIN", None),
                _ => return self.unknown_form(join.to_string().trim()),
            };
            sql += &format!(" {kind} {}", self.relation(scope, &join.relation)?);
            sql += &on
                .map(|on| self.filter(scope, on))
                .transpose()?
                .map(|on| format!(" ON {on}"))
                .unwrap_or_default();
        }
        Ok(sql)
    }

    fn relation(&self, scope: &mut TranslationScope, factor: &TableFactor) -> Translation<String> {
        let mut fresh = std::iter::repeat_with(|| {
            format!("s{}", self.aliases.replace(self.aliases.get() + 1) + 1)
        });
        let qualifier = fresh
            .find(|alias| !scope.has_qualifier(alias))
            .unwrap_or_default();
        let (name, rows, alias) = match factor {
            TableFactor::Derived {
                lateral: false,
                subquery,
                alias,
                sample: None,
            } => (String::new(), self.query(scope, subquery, None)?, alias),
            TableFactor::Table { name, alias, .. }
                if factor.to_string()
                    == format!(
                        "{name} {}",
                        alias.as_ref().map(ToString::to_string).unwrap_or_default()
                    )
                    .trim() =>
            {
                let own = levels(name).pop().unwrap_or_default();
                let named = if let [only] = &name.0[..] {
                    only.as_ident().and_then(|only| scope.named_query(only))
                } else {
                    None
                };
                match named {
                    Some(rows) => (own, rows.clone(), alias),
                    None => {
                        let table = self.tables.get(name)?;
                        let (sql, fields) = (
                            self.dialect.table_in_query(&table.subject),
                            table.fields.clone(),
                        );
                        if alias.as_ref().is_none_or(|alias| alias.columns.is_empty()) {
                            let own = alias.as_ref().map_or(&own, |alias| &alias.name.value);
                            scope
                                .relations
                                .push(FromItem::new(own, qualifier.clone(), fields));
                            return Ok(format!("{sql} AS {qualifier}"));
                        }
                        (
                            own,
                            TranslatedQuery {
                                sql: format!("SELECT * FROM {sql}"),
                                fields,
                            },
                            alias,
                        )
                    }
                }
            }
            other => return self.unknown_form(other),
        };
        let rows = TranslatedQuery {
            fields: renamed(rows.fields, alias.as_ref()),
            ..rows
        };
        let sql = self.aliased(&rows, &qualifier);
        scope.relations.push(FromItem::new(
            alias.as_ref().map_or(&name, |alias| &alias.name.value),
            qualifier,
            rows.fields,
        ));
        Ok(sql)
    }
}

fn renamed(mut fields: Vec<NestedField>, alias: Option<&TableAlias>) -> Vec<NestedField> {
    let names = alias.into_iter().flat_map(|alias| &alias.columns);
    fields
        .iter_mut()
        .zip(names)
        .for_each(|(field, column)| field.name.clone_from(&column.name.value));
    fields
}
