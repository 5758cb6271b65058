//! The view of a catalog that has no table open.

use icesonde_client::{CatalogClient, EntryKind, ViewSql, dotted_name};
use icesonde_core::Result;
use leptos::prelude::*;

use super::catalog_tree::{SearchableTree, TreeLevel};
use super::change::CatalogChangeCard;
use super::connect::{OpenOutcome, OpenOutcomeNotice};
use super::diagnosis::RankingCard;
use crate::state::{App, BrowsedCatalog, OpenState, RankingCandidates, TaskSlot};
use crate::widgets::{Card, EmptyState, ProblemNotice, Snippet, Switch};

/// A catalog's tree, beside the namespace or view that the URL names.
#[component]
pub fn CatalogView(catalog: BrowsedCatalog) -> impl IntoView {
    let app = App::get();
    let open_name = Memo::new(move |_| match app.open_state.get() {
        OpenState::Catalog(name) => Some(name),
        _ => None,
    });
    let title = {
        let client = catalog.client.clone();
        move || {
            app.tree.listed.track();
            client.title()
        }
    };
    let tools = move || {
        view! { <button class="quiet" on:click=move |_| app.tree.refresh()>"List again"</button> }
    };
    let details = {
        let catalog = catalog.clone();
        move |name: Option<Vec<String>>| {
            let catalog = catalog.clone();
            match name {
                None => ().into_any(),
                Some(name) if name.is_empty() => view! { <CatalogSummary catalog /> }.into_any(),
                Some(name) => view! { <NamespaceOrView catalog name /> }.into_any(),
            }
        }
    };
    view! {
        <main>
            <div class="row narrow-left fill">
                <Card title tools class="catalog" clone:catalog>
                    <SearchableTree catalog />
                </Card>
                <div class="stack scrolls-within">
                    {move || view! { <OpenOutcomeNotice outcome=OpenOutcome::current(app) /> }}
                    <CatalogChangeCard catalog />
                    <Switch on=open_name children=details />
                </div>
            </div>
        </main>
    }
}

/// The catalog's address, and the offer to rank its tables.
#[component]
fn CatalogSummary(catalog: BrowsedCatalog) -> impl IntoView {
    let address = catalog.client.address();
    view! {
        <Card title="Choose a table">
            <p class="code address">{address}</p>
            <EmptyState text="Unfold a namespace, or search the whole catalog by name." />
        </Card>
        <RankingCard candidates=RankingCandidates::Catalog(catalog) />
    }
}

#[derive(Clone)]
enum NamedContent {
    Namespace,
    /// A view, with its SQL in each dialect.
    View(Vec<ViewSql>),
}

async fn read_named(client: &CatalogClient, name: &[String]) -> Result<NamedContent> {
    let parent = &name[..name.len().saturating_sub(1)];
    let is_view = client
        .children(parent)
        .await?
        .iter()
        .any(|entry| entry.name == name && entry.kind == EntryKind::View);
    if is_view {
        Ok(NamedContent::View(client.view(name).await?))
    } else {
        Ok(NamedContent::Namespace)
    }
}

/// The tables of the namespace that has this name, or the SQL of the view that has it.
#[component]
fn NamespaceOrView(catalog: BrowsedCatalog, name: Vec<String>) -> impl IntoView {
    let title = dotted_name(&name);
    let named = RwSignal::new(None::<Result<NamedContent>>);
    TaskSlot::new().start({
        let client = catalog.client.clone();
        let name = name.clone();
        async move { named.set(Some(read_named(&client, &name).await)) }
    });

    let content = move || match named.get() {
        None => view! { <EmptyState text="Reading…" /> }.into_any(),
        Some(Err(problem)) => view! { <ProblemNotice problem /> }.into_any(),
        Some(Ok(NamedContent::Namespace)) => view! {
            <div class="catalog-tree">
                <TreeLevel catalog=catalog.clone() namespace=name.clone() />
            </div>
        }
        .into_any(),
        Some(Ok(NamedContent::View(texts))) if texts.is_empty() => {
            view! { <EmptyState text="The view's current version has no SQL." /> }.into_any()
        }
        Some(Ok(NamedContent::View(texts))) => {
            let snippets = texts.into_iter().map(|text| {
                let title = format!("View, in the {} dialect", text.dialect);
                view! { <Snippet title text=text.sql /> }
            });
            snippets.collect_view().into_any()
        }
    };
    view! { <Card title>{content}</Card> }
}
