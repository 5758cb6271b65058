//! A health report as a web page that needs no other file.

use html_escape::encode_text as escaped;
use icesonde_core::quoting::Engine;
use icesonde_core::units;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, HealthReport, SmallTable};

use crate::cells::plain_text;

const STYLE: &str = include_str!("report.css");

pub(super) fn html(name: &str, about: String, health: &HealthReport) -> String {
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

pub(super) fn facts_html<'a>(facts: impl Iterator<Item = (&'a str, &'a Cell)>) -> String {
    let rows = facts
        .filter(|(_, cell)| **cell != Cell::Missing)
        .map(|(label, cell)| tag("dt", label) + &tag("dd", &shown(cell)));
    format!("<dl>{}</dl>", String::from_iter(rows))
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

fn tag(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escaped(text))
}
