//! Loading, empty and error states.

use std::sync::Arc;

use icesonde_client::settings_snippets;
use icesonde_core::coverage::Coverage;
use icesonde_core::{Cause, Problem};
use icesonde_ui_model::captions;
use leptos::prelude::*;

use super::copy_button;
use crate::net::site;
use crate::state::Answer;

pub fn problem(problem: &Problem) -> AnyView {
    explained(
        problem,
        if problem.cause == Cause::NotCovered {
            "notice warning"
        } else {
            "notice problem"
        },
        "alert",
    )
}

/// For a problem that stops nothing.
pub fn caution(problem: &Problem) -> AnyView {
    explained(problem, "notice warning", "status")
}

fn explained(problem: &Problem, class: &'static str, role: &'static str) -> AnyView {
    view! {
        <div class=class role=role>
            <p><strong>{problem.cause.title()}": "</strong>{problem.detail.clone()}"."</p>
            {problem.file.clone().map(|file| view! { <p class="code">{file}</p> })}
            <p class="remedy">{problem.remedy.clone()}</p>
            {settings_snippets::snippet(problem, &site::url()).map(|one| snippet(one.title.to_owned(), one.text))}
        </div>
    }
    .into_any()
}

/// Code, with a button that copies it.
pub fn snippet(title: String, text: String) -> AnyView {
    let copied = text.clone();
    view! { <div class="snippet"><div>{title}{copy_button(move || copied.clone())}</div><pre class="code">{text}</pre></div> }.into_any()
}

pub fn note(title: &'static str, text: String) -> AnyView {
    view! { <div class="notice warning" role="status"><p><strong>{title}" "</strong>{text}</p></div> }.into_any()
}

pub fn empty(text: impl Into<String>) -> AnyView {
    view! { <p class="empty">{text.into()}</p> }.into_any()
}

pub fn partial_badge(coverage: Coverage) -> AnyView {
    captions::partial(coverage)
        .map(|text| view! { <span class="badge warning">{text}</span> })
        .into_any()
}

/// Draws an answer, or its problem, or that it is awaited. An answer to an earlier question is dimmed.
pub fn answered<T: Send + Sync + 'static>(
    answer: Answer<T>,
    draw: impl Fn(Arc<T>) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let content = move || match answer.value.get() {
        None => empty("Reading…"),
        Some(Ok(value)) => draw(value),
        Some(Err(failure)) => problem(&failure),
    };
    view! { <div class="answer" aria-busy=move || answer.is_stale.get().to_string()>{content}</div> }.into_any()
}
