//! A query as it is written for an engine, and the columns that its rows go into.

use icesonde_spec::schema::NestedField;

use super::error::Translation;

/// A query that is written for an engine. Its SQL need not name its columns, so it is used by their
/// order or under an alias that lists them.
#[derive(Clone)]
pub struct TranslatedQuery {
    /// The query's text, with no brackets around it.
    pub sql: String,
    /// The name and the type of each column of its result, in order.
    pub fields: Vec<NestedField>,
}

/// A function from the names of a query's columns to the column that each goes into. One that goes
/// into `None` keeps its own type.
pub type TargetColumns<'a> = &'a dyn Fn(&[String]) -> Translation<Vec<Option<NestedField>>>;
