use icesonde_protocol::diagnosis::{Finding, Severity, Topic};
use icesonde_protocol::question::CheckHealth;
use icesonde_ui_model::route::View;
use icesonde_ui_model::units::counted;
use leptos::prelude::*;

use super::blocks::{paragraph, small_table};
use super::handoff::statements;
use crate::state::{App, Refresh, TableState, use_analysis_request, use_answer};
use crate::widgets::facts;

const ON_OVERVIEW: usize = 3;

pub fn harm_badge(harm: Severity) -> AnyView {
    view! { <span class=format!("badge {}", harm.name())>{harm.name()}</span> }.into_any()
}

fn topic_link(topic: Topic, options: Vec<(String, String)>, text: String) -> AnyView {
    let app = App::get();
    let href = move || {
        app.href(|route| {
            route.show(View::Diagnosis(topic));
            route.local.options.clone_from(&options);
        })
    };
    view! { <a href=href>{text}</a> }.into_any()
}

pub fn finding(own: Finding) -> AnyView {
    let labelled = |label: &'static str, text: String| {
        view! { <p><strong>{label}</strong>{text}</p> }.into_any()
    };
    let words = vec![
        paragraph("", own.cause),
        labelled("Gain. ", own.gain),
        labelled("Threshold. ", own.threshold),
    ];
    let rest = [
        (!own.evidence.rows.is_empty()).then(|| small_table(own.evidence)),
        own.statements.map(statements),
    ];
    view! {
        <article class="finding" data-finding=own.id>
            <header>{harm_badge(own.harm)}<h3>{own.title}</h3>{topic_link(own.topic, own.options, format!("See {}", own.topic.title()))}</header>
            <div class="grounds"><div>{words}</div>{facts(&own.inputs)}</div>
            {Vec::from_iter(rest.into_iter().flatten())}
        </article>
    }
    .into_any()
}

/// One line for the Overview, from what has been read anyway.
pub fn top_findings() -> AnyView {
    let (table, inquiry) = (TableState::get(), use_analysis_request(Topic::Health));
    let checkup = use_answer(Refresh::AfterLoad, move || {
        Some(CheckHealth {
            inquiry: inquiry.get()?,
        })
    });
    let content = move || {
        let checkup = match checkup.value.get() {
            None => return vec![paragraph("hint", "Examining…".to_owned())],
            Some(Err(why)) => {
                return vec![paragraph(
                    "failed",
                    format!("Not examined, as {}.", why.detail),
                )];
            }
            Some(Ok(checkup)) => checkup,
        };
        let top = checkup.findings.iter().take(ON_OVERVIEW).map(|own| {
            view! { <p data-tip=format!("{}\n{}", own.title, own.gain)>{harm_badge(own.harm)}{topic_link(Topic::Health, Vec::new(), own.title.clone())}</p> }.into_any()
        });
        let rest = match (
            checkup.findings.len().saturating_sub(ON_OVERVIEW),
            checkup.unchecked.len(),
        ) {
            (0, _) if !table.coverage.get_untracked().is_whole() => {
                "Its files are not checked, as not every manifest has been read.".to_owned()
            }
            (0, 0) if checkup.findings.is_empty() => "Nothing was found.".to_owned(),
            (0, _) if checkup.findings.is_empty() => format!(
                "Nothing was found in {}. Health makes the rest.",
                counted(checkup.passed.len() as u64, "check")
            ),
            (0, _) => String::new(),
            (more, _) => format!("and {more} more"),
        };
        top.chain([paragraph("hint", rest)]).collect()
    };
    let is_busy = move || {
        (checkup.value.read().is_none() || checkup.is_stale.get() || inquiry.read().is_none())
            .to_string()
    };
    view! { <section class="card answer top-findings" aria-label="Top findings" aria-busy=is_busy><h2>"Health"</h2>{content}</section> }.into_any()
}
