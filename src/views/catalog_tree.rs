//! A catalog's tree of namespaces and tables, listed as it is unfolded.

use std::time::Duration;

use gloo_timers::future::sleep;
use icesonde_client::{CatalogEntry, CatalogSearch, EntryKind};
use icesonde_core::Result;
use icesonde_core::units::{count, counted};
use icesonde_ui_model::names::display_names;
use icesonde_ui_model::route::Route;
use leptos::prelude::*;

use crate::state::{App, BrowsedCatalog, TaskSlot};
use crate::widgets::{ProblemNotice, Switch};

const SHOWN_AT_ONCE: usize = 200;
const TYPING_PAUSE: Duration = Duration::from_millis(200);

/// A search box, above the catalog's tree or the names that match.
#[component]
pub fn SearchableTree(catalog: BrowsedCatalog) -> impl IntoView {
    let tree = App::get().tree;
    // The count is there only so that a refresh draws the tree afresh.
    let mode = Memo::new(move |_| {
        let is_searching = !tree.search.read().trim().is_empty();
        (is_searching, tree.refresh_count.get())
    });
    let content = move |(is_searching, _): (bool, u32)| {
        let catalog = catalog.clone();
        if is_searching {
            view! { <SearchResults catalog /> }.into_any()
        } else {
            view! { <TreeLevel catalog namespace=Vec::new() /> }.into_any()
        }
    };
    view! {
        <input
            type="search"
            class="catalog-search"
            placeholder="Find a table"
            aria-label="Find a table"
            spellcheck="false"
            bind:value=tree.search
        />
        <div class="catalog-tree" role="navigation" aria-label="Catalog">
            <Switch on=mode children=content />
        </div>
    }
}

/// Lists what one namespace holds, and unfolds it further if that is a single entry.
#[component]
pub fn TreeLevel(catalog: BrowsedCatalog, namespace: Vec<String>) -> impl IntoView {
    let tree = App::get().tree;
    let listing = RwSignal::new(None::<Result<Vec<CatalogEntry>>>);
    let client = catalog.client.clone();
    TaskSlot::new().start(async move {
        let entries = client.children(&namespace).await;
        if let Ok([only]) = entries.as_deref() {
            tree.expanded.write().insert(only.name.clone());
        }
        listing.set(Some(entries.map(|entries| entries.to_vec())));
        tree.listed.notify();
    });

    move || match listing.get() {
        None => view! { <p class="aside" aria-busy="true">"Listing…"</p> }.into_any(),
        Some(Err(problem)) => view! { <ProblemNotice problem /> }.into_any(),
        Some(Ok(entries)) if entries.is_empty() => {
            view! { <p class="aside">"No tables"</p> }.into_any()
        }
        Some(Ok(entries)) => view! {
            <EntryList catalog=catalog.clone() entries=Signal::stored(entries) />
        }
        .into_any(),
    }
}

/// The first of `entries`, with a button that shows twice as many.
#[component]
fn EntryList(
    catalog: BrowsedCatalog,
    entries: Signal<Vec<CatalogEntry>>,
    /// A search's results go by their full names, and do not unfold in place.
    #[prop(optional)]
    is_search_result: bool,
) -> impl IntoView {
    let limit = RwSignal::new(SHOWN_AT_ONCE);
    let shown = move || {
        let entries = entries.read();
        let titles = display_names(entries.iter().map(|entry| &entry.name[..]));
        Vec::from_iter(entries.iter().cloned().zip(titles).take(limit.get()))
    };
    let key = |(entry, title): &(CatalogEntry, String)| {
        (entry.name.clone(), entry.kind as u8, title.clone())
    };
    let item = move |(entry, title): (CatalogEntry, String)| {
        let catalog = catalog.clone();
        let text = match entry.name.split_last() {
            Some((_, namespace @ [_, ..])) if is_search_result => {
                format!("{}.{title}", namespace.join("."))
            }
            _ => title,
        };
        if entry.kind == EntryKind::Namespace {
            view! { <NamespaceItem catalog name=entry.name text is_search_result /> }.into_any()
        } else {
            view! { <LinkItem entry text /> }.into_any()
        }
    };
    let more_button = move || {
        let hidden = entries.read().len().saturating_sub(limit.get());
        (hidden > 0).then(|| {
            view! {
                <button class="quiet" on:click=move |_| *limit.write() *= 2>
                    {count(hidden as u64)} " more…"
                </button>
            }
        })
    };
    view! {
        <ul>
            <For each=shown key children=item />
        </ul>
        {more_button}
    }
}

/// A namespace that folds and unfolds. A click on a search's result shows it in the tree.
#[component]
fn NamespaceItem(
    catalog: BrowsedCatalog,
    name: Vec<String>,
    text: String,
    is_search_result: bool,
) -> impl IntoView {
    let tree = App::get().tree;
    let title = name.join(".");
    let name = StoredValue::new(name);
    let is_expanded =
        Memo::new(move |_| !is_search_result && tree.expanded.read().contains(&*name.read_value()));
    let toggle = {
        let catalog = catalog.clone();
        move |_| {
            if is_expanded.get_untracked() {
                tree.expanded.write().remove(&*name.read_value());
            } else {
                tree.show(Some(catalog.clone()), &name.get_value());
                tree.search.set(String::new());
            }
        }
    };
    let level_below = move |is_expanded: bool| {
        is_expanded
            .then(|| view! { <TreeLevel catalog=catalog.clone() namespace=name.get_value() /> })
            .into_any()
    };
    view! {
        <li>
            <button
                class="entry"
                title=title
                aria-expanded=move || is_expanded.get().to_string()
                on:click=toggle
            >
                <span>{text}</span>
            </button>
            <div class="below">
                <Switch on=is_expanded children=level_below />
            </div>
        </li>
    }
}

/// A link that opens a table, a view or a folder.
#[component]
fn LinkItem(entry: CatalogEntry, text: String) -> impl IntoView {
    let app = App::get();
    let CatalogEntry {
        name,
        kind,
        location,
    } = entry;
    let href = {
        let location = location.clone();
        move || app.table_href(&location)
    };
    let is_open = move || {
        let open = app.router.route.with(Route::opened_target);
        open.is_some_and(|target| target.location == location)
    };
    view! {
        <li>
            <a class="entry" class:open=is_open href=href title=name.join(".")>
                <span>{text}</span>
                <KindBadge kind />
            </a>
        </li>
    }
}

/// Marks an entry that is not known to be a table.
#[component]
fn KindBadge(kind: EntryKind) -> impl IntoView {
    let (class, text, title) = match kind {
        EntryKind::GuessedTable => (
            "badge warning",
            "guess",
            "A catalog wrote this folder. Only that catalog knows the current metadata file, and \
             whether the table was dropped.",
        ),
        EntryKind::View => ("badge", "view", "A view, which has SQL and no files"),
        EntryKind::Folder => (
            "badge",
            "folder",
            "This folder was not inspected, and may be a table or a namespace.",
        ),
        _ => return None,
    };
    Some(view! { <i class=class title=title>{text}</i> })
}

/// Searches the whole catalog for the typed text, and lists the matches as they are found.
#[component]
fn SearchResults(catalog: BrowsedCatalog) -> impl IntoView {
    let tree = App::get().tree;
    let task = TaskSlot::new();
    let search = RwSignal::new(CatalogSearch::default());
    let client = catalog.client.clone();
    Effect::new(move || {
        let text = tree.search.get();
        let client = client.clone();
        search.write().is_done = false;
        task.start(async move {
            sleep(TYPING_PAUSE).await;
            let on_progress = |so_far: &CatalogSearch| search.set(so_far.clone());
            search.set(client.search(&text, &on_progress).await);
            tree.listed.notify();
        });
    });

    let entries = Signal::derive(move || search.read().found.clone());
    let status = move || {
        let search = search.read();
        let problem = search.problems.first().cloned();
        view! {
            <p class="aside" role="status" aria-busy=(!search.is_done).to_string()>
                {search_summary(&search)}
            </p>
            {problem.map(|problem| view! { <ProblemNotice problem /> })}
        }
    };
    view! {
        <EntryList catalog entries is_search_result=true />
        {status}
    }
}

fn search_summary(search: &CatalogSearch) -> String {
    let found = format!(
        "{} found in {}",
        count(search.found.len() as u64),
        counted(search.namespaces.saturating_sub(1) as u64, "namespace")
    );
    let missed = (search.skipped + search.problems.len()) as u64;
    if !search.is_done {
        format!("{found} so far…")
    } else if missed == 0 {
        format!("{found}.")
    } else {
        format!("{found}. {} more could not be searched.", count(missed))
    }
}
