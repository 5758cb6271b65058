//! The programs that run in web workers, and their connection to the page. A worker never fetches,
//! and never sees a key.
//!
//! Start at `bin/engine.rs`. [`port`] carries the messages, and `host` runs the questions of each
//! session.

#[cfg(feature = "tables")]
pub mod host;
pub mod peer_port;
pub mod port;
#[cfg(feature = "tables")]
pub mod remote;
#[cfg(feature = "tables")]
mod scheduler;
