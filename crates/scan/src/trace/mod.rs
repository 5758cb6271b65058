//! Every version of the rows that meet a condition, along one line of history.
//!
//! Each data file that might match is read once, without its deletes. Each delete file is then
//! tried alone on the few files that did match, which tells which one removed a row.
//!
//! `plan` reads the manifests, and `tracer` the rows. `versions` follows each row from commit to
//! commit, and `successors` looks for a new version that no longer meets the condition.

mod fate;
mod key;
mod plan;
mod successors;
mod tracer;
mod versions;

pub(crate) use plan::plan;
pub(crate) use versions::fields;
