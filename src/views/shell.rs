//! The root of the page, which chooses its layout by what is open.

use std::sync::Arc;

use icesonde_ui_model::navigation::{FILE_ENTRIES, PARQUET_ENTRIES};
use leptos::prelude::*;

use super::catalog::CatalogView;
use super::change::ChangeDialog;
use super::drops::accept_drops;
use super::files_page::FilesPage;
use super::network::NetworkPanel;
use super::open::OpenView;
use super::outage::OutageNotice;
use super::prompt::WaitingPrompt;
use super::sidebar::Sidebar;
use super::status::StatusBar;
use super::table_page::TablePage;
use super::top_bar::TopBar;
use super::trino::TrinoDialog;
use crate::session::{Session, SessionContent};
use crate::state::{App, BrowsedCatalog, OpenState};
use crate::widgets::{Switch, Tooltip};

#[derive(Clone, PartialEq)]
enum CurrentPage {
    Welcome,
    /// This also shows while one of the catalog's tables opens, or fails to.
    Catalog(BrowsedCatalog),
    Session(Arc<Session>),
}

/// The whole page: whatever is open, and the panels and dialogs that go over it.
#[component]
pub fn Shell() -> impl IntoView {
    let app = App::get();
    let is_dragging = accept_drops(app);
    wasm_bindgen_futures::spawn_local(app.writing.read_site_permission());

    let page = Memo::new(
        move |_| match (app.open_state.get(), app.tree.browsed.get()) {
            (OpenState::Open(session), _) => CurrentPage::Session(session),
            (_, Some(catalog)) => CurrentPage::Catalog(catalog),
            (_, None) => CurrentPage::Welcome,
        },
    );
    let content = |page| match page {
        CurrentPage::Welcome => view! { <WelcomePage /> }.into_any(),
        CurrentPage::Catalog(catalog) => view! { <CatalogPage catalog /> }.into_any(),
        CurrentPage::Session(session) => view! { <SessionPage session /> }.into_any(),
    };
    let shows_network = Memo::new(move |_| app.shows_network.get());
    view! {
        <div class="shell" class:dragging=is_dragging>
            <Switch on=page children=content />
            <Switch on=shows_network let:is_shown>
                {is_shown.then(|| view! { <NetworkPanel /> })}
            </Switch>
        </div>
        <ChangeDialog />
        <TrinoDialog />
        <OutageNotice />
        <WaitingPrompt />
        <Tooltip />
    }
}

/// The page for when nothing is open.
#[component]
fn WelcomePage() -> impl IntoView {
    document().set_title("Icesonde");
    view! {
        <TopBar />
        <OpenView />
        <StatusBar />
    }
}

/// The page of a catalog that has no table open.
#[component]
fn CatalogPage(catalog: BrowsedCatalog) -> impl IntoView {
    let address = catalog.client.address();
    document().set_title(&format!("{address} · Icesonde"));
    view! {
        <TopBar name=vec![address] />
        <Sidebar />
        <CatalogView catalog />
        <StatusBar />
    }
}

/// The page of the table or the files that a session has open.
#[component]
fn SessionPage(session: Arc<Session>) -> impl IntoView {
    match session.content.clone() {
        SessionContent::Table(metadata) => view! { <TablePage session metadata /> }.into_any(),
        SessionContent::File(location) => {
            view! { <FilesPage session location entries=PARQUET_ENTRIES /> }.into_any()
        }
        SessionContent::Files(location) => {
            view! { <FilesPage session location entries=FILE_ENTRIES /> }.into_any()
        }
    }
}
