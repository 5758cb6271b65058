//! Small changes that make DataFusion read a query as Spark and Trino do.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use sqlparser::ast::{
    CastKind, DataType, ExactNumberInfo, ExcludeSelectItem, Expr, Ident, LimitClause, ObjectName, Query, Select,
    SelectItem, SelectItemQualifiedWildcardKind, SetExpr, Statement, TableFactor, TypedString, Value, VisitMut,
    VisitorMut, WildcardAdditionalOptions,
};

pub(crate) fn rewrite(statement: &mut Statement, hidden: &HashMap<String, Vec<String>>) {
    if let Statement::Query(query) = statement {
        name_columns(&mut query.body);
    }
    let _: ControlFlow<()> = statement.visit(&mut Rewriter { hidden });
}

/// A result's column is named as it was written, and a repeated name gets a number.
fn name_columns(body: &mut SetExpr) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::SetOperation { left, .. } => return name_columns(left),
        SetExpr::Query(query) => return name_columns(&mut query.body),
        _ => return,
    };
    let mut taken = HashSet::new();
    for item in &mut select.projection {
        let SelectItem::UnnamedExpr(expr) = item else { continue };
        let (text, is_column) = (expr.to_string(), matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_)));
        let name = std::iter::once(text.clone())
            .chain((2..).map(|number| format!("{text}_{number}")))
            .find(|name| !taken.contains(name))
            .unwrap_or_default();
        taken.insert(name.clone());
        if name != text || !(is_column || text.to_lowercase().starts_with("unnest(")) {
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', name) };
        }
    }
}

struct Rewriter<'a> {
    hidden: &'a HashMap<String, Vec<String>>,
}

impl VisitorMut for Rewriter<'_> {
    type Break = ();

    /// `FETCH FIRST n ROWS ONLY` is LIMIT.
    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        if let None | Some(LimitClause::LimitOffset { limit: None, .. }) = query.limit_clause
            && let Some(fetch) =
                query.fetch.take_if(|fetch| !fetch.with_ties && !fetch.percent && fetch.quantity.is_some())
        {
            let unlimited = LimitClause::LimitOffset { limit: None, offset: None, limit_by: Vec::new() };
            if let LimitClause::LimitOffset { limit, .. } = query.limit_clause.get_or_insert(unlimited) {
                *limit = fetch.quantity;
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        if let ([from], Some(condition)) = (&select.from[..], &mut select.selection)
            && let Some((first, _)) = self.source(&from.relation)
        {
            crate::using::qualify_joined_columns(from, first, condition);
        }
        ControlFlow::Continue(())
    }

    /// Makes `*` leave out the hidden columns.
    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        let factors = select
            .from
            .iter()
            .flat_map(|from| std::iter::once(&from.relation).chain(from.joins.iter().map(|join| &join.relation)));
        let sources: Option<Vec<_>> = factors.map(|factor| self.source(factor)).collect();
        let Some(sources) = sources.filter(|all| all.iter().any(|(_, hidden)| !hidden.is_empty())) else {
            return ControlFlow::Continue(());
        };
        let of_source = |(name, hidden): &(Ident, &[String]), options: &WildcardAdditionalOptions| {
            SelectItem::QualifiedWildcard(
                SelectItemQualifiedWildcardKind::ObjectName(vec![name.clone()].into()),
                excluding(options.clone(), hidden),
            )
        };
        let items = std::mem::take(&mut select.projection).into_iter().flat_map(|item| match (&item, &sources[..]) {
            (SelectItem::Wildcard(options), [(_, hidden)]) => vec![SelectItem::Wildcard(excluding(options.clone(), hidden))],
            (SelectItem::Wildcard(options), all) => all.iter().map(|source| of_source(source, options)).collect(),
            (SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options), all) => {
                let source = all.iter().find(|(own, _)| matches!(&name.0[..], [only] if only.as_ident().is_some_and(|only| only.value == own.value)));
                vec![source.map_or_else(|| item.clone(), |source| of_source(source, options))]
            }
            _ => vec![item],
        });
        select.projection = items.collect();
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Some(synonym) = crate::functions::synonym(expr) {
            *expr = synonym;
        }
        match expr {
            // A number with a point is an exact decimal, and only one with an exponent is a double.
            Expr::Value(value)
                if let Value::Number(text, _) = &value.value
                    && text.contains(['e', 'E']) =>
            {
                let text = Box::new(Expr::value(Value::SingleQuotedString(text.clone())));
                *expr = Expr::Cast {
                    kind: CastKind::Cast,
                    expr: text,
                    data_type: DataType::Double(ExactNumberInfo::None),
                    array: false,
                    format: None,
                };
            }
            // A timestamp is in microseconds, unless it is written with more digits.
            Expr::TypedString(TypedString { data_type: DataType::Timestamp(precision @ None, _), value, .. }) => {
                *precision = crate::has_nanos(&value.to_string()).then_some(9);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

impl Rewriter<'_> {
    /// What qualifies a source's columns, and which of them are hidden.
    fn source(&self, factor: &TableFactor) -> Option<(Ident, &[String])> {
        match factor {
            TableFactor::Table { name, alias, .. } => {
                let key = name.0.last()?.as_ident()?;
                let hidden =
                    self.hidden.get(&key.value).filter(|_| key.quote_style.is_some()).map_or(&[][..], Vec::as_slice);
                Some((alias.as_ref().map_or(key, |alias| &alias.name).clone(), hidden))
            }
            TableFactor::Derived { alias, .. } | TableFactor::UNNEST { alias, .. } => {
                Some((alias.as_ref()?.name.clone(), &[]))
            }
            _ => None,
        }
    }
}

fn excluding(mut options: WildcardAdditionalOptions, hidden: &[String]) -> WildcardAdditionalOptions {
    let mut names = match options.opt_exclude.take() {
        Some(ExcludeSelectItem::Single(name)) => vec![name],
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => Vec::new(),
    };
    let excepted = options
        .opt_except
        .take()
        .into_iter()
        .flat_map(|except| std::iter::once(except.first_element).chain(except.additional_elements));
    names.extend(
        excepted.chain(hidden.iter().map(|name| Ident::with_quote('"', name))).map(|name| ObjectName::from(vec![name])),
    );
    WildcardAdditionalOptions {
        opt_exclude: (!names.is_empty()).then_some(ExcludeSelectItem::Multiple(names)),
        ..options
    }
}
