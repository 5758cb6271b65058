//! Makes a commit, and retries it.

pub mod attempt;
pub mod conflicts;
pub mod outcome;
pub mod retry;
