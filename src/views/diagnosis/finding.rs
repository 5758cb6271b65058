//! Shows the findings of the health checks, in full or as one line.

use icesonde_core::units::counted;
use icesonde_protocol::cell::{Cell, CellLink, Fact};
use icesonde_protocol::diagnosis::{Finding, HealthReport, Severity, Topic};
use icesonde_protocol::question::ListFindings;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::handoff::EngineStatements;
use crate::state::{Refresh, Router, TableState, use_analysis_request, use_answer};
use crate::widgets::{Facts, Folded, Paragraph, PlainTable};

const FINDINGS_ON_OVERVIEW: usize = 3;

const ONLY_FOR_CURRENT: &str = "SQL is offered only for the current snapshot.";

/// Names a finding's severity, in that severity's colour.
#[component]
pub fn SeverityBadge(severity: Severity) -> impl IntoView {
    view! { <span class=format!("badge {}", severity.name())>{severity.name()}</span> }
}

/// A link to a topic's view.
#[component]
fn TopicLink(
    topic: Topic,
    /// The options that the view opens with, by name.
    #[prop(optional)]
    options: Vec<(String, String)>,
    text: String,
) -> impl IntoView {
    let router = Router::get();
    let href = move || {
        router.href(|route| {
            route.show(View::Diagnosis(topic));
            route.parameters.options.clone_from(&options);
        })
    };
    view! { <a href=href>{text}</a> }
}

/// One finding in full: its cause, its figures, its evidence and the statements that mend it.
#[component]
pub fn FindingArticle(finding: Finding) -> impl IntoView {
    let topic = finding.topic;
    // Where the figures hold the links that repair the table, they must stay in sight.
    let is_action = |fact: &Fact| matches!(fact.value, Cell::Link(_, CellLink::Action(_)));
    let (shown_facts, folded_facts) = if finding.inputs.iter().any(is_action) {
        (Some(finding.inputs), Vec::new())
    } else {
        (None, finding.inputs)
    };
    let has_evidence = !finding.evidence.rows.is_empty();
    view! {
        <article class="finding" data-finding=finding.id>
            <header>
                <SeverityBadge severity=finding.severity />
                <h3>{finding.title}</h3>
                <TopicLink topic options=finding.options text=format!("See {}", topic.title()) />
            </header>
            <div>
                <Paragraph text=finding.cause />
                <p>
                    <strong>"Benefit. "</strong>
                    {finding.gain}
                </p>
            </div>
            {shown_facts.map(|facts| view! { <div class="columns"><Facts facts /></div> })}
            {has_evidence.then(|| view! { <PlainTable table=finding.evidence /> })}
            <Folded title="Why this was flagged">
                <div class="grounds">
                    <Paragraph text=finding.threshold />
                    <Facts facts=folded_facts />
                </div>
            </Folded>
            {match finding.statements {
                Some(statements) => view! { <EngineStatements statements has_names=true /> }.into_any(),
                None => view! { <Paragraph class="hint" text=ONLY_FOR_CURRENT /> }.into_any(),
            }}
        </article>
    }
}

/// The Overview's line of the worst findings, from what has been read anyway.
#[component]
pub fn TopFindings() -> impl IntoView {
    let table = TableState::get();
    let request = use_analysis_request(Topic::Health);
    let report = use_answer(Refresh::AfterLoad, move || {
        Some(ListFindings {
            request: request.get()?,
        })
    });

    let content = move || match report.value.get() {
        None => view! { <Paragraph class="hint" text="Running checks…" /> }.into_any(),
        Some(Err(problem)) => {
            let text = format!("The checks did not run, because {}.", problem.detail);
            view! { <Paragraph class="failed" text /> }.into_any()
        }
        Some(Ok(report)) => {
            let top = report.findings.iter().take(FINDINGS_ON_OVERVIEW);
            let lines = top.map(|finding| {
                view! {
                    <p data-tip=format!("{}\n{}", finding.title, finding.gain)>
                        <SeverityBadge severity=finding.severity />
                        <TopicLink topic=Topic::Health text=finding.title.clone() />
                    </p>
                }
            });
            view! {
                {lines.collect_view()}
                <Paragraph class="hint" text=closing_remark(&report, table) />
            }
            .into_any()
        }
    };
    let is_busy =
        move || report.value.read().is_none() || report.is_stale.get() || request.read().is_none();
    view! {
        <section
            class="card answer top-findings"
            aria-label="Top findings"
            aria-busy=move || is_busy().to_string()
        >
            <h2>"Health"</h2>
            {content}
        </section>
    }
}

/// Says what the line leaves out, or that nothing was found. It is empty if neither holds.
fn closing_remark(report: &HealthReport, table: TableState) -> String {
    let unlisted = report.findings.len().saturating_sub(FINDINGS_ON_OVERVIEW);
    if unlisted > 0 {
        format!("and {unlisted} more")
    } else if !table.coverage.get_untracked().is_complete() {
        "The table's files were not checked, because some manifests have not been read.".to_owned()
    } else if !report.findings.is_empty() {
        String::new()
    } else if report.unchecked.is_empty() {
        "All checks passed.".to_owned()
    } else {
        let checks = counted(report.passed.len() as u64, "quick check");
        format!("{checks} passed. Open Health to run all checks.")
    }
}
