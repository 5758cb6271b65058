//! Why a table is slow, what it wastes, and what a fix would gain.
//!
//! `surveys` do all the reading, `models` work out figures from what has been read, `checks` judge them, `handoff`
//! writes the statements, and `topics` lay it all out. `maintenance` gives the same models to the code that commits.

pub(crate) mod analysis;
pub(crate) mod analyzer;
mod export;
mod html_report;
mod offers;
pub mod report;
pub mod topics;
