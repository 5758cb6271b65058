//! The statements that write: INSERT, UPDATE, DELETE and CREATE TABLE.

mod parser;
mod statement;

pub use self::parser::{parse, parse_assignments};
pub use self::statement::{
    CreateTable, DmlOperation, DmlStatement, InsertColumns, RowCondition, SetClause, TableProperty,
};
