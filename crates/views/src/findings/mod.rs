//! Every check that can give a finding.

pub(crate) mod checks;
pub(crate) mod deletes;
pub(crate) mod files;
pub(crate) mod finding;
pub(crate) mod flaw_row;
pub(crate) mod integrity;
pub(crate) mod upkeep;
