//! The page's side of the engine, the decoders, the scanners, the writer and the SQL worker.

mod decoders;
mod fetches;
mod link;
mod manifests;
mod questions;
mod restart;
mod running;
mod scanner_ports;
mod sessions;
mod sql;

pub use self::questions::{
    ask, ask_with_progress, connect, connect_without_storage, disconnect, last_crash, new_id,
    open_table,
};
pub use self::restart::{free_engine, free_scanners};
pub use self::sessions::WriterCallHandler;
pub use self::sql::{SqlCallHandler, run_sql_job};

/// Starts the engine and the decoders while the user is still typing.
pub fn warm_up() {
    // A failure shows again, with its message, at the first question.
    questions::ensure_started(link::Program::Engine.into()).unwrap_or_default();
    decoders::warm_up();
}
