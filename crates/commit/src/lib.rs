//! Changes tables and catalogs. It knows no browser and no key: a [`Clerk`] sends what it orders.
//!
//! [`Session`] is the way in. An action makes a plan, which the user sees. `change` makes the plan again before each
//! attempt, and goes on only while it stays the same. A plan that needs new files has a task, which runs once, and
//! whose edit is checked against each version in its place.

mod actions;
mod base;
mod catalog;
mod change;
mod data;
mod deletion;
mod document;
mod edit;
mod lake;
mod landing;
mod neighbours;
mod object;
mod plan;
mod session;
mod snapshot;
mod stage;
mod statement;
mod summary;
mod tasks;
mod translation;
mod update;
mod words;

use icesonde_core::{Cause, Problem};
use icesonde_insight::ddl;
pub use lake::{Bounds, Clerk, Lake};
pub use session::Session;

type Progress<'a> = &'a dyn Fn(icesonde_protocol::report::Coverage);

/// A browser keeps six connections to a host.
const AT_ONCE: usize = 6;

fn bad_input(detail: impl Into<String>) -> Problem {
    Problem::new(Cause::BadInput, detail)
}

fn refused(detail: impl Into<String>, remedy: impl Into<String>) -> Problem {
    Problem::new(Cause::Refused, detail).remedy(remedy)
}
