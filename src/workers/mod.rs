//! The page's side of the engine, its helpers, the scanner, the writer and the SQL worker.

mod helpers;
mod link;
mod manifests;
mod questions;
mod sessions;
mod sql;

pub use self::questions::{
    ask, ask_with_progress, connect, disconnect, last_crash, new_id, open_table,
};
pub use self::sessions::WriterCallHandler;
pub use self::sql::{SqlCallHandler, run_sql_job};

/// Starts the engine and its helpers while the user is still typing.
pub fn warm_up() {
    questions::warm_up(link::Program::Engine);
    helpers::warm_up();
}
