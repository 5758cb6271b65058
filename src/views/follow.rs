//! The buttons that refresh and follow a table, and what they report.

use gloo_timers::future::TimeoutFuture;
use icesonde_core::{Cause, Problem};
use icesonde_protocol::diagnosis::Topic;
use icesonde_ui_model::captions;
use icesonde_ui_model::names::display_name;
use icesonde_ui_model::route::View;
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use crate::prompts;
use crate::state::{App, FollowState, QueryState, Router, TableState};
use crate::widgets::{Note, ProblemNotice};

const REFRESH: &str = "Refresh";
/// How long the Refresh button says what it found.
const OUTCOME_SHOWN_MS: u32 = 2500;

/// The button that reads the open table's current version. `failure` is set to why it could not.
#[component]
pub fn RefreshButton(failure: RwSignal<Option<Problem>>) -> impl IntoView {
    let follow = FollowState::get();
    let app = App::get();
    let session = QueryState::get().session;
    let label = RwSignal::new(REFRESH);
    let is_busy = RwSignal::new(false);
    let refresh = move |_| {
        if is_busy.get_untracked() {
            return;
        }
        is_busy.set(true);
        if matches!(
            app.router.route.read_untracked().view,
            View::Inventory | View::Ranking
        ) {
            app.tree.refresh();
            app.forget_table_lists();
        }
        let session = session.get_value();
        // Trino puts a table that it replaces in a new folder, which only a listing shows.
        let folder = session.source.known.location.trim_end_matches('/');
        if display_name(folder) != folder {
            app.tree.refresh();
            app.forget_table_lists();
        }
        // A refresh that was cut short could leave the engine a version ahead of the page.
        spawn_local(async move {
            let outcome = follow.refresh(&session).await;
            drop(session);
            let fixed_version = follow.obstacle.map(|obstacle| {
                Problem::new(
                    Cause::NotCovered,
                    "Icesonde cannot look for a newer version",
                )
                .with_remedy(obstacle)
            });
            label.try_set(match outcome {
                Ok(true) => "Updated",
                Ok(false) if fixed_version.is_none() => "Up to date",
                _ => REFRESH,
            });
            failure.try_set(outcome.err().or(fixed_version));
            is_busy.try_set(false);
            TimeoutFuture::new(OUTCOME_SHOWN_MS).await;
            label.try_set(REFRESH);
        });
    };
    view! {
        <button
            class="quiet"
            title="Read the table's current version"
            aria-live="polite"
            aria-busy=move || is_busy.get().to_string()
            on:click=refresh
        >
            {label}
        </button>
    }
}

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
