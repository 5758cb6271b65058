//! A catalog's tree of namespaces and tables, listed as it is unfolded.

use std::time::Duration;

use gloo_timers::future::sleep;
use icesonde_client::{CatalogEntry, CatalogSearch, EntryKind, ViewSql, dotted};
use icesonde_core::Result;
use icesonde_ui_model::route::Route;
use icesonde_ui_model::units::{count, counted};
use leptos::prelude::*;

use super::connect::outcome;
use super::diagnosis::ranking;
use crate::state::{App, BrowsedCatalog, OpenState, RankingCandidates, TaskSlot};
use crate::widgets::{Card, empty, problem, snippet, switch};

const SHOWN_AT_ONCE: usize = 200;
const TYPING_PAUSE: Duration = Duration::from_millis(200);

pub fn catalog_view(browsing: BrowsedCatalog) -> AnyView {
    let app = App::get();
    let focus = Memo::new(move |_| {
        if let OpenState::Catalog(name) = app.opening.get() {
            Some(name)
        } else {
            None
        }
    });
    let (titled, shown) = (browsing.clone(), browsing.clone());
    let title = move || {
        app.tree.listed.track();
        titled.catalog.title()
    };
    let change = super::change::catalog_card(browsing.clone());
    let refresh = move |_| {
        app.tree
            .browsing
            .read_untracked()
            .iter()
            .for_each(|browsing| browsing.catalog.forget());
        *app.tree.refreshes.write() += 1;
    };
    let tools = move || view! { <button class="quiet" on:click=refresh>"List again"</button> };
    let details = switch(focus, move |focus| {
        focus.map(|name| details(shown.clone(), name)).into_any()
    });
    view! {
        <main>
            <div class="row narrow-left fill">
                <Card title=title tools=tools class="catalog">{tree(browsing)}</Card>
                <div class="stack scrolls-within">{move || outcome(app)}{change}{details}</div>
            </div>
        </main>
    }
    .into_any()
}

/// With its search box.
pub fn tree(browsing: BrowsedCatalog) -> AnyView {
    let tree = App::get().tree;
    let shown = Memo::new(move |_| (!tree.search.read().trim().is_empty(), tree.refreshes.get()));
    let content = switch(shown, move |(is_searching, _)| {
        if is_searching {
            found(browsing.clone())
        } else {
            level(browsing.clone(), Vec::new())
        }
    });
    view! {
        <input type="search" class="catalog-search" placeholder="Find a table" aria-label="Find a table" spellcheck="false" bind:value=tree.search />
        <div class="catalog-tree" role="navigation" aria-label="Catalog">{content}</div>
    }
    .into_any()
}

fn level(browsing: BrowsedCatalog, namespace: Vec<String>) -> AnyView {
    let (tree, listed, catalog) = (
        App::get().tree,
        RwSignal::new(None::<Result<Vec<CatalogEntry>>>),
        browsing.catalog.clone(),
    );
    TaskSlot::new().start(async move {
        let entries = catalog.children(&namespace).await;
        if let Ok([only]) = entries.as_deref() {
            tree.expanded.write().insert(only.name.clone());
        }
        listed.set(Some(entries.map(|entries| entries.to_vec())));
        tree.listed.notify();
    });
    let content = move || match listed.get() {
        None => view! { <p class="aside" aria-busy="true">"Listing…"</p> }.into_any(),
        Some(Err(failure)) => problem(&failure),
        Some(Ok(entries)) if entries.is_empty() => {
            view! { <p class="aside">"No tables"</p> }.into_any()
        }
        Some(Ok(entries)) => rows(browsing.clone(), Signal::stored(entries), false),
    };
    content.into_any()
}

fn rows(browsing: BrowsedCatalog, entries: Signal<Vec<CatalogEntry>>, is_dotted: bool) -> AnyView {
    let limit = RwSignal::new(SHOWN_AT_ONCE);
    let shown = move || {
        entries
            .read()
            .iter()
            .take(limit.get())
            .cloned()
            .collect::<Vec<_>>()
    };
    let more = move || {
        let rest = entries
            .read()
            .len()
            .checked_sub(limit.get())
            .filter(|rest| *rest > 0)?;
        Some(
            view! { <button class="quiet" on:click=move |_| *limit.write() *= 2>{count(rest as u64)}" more…"</button> },
        )
    };
    let key = |entry: &CatalogEntry| (entry.name.clone(), entry.kind as u8);
    view! { <ul><For each=shown key=key children=move |entry| row(browsing.clone(), entry, is_dotted) /></ul>{more} }
        .into_any()
}

fn row(
    browsing: BrowsedCatalog,
    CatalogEntry {
        name,
        kind,
        location,
    }: CatalogEntry,
    is_dotted: bool,
) -> AnyView {
    let app = App::get();
    let (title, own) = (name.join("."), name.last().cloned().unwrap_or_default());
    let text = if is_dotted { title.clone() } else { own };
    if kind == EntryKind::Namespace {
        let name = StoredValue::new(name);
        let is_open = Memo::new(move |_| {
            !is_dotted && app.tree.expanded.read().contains(&*name.read_value())
        });
        let shown = browsing.clone();
        let toggle = move |_| match is_open.get_untracked() {
            true => drop(app.tree.expanded.write().remove(&*name.read_value())),
            false => {
                app.tree.show(Some(shown.clone()), &name.get_value());
                app.tree.search.set(String::new());
            }
        };
        let below = switch(is_open, move |is_open| {
            is_open
                .then(|| level(browsing.clone(), name.get_value()))
                .into_any()
        });
        return view! { <li><button class="entry" title=title aria-expanded=move || is_open.get().to_string() on:click=toggle><span>{text}</span></button><div class="below">{below}</div></li> }.into_any();
    }
    let badge = |class, text, title| Some(view! { <i class=class title=title>{text}</i> });
    let badge = match kind {
        EntryKind::GuessedTable => badge(
            "badge warning",
            "guess",
            "A catalog wrote this folder. Only it knows the current version, and whether the table was dropped.",
        ),
        EntryKind::View => badge("badge", "view", "A view, which has SQL and no files"),
        EntryKind::Folder => badge(
            "badge",
            "folder",
            "It was not looked into, and may be a table or a namespace.",
        ),
        _ => None,
    };
    let href = browsing.href(&location);
    let is_open = move || {
        app.route
            .with(Route::entry)
            .is_some_and(|place| place.location == location)
    };
    view! { <li><a class="entry" class:open=is_open href=href title=title><span>{text}</span>{badge}</a></li> }
        .into_any()
}

fn found(browsing: BrowsedCatalog) -> AnyView {
    let (tree, task, catalog) = (App::get().tree, TaskSlot::new(), browsing.catalog.clone());
    let search = RwSignal::new(CatalogSearch::default());
    Effect::new(move || {
        let (text, catalog) = (tree.search.get(), catalog.clone());
        search.write().is_done = false;
        task.start(async move {
            sleep(TYPING_PAUSE).await;
            search.set(
                catalog
                    .search(&text, &|so_far| search.set(so_far.clone()))
                    .await,
            );
            tree.listed.notify();
        });
    });
    let extent = move || {
        let CatalogSearch {
            found,
            namespaces,
            skipped,
            problems,
            is_done,
        } = &*search.read();
        let found = format!(
            "{} found in {}",
            count(found.len() as u64),
            counted(namespaces.saturating_sub(1) as u64, "namespace")
        );
        let text = match (is_done, skipped + problems.len()) {
            (false, _) => format!("{found} so far…"),
            (true, 0) => format!("{found}."),
            (true, missed) => format!(
                "{found}. {} more could not be searched.",
                count(missed as u64)
            ),
        };
        view! { <p class="aside" role="status" aria-busy=(!is_done).to_string()>{text}</p>{problems.first().map(problem)} }
    };
    (
        rows(
            browsing,
            Signal::derive(move || search.read().found.clone()),
            true,
        ),
        extent,
    )
        .into_any()
}

/// Of the catalog, or else of the view or namespace with this name.
fn details(browsing: BrowsedCatalog, name: Vec<String>) -> AnyView {
    let Some((_, namespace)) = name.split_last() else {
        let address = browsing.catalog.address();
        return view! {
            <Card title="Choose a table">
                <p class="code address">{address}</p>
                {empty("Unfold a namespace, or search the whole catalog by name.")}
            </Card>
            {ranking(RankingCandidates::Catalog(browsing))}
        }
        .into_any();
    };
    let texts = RwSignal::new(None::<Result<Option<Vec<ViewSql>>>>);
    let (catalog, namespace, own, title) = (
        browsing.catalog.clone(),
        namespace.to_vec(),
        name.clone(),
        dotted(&name),
    );
    TaskSlot::new().start(async move {
        let read = async {
            let is_view = catalog
                .children(&namespace)
                .await?
                .iter()
                .any(|entry| entry.name == own && entry.kind == EntryKind::View);
            Ok(if is_view {
                Some(catalog.view(&own).await?)
            } else {
                None
            })
        };
        texts.set(Some(read.await));
    });
    let content = move || match texts.get() {
        None => empty("Reading…"),
        Some(Err(failure)) => problem(&failure),
        Some(Ok(None)) => {
            view! { <div class="catalog-tree">{level(browsing.clone(), name.clone())}</div> }
                .into_any()
        }
        Some(Ok(Some(texts))) if texts.is_empty() => {
            empty("The view's current version has no SQL.")
        }
        Some(Ok(Some(texts))) => texts
            .into_iter()
            .map(|text| snippet(format!("View, in the {} dialect", text.dialect), text.sql))
            .collect_view()
            .into_any(),
    };
    view! { <Card title=title>{content}</Card> }.into_any()
}
