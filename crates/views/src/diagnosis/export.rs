//! A checkup as a file of its own. The JSON is a public format, whose members keep their meaning.

use html_escape::encode_text as escaped;
use icesonde_core::quoting::Engine;
use icesonde_core::units;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, HealthReport, ReportFormat, SmallTable};
use serde_json::{Map, Value as Json, json};

use super::analysis::Analysis;
use crate::sheet::plain_text;

const FORMAT_VERSION: u32 = 1;
const STYLE: &str = include_str!("report.css");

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

fn tag(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escaped(text))
}

fn shown(cell: &Cell) -> String {
    match cell {
        Cell::Missing => "–".to_owned(),
        Cell::Count(number) => units::count(*number),
        Cell::Bytes(size) => units::bytes(*size),
        Cell::Time(ms) => units::time(*ms),
        Cell::Share(share) => units::percent(*share),
        Cell::Ratio(ratio) => units::ratio(*ratio),
        other => plain_text(other.clone()),
    }
}

fn facts_html<'a>(facts: impl Iterator<Item = (&'a str, &'a Cell)>) -> String {
    let rows = facts
        .filter(|(_, cell)| **cell != Cell::Missing)
        .map(|(label, cell)| tag("dt", label) + &tag("dd", &shown(cell)));
    format!("<dl>{}</dl>", String::from_iter(rows))
}

fn finding_html(finding: &Finding) -> String {
    let SmallTable { titles, rows } = &finding.evidence;
    let head = String::from_iter(titles.iter().map(|title| tag("th", title)));
    let body = String::from_iter(rows.iter().map(|row| {
        format!(
            "<tr>{}",
            String::from_iter(row.iter().map(|cell| tag("td", &shown(cell))))
        )
    }));
    let statements = finding
        .statements
        .iter()
        .flat_map(|all| Engine::ALL.map(|engine| (engine, all.of(engine))))
        .map(|(engine, advice)| {
            let sql = if advice.sql.is_empty() {
                String::new()
            } else {
                tag("pre", &advice.text())
            };
            format!(
                "{}{sql}{}",
                tag("h3", engine.name()),
                tag("p", &advice.note)
            )
        });
    format!(
        "<section><h2><span class={harm}>{harm}</span> {}</h2>{}<p><b>Gain.</b> {}</p><p><b>Threshold.</b> {}</p>{}{}{}</section>\n",
        escaped(&finding.title),
        tag("p", &finding.cause),
        escaped(&finding.gain),
        escaped(&finding.threshold),
        facts_html(
            finding
                .inputs
                .iter()
                .map(|fact| (&*fact.label, &fact.value))
        ),
        if rows.is_empty() {
            String::new()
        } else {
            format!("<table><tr>{head}{body}</table>")
        },
        String::from_iter(statements),
        harm = finding.harm.name(),
    )
}

fn html(name: &str, about: String, health: &HealthReport) -> String {
    let list = |title: &str, items: Vec<String>| match items.is_empty() {
        true => String::new(),
        false => format!(
            "<section>{}<ul>{}</ul></section>\n",
            tag("h2", title),
            String::from_iter(items.iter().map(|item| tag("li", item)))
        ),
    };
    let title = escaped(&format!("Health of {name}")).into_owned();
    format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>{title}</title><style>{STYLE}</style>\n<h1>{title}</h1><section>{}{about}</section>\n{}{}{}</html>\n",
        tag(
            "h2",
            &units::counted(health.findings.len() as u64, "finding")
        ),
        String::from_iter(health.findings.iter().map(finding_html)),
        list(
            "Not checked",
            health
                .unchecked
                .iter()
                .map(|(check, why)| format!("{check}: {why}"))
                .collect()
        ),
        list("Passed", health.passed.clone()),
    )
}
