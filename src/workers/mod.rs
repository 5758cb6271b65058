//! The page's side of the engine and its helpers.

mod engine;
mod helpers;
mod link;

pub use engine::{ask, ask_with_progress, connect, disconnect, last_crash, open_table};

/// Starts the engine and one helper while the user is still typing.
pub fn warm_up() {
    engine::warm_up();
    helpers::warm_up();
}
