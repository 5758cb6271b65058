//! Decides whether a table or a catalog can be changed, and offers to turn writing on if it can.

use icesonde_client::settings::WAREHOUSE;
use icesonde_core::{Cause, Problem};
use icesonde_ui_model::route::Route;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use super::forms::ActionForms;
use crate::change_client::ChangeObject;
use crate::session::{OpenMetadata, Session};
use crate::state::{App, BrowsedCatalog, QueryState, Router, TableState, TaskSlot};
use crate::views::diagnosis::StatementNamesBar;
use crate::widgets::{Card, Caution, EmptyState, ProblemNotice, Switch};

/// The view that changes the open table or, if it takes no commit, writes statements for engines.
#[component]
pub fn ChangeView() -> impl IntoView {
    let session = QueryState::get().session.get_value();
    let metadata = TableState::get().metadata.get_untracked();
    let source = &session.source;
    let browsed = App::get().tree.browsed.get_untracked();

    let content = if let Some(reason) = write_refusal(&session, &metadata) {
        let object = SendWrapper::new(ChangeObject::Outside {
            connection: source.connection.clone(),
            location: metadata.location,
            reason: reason.clone(),
        });
        view! {
            <IfSiteHasWriting>
                <StatementsOnly reason=reason.clone() object=object.clone() />
            </IfSiteHasWriting>
        }
        .into_any()
    } else if source.catalog.is_some()
        && let Some(catalog) = browsed
    {
        let name = source.known.name.clone();
        view! {
            <IfSiteHasWriting>
                <FormsOnceWritable catalog=catalog.clone() table=name.clone() />
            </IfSiteHasWriting>
        }
        .into_any()
    } else {
        view! { <ReopenInWarehouse /> }.into_any()
    };
    view! { <Card title="Change this table" class="writer">{content}</Card> }
}

/// Says why the page cannot commit to the open table, if it cannot.
fn write_refusal(session: &Session, metadata: &OpenMetadata) -> Option<Problem> {
    if let Some(refusal) = session.source.locator.commit_refusal(&metadata.choice) {
        return Some(refusal);
    }
    if let Some(recorded) = &metadata.info.moved_from {
        let detail = format!(
            "you opened a copy of the table, whose metadata gives its location as {recorded}"
        );
        return Some(Problem::new(Cause::Refused, detail).with_remedy(
            "Change the table at its original location, with an engine such as Spark or Trino.",
        ));
    }
    session.source.catalog.as_ref()?.writing_refusal()
}

/// Finds the warehouse of a table that was opened by itself, and opens the table again in it.
#[component]
fn ReopenInWarehouse() -> impl IntoView {
    let router = Router::get();
    let origin = QueryState::get()
        .session
        .read_value()
        .source
        .locator
        .clone();
    let failure = RwSignal::new(None);
    TaskSlot::new().start(async move {
        match origin.find_warehouse_root().await {
            Ok(root) => router.replace(|route| set_warehouse(route, &root.unwrap_or_default())),
            Err(problem) => failure.set(Some(problem)),
        }
    });
    move || match failure.get() {
        Some(problem) => view! { <ProblemNotice problem /> }.into_any(),
        None => view! { <EmptyState text="Reading…" /> }.into_any(),
    }
}

/// Has the route open its target as a part of this warehouse.
pub fn set_warehouse(route: &mut Route, warehouse: &str) {
    if let Some(target) = &mut route.target {
        target.settings.set(WAREHOUSE, warehouse);
    }
}

/// The card that changes a catalog. It draws nothing unless the catalog and the site allow that.
#[component]
pub fn CatalogChangeCard(catalog: BrowsedCatalog) -> impl IntoView {
    let writing = App::get().writing;
    let takes_commits = RwSignal::new(false);
    let client = (*catalog.client).clone();
    TaskSlot::new().start(async move {
        takes_commits
            .set(client.writing_refusal().is_none() && client.check_takes_pointers().await.is_ok());
    });

    let is_shown = Memo::new(move |_| {
        takes_commits.get()
            && writing.site_permission.read().is_some()
            && !writing.is_site_read_only()
    });
    let card = move |is_shown: bool| {
        let catalog = catalog.clone();
        is_shown.then(|| {
            view! {
                <Card title="Change this catalog" class="writer">
                    <IfSiteHasWriting>
                        <FormsOnceWritable catalog=catalog.clone() />
                    </IfSiteHasWriting>
                </Card>
            }
        })
    };
    view! { <Switch on=is_shown children=card /> }
}

/// Draws its children if the site has writing, and otherwise says why it has none.
#[component]
fn IfSiteHasWriting(children: ChildrenFn) -> impl IntoView {
    let permission = App::get().writing.site_permission;
    let content = move |permission| match permission {
        None => view! { <EmptyState text="Reading…" /> }.into_any(),
        Some(Err(problem)) => view! { <Caution problem /> }.into_any(),
        Some(Ok(())) => children(),
    };
    view! { <Switch on=Memo::new(move |_| permission.get()) children=content /> }
}

/// An explanation, with the button that accepts it.
#[component]
fn OfferNotice(
    text: &'static str,
    button_text: &'static str,
    on_accept: Callback<()>,
) -> impl IntoView {
    view! {
        <div class="notice with-button offer">
            <p>{text}</p>
            <button on:click=move |_| on_accept.run(())>{button_text}</button>
        </div>
    }
}

/// The offer to turn writing on for a catalog, and the actions' forms once it is on.
#[component]
fn FormsOnceWritable(
    catalog: BrowsedCatalog,
    /// The name of the table to change. Without it, the forms change the catalog itself.
    #[prop(optional)]
    table: Option<Vec<String>>,
) -> impl IntoView {
    let writing = App::get().writing;
    let object = SendWrapper::new(ChangeObject::InCatalog {
        catalog: (*catalog.client).clone(),
        table,
    });
    let is_writable =
        Memo::new(move |_| writing.writable_catalog.read().as_ref() == Some(&catalog));
    let content = move |is_writable: bool| {
        if is_writable {
            return view! { <ActionForms object=object.clone() /> }.into_any();
        }
        view! {
            <OfferNotice
                text="Icesonde is read-only by default. You can turn writing on for this \
                      connection, until you leave it or reload the page. Each change is previewed, \
                      and runs only when you confirm it."
                button_text="Turn writing on"
                on_accept=Callback::new(move |()| writing.set_enabled(true))
            />
        }
        .into_any()
    };
    view! { <Switch on=is_writable children=content /> }
}

/// Says why a table takes no commit, and offers forms that only preview and give statements.
#[component]
fn StatementsOnly(reason: Problem, object: SendWrapper<ChangeObject>) -> impl IntoView {
    let is_accepted = RwSignal::new(false);
    let content = move |shows_forms: bool| {
        if shows_forms {
            return view! {
                <StatementNamesBar />
                <ActionForms object=object.clone() />
            }
            .into_any();
        }
        view! {
            <OfferNotice
                text="Icesonde can still preview a change, and give its SQL for Spark or Trino. \
                      Nothing is written."
                button_text="Get the SQL"
                on_accept=Callback::new(move |()| is_accepted.set(true))
            />
        }
        .into_any()
    };
    view! {
        <Caution problem=reason />
        <Switch on=Memo::new(move |_| is_accepted.get()) children=content />
    }
}
