//! Says why a table is slow, what it wastes, and what a fix would gain.
//!
//! Start at [`analyzer`], which answers the page. [`topics`] lays out each view from what has been
//! read, and [`offers`] proposes to read the rest. The figures come from `icesonde-maintenance`,
//! which gives the same ones to the code that commits.

pub(crate) mod analysis;
pub(crate) mod analyzer;
mod export;
mod exported_report;
mod html_report;
mod json_report;
mod offers;
mod report;
mod topics;
