//! The page's logic that needs no browser, so that it can be tested natively.
//!
//! Start at [`route`], which holds the page's state. [`form`] and [`secret_store`] open a table,
//! [`sources`] and [`names`] find what a query reads, and [`captions`] words the figures.

pub mod axis;
pub mod captions;
pub mod commands;
pub mod editor;
pub mod form;
pub mod glossary;
pub mod inventory;
pub mod listing;
pub mod lookup;
pub mod names;
pub mod navigation;
pub mod network;
pub mod probing;
pub mod query_history;
pub mod ranking;
pub mod route;
pub mod saved_queries;
pub mod secret_store;
pub mod sharing;
pub mod sources;
pub mod staleness;
pub mod statement_names;
pub mod treemap;
pub mod trino;
pub mod view_lookup;
pub mod widths;
pub mod zone;
