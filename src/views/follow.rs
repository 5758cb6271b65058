//! The switch that follows a table, and what it reports.

use icesonde_protocol::diagnosis::Topic;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use crate::state::{App, FollowState, TableState};
use crate::widgets::{note, problem};

pub fn follow_switch() -> AnyView {
    let (app, following) = (App::get(), FollowState::get());
    view! {
        <button class="follow" title="Show new commits as they come" aria-pressed=move || following.is_on.get().to_string() on:click=move |_| app.go(|route| route.follows = !route.follows)>
            <i class="dot"></i>"Follow"
        </button>
    }
    .into_any()
}

pub fn follow_notice() -> AnyView {
    let (following, is_asked) = (FollowState::get(), App::get().select(|route| route.follows));
    let notice = move || {
        match (following.obstacle.filter(|_| is_asked.get()), following.failure.get()) {
        (Some(why), _) => note("This table cannot be followed.", why.to_owned()),
        (_, Some(failure)) => {
            view! { <section class="unreadable"><header><strong>"Later commits may be missing. The page will ask again shortly."</strong></header>{problem(&failure)}</section> }.into_any()
        }
        _ if is_asked.get() && crate::prompts::first().is_some() => {
            note("Later commits may be missing.", "The table is followed again once you have answered.".to_owned())
        }
        _ => ().into_any(),
    }
    };
    notice.into_any()
}

pub fn follow_status() -> AnyView {
    let (app, following, history) = (App::get(), FollowState::get(), TableState::get().history);
    let pace = move || {
        history
            .ok()
            .map(|history| captions::pace(&history, following.checked_ms.get()))
    };
    let href = move || app.href(|route| route.show(View::Diagnosis(Topic::Writers)));
    (move || {
        following
            .is_on
            .get()
            .then(|| view! { <a class="pace" href=href>{pace}</a> })
    })
    .into_any()
}
