//! Which column a name means.

use icesonde_spec::schema::{NestedField, Type};
use sqlparser::ast::{Expr, Ident, SelectItemQualifiedWildcardKind};

use super::error::{Translation, untranslatable};
use super::operand::{Exposure, TypedSql};
use super::translated_query::TranslatedQuery;
use super::translator::Translator;

/// One item of a FROM.
pub(super) struct FromItem {
    /// What the typed SQL calls the item.
    name: String,
    /// What the translated statement calls the item.
    qualifier: String,
    /// The item's top-level columns.
    pub fields: Vec<NestedField>,
    /// The ids of the columns by which the engine may have Iceberg delete whole files.
    pub exposed_ids: Vec<i32>,
}

/// The names that one level of a query brings into view.
#[derive(Default)]
pub(super) struct TranslationScope<'a> {
    /// The items of this level's FROM.
    pub relations: Vec<FromItem>,
    /// The queries of this level's WITH, by their names.
    pub named_queries: Vec<(String, TranslatedQuery)>,
    outer: Option<&'a TranslationScope<'a>>,
    /// How the columns that are named at this level are written.
    qualification: Qualification,
}

/// Whether a column is written after the name of its table.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Qualification {
    /// It always is, as in a query.
    #[default]
    Always,
    /// It is only if it has the table's own name, as in a DELETE or an UPDATE itself.
    IfAmbiguous,
}

/// A name in quotes must match exactly.
fn is_called(name: &str, typed: &Ident) -> bool {
    name == typed.value
        || typed.quote_style.is_none() && name.to_lowercase() == typed.value.to_lowercase()
}

impl FromItem {
    /// Makes an item none of whose columns is exposed.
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

    /// Whether `name.*` means this item.
    pub(crate) fn is_meant_by(&self, typed: &SelectItemQualifiedWildcardKind) -> bool {
        let SelectItemQualifiedWildcardKind::ObjectName(name) = typed else {
            return false;
        };
        matches!(&name.0[..], [only] if only.as_ident().is_some_and(|only| self.is_called(only)))
    }

    /// Finds a column, and the members of it that `names` lead to. It is `None` if there is none,
    /// and an error if the engine could not tell it from another.
    fn path(&self, names: &[Ident]) -> Option<Translation<Vec<&NestedField>>> {
        let mut fields = &self.fields[..];
        let mut path = Vec::new();
        for name in names {
            let field = fields.iter().find(|field| is_called(&field.name, name))?;
            let namesakes = fields
                .iter()
                .filter(|other| other.name.to_lowercase() == field.name.to_lowercase());
            if namesakes.count() > 1 {
                return Some(untranslatable(format!(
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
    /// Makes the scope of a DELETE or an UPDATE of this table.
    pub(crate) fn for_changed_table(table: FromItem) -> Self {
        Self {
            relations: vec![table],
            qualification: Qualification::IfAmbiguous,
            ..Self::default()
        }
    }

    /// Makes an empty scope from which the names of `outer` can be seen.
    pub(crate) fn within(outer: &'a TranslationScope<'a>) -> Self {
        Self {
            outer: Some(outer),
            ..Self::default()
        }
    }

    /// Lists this scope and those around it, from the innermost.
    fn levels(&self) -> impl Iterator<Item = &TranslationScope<'_>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// Finds the nearest query of a WITH that has this name.
    pub(crate) fn named_query(&self, typed: &Ident) -> Option<&TranslatedQuery> {
        let mut all = self
            .levels()
            .flat_map(|scope| scope.named_queries.iter().rev());
        all.find(|(name, _)| is_called(name, typed))
            .map(|(_, rows)| rows)
    }

    /// Gives what the page calls a result's column that has no alias.
    pub(crate) fn implied_column_name(&self, expr: &Expr) -> String {
        let of_column = |relation: &FromItem| {
            let names = match expr {
                Expr::Identifier(name) => std::slice::from_ref(name),
                Expr::CompoundIdentifier(names)
                    if let [table, _] = &names[..]
                        && relation.is_called(table) =>
                {
                    &names[1..]
                }
                _ => return None,
            };
            let field = relation.path(names)?.ok()?.pop()?;
            Some(field.name.clone())
        };
        self.relations
            .iter()
            .find_map(of_column)
            .unwrap_or_else(|| expr.to_string())
    }

    /// Whether an item of this scope, or of one around it, has this name in the statement.
    pub(crate) fn has_qualifier(&self, qualifier: &str) -> bool {
        self.levels()
            .flat_map(|scope| &scope.relations)
            .any(|relation| relation.qualifier == qualifier)
    }
}

impl Translator<'_> {
    /// Translates a column's name. It fails unless the nearest scope that knows the name has
    /// exactly one such column.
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
                    return Ok(self.reference(relation, &path.clone()?, scope.qualification));
                }
                _ => return untranslatable(format!("{} could mean several columns", typed())),
            }
        }
        untranslatable(format!("{} is not a column that it would know", typed()))
    }

    /// Writes a column or one of its members, and counts it if it is exposed. `path` must not be
    /// empty.
    pub(super) fn reference(
        &self,
        relation: &FromItem,
        path: &[&NestedField],
        qualification: Qualification,
    ) -> TypedSql {
        let names = Vec::from_iter(
            path.iter()
                .map(|field| self.dialect.identifier(&field.name)),
        );
        let is_bare = qualification == Qualification::IfAmbiguous
            && !names[0].eq_ignore_ascii_case(&relation.qualifier);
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
            iceberg_type: path[path.len() - 1].field_type.clone(),
            exposure: if is_exposed {
                Exposure::Column
            } else {
                Exposure::None
            },
        }
    }
}
