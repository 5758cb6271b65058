//! Opens tables and works out every figure that the page shows. It knows no browser.
//!
//! [`Session`] is the way in: it answers the protocol's questions.

mod columns;
mod commits;
mod evolution;
mod facts;
mod files;
mod footer;
mod graph;
mod heat_map;
mod history;
mod live;
mod metadata_tables;
mod partitions;
mod pin;
mod pruning;
mod results;
mod scanning;
mod session;
mod sheet;
mod sizes;
mod skew;
mod store;
mod table;
mod tree;

pub use session::Session;
pub use store::{InlineDecoder, ManifestDecoder, ManifestTask, decode_manifest};

/// No lock is held across an await or a panic that the program survives.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
