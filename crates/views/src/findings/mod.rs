//! Words what the checks of a table's health measure, as findings with evidence and statements.
//!
//! `icesonde-maintenance` does the measuring, and holds the thresholds. Start at [`checks`].

pub(crate) mod checks;
mod deletes;
mod files;
pub(crate) mod finding;
pub(crate) mod flaw_row;
mod integrity;
mod metadata_growth;
