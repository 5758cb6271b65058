//! The views. They ask questions and lay out the answers; the working-out is in the library crates.
//!
//! [`Shell`] is the root, and [`table_page`] chooses the view that the route names.

mod bundle_notice;
mod catalog;
mod catalog_tree;
mod change;
mod columns;
mod commands;
mod connect;
mod data;
mod diagnosis;
mod drops;
mod extent;
mod file;
mod files;
mod files_page;
mod filter;
mod focus;
mod follow;
mod history;
mod inventory;
mod investigation;
mod metadata;
mod navigation;
mod network;
mod notices;
mod open;
mod outage;
mod overview;
mod palette;
mod partitions;
mod pin;
mod prompt;
mod query;
mod query_chart;
mod query_error;
mod query_names;
mod query_panel;
mod result_plot;
mod saved_queries;
mod schema;
mod share;
mod shell;
mod siblings;
mod sidebar;
mod status;
mod table_page;
mod top_bar;
mod trino;

pub use self::shell::Shell;
