//! The views. They ask questions and lay out the answers; the working-out is in the library crates.

mod catalog;
mod change;
mod connect;
mod data;
mod diagnosis;
mod extent;
mod file;
mod files;
mod filter;
mod follow;
mod history;
mod investigation;
mod metadata;
mod network;
mod notices;
mod open;
mod overview;
mod palette;
mod partitions;
mod pin;
mod prompt;
mod query;
mod query_panel;
mod schema;
mod share;
mod shell;
mod sidebar;
mod status;
mod top_bar;

pub use self::shell::Shell;
