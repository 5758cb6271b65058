//! Puts the workers' answers into words: figures, grids, findings, forms, previews and SQL.
//!
//! Start at [`EngineSession`], [`ScannerSession`] or [`ChangeSession`], each of which answers one
//! worker's requests. They ask the crates `table`, `scan`, `maintenance` and `transaction`, and
//! only word what those work out. This crate knows no browser.

mod ages;
mod answer_cache;
mod blocks;
mod cells;
mod change;
mod column_queries;
mod commits;
mod definition;
mod diagnosis;
mod evolution;
mod facts;
mod files;
mod filter_notes;
mod findings;
mod footer;
mod graph;
mod grid;
mod heat_map;
mod inventory;
mod load_warnings;
mod notes;
mod options;
mod pinning;
mod reachable_files;
mod reply;
mod result_plot;
mod results;
mod row_sample;
mod scanner;
mod schema_fields;
mod session;
mod shared_metadata;
mod sizes;
mod skew;
mod statements;
mod summary_cache;
mod timeline;
mod tree;
mod trino_rows;
mod warm_up;

pub use crate::change::session::ChangeSession;
pub use crate::findings::checks::finding_ids;
pub use crate::scanner::ScannerSession;
pub use crate::session::EngineSession;
pub use crate::shared_metadata::EngineClient;
pub use crate::warm_up::warm_up_engine;
