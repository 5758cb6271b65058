//! A checkup as a file of its own. The JSON is a public format, whose members keep their meaning.

use icesonde_core::quoting::Engine;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, HealthReport, ReportFormat, SmallTable};
use serde_json::{Map, Value as Json, json};

use super::analysis::Analysis;
use super::html_report::{facts_html, html};
use crate::cells::plain_text;

const FORMAT_VERSION: u32 = 1;

pub(crate) fn write(
    analysis: &Analysis,
    mut health: HealthReport,
    format: ReportFormat,
    is_redacted: bool,
) -> String {
    for finding in health.findings.iter_mut().filter(|_| is_redacted) {
        (finding.evidence, finding.statements) = (SmallTable::default(), None);
    }
    let (subject, metadata) = (&analysis.request.subject, &analysis.table.metadata);
    let name = subject.name[if is_redacted {
        subject.name.len().saturating_sub(1)
    } else {
        0
    }..]
        .join(".");
    let totals = Some(analysis.live.totals()).filter(|_| analysis.need_whole().is_ok());
    let about = [
        (
            "metadataFile",
            "Metadata file",
            if is_redacted {
                Cell::Missing
            } else {
                Cell::Code(analysis.table.location.clone())
            },
        ),
        (
            "snapshotId",
            "Snapshot",
            Cell::or_missing(analysis.request.scope.snapshot, |id| {
                Cell::Code(id.to_string())
            }),
        ),
        ("checkedAt", "Checked (UTC)", Cell::Time(analysis.now_ms())),
        (
            "formatVersion",
            "Format version",
            Cell::Number(metadata.format_version.into()),
        ),
        (
            "snapshots",
            "Snapshots",
            Cell::Count(metadata.snapshots().len() as u64),
        ),
        (
            "dataFiles",
            "Data files",
            Cell::or_missing(totals, |totals| Cell::Count(totals.data_files)),
        ),
        (
            "dataBytes",
            "Data",
            Cell::or_missing(totals, |totals| Cell::Bytes(totals.data_bytes)),
        ),
        (
            "deleteFiles",
            "Delete files",
            Cell::or_missing(totals, |totals| Cell::Count(totals.delete_files)),
        ),
        (
            "amoroScore",
            "Amoro score, of 100",
            Cell::or_missing(health.amoro_score, |score| Cell::Count(score.into())),
        ),
    ];
    match format {
        ReportFormat::Json => {
            let table = about.map(|(key, _, cell)| (key.to_owned(), value(&cell)));
            let own = [
                ("name".to_owned(), json!(name)),
                ("isGuessed".to_owned(), json!(subject.is_guessed)),
            ];
            let report = json!({
                "format": "icesonde-health",
                "version": FORMAT_VERSION,
                "isRedacted": is_redacted,
                "table": Map::from_iter(own.into_iter().chain(table)),
                "findings": Vec::from_iter(health.findings.iter().map(finding_json)),
                "passed": health.passed,
                "unchecked": Vec::from_iter(health.unchecked.iter().map(|(check, why)| json!({"check": check, "why": why}))),
            });
            format!("{report:#}\n")
        }
        ReportFormat::Html => {
            let notes = [
                (
                    subject.is_guessed,
                    "<p class=note>The metadata version was a guess, and may never have been committed.</p>",
                ),
                (
                    is_redacted,
                    "<p class=note>Paths, values and the statements that hold them are left out.</p>",
                ),
            ];
            let notes = String::from_iter(
                notes
                    .into_iter()
                    .filter(|(holds, _)| *holds)
                    .map(|(_, note)| note),
            );
            html(
                &name,
                notes + &facts_html(about.iter().map(|(_, label, cell)| (*label, cell))),
                &health,
            )
        }
    }
}

fn value(cell: &Cell) -> Json {
    match cell {
        Cell::Missing | Cell::Null => Json::Null,
        Cell::Count(number) | Cell::Bytes(number) => json!(number),
        Cell::Number(number) => json!(number),
        Cell::Share(number) | Cell::Ratio(number) => json!(number),
        other => json!(plain_text(other.clone())),
    }
}

fn finding_json(finding: &Finding) -> Json {
    let row = |row: &Vec<Cell>| {
        Map::from_iter(
            finding
                .evidence
                .titles
                .iter()
                .cloned()
                .zip(row.iter().map(value)),
        )
    };
    let statements = finding.statements.as_ref().map(|all| {
        Map::from_iter(Engine::ALL.map(|engine| {
            (
                engine.name().to_lowercase(),
                json!({"sql": all.of(engine).sql, "note": all.of(engine).note}),
            )
        }))
    });
    json!({
        "id": finding.id,
        "harm": finding.harm.name(),
        "title": finding.title,
        "cause": finding.cause,
        "inputs": Map::from_iter(finding.inputs.iter().map(|fact| (fact.label.clone(), value(&fact.value)))),
        "threshold": finding.threshold,
        "gain": finding.gain,
        "effectBytes": finding.effect,
        "evidence": Vec::from_iter(finding.evidence.rows.iter().map(row)),
        "isRoutine": finding.is_routine,
        "statements": statements,
    })
}
