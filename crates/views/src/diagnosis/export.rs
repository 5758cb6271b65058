//! Writes a health report as a file of its own.

use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::{HealthReport, ReportFormat, SmallTable};
use icesonde_protocol::question::ExportHealthReport;

use super::analysis::Analysis;
use super::exported_report::{ExportedFact, ExportedReport};
use super::{html_report, json_report};

/// Writes the report in the format that is asked for.
///
/// A redacted one lacks the table's namespace and location, and the findings' evidence and
/// statements, which may hold paths and values.
pub(super) fn write(
    analysis: &Analysis,
    mut health: HealthReport,
    question: &ExportHealthReport,
) -> String {
    let identity = &analysis.request.identity;
    let mut name_levels = &identity.name[..];
    let mut metadata_file = Cell::Code(analysis.table.metadata_location.clone());
    // A link to one of the page's actions means nothing in a saved file.
    for finding in &mut health.findings {
        let is_action = |cell: &Cell| matches!(cell, Cell::Link(_, CellLink::Action(_)));
        finding.inputs.retain(|fact| !is_action(&fact.value));
    }
    if question.is_redacted {
        name_levels = &name_levels[name_levels.len().saturating_sub(1)..];
        metadata_file = Cell::Missing;
        for finding in &mut health.findings {
            finding.evidence = SmallTable::default();
            finding.statements = None;
        }
    }

    let report = ExportedReport {
        table_name: name_levels.join("."),
        is_guessed: identity.is_guessed,
        is_redacted: question.is_redacted,
        facts: table_facts(analysis, metadata_file, health.amoro_score),
        health,
    };
    match question.format {
        ReportFormat::Json => json_report::write(&report),
        ReportFormat::Html => html_report::write(&report),
    }
}

/// Describes the table. Its totals are missing unless every manifest has been read.
fn table_facts(
    analysis: &Analysis,
    metadata_file: Cell,
    amoro_score: Option<u8>,
) -> Vec<ExportedFact> {
    let metadata = &analysis.table.metadata;
    let snapshot = Cell::or_missing(analysis.request.scope.snapshot, |id| {
        Cell::Code(id.to_string())
    });
    let format_version = Cell::Number(metadata.format_version.into());
    let snapshots = Cell::Count(metadata.snapshots().len() as u64);
    let totals = analysis
        .require_fully_read()
        .is_ok()
        .then(|| analysis.live.totals());
    let data_files = Cell::or_missing(totals, |totals| Cell::Count(totals.data_files));
    let data_bytes = Cell::or_missing(totals, |totals| Cell::Bytes(totals.data_bytes));
    let delete_files = Cell::or_missing(totals, |totals| Cell::Count(totals.delete_files));
    let amoro_score = Cell::or_missing(amoro_score, |score| Cell::Count(score.into()));

    let fact = |key, label, value| ExportedFact { key, label, value };
    vec![
        fact("metadataFile", "Metadata file", metadata_file),
        fact("snapshotId", "Snapshot", snapshot),
        fact("checkedAt", "Checked (UTC)", Cell::Time(analysis.now_ms())),
        fact("formatVersion", "Format version", format_version),
        fact("snapshots", "Snapshots", snapshots),
        fact("dataFiles", "Data files", data_files),
        fact("dataBytes", "Data size", data_bytes),
        fact("deleteFiles", "Delete files", delete_files),
        fact("amoroScore", "Apache Amoro score (0 to 100)", amoro_score),
    ]
}
