//! The page's side of the engine, its helpers and the SQL worker.

mod engine;
mod helpers;
mod link;
mod sql;

pub use engine::{ask, ask_with_progress, connect, disconnect, last_crash, new_id, open_table};
pub use sql::{Caller, perform};

/// Starts the engine and one helper while the user is still typing.
pub fn warm_up() {
    engine::warm_up();
    helpers::warm_up();
}
