//! Commits with optimistic concurrency, as the spec describes it.
//!
//! - [`retry`] is the loop that refreshes the table, attempts the commit, and tries again.
//! - `conflicts` validates a snapshot update against the commits that came first.
//! - [`attempt`] is what a catalog reports of one try, and `outcome` finds out whether it worked.
//!
//! The atomic swap itself is each catalog's `commit_table`, in [`crate::catalog`].

pub mod attempt;
mod conflicts;
pub(crate) mod outcome;
pub mod retry;
