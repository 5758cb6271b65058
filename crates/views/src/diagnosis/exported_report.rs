//! Defines what an exported health report holds, in either format.

use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::HealthReport;

/// A health report, with the table that it is about.
pub(super) struct ExportedReport {
    pub table_name: String,
    /// Whether the metadata file may not be the committed one.
    pub is_guessed: bool,
    /// Whether paths and values have been taken out.
    pub is_redacted: bool,
    pub facts: Vec<ExportedFact>,
    pub health: HealthReport,
}

/// One fact about the table.
pub(super) struct ExportedFact {
    /// Its member's name in JSON.
    pub key: &'static str,
    /// Its label in HTML.
    pub label: &'static str,
    pub value: Cell,
}
