//! A query's text: its syntax, the tables that it names, and the same query for Spark and Trino.
//!
//! Start at [`ParsedQuery::parse`]. What the query means is settled by the planner in
//! `icesonde-sql`.

mod error;
mod handoff;
mod parsed;
mod repairs;
mod requests;
mod statement;
mod table_functions;
mod tables;
mod time_travel;
mod tokens;
mod views;

pub use self::handoff::{EngineRelation, sql_name};
pub use self::parsed::ParsedQuery;
pub use self::requests::StatementKind;
pub use self::table_functions::SnapshotRangeArguments;
pub use self::tables::TableUse;
pub use self::time_travel::AsOf;
