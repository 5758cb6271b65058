//! Why a filter cannot be bound, and what to do about it.

use icesonde_core::{Cause, Problem};

pub(super) const MAX_CHARACTERS: usize = 100_000;
/// A chain of operators is a tree as deep as it is long, which this keeps within the stack.
pub(super) const MAX_OPERATORS: usize = 500;
/// CTEs that each name the last one twice would double the work at every level.
pub(super) const MAX_SELECTS: usize = 200;

/// Why a filter cannot be bound to a schema.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FilterError {
    /// The text does not parse, for this reason.
    #[error("the filter is not a SQL condition ({0})")]
    Syntax(String),
    /// The text begins as a query, and does not parse for this reason.
    #[error("the filter's query cannot be read ({0})")]
    Query(String),
    #[error(
        "a filter is limited to {MAX_CHARACTERS} characters, and {MAX_OPERATORS} operators and \
         keywords"
    )]
    /// The text has too many characters or operators.
    TooLong,
    /// The query has too many parts.
    #[error("a filter's query is limited to {MAX_SELECTS} SELECTs, counting each use of a CTE")]
    TooManySelects,
    /// The query names several tables or none, and none of them is the open one.
    #[error("the filter's query does not read this table")]
    TableNotRead,
    /// Each of these two aliases could stand for the table.
    #[error("{0} and {1} could each stand for this table")]
    AmbiguousAlias(String, String),
    /// No column has this name.
    #[error("there is no column {0}")]
    UnknownColumn(String),
    /// No column has exactly this name, and several have it in another letter case.
    #[error("{0} matches several columns that differ only in letter case")]
    AmbiguousColumn(String),
    /// A column is compared with a literal that is no value of its type.
    #[error("{literal} is not a valid value for {column}, which is of type {type_name}")]
    WrongType {
        /// The literal, as SQL.
        literal: String,
        /// The column's name, as SQL.
        column: String,
        /// Iceberg's name for the column's type.
        type_name: String,
    },
}

pub(super) type Result<T> = std::result::Result<T, FilterError>;

impl From<FilterError> for Problem {
    fn from(error: FilterError) -> Self {
        let remedy = match error {
            FilterError::Syntax(_) => {
                "Write the filter as you would after WHERE, such as region = 'eu' AND amount > 100."
            }
            FilterError::Query(_) => "Give one SELECT in Trino's SQL, or only its condition.",
            FilterError::TooLong => "Shorten the filter, for example with IN instead of many ORs.",
            FilterError::TooManySelects => "Give only the SELECT that reads this table.",
            FilterError::TableNotRead => "Write this table's name, or t, after FROM or JOIN.",
            FilterError::AmbiguousAlias(..) => {
                "Give the whole SELECT, or write t. before this table's columns."
            }
            FilterError::UnknownColumn(_) => {
                "See Schema for the column names. Text goes in single quotes."
            }
            FilterError::AmbiguousColumn(_) => "Write the column name exactly, in double quotes.",
            FilterError::WrongType { .. } => {
                "Put text in single quotes, numbers without commas, and times as '2026-03-01 \
                 14:30'."
            }
        };
        Problem::new(Cause::BadInput, error.to_string())
            .with_remedy(remedy)
            .caused_by(error)
    }
}
