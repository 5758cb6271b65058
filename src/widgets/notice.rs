//! Loading, empty and error states.

use std::sync::Arc;

use icesonde_present::captions;
use icesonde_protocol::report::Coverage;
use icesonde_storage::Problem;
use leptos::prelude::*;

use crate::state::Answer;

pub fn problem(problem: &Problem) -> AnyView {
    view! {
        <div class="notice problem" role="alert">
            <p><strong>{problem.cause.title()}": "</strong>{problem.detail.clone()}"."</p>
            {problem.file.clone().map(|file| view! { <p class="code">{file}</p> })}
            <p class="remedy">{problem.remedy.clone()}</p>
        </div>
    }
    .into_any()
}

pub fn note(title: &'static str, text: String) -> AnyView {
    view! { <div class="notice warning" role="status"><p><strong>{title}" "</strong>{text}</p></div> }.into_any()
}

pub fn empty(text: impl Into<String>) -> AnyView {
    view! { <p class="empty">{text.into()}</p> }.into_any()
}

pub fn partial_badge(coverage: Coverage) -> AnyView {
    captions::partial(coverage).map(|text| view! { <span class="badge warning">{text}</span> }).into_any()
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
