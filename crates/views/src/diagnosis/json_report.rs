//! Writes a health report as JSON. This is a public format, whose members keep their meaning.

use icesonde_core::quoting::Engine;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, SmallTable, Statements};
use icesonde_protocol::prediction::{Certainty, Prediction, TableMeasure};
use serde_json::{Map, Value as Json, json};

use super::exported_report::ExportedReport;
use crate::cells::plain_text;

const FORMAT_VERSION: u32 = 1;

/// Writes the whole file, indented.
pub(super) fn write(report: &ExportedReport) -> String {
    let mut table = Map::new();
    table.insert("name".to_owned(), json!(report.table_name));
    table.insert("isGuessed".to_owned(), json!(report.is_guessed));
    for fact in &report.facts {
        table.insert(fact.key.to_owned(), cell_json(&fact.value));
    }

    let health = &report.health;
    let findings: Vec<_> = health.findings.iter().map(finding_json).collect();
    let unchecked: Vec<_> = health
        .unchecked
        .iter()
        .map(|check| json!({"check": check.title, "why": check.reason}))
        .collect();
    let document = json!({
        "format": "icesonde-health",
        "version": FORMAT_VERSION,
        "isRedacted": report.is_redacted,
        "table": table,
        "findings": findings,
        "passed": health.passed,
        "unchecked": unchecked,
    });
    format!("{document:#}\n")
}

fn cell_json(cell: &Cell) -> Json {
    match cell {
        Cell::Missing | Cell::Null => Json::Null,
        Cell::Count(number) | Cell::Bytes(number) => json!(number),
        Cell::Number(number) => json!(number),
        Cell::Share(number) | Cell::Ratio(number) => json!(number),
        other => json!(plain_text(other.clone())),
    }
}

/// The members of `inputs` and `evidence` whose names in version 1 are not their labels on the page,
/// each after that label.
const MEMBER_NAMES: [(&str, &str); 28] = [
    ("Actual", "Found"),
    ("Affected snapshots", "Snapshots that need them"),
    ("Average size", "Mean size"),
    ("Average size to merge", "Their mean size"),
    ("Columns checked", "Columns looked at"),
    ("Dangling delete files", "Dangling"),
    ("Data freed by expiry", "Data that only they need"),
    ("Estimated missing rows", "Rows short of the usual"),
    ("Files after", "After"),
    ("Files without bounds", "Files with no bounds"),
    ("In table location", "Under the location"),
    ("Live files listed", "Live files in them"),
    ("Location", "Where"),
    ("Max overlap depth", "Deepest overlap"),
    ("Max snapshot age", "Age kept"),
    ("Median of peers", "Median of its peers"),
    ("Metadata log entries", "Earlier versions logged"),
    ("Older than max age", "Older than that"),
    ("Orphan candidates", "Candidates"),
    ("Overlap depth", "Overlapping"),
    ("Problem", "What"),
    ("Problems", "Flaws"),
    ("Read amplification", "Bytes read"),
    ("Size of dangling files", "Their size"),
    ("Size of these files", "Their size"),
    ("Snapshots to expire", "Can expire"),
    ("Target file size", "Target size"),
    ("Total manifest size", "Their size"),
];

fn member(label: &str, value: &Cell) -> (String, Json) {
    let named = MEMBER_NAMES.iter().find(|(own, _)| *own == label);
    (
        named.map_or(label, |(_, name)| name).to_owned(),
        cell_json(value),
    )
}

fn finding_json(finding: &Finding) -> Json {
    let inputs: Map<_, _> = finding
        .inputs
        .iter()
        .map(|fact| member(&fact.label, &fact.value))
        .collect();
    let SmallTable { titles, rows } = &finding.evidence;
    let evidence: Vec<_> = rows
        .iter()
        .map(|row| {
            Map::from_iter(
                titles
                    .iter()
                    .zip(row)
                    .map(|(title, value)| member(title, value)),
            )
        })
        .collect();
    json!({
        "id": finding.id,
        "harm": finding.severity.name(),
        "title": finding.title,
        "cause": finding.cause,
        "inputs": inputs,
        "threshold": finding.threshold,
        "gain": finding.gain,
        "effectBytes": finding.saved_bytes,
        "evidence": evidence,
        "isRoutine": finding.is_routine,
        "statements": finding.statements.as_ref().map(statements_json),
    })
}

fn statements_json(statements: &Statements) -> Map<String, Json> {
    Map::from_iter(Engine::ALL.map(|engine| {
        let statement = statements.for_engine(engine);
        let predictions = Vec::from_iter(statement.predictions.iter().map(prediction_json));
        let value = json!({
            "sql": statement.sql,
            "note": statement.note,
            "predictions": predictions,
        });
        (engine.name().to_lowercase(), value)
    }))
}

fn prediction_json(prediction: &Prediction) -> Json {
    let measure = match prediction.measure {
        TableMeasure::DataFiles => "dataFiles",
        TableMeasure::DeleteFiles => "deleteFiles",
        TableMeasure::Records => "records",
        TableMeasure::Manifests => "manifests",
        TableMeasure::Snapshots => "snapshots",
    };
    let certainty = match prediction.certainty {
        Certainty::Exactly => "exactly",
        Certainty::About => "about",
        Certainty::AtMost => "atMost",
        Certainty::AtLeast => "atLeast",
    };
    json!({"measure": measure, "certainty": certainty, "value": prediction.value})
}
