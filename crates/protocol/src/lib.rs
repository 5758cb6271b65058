//! The messages between the page and its workers. The format is not public: both come from one
//! build.
//!
//! Start at [`message`] for the envelopes, and at [`question`] for what each worker can be asked.

pub mod calls;
pub mod cell;
pub mod change;
pub mod column_queries;
pub mod diagnosis;
mod draft;
pub mod grid;
pub mod grid_questions;
pub mod inventory;
#[cfg(feature = "arrow")]
pub mod ipc;
pub mod message;
pub mod plot;
pub mod prediction;
pub mod question;
pub mod report;
pub mod scan;
mod session;
pub mod sql;
mod topic;

/// A hash of the messages' code, which a worker sends first, as a plain string.
pub const FINGERPRINT: &str = env!("PROTOCOL_FINGERPRINT");

/// Gives each item the derives that a message needs.
macro_rules! wire {
    ($($item:item)*) => {
        $(#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)] $item)*
    };
}
pub(crate) use wire;
