//! The view of a catalog that has no table open.

use std::rc::Rc;
use std::sync::Arc;

use icesonde_client::{CatalogClient, EntryKind, ViewSql, dotted_name};
use icesonde_core::Result;
use icesonde_ui_model::names::dotted;
use leptos::prelude::*;

use super::catalog_tree::TreeLevel;
use super::change::CatalogChangeCard;
use super::connect::{OpenOutcome, OpenOutcomeNotice};
use super::diagnosis::RankingCard;
use super::inventory::InventoryView;
use super::query::QueryView;
use crate::session::Session;
use crate::state::{
    AnswerContext, App, BrowsedCatalog, OpenState, QueryState, RankingCandidates, TaskSlot,
};
use crate::widgets::{Card, EmptyState, ProblemNotice, Snippet, Switch};

/// A catalog's inventory, or the namespace or the view that the URL names.
#[component]
pub fn CatalogView(catalog: BrowsedCatalog) -> impl IntoView {
    let app = App::get();
    let open_name = Memo::new(move |_| match app.open_state.get() {
        OpenState::Catalog(name) => Some((name, app.tree.refresh_count.get())),
        _ => None,
    });
    let refresh = move |_| {
        app.tree.refresh();
        app.forget_table_lists();
    };
    let client = catalog.client.clone();
    let explanation = move || {
        app.tree.listed.track();
        client
            .title()
            .contains("ECS")
            .then_some("A Dell ECS catalog keeps its table pointers in the bucket.")
    };
    let details = {
        let catalog = catalog.clone();
        move |name: Option<(Vec<String>, u32)>| match name {
            None => ().into_any(),
            Some((name, _)) if name.is_empty() => {
                let candidates = RankingCandidates::Catalog(catalog.clone());
                view! {
                    <InventoryView candidates=candidates.clone() />
                    <RankingCard candidates />
                }
                .into_any()
            }
            Some((name, _)) => {
                view! { <NamespaceOrView catalog=catalog.clone() name /> }.into_any()
            }
        }
    };
    view! {
        <main tabindex="0">
            <div class="handing">
                <p class="code address">{catalog.client.address()}</p>
                <p class="hint">{explanation}</p>
                <span class="spacer"></span>
                <button class="quiet" title="List and read the tables again" on:click=refresh>"Refresh"</button>
            </div>
            {move || view! { <OpenOutcomeNotice outcome=OpenOutcome::current(app) /> }}
            <Switch on=open_name children=details />
            <CatalogChangeCard catalog />
        </main>
    }
}

#[derive(Clone)]
enum NamedContent {
    Namespace,
    /// A view, with its SQL in each dialect and the session in which it can be queried.
    View(Vec<ViewSql>, Arc<Session>),
}

async fn read_named(client: &Rc<CatalogClient>, name: &[String]) -> Result<NamedContent> {
    let parent = &name[..name.len().saturating_sub(1)];
    let is_view = client
        .children(parent)
        .await?
        .iter()
        .any(|entry| entry.name == name && entry.kind == EntryKind::View);
    if is_view {
        let session = Session::for_catalog(client.clone(), client.connection(None).await?)?;
        Ok(NamedContent::View(
            client.view(name).await?.texts,
            Arc::new(session),
        ))
    } else {
        Ok(NamedContent::Namespace)
    }
}

/// The tables of the namespace that has this name, or the view that has it, with an editor.
#[component]
fn NamespaceOrView(catalog: BrowsedCatalog, name: Vec<String>) -> impl IntoView {
    let title = dotted_name(&name);
    let named = RwSignal::new(None::<Result<NamedContent>>);
    TaskSlot::new().start({
        let client = catalog.client.clone();
        let name = name.clone();
        async move { named.set(Some(read_named(&client, &name).await)) }
    });

    let first_query = format!("SELECT *\nFROM {}\nLIMIT 100", dotted(&name));
    let editor = move || match named.get()? {
        Ok(NamedContent::View(_, session)) => {
            Some(view! { <ViewQuery session sql=first_query.clone() /> })
        }
        _ => None,
    };
    let content = move || match named.get() {
        None => view! { <EmptyState text="Reading…" /> }.into_any(),
        Some(Err(problem)) => view! { <ProblemNotice problem /> }.into_any(),
        Some(Ok(NamedContent::Namespace)) => view! {
            <div class="catalog-tree">
                <TreeLevel catalog=catalog.clone() namespace=name.clone() />
            </div>
        }
        .into_any(),
        Some(Ok(NamedContent::View(texts, _))) if texts.is_empty() => {
            view! { <EmptyState text="The view's current version has no SQL." /> }.into_any()
        }
        Some(Ok(NamedContent::View(texts, _))) => {
            let snippets = texts.into_iter().map(|text| {
                let title = format!("View, in the {} dialect", text.dialect);
                view! { <Snippet title text=text.sql /> }
            });
            snippets.collect_view().into_any()
        }
    };
    view! {
        <Card title>{content}</Card>
        {editor}
    }
}

/// The SQL editor, which starts with a query of the view.
#[component]
fn ViewQuery(session: Arc<Session>, sql: String) -> impl IntoView {
    AnswerContext::provide(session.id);
    QueryState::provide(session);
    QueryState::get().text.set(sql);
    view! { <QueryView /> }
}
