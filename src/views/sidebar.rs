//! The sidebar: the tables of the catalog, of the demo or of the local folder.

use icesonde_core::{file_name, parent};
use icesonde_ui_model::names::display_name;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::catalog_tree::SearchableTree;
use super::siblings::{SiblingTables, sibling_tables};
use crate::state::{App, BrowsedCatalog, OpenState, TableState};

const SIBLINGS_LISTED: usize = 500;

/// The tree of tables. It draws nothing for a table or a file that was opened by itself.
#[component]
pub fn Sidebar() -> impl IntoView {
    match App::get().tree.browsed.get_untracked() {
        Some(catalog) => view! { <CatalogSection catalog /> }.into_any(),
        None => view! { <SiblingsSection /> }.into_any(),
    }
}

/// The catalog's tree, under a link to its inventory.
#[component]
fn CatalogSection(catalog: BrowsedCatalog) -> impl IntoView {
    let app = App::get();
    let linked = catalog.clone();
    let href = move || linked.href(&linked.client.location(), app.router);
    let is_current =
        move || matches!(&*app.open_state.read(), OpenState::Catalog(name) if name.is_empty());
    let client = catalog.client.clone();
    let title = move || {
        app.tree.listed.track();
        client.title()
    };
    view! {
        <aside class="sidebar catalog" aria-label="Tables">
            <h2>{title}</h2>
            <a href=href aria-current=move || is_current().then_some("page")>"Inventory"</a>
            <SearchableTree catalog />
        </aside>
    }
}

/// The tables of the demo or the local folder, by folder. It draws nothing unless it has several.
#[component]
fn SiblingsSection() -> impl IntoView {
    let app = App::get();
    let open = app.router.route.get_untracked().target?.location;
    let SiblingTables { title, locations } = sibling_tables(app)?;
    if locations.len() <= 1 {
        return None;
    }

    let (listed, unlisted) = locations.split_at(locations.len().min(SIBLINGS_LISTED));
    let folders = listed.chunk_by(|location, next| parent(location) == parent(next));
    let groups = folders.map(|group| {
        let links = group.iter().map(|location| {
            let is_open = open == *location || open.starts_with(&format!("{location}/"));
            view! { <SiblingLink location=location.clone() is_open /> }
        });
        view! {
            <p class="folder">{file_name(parent(&group[0])).to_owned()}</p>
            {links.collect_view()}
        }
    });
    let more = (!unlisted.is_empty())
        .then(|| view! { <p class="folder">"and " {unlisted.len()} " more"</p> });
    let is_current = move || app.router.route.read().view == View::Inventory;
    let inventory_link = use_context::<TableState>().map(|_| {
        view! {
            <a
                href=move || app.router.href(|route| route.show(View::Inventory))
                aria-current=move || is_current().then_some("page")
            >
                "Inventory"
            </a>
        }
    });
    Some(view! {
        <aside class="sidebar" aria-label="Tables">
            <h2>{title}</h2>
            {inventory_link}
            {groups.collect_view()}
            {more}
        </aside>
    })
}

/// A link that opens one table or file of the demo or of the local folder.
#[component]
fn SiblingLink(location: String, is_open: bool) -> impl IntoView {
    let app = App::get();
    let linked = location.clone();
    let href = move || app.table_href(&linked);
    let text = match file_name(&location) {
        "*" => "all files".to_owned(),
        name => display_name(name).to_owned(),
    };
    view! { <a class="sibling" class:open=is_open href=href title=location>{text}</a> }
}
