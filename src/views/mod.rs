//! The views. They ask questions and lay out the answers; the working-out is in the library crates.

mod data;
mod file;
mod files;
mod filter;
mod history;
mod metadata;
mod notices;
mod open;
mod overview;
mod partitions;
mod pin;
mod query;
mod query_side;
mod schema;
mod shell;
mod sidebar;
mod status;
mod top_bar;

pub use shell::Shell;
