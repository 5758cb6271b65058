//! Turns a query's syntax into a DataFusion plan that gives Trino's answer.
//!
//! DataFusion's own planner follows PostgreSQL in its names, types and subqueries. This one
//! resolves names as Trino does, gives each expression Trino's type, and leaves DataFusion only
//! joins, groups, windows and sorts over columns with names of their own. What it does not know, it
//! refuses.
//!
//! A [`QueryPlanner`] plans relations, and a `ClausePlanner` plans the expressions of one clause.
//! Each file adds the methods for one part of the syntax. Start at `queries.rs`, then read
//! `select.rs` and `expressions.rs`.

mod aggregate_call;
mod aggregate_finder;
mod aggregate_functions;
mod aggregates;
mod calls;
mod canonical;
mod clause_planner;
mod columns;
mod conditions;
mod ctes;
mod datafusion_functions;
mod error;
mod expressions;
mod from;
mod function_names;
mod group_by;
mod grouping;
mod joins;
mod keyword_functions;
mod lambdas;
mod lateral;
mod literals;
mod nodes;
mod operations;
mod order_by;
mod outer_references;
mod partition_transforms;
mod predicates;
mod queries;
mod query_planner;
mod results;
mod scope;
mod select;
mod select_items;
mod set_operations;
mod special_functions;
mod steps;
mod subqueries;
mod symbol;
mod syntax;
mod table_functions;
mod tables;
mod typed;
mod unnest;
mod values;
mod views;
mod window_frames;
mod window_functions;
mod windows;
mod zones;

pub(crate) use self::function_names::{FunctionOrigin, function_names};
pub(crate) use self::query_planner::QueryPlanner;
pub(crate) use self::results::{PlannedQuery, ResultColumn};
pub(crate) use self::tables::{QuerySources, QueryTable, QueryView, TableColumn};
