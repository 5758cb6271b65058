//! Which column a name means.

use icesonde_spec::schema::{NestedField, Type};
use sqlparser::ast::{Expr, Ident, SelectItemQualifiedWildcardKind};

use super::error::{Translation, because};
use super::operand::{Exposure, TypedSql};
use super::translated_query::TranslatedQuery;
use super::translator::Translator;

/// One item of a FROM.
pub(super) struct FromItem {
    /// In the typed SQL.
    name: String,
    /// In the statement.
    qualifier: String,
    pub fields: Vec<NestedField>,
    /// The ids of the columns by which the engine may have Iceberg delete whole files.
    pub exposed_ids: Vec<i32>,
}

#[derive(Default)]
pub(super) struct TranslationScope<'a> {
    pub relations: Vec<FromItem>,
    /// Those of a WITH.
    pub named_queries: Vec<(String, TranslatedQuery)>,
    outer: Option<&'a TranslationScope<'a>>,
    /// Whether it is that of a DELETE or an UPDATE itself, where a column needs no qualifier.
    is_of_changed: bool,
}

/// A name in quotes must match exactly.
fn is_called(name: &str, typed: &Ident) -> bool {
    name == typed.value
        || typed.quote_style.is_none() && name.to_lowercase() == typed.value.to_lowercase()
}

impl FromItem {
    pub(crate) fn new(name: &str, qualifier: String, fields: Vec<NestedField>) -> Self {
        Self {
            name: name.to_owned(),
            qualifier,
            fields,
            exposed_ids: Vec::new(),
        }
    }

    fn is_called(&self, typed: &Ident) -> bool {
        is_called(&self.name, typed)
    }

    /// As in `name.*`.
    pub(crate) fn is_meant_by(&self, typed: &SelectItemQualifiedWildcardKind) -> bool {
        let SelectItemQualifiedWildcardKind::ObjectName(name) = typed else {
            return false;
        };
        matches!(&name.0[..], [only] if only.as_ident().is_some_and(|only| self.is_called(only)))
    }

    /// A column, and the members of it that `names` lead to.
    fn path(&self, names: &[Ident]) -> Option<Translation<Vec<&NestedField>>> {
        let (mut fields, mut path) = (&self.fields[..], Vec::new());
        for name in names {
            let field = fields.iter().find(|field| is_called(&field.name, name))?;
            if fields
                .iter()
                .filter(|other| other.name.to_lowercase() == field.name.to_lowercase())
                .count()
                > 1
            {
                return Some(because(format!(
                    "it cannot tell the columns that are called {} apart",
                    field.name
                )));
            }
            fields = if let Type::Struct(members) = &field.field_type {
                members
            } else {
                &[]
            };
            path.push(field);
        }
        (!path.is_empty()).then_some(Ok(path))
    }
}

impl<'a> TranslationScope<'a> {
    pub(crate) fn of_changed(table: FromItem) -> Self {
        Self {
            relations: vec![table],
            is_of_changed: true,
            ..Self::default()
        }
    }

    pub(crate) fn within(outer: &'a TranslationScope<'a>) -> Self {
        Self {
            outer: Some(outer),
            ..Self::default()
        }
    }

    /// From the innermost.
    fn levels(&self) -> impl Iterator<Item = &TranslationScope<'_>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    pub(crate) fn named_query(&self, typed: &Ident) -> Option<&TranslatedQuery> {
        let mut all = self
            .levels()
            .flat_map(|scope| scope.named_queries.iter().rev());
        all.find(|(name, _)| is_called(name, typed))
            .map(|(_, rows)| rows)
    }

    /// What the page calls a result's column that has no alias.
    pub(crate) fn own_name(&self, expr: &Expr) -> String {
        let of_column = |relation: &FromItem| match expr {
            Expr::Identifier(name) => relation
                .path(std::slice::from_ref(name))?
                .ok()?
                .pop()
                .map(|field| field.name.clone()),
            Expr::CompoundIdentifier(names)
                if let [table, _] = &names[..]
                    && relation.is_called(table) =>
            {
                relation
                    .path(&names[1..])?
                    .ok()?
                    .pop()
                    .map(|field| field.name.clone())
            }
            _ => None,
        };
        self.relations
            .iter()
            .find_map(of_column)
            .unwrap_or_else(|| expr.to_string())
    }

    pub(crate) fn has_qualifier(&self, qualifier: &str) -> bool {
        self.levels()
            .flat_map(|scope| &scope.relations)
            .any(|relation| relation.qualifier == qualifier)
    }
}

impl Translator<'_> {
    pub(super) fn column(
        &self,
        scope: &TranslationScope,
        names: &[Ident],
    ) -> Translation<TypedSql> {
        let typed = || Vec::from_iter(names.iter().map(|name| &*name.value)).join(".");
        for level in scope.levels() {
            let readings = level.relations.iter().flat_map(|relation| {
                let qualified = names
                    .split_first()
                    .filter(|(first, _)| relation.is_called(first));
                let paths = [
                    qualified.and_then(|(_, rest)| relation.path(rest)),
                    relation.path(names),
                ];
                paths
                    .into_iter()
                    .flatten()
                    .map(move |path| (relation, path))
            });
            match &Vec::from_iter(readings)[..] {
                [] => {}
                [(relation, path)] => {
                    return Ok(self.reference(relation, &path.clone()?, scope.is_of_changed));
                }
                _ => return because(format!("{} could mean several columns", typed())),
            }
        }
        because(format!("{} is not a column that it would know", typed()))
    }

    /// `path` is not empty.
    pub(super) fn reference(
        &self,
        relation: &FromItem,
        path: &[&NestedField],
        may_be_bare: bool,
    ) -> TypedSql {
        let names = Vec::from_iter(path.iter().map(|field| self.dialect.name(&field.name)));
        let is_bare = may_be_bare && !names[0].eq_ignore_ascii_case(&relation.qualifier);
        let is_exposed = path.iter().any(|field| !field.required)
            && relation.exposed_ids.contains(&path[path.len() - 1].id);
        self.exposed_columns
            .set(self.exposed_columns.get() + u32::from(is_exposed));
        TypedSql {
            sql: if is_bare {
                names.join(".")
            } else {
                format!("{}.{}", relation.qualifier, names.join("."))
            },
            kind: path[path.len() - 1].field_type.clone(),
            exposure: if is_exposed {
                Exposure::Column
            } else {
                Exposure::None
            },
        }
    }
}
