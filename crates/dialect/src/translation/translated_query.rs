//! A query as it is written for an engine, and the columns that its rows go into.

use icesonde_spec::schema::NestedField;

use super::error::Translation;

/// A query. Its SQL need not name its columns, so it is used by their order or under an alias that lists them.
#[derive(Clone)]
pub struct TranslatedQuery {
    pub sql: String,
    pub fields: Vec<NestedField>,
}

/// Given the names of a query's columns, the column that each goes into. One with none keeps its own type.
pub type TargetColumns<'a> = &'a dyn Fn(&[String]) -> Translation<Vec<Option<NestedField>>>;
