//! Writes a health report as a web page that needs no other file.

use html_escape::encode_text as escaped;
use icesonde_core::quoting::Engine;
use icesonde_core::units;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, SmallTable, Statements};

use super::exported_report::ExportedReport;
use crate::cells::plain_text;

const STYLE: &str = include_str!("report.css");

/// Writes the whole page. It has no script, and its policy lets it load nothing.
pub(super) fn write(report: &ExportedReport) -> String {
    let health = &report.health;
    let title = escaped(&format!("Health of {}", report.table_name)).into_owned();
    let heading = element(
        "h2",
        &units::counted(health.findings.len() as u64, "finding"),
    );

    let mut about = String::new();
    if report.is_guessed {
        about.push_str(
            "<p class=note>The current metadata file was guessed, and may never have been \
             committed.</p>",
        );
    }
    if report.is_redacted {
        about.push_str(
            "<p class=note>This report is redacted: paths, column values and the SQL that contains \
             them are omitted.</p>",
        );
    }
    // Only the JSON has Amoro's score, which can be 100 for a broken table.
    let facts = report.facts.iter().filter(|fact| fact.key != "amoroScore");
    let facts = facts.map(|fact| (fact.label, &fact.value));
    about.push_str(&facts_html(facts));

    let findings = String::from_iter(health.findings.iter().map(finding_html));
    let unchecked: Vec<_> = health
        .unchecked
        .iter()
        .map(|check| format!("{}: {}", check.title, check.reason))
        .collect();
    let unchecked = list_html("Not checked", &unchecked);
    let passed = list_html("Passed", &health.passed);
    format!(
        "<!doctype html>\n\
         <html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src \
         'unsafe-inline'\"><title>{title}</title><style>{STYLE}</style>\n\
         <h1>{title}</h1><section>{heading}{about}</section>\n\
         {findings}{unchecked}{passed}</html>\n"
    )
}

/// Writes an element that holds only text, which it escapes.
fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escaped(text))
}

/// Writes a cell for people to read, with units and grouping.
fn cell_text(cell: &Cell) -> String {
    match cell {
        Cell::Missing => "–".to_owned(),
        Cell::Count(number) => units::count(*number),
        Cell::Bytes(size) => units::bytes(*size),
        Cell::Time(time_ms) => units::time(*time_ms),
        Cell::Share(share) => units::percent(*share),
        Cell::Ratio(ratio) => units::ratio(*ratio),
        other => plain_text(other.clone()),
    }
}

fn facts_html<'a>(facts: impl Iterator<Item = (&'a str, &'a Cell)>) -> String {
    let rows = facts
        .filter(|(_, cell)| **cell != Cell::Missing)
        .map(|(label, cell)| element("dt", label) + &element("dd", &cell_text(cell)));
    format!("<dl>{}</dl>", String::from_iter(rows))
}

fn finding_html(finding: &Finding) -> String {
    let severity = finding.severity.name();
    let title = escaped(&finding.title);
    let cause = element("p", &finding.cause);
    let gain = escaped(&finding.gain);
    let threshold = escaped(&finding.threshold);
    let inputs = finding
        .inputs
        .iter()
        .map(|fact| (&*fact.label, &fact.value));
    let inputs = facts_html(inputs);
    let evidence = table_html(&finding.evidence);
    let statements = finding
        .statements
        .as_ref()
        .map(statements_html)
        .unwrap_or_default();
    format!(
        "<section><h2><span class={severity}>{severity}</span> {title}</h2>{cause}<p><b>Expected \
         gain.</b> {gain}</p><p><b>Why this was flagged.</b> \
         {threshold}</p>{inputs}{evidence}{statements}</section>\n"
    )
}

/// Writes a table, or nothing if it has no rows.
fn table_html(table: &SmallTable) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let head = String::from_iter(table.titles.iter().map(|title| element("th", title)));
    let body = String::from_iter(table.rows.iter().map(|row| {
        let cells = row.iter().map(|cell| element("td", &cell_text(cell)));
        format!("<tr>{}", String::from_iter(cells))
    }));
    format!("<table><tr>{head}{body}</table>")
}

fn statements_html(statements: &Statements) -> String {
    let mut html = String::new();
    for engine in Engine::ALL {
        let statement = statements.for_engine(engine);
        html.push_str(&element("h3", engine.name()));
        if !statement.sql.is_empty() {
            html.push_str(&element("pre", &statement.text()));
        }
        html.push_str(&element("p", &statement.note));
    }
    html
}

/// Writes a section that holds a list, or nothing if there are no items.
fn list_html(title: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let heading = element("h2", title);
    let items = String::from_iter(items.iter().map(|item| element("li", item)));
    format!("<section>{heading}<ul>{items}</ul></section>\n")
}
