//! What the page and every library share: how a failure is reported, how files are read, and the
//! plain values that pass between the page and its workers.
//!
//! Start with [`Problem`], the one error type, and [`Storage`], the one way to a file's bytes.
//!
//! A *location* is `scheme://authority/key` with a literal key: it is never percent-encoded and
//! holds no secret.

pub mod amount;
pub mod cache;
pub mod catalog;
mod cause;
pub mod commits;
pub mod coverage;
mod location;
mod memory;
mod mutex;
pub mod name;
pub mod pacing;
mod prefix_map;
mod problem;
pub mod quoting;
pub mod relation;
mod scan_plan;
pub mod selection;
pub mod sql_text;
mod storage;
pub mod subquery;
pub mod totals;
pub mod units;

pub use crate::cause::Cause;
pub use crate::location::{FileType, file_name, parent};
pub use crate::memory::MemoryStorage;
pub use crate::mutex::lock;
pub use crate::prefix_map::{PathResolution, PrefixMap};
pub use crate::problem::{Problem, Result, SourceError};
pub use crate::storage::{FilePart, ListedFile, MAX_READ_BYTES, Storage};

/// A snapshot's id. The spec says a long, but tables exist with an id in the unsigned range, and
/// others with a negative one.
pub type SnapshotId = i128;
