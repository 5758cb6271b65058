//! Opens tables and works out every figure that the page shows. It knows no browser.
//!
//! [`Session`] and [`Scanner`] are the ways in: they answer the protocol's questions.

mod columns;
mod commits;
pub mod ddl;
mod delete_files;
mod diagnosis;
mod difference;
mod evolution;
mod extent;
mod facts;
mod files;
mod footer;
mod graph;
mod heat_map;
mod history;
mod lending;
mod lineage;
mod live;
mod loading;
mod metadata_tables;
mod order;
mod partitions;
mod pin;
mod pruning;
mod reach;
mod recent;
mod results;
mod row_condition;
mod scanner;
mod scanning;
mod session;
mod sheet;
mod sizes;
mod skew;
mod store;
mod table;
mod tree;
mod writers;

pub use diagnosis::{finding_ids, maintenance};
pub use lending::Lender;
pub use scanner::Scanner;
pub use session::Session;
pub use store::{InlineDecoder, ManifestDecoder, ManifestTask, decode_manifest};

/// No lock is held across an await or a panic that the program survives.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
