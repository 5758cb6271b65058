//! Turning writing on, and the forms of the actions.

mod dialog;
mod forms;

use icesonde_client::settings::{URI, WAREHOUSE};
use icesonde_client::{Address, AddressScheme};
use icesonde_core::{Cause, FileType, Problem};
use icesonde_ui_model::route::Route;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

pub use self::dialog::dialog;
use self::forms::forms;
use super::diagnosis::names_bar;
use crate::change_client::ChangeObject;
use crate::state::{App, BrowsedCatalog, QueryState, TableState, TaskSlot};
use crate::widgets::{Card, caution, empty, problem, switch};

pub fn change_view() -> AnyView {
    let (app, session, metadata) = (
        App::get(),
        QueryState::get().session.get_value(),
        TableState::get().metadata.get_untracked(),
    );
    let source = &session.source;
    let moved = metadata.info.moved_from.as_ref().map(|recorded| {
        Problem::new(
            Cause::Refused,
            format!("the table is read as moved from {recorded}"),
        )
        .remedy("Change it where it was written, with an engine.")
    });
    let refusal = source
        .origin
        .commit_refusal(&metadata.found)
        .or(moved)
        .or_else(|| source.catalog.as_ref()?.writing_refusal());
    let content = match (
        refusal,
        app.tree
            .browsing
            .get_untracked()
            .filter(|_| source.catalog.is_some()),
    ) {
        (Some(reason), _) => {
            let object = SendWrapper::new(ChangeObject::Outside(
                source.connection.clone(),
                metadata.location,
                reason.clone(),
            ));
            allowed(move || for_statements(reason.clone(), object.clone()))
        }
        (None, Some(browsing)) => {
            let name = source.known.name.clone();
            allowed(move || behind_switch(browsing.clone(), Some(name.clone())))
        }
        (None, None) => {
            let (origin, failure) = (source.origin.clone(), RwSignal::new(None));
            TaskSlot::new().start(async move {
                match origin.warehouse().await {
                    Ok(root) => app.replace(|route| within(route, &root.unwrap_or_default())),
                    Err(problem) => failure.set(Some(problem)),
                }
            });
            (move || {
                failure
                    .get()
                    .as_ref()
                    .map_or_else(|| empty("Reading…"), problem)
            })
            .into_any()
        }
    };
    view! { <Card title="Change this table" class="writer">{content}</Card> }.into_any()
}

fn within(route: &mut Route, warehouse: &str) {
    route
        .place
        .iter_mut()
        .for_each(|place| place.settings.set(WAREHOUSE, warehouse));
}

pub fn catalog_card(browsing: BrowsedCatalog) -> AnyView {
    let writing = App::get().writing;
    let (is_possible, catalog) = (RwSignal::new(false), (*browsing.catalog).clone());
    TaskSlot::new().start(async move {
        is_possible.set(
            catalog.writing_refusal().is_none() && catalog.check_takes_pointers().await.is_ok(),
        )
    });
    let is_shown = Memo::new(move |_| {
        is_possible.get()
            && writing.site_permission.read().is_some()
            && !writing.is_site_read_only()
    });
    switch(is_shown, move |is_shown| {
        let browsing = browsing.clone();
        let content = move || allowed(move || behind_switch(browsing.clone(), None));
        is_shown
            .then(|| view! { <Card title="Change this catalog" class="writer">{content()}</Card> })
            .into_any()
    })
}

/// Draws `content` if the site has writing.
fn allowed(content: impl Fn() -> AnyView + Clone + Send + 'static) -> AnyView {
    let site_permission = App::get().writing.site_permission;
    switch(
        Memo::new(move |_| site_permission.get()),
        move |site_permission| match site_permission {
            None => empty("Reading…"),
            Some(Err(reason)) => caution(&reason),
            Some(Ok(())) => content(),
        },
    )
}

fn offer(text: &'static str, label: &'static str, accept: impl Fn() + 'static) -> AnyView {
    view! { <div class="notice with-button offer"><p>{text}</p><button on:click=move |_| accept()>{label}</button></div> }.into_any()
}

fn behind_switch(browsing: BrowsedCatalog, table: Option<Vec<String>>) -> AnyView {
    const OFF: &str = "This page is read-only. Writing can be turned on for this connection, until you leave it or reload the tab. Each change then shows what it will do, and asks first.";
    let (writing, own) = (App::get().writing, browsing.clone());
    switch(
        Memo::new(move |_| writing.on.read().as_ref() == Some(&own)),
        move |is_on| match is_on {
            true => forms(SendWrapper::new(ChangeObject::InCatalog(
                (*browsing.catalog).clone(),
                table.clone(),
            ))),
            false => offer(OFF, "Turn writing on", move || writing.turn(true)),
        },
    )
}

fn for_statements(reason: Problem, object: SendWrapper<ChangeObject>) -> AnyView {
    const INSTEAD: &str = "The page can still show what a change would do, and give its statement for an engine. It writes nothing.";
    let is_wanted = RwSignal::new(false);
    let content = switch(
        Memo::new(move |_| is_wanted.get()),
        move |wanted| match wanted {
            true => (names_bar(None), forms(object.clone())).into_any(),
            false => offer(INSTEAD, "Get a statement", move || is_wanted.set(true)),
        },
    );
    (caution(&reason), content).into_any()
}

/// For the status line.
pub fn mode() -> AnyView {
    let writing = App::get().writing;
    match writing.on.read().is_some() {
        true => view! { <span class="writing"><strong>"Writing is on"</strong><button class="quiet" on:click=move |_| writing.turn(false)>"Turn off"</button></span> }.into_any(),
        false if writing.has_lapsed.get() => view! { <span role="status">"Read-only · writing went off as you left its connection"</span> }.into_any(),
        false => view! { <span>"Read-only · keys stay in this tab"</span> }.into_any(),
    }
}

/// For a folder in which nothing was found.
pub fn start_link(failure: &Problem) -> Option<AnyView> {
    let app = App::get();
    let place = app
        .route
        .with(Route::entry)
        .filter(|place| !place.settings.has(URI) && !place.settings.has(WAREHOUSE))?;
    let folder = Address::parse(&place.location)
        .ok()
        .filter(|address| address.scheme == AddressScheme::S3)?
        .location;
    let is_file = FileType::of(&folder).is_some()
        || [".json", ".gz", ".table", ".avro", ".orc"]
            .iter()
            .any(|end| folder.ends_with(end));
    if failure.cause != Cause::NotFound || is_file || app.writing.is_site_read_only() {
        return None;
    }
    let link = view! { <a href=app.href(|route| within(route, &folder))>"open it as an empty catalog"</a> };
    Some(
        view! { <p class="hint start">"To keep new tables in this folder, "{link}"."</p> }
            .into_any(),
    )
}
