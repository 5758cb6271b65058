//! Translates VALUES and SELECT.

use icesonde_spec::schema::{NestedField, Type};
use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, JoinConstraint, JoinOperator, ObjectName, Query, Select,
    SelectItem, SetExpr, SetOperator, SetQuantifier, TableAlias, TableFactor, TableWithJoins,
    Values,
};

use super::error::{Translation, untranslatable};
use super::operand::{Operand, TypedSql};
use super::scope::{FromItem, Qualification, TranslationScope};
use super::translated_query::{TargetColumns, TranslatedQuery};
use super::translator::Translator;
use super::types::{is_floating, is_same};
use crate::syntax::name_levels;

/// A column of a query before its type is settled.
struct OperandColumn {
    name: String,
    /// One value for each row of a VALUES, or the one expression of a SELECT.
    values: Vec<Operand>,
}

/// The columns of a query after their types are settled.
struct ConvertedColumns {
    /// For each column, the SQL of each of its values.
    sql: Vec<Vec<String>>,
    fields: Vec<NestedField>,
}

impl Translator<'_> {
    /// Translates a query whose columns go into those that `wanted` chooses, and converts each to
    /// its target's type.
    pub fn translate_query(
        &self,
        query: &Query,
        targets_for: TargetColumns,
    ) -> Translation<TranslatedQuery> {
        self.query(&TranslationScope::default(), query, Some(targets_for))
    }

    /// Writes a query as an item of a FROM, under an alias that lists its columns.
    pub fn aliased_subquery(&self, rows: &TranslatedQuery, alias: &str) -> String {
        let names = Vec::from_iter(
            rows.fields
                .iter()
                .map(|field| self.dialect.identifier(&field.name)),
        );
        format!("({}) AS {alias} ({})", rows.sql, names.join(", "))
    }

    /// Translates a query within a scope. An ORDER BY is left out, as it changes no row.
    pub(super) fn query(
        &self,
        outer: &TranslationScope,
        query: &Query,
        targets_for: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        self.count_step()?;
        if query.limit_clause.is_some() || query.fetch.is_some() {
            return untranslatable("a LIMIT may keep other rows there");
        }
        if !has_only_known_clauses(query) || query.with.iter().any(|with| with.recursive) {
            return self.unknown_form(query);
        }

        let mut scope = TranslationScope::within(outer);
        for named in query.with.iter().flat_map(|with| &with.cte_tables) {
            let rows = self.query(&scope, &named.query, None)?;
            // It is written out wherever it is used, so a chain of them could double at each link.
            for _ in 0..rows.sql.len() / 8 {
                self.count_step()?;
            }
            let fields = renamed(rows.fields, Some(&named.alias));
            scope.named_queries.push((
                named.alias.name.value.clone(),
                TranslatedQuery { fields, ..rows },
            ));
        }
        self.body(&scope, &query.body, targets_for)
    }

    /// Translates a subquery that must have one column, and puts it in brackets.
    pub(super) fn single_column_query(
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
        targets_for: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        match body {
            SetExpr::Select(select) => self.select(scope, select, targets_for),
            SetExpr::Query(query) => self.query(scope, query, targets_for),
            SetExpr::Values(values) => self.values(scope, values, targets_for),
            SetExpr::SetOperation {
                left,
                op: SetOperator::Union,
                set_quantifier: SetQuantifier::All,
                right,
            } => {
                let left = self.body(scope, left, targets_for)?;
                let as_left = |_: &[String]| Ok(left.fields.iter().cloned().map(Some).collect());
                let right =
                    self.body(scope, right, targets_for.map(|_| &as_left as TargetColumns))?;
                let mut pairs = left.fields.iter().zip(&right.fields);
                if left.fields.len() != right.fields.len()
                    || !pairs.all(|(left_field, right_field)| {
                        is_same(&left_field.field_type, &right_field.field_type)
                    })
                {
                    return untranslatable("the two sides of a UNION ALL have different types");
                }
                Ok(TranslatedQuery {
                    sql: format!("({}) UNION ALL ({})", left.sql, right.sql),
                    fields: left.fields.clone(),
                })
            }
            other => self.unknown_form(other),
        }
    }

    /// Converts each column to the type of its target or, with none, to the one type that holds all
    /// its values.
    fn columns(
        &self,
        columns: Vec<OperandColumn>,
        targets_for: Option<TargetColumns>,
    ) -> Translation<ConvertedColumns> {
        let names = Vec::from_iter(columns.iter().map(|column| column.name.clone()));
        let mut targets = match targets_for {
            Some(targets_for) => targets_for(&names)?,
            None => Vec::new(),
        }
        .into_iter();

        let mut sql = Vec::new();
        let mut fields = Vec::new();
        for OperandColumn { name, values } in columns {
            if let Some(field) = targets.next().flatten() {
                let assigned = values.into_iter().map(|value| self.assigned(value, &field));
                sql.push(assigned.collect::<Translation<_>>()?);
                fields.push(field);
            } else {
                let unified = self.unify(values)?;
                sql.push(unified.sql);
                fields.push(NestedField::optional(0, &name, unified.iceberg_type));
            }
        }
        Ok(ConvertedColumns { sql, fields })
    }

    fn values(
        &self,
        scope: &TranslationScope,
        values: &Values,
        targets_for: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        let width = values.rows.first().map_or(0, |row| row.len());
        if values.rows.iter().any(|row| row.len() != width) {
            return untranslatable("the rows have different numbers of values");
        }
        let column = |index: usize| {
            let cells = values
                .rows
                .iter()
                .map(|row| self.operand(scope, &row[index]));
            Ok(OperandColumn {
                name: format!("column{}", index + 1),
                values: cells.collect::<Translation<_>>()?,
            })
        };
        let operands = (0..width).map(column).collect::<Translation<_>>()?;
        let ConvertedColumns { sql, fields } = self.columns(operands, targets_for)?;

        let row_sql = |row: usize| {
            let cells = Vec::from_iter(sql.iter().map(|cells| &*cells[row]));
            format!("({})", cells.join(", "))
        };
        let rows = Vec::from_iter((0..values.rows.len()).map(row_sql));
        Ok(TranslatedQuery {
            sql: format!("VALUES {}", rows.join(", ")),
            fields,
        })
    }

    fn select(
        &self,
        outer: &TranslationScope,
        select: &Select,
        targets_for: Option<TargetColumns>,
    ) -> Translation<TranslatedQuery> {
        let Some(groups) = plain_group_by(select) else {
            return self.unknown_form(select);
        };

        let mut scope = TranslationScope::within(outer);
        let from = select
            .from
            .iter()
            .map(|item| self.table_with_joins(&mut scope, item))
            .collect::<Translation<Vec<_>>>()?;
        let mut items = Vec::new();
        for item in &select.projection {
            items.extend(self.select_item(&scope, item)?);
        }
        let natural_types = Vec::from_iter(
            items
                .iter()
                .filter_map(|item| item.values[0].iceberg_type()),
        );
        let ConvertedColumns {
            sql: columns,
            fields,
        } = self.columns(items, targets_for)?;

        let groups = groups
            .iter()
            .map(|group| self.with_natural_type(self.operand(&scope, group)?))
            .collect::<Translation<Vec<_>>>()?;
        let is_key = |iceberg_type: &Type| {
            matches!(iceberg_type, Type::Primitive(_)) && !is_floating(iceberg_type)
        };
        if select.distinct.is_some() && !natural_types.iter().all(is_key)
            || !groups.iter().all(|group| is_key(&group.iceberg_type))
        {
            return untranslatable(
                "engines differ on which floating-point and nested values are the same",
            );
        }

        let filter = |condition: &Option<Expr>| {
            condition
                .iter()
                .map(|expr| self.filter(&scope, expr))
                .collect::<Translation<Vec<_>>>()
        };
        let keyword = if select.distinct.is_some() {
            "SELECT DISTINCT"
        } else {
            "SELECT"
        };
        let clauses = [
            (keyword, columns.concat()),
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

    /// Gives the columns of one item of a SELECT, with the names that the page gives them.
    fn select_item(
        &self,
        scope: &TranslationScope,
        item: &SelectItem,
    ) -> Translation<Vec<OperandColumn>> {
        let all_of = |relation: &FromItem| {
            let column = |field: &NestedField| {
                let value = self.reference(relation, &[field], Qualification::Always);
                OperandColumn {
                    name: field.name.clone(),
                    values: vec![Operand::Typed(value)],
                }
            };
            Vec::from_iter(relation.fields.iter().map(column))
        };
        let (name, expr) = match item {
            SelectItem::ExprWithAlias { expr, alias } => (alias.value.clone(), expr),
            SelectItem::UnnamedExpr(expr) => (scope.implied_column_name(expr), expr),
            SelectItem::Wildcard(options) if options.to_string().is_empty() => {
                return Ok(scope.relations.iter().flat_map(all_of).collect());
            }
            SelectItem::QualifiedWildcard(name, options) if options.to_string().is_empty() => {
                let found = scope
                    .relations
                    .iter()
                    .find(|relation| relation.is_meant_by(name));
                return match found {
                    Some(relation) => Ok(all_of(relation)),
                    None => self.unknown_form(item),
                };
            }
            other => return self.unknown_form(other),
        };
        let values = vec![self.operand(scope, expr)?];
        Ok(vec![OperandColumn { name, values }])
    }

    /// Translates one item of a FROM with its joins, and adds its tables to `scope`.
    fn table_with_joins(
        &self,
        scope: &mut TranslationScope,
        from: &TableWithJoins,
    ) -> Translation<String> {
        use JoinConstraint::On;
        use JoinOperator::*;
        let mut sql = self.relation(scope, &from.relation)?;
        for join in &from.joins {
            let (join_type, on) = match &join.join_operator {
                Join(On(on)) | Inner(On(on)) => ("JOIN", Some(on)),
                Left(On(on)) | LeftOuter(On(on)) => ("LEFT JOIN", Some(on)),
                Right(On(on)) | RightOuter(On(on)) => ("RIGHT JOIN", Some(on)),
                FullOuter(On(on)) => ("FULL JOIN", Some(on)),
                CrossJoin(JoinConstraint::None) => ("CROSS JOIN", None),
                _ => return self.unknown_form(join.to_string().trim()),
            };
            sql += &format!(" {join_type} {}", self.relation(scope, &join.relation)?);
            if let Some(on) = on {
                sql += &format!(" ON {}", self.filter(scope, on)?);
            }
        }
        Ok(sql)
    }

    /// Translates a table or a subquery under a new alias, and adds it to `scope`.
    fn relation(&self, scope: &mut TranslationScope, factor: &TableFactor) -> Translation<String> {
        let qualifier = self.fresh_alias(scope);
        let (name, rows, alias) = match factor {
            TableFactor::Derived {
                lateral: false,
                subquery,
                alias,
                sample: None,
            } => (String::new(), self.query(scope, subquery, None)?, alias),
            TableFactor::Table { name, alias, .. }
                if is_name_and_alias(factor, name, alias.as_ref()) =>
            {
                let last_level = name_levels(name).pop().unwrap_or_default();
                if let [only] = &name.0[..]
                    && let Some(ident) = only.as_ident()
                    && let Some(rows) = scope.named_query(ident)
                {
                    (last_level, rows.clone(), alias)
                } else {
                    let table = self.tables.get(name)?;
                    let sql = self.dialect.table_in_query(&table.identity);
                    let fields = table.fields.clone();
                    if alias.as_ref().is_none_or(|alias| alias.columns.is_empty()) {
                        let name = alias
                            .as_ref()
                            .map_or(&last_level, |alias| &alias.name.value);
                        scope
                            .relations
                            .push(FromItem::new(name, qualifier.clone(), fields));
                        return Ok(format!("{sql} AS {qualifier}"));
                    }
                    let sql = format!("SELECT * FROM {sql}");
                    (last_level, TranslatedQuery { sql, fields }, alias)
                }
            }
            other => return self.unknown_form(other),
        };

        let rows = TranslatedQuery {
            fields: renamed(rows.fields, alias.as_ref()),
            ..rows
        };
        let sql = self.aliased_subquery(&rows, &qualifier);
        scope.relations.push(FromItem::new(
            alias.as_ref().map_or(&name, |alias| &alias.name.value),
            qualifier,
            rows.fields,
        ));
        Ok(sql)
    }

    /// Makes up an alias that no item in view has.
    fn fresh_alias(&self, scope: &TranslationScope) -> String {
        loop {
            self.aliases.set(self.aliases.get() + 1);
            let alias = format!("s{}", self.aliases.get());
            if !scope.has_qualifier(&alias) {
                return alias;
            }
        }
    }
}

/// Whether the query is nothing but a WITH, a body and an ORDER BY. Comparing texts also catches
/// the clauses that a later parser may add.
fn has_only_known_clauses(query: &Query) -> bool {
    let known = [
        query.with.as_ref().map(ToString::to_string),
        Some(query.body.to_string()),
        query.order_by.as_ref().map(ToString::to_string),
    ];
    query.to_string() == Vec::from_iter(known.into_iter().flatten()).join(" ")
}

/// Gives the keys of the GROUP BY, or `None` if the SELECT has any clause or modifier that is not
/// translated.
fn plain_group_by(select: &Select) -> Option<&[Expr]> {
    let rest = Select {
        projection: Vec::new(),
        from: Vec::new(),
        selection: None,
        having: None,
        distinct: None,
        group_by: GroupByExpr::Expressions(Vec::new(), Vec::new()),
        ..select.clone()
    };
    match (&select.group_by, &select.distinct) {
        (GroupByExpr::Expressions(groups, modifiers), None | Some(Distinct::Distinct))
            if modifiers.is_empty() && rest.to_string().trim() == "SELECT" =>
        {
            Some(groups)
        }
        _ => None,
    }
}

/// Whether a table has nothing but its name and its alias, and so no sample, hint or version.
fn is_name_and_alias(factor: &TableFactor, name: &ObjectName, alias: Option<&TableAlias>) -> bool {
    let alias = alias.map(ToString::to_string).unwrap_or_default();
    factor.to_string() == format!("{name} {alias}").trim()
}

/// Gives the fields the names that the alias lists, in order.
fn renamed(mut fields: Vec<NestedField>, alias: Option<&TableAlias>) -> Vec<NestedField> {
    let names = alias.into_iter().flat_map(|alias| &alias.columns);
    for (field, column) in fields.iter_mut().zip(names) {
        field.name.clone_from(&column.name.value);
    }
    fields
}
