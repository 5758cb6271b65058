//! The bar of views, with the tabs of the one that is shown.

use icesonde_ui_model::navigation::NavigationEntry;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::siblings::ranking_candidates;
use crate::state::{App, Router};
use crate::widgets::Switch;

/// A link to each entry, and below them the tabs of the current one if it has several.
#[component]
pub fn Navigation(
    entries: &'static [NavigationEntry],
    current: Memo<View>,
    /// The actions, which go at the end of the bar.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let app = App::get();
    let entry = Memo::new(move |_| entries.iter().find(|entry| entry.contains(current.get())));
    let links = entries.iter().map(|own| {
        let is_current = Signal::derive(move || entry.get() == Some(own));
        view! { <ViewLink name=own.title view=own.tabs[0].1 is_current /> }
    });
    let tabs = move |entry: Option<&'static NavigationEntry>| {
        let entry = entry.filter(|entry| entry.tabs.len() > 1)?;
        let is_offered = |view: View| view != View::Ranking || ranking_candidates(app).is_some();
        let links = entry
            .tabs
            .iter()
            .filter(|(_, view)| is_offered(*view))
            .map(|&(name, view)| {
                let is_current = Signal::derive(move || current.get().tab_view() == view);
                view! { <ViewLink name view is_current /> }
            });
        Some(view! { <div class="tabs">{links.collect_view()}</div> })
    };
    view! {
        <nav class="navigation" aria-label="Views">
            <div class="entries">
                {links.collect_view()}
                <span class="actions-bar">{children.map(|children| children())}</span>
            </div>
            <Switch on=entry children=tabs />
        </nav>
    }
}

/// A link to one view of what is open.
#[component]
pub fn ViewLink(name: &'static str, view: View, is_current: Signal<bool>) -> impl IntoView {
    let router = Router::get();
    view! {
        <a
            href=move || router.href(|route| route.show(view))
            aria-current=move || is_current.get().then_some("page")
        >
            {name}
        </a>
    }
}
