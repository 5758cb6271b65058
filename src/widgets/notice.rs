//! Loading, empty and error states.

use std::sync::Arc;

use icesonde_client::settings_snippets;
use icesonde_core::coverage::Coverage;
use icesonde_core::{Cause, Problem};
use icesonde_ui_model::captions;
use leptos::prelude::*;

use super::CopyButton;
use crate::net::site;
use crate::state::Answer;

/// Announces a problem that stopped something, with its file and its remedy.
#[component]
pub fn ProblemNotice(problem: Problem) -> impl IntoView {
    let class = if problem.cause == Cause::NotCovered {
        "notice warning"
    } else {
        "notice problem"
    };
    view! { <ExplainedProblem problem class role="alert" /> }
}

/// A [`ProblemNotice`] for whatever problem a signal holds, or nothing while it holds none.
#[component]
pub fn LatestProblem(problem: RwSignal<Option<Problem>>) -> impl IntoView {
    move || {
        problem
            .get()
            .map(|problem| view! { <ProblemNotice problem /> })
    }
}

/// Mentions a problem that stops nothing.
#[component]
pub fn Caution(problem: Problem) -> impl IntoView {
    view! { <ExplainedProblem problem class="notice warning" role="status" /> }
}

/// A problem in full, with any settings that the store needs to mend it.
#[component]
fn ExplainedProblem(problem: Problem, class: &'static str, role: &'static str) -> impl IntoView {
    let snippet = settings_snippets::snippet(&problem, &site::url())
        .map(|snippet| view! { <Snippet title=snippet.title text=snippet.text /> });
    view! {
        <div class=class role=role>
            <p>
                <strong>{problem.cause.title()} ": "</strong>
                {problem.detail}
                "."
            </p>
            {problem.file.map(|file| view! { <p class="code">{file}</p> })}
            <p class="remedy">{problem.remedy}</p>
            {snippet}
        </div>
    }
}

/// A piece of code, with a button that copies it.
#[component]
pub fn Snippet(#[prop(into)] title: String, text: String) -> impl IntoView {
    let shown_text = text.clone();
    view! {
        <div class="snippet">
            <div>
                {title}
                <CopyButton text=Callback::new(move |()| text.clone()) />
            </div>
            <pre class="code">{shown_text}</pre>
        </div>
    }
}

/// A warning that opens with its `title` in bold.
#[component]
pub fn Note(title: &'static str, #[prop(into)] text: String) -> impl IntoView {
    view! {
        <div class="notice warning" role="status">
            <p>
                <strong>{title} " "</strong>
                {text}
            </p>
        </div>
    }
}

/// Stands in for content that is not there, and says why.
#[component]
pub fn EmptyState(#[prop(into)] text: String) -> impl IntoView {
    view! { <p class="empty">{text}</p> }
}

/// Says how many manifests a figure covers. It draws nothing if that is all of them.
#[component]
pub fn PartialBadge(coverage: Coverage) -> impl IntoView {
    captions::partial_coverage(coverage)
        .map(|text| view! { <span class="badge warning">{text}</span> })
}

/// Draws an answer, or its problem, or that it is awaited. A stale answer is dimmed.
#[component]
pub fn Answered<T, F, V>(
    answer: Answer<T>,
    /// Draws the answer. It is called again for a new one, and when a signal that it reads changes.
    children: F,
) -> impl IntoView
where
    T: Send + Sync + 'static,
    F: Fn(Arc<T>) -> V + Send + 'static,
    V: IntoView + 'static,
{
    view! {
        <div class="answer" aria-busy=move || answer.is_stale.get().to_string()>
            {move || match answer.value.get() {
                None => view! { <EmptyState text="Reading…" /> }.into_any(),
                Some(Ok(value)) => children(value).into_any(),
                Some(Err(problem)) => view! { <ProblemNotice problem /> }.into_any(),
            }}
        </div>
    }
}
