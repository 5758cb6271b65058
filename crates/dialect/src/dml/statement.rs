//! The parts of a statement that writes.

use icesonde_core::Problem;
use icesonde_core::units::shorten;
use icesonde_spec::schema::NestedField;

use crate::ddl::PartitionTerm;

/// A statement that writes.
pub struct DmlStatement {
    /// The table's name, as it was typed.
    pub table: Vec<String>,
    /// What it does to that table.
    pub operation: DmlOperation,
}

/// What a [`DmlStatement`] does to its table.
pub enum DmlOperation {
    /// It creates the table, perhaps from a query.
    CreateTable(CreateTable),
    /// It appends the rows of a query.
    Insert {
        /// Which of the table's columns the query's columns go into.
        columns: InsertColumns,
        /// The SELECT or the VALUES, as it was typed.
        query: String,
    },
    /// It sets columns in the rows that meet a condition.
    Update {
        /// What follows SET, in its order.
        assignments: Vec<SetClause>,
        /// The rows that are changed.
        rows: RowCondition,
    },
    /// It removes the rows that meet a condition.
    Delete {
        /// The rows that are removed.
        rows: RowCondition,
    },
}

/// The clauses of a CREATE TABLE.
#[derive(Default)]
pub struct CreateTable {
    /// The columns or, with a query, the types of some of them.
    pub columns: Option<Vec<NestedField>>,
    /// What follows PARTITIONED BY.
    pub partitioning: Vec<PartitionTerm>,
    /// What follows TBLPROPERTIES, in its order.
    pub properties: Vec<TableProperty>,
    /// What follows LOCATION.
    pub location: Option<String>,
    /// What follows AS.
    pub query: Option<String>,
}

/// One `name = value` of TBLPROPERTIES, without its quotes.
pub struct TableProperty {
    /// The property's name.
    pub name: String,
    /// What it is set to.
    pub value: String,
}

/// Which of a table's columns the columns of new rows go into.
#[derive(Clone, PartialEq)]
pub enum InsertColumns {
    /// Each goes into the column of its own name.
    ByName,
    /// They go into all the table's columns, in order.
    ByPosition,
    /// They go into these, in order.
    Listed(Vec<String>),
}

/// The rows of an UPDATE or a DELETE.
#[derive(Clone, PartialEq)]
pub struct RowCondition {
    /// The condition, as it was typed.
    pub sql: String,
    /// What the condition and the assignments call the table.
    pub alias: String,
}

/// One `column = value` of an UPDATE.
#[derive(Clone, PartialEq)]
pub struct SetClause {
    /// The column's name, perhaps after the table's.
    pub target: Vec<String>,
    /// The expression, as it was typed.
    pub value: String,
    /// All of it as it was typed, for messages.
    pub text: String,
}

impl SetClause {
    /// Makes the error for an assignment that is not of the form `column = value`.
    pub fn malformed(text: &str) -> Problem {
        Problem::bad_input(format!(
            "{} is not written as column = value",
            shorten(text, 60)
        ))
        .with_remedy(
            "Put commas between assignments. Set a struct as a whole, with named_struct(…).",
        )
    }
}
