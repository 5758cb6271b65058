//! The page for plain files, which are not a table.

use std::sync::Arc;

use icesonde_core::file_name;
use icesonde_ui_model::navigation::NavigationEntry;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::data::DataView;
use super::file::{ChosenFile, FileView};
use super::filter::FilterBox;
use super::navigation::Navigation;
use super::query::QueryView;
use super::sidebar::Sidebar;
use super::status::StatusBar;
use super::top_bar::TopBar;
use crate::session::Session;
use crate::state::{AnswerContext, FilterState, QueryState, Router};
use crate::widgets::Switch;

/// Provides the state of a file or a folder of files, and shows the view that the route names.
#[component]
pub fn FilesPage(
    session: Arc<Session>,
    location: String,
    /// The views that these files have. The first stands for every view that they lack.
    entries: &'static [NavigationEntry],
) -> impl IntoView {
    AnswerContext::provide(session.id);
    FilterState::provide(session.clone());
    QueryState::provide(session);
    let name = file_name(&location).to_owned();
    document().set_title(&format!("{name} · Icesonde"));

    let view_in_url = Router::get().select(|route| route.view);
    let current = Memo::new(move |_| {
        let named = entries
            .iter()
            .find(|entry| entry.contains(view_in_url.get()));
        named
            .or(entries.first())
            .map_or(View::Data, |entry| entry.tabs[0].1)
    });
    let content = move |view| match view {
        View::Data => view! { <DataView /> }.into_any(),
        View::Query => view! { <QueryView /> }.into_any(),
        _ => {
            let file = ChosenFile {
                snapshot: None,
                path: location.clone(),
            };
            view! { <FileView file=Signal::stored(Some(file)) /> }.into_any()
        }
    };
    view! {
        <TopBar name=vec![name]>
            {move || (current.get() == View::Data).then(|| view! { <FilterBox /> })}
        </TopBar>
        <Sidebar />
        <Navigation entries current />
        <main tabindex="0">
            <Switch on=current children=content />
        </main>
        <StatusBar />
    }
}
