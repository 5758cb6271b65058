//! The button that follows a table, and what following reports.

use icesonde_protocol::diagnosis::Topic;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use crate::prompts;
use crate::state::{FollowState, Router, TableState};
use crate::widgets::{Note, ProblemNotice};

/// The button that starts and stops following the open table.
#[component]
pub fn FollowButton() -> impl IntoView {
    let router = Router::get();
    let follow = FollowState::get();
    view! {
        <button
            class="follow"
            title="Show new commits as they arrive"
            aria-pressed=move || follow.is_on.get().to_string()
            on:click=move |_| router.go(|route| route.follows = !route.follows)
        >
            <i class="dot"></i>
            "Follow"
        </button>
    }
}

/// Warns that the table is not being followed, although the user has asked for that.
#[component]
pub fn FollowNotice() -> impl IntoView {
    let follow = FollowState::get();
    let is_requested = Router::get().select(|route| route.follows);
    move || match (follow.obstacle, follow.failure.get()) {
        (Some(obstacle), _) if is_requested.get() => {
            view! { <Note title="This table cannot be followed." text=obstacle /> }.into_any()
        }
        (_, Some(problem)) => view! {
            <section class="unreadable">
                <header>
                    <strong>
                        "Later commits may be missing. Icesonde will check again shortly."
                    </strong>
                </header>
                <ProblemNotice problem />
            </section>
        }
        .into_any(),
        _ if is_requested.get() && prompts::first().is_some() => view! {
            <Note
                title="Later commits may be missing."
                text="Following resumes after you answer the prompt."
            />
        }
        .into_any(),
        _ => ().into_any(),
    }
}

/// Says how often commits come while the table is followed, and links to the Writers view.
#[component]
pub fn CommitPace() -> impl IntoView {
    let router = Router::get();
    let follow = FollowState::get();
    let history = TableState::get().history;
    let pace = move || {
        let history = history.ok()?;
        Some(captions::commit_pace(&history, follow.checked_ms.get()))
    };
    let href = move || router.href(|route| route.show(View::Diagnosis(Topic::Writers)));
    move || {
        follow
            .is_on
            .get()
            .then(|| view! { <a class="pace" href=href>{pace}</a> })
    }
}
