//! The frame around every view.

use std::sync::Arc;

use icesonde_access::Found;
use icesonde_present::route::View;
use icesonde_protocol::report::TableInfo;
use icesonde_storage::file_name;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent};

use super::{
    data, file, files, filter, history, metadata, notices, open, overview, partitions, query, schema, sidebar, status,
    top_bar,
};
use crate::net::local::LocalFolder;
use crate::session::{Opened, Session};
use crate::state::{App, Opening, Querying, Table, provide_asking};
use crate::widgets::{Tooltip, problem, switch};

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::get();
    let is_dragging = accept_drops(app);
    let session = Memo::new(move |_| if let Opening::Open(session) = app.opening.get() { Some(session) } else { None });
    view! { <div class="shell" class:dragging=is_dragging>{switch(session, page)}</div><Tooltip /> }
}

fn page(session: Option<Arc<Session>>) -> AnyView {
    let Some(session) = session else {
        document().set_title("Icesonde");
        return (top_bar::top_bar(&[], ().into_any()), open::open_view(), status::status_bar(None)).into_any();
    };
    match session.opened.clone() {
        Opened::Table { info, location, found } => {
            let table = Table::provide(session.id);
            Querying::provide(session);
            table_page(table, info, location, &found)
        }
        Opened::File(location) => files_page(session, location, &sidebar::FILE_VIEWS),
        Opened::Files(location) => files_page(session, location, &sidebar::FILE_VIEWS[1..]),
    }
}

/// For what is not a table. The first of `views` stands for every view that it lacks.
fn files_page(session: Arc<Session>, location: String, views: &'static [(&'static str, View)]) -> AnyView {
    provide_asking(session.id);
    Querying::provide(session);
    let (app, name) = (App::get(), file_name(&location).to_owned());
    document().set_title(&format!("{name} · Icesonde"));
    let asked = app.select(|route| route.view);
    let current = Memo::new(move |_| {
        views.iter().find(|(_, view)| *view == asked.get()).or(views.first()).map_or(View::Data, |(_, view)| *view)
    });
    let content = move |view| match view {
        View::Data => data::data_view(),
        View::Query => query::query_view(),
        _ => file::file_view(Signal::stored(Some((None, location.clone())))),
    };
    let filter = move || (current.get() == View::Data).then(filter::filter_box);
    (
        top_bar::top_bar(&[name], filter.into_any()),
        sidebar::sidebar(views, current),
        view! { <main>{switch(current, content)}</main> },
        status::status_bar(None),
    )
        .into_any()
}

fn table_page(table: Table, info: TableInfo, location: String, found: &Found) -> AnyView {
    let app = App::get();
    document().set_title(&format!("{} · Icesonde", info.name.last().map_or("Table", String::as_str)));
    let keys = window_event_listener(leptos::ev::keydown, move |event| step_by_key(table, &event));
    on_cleanup(move || keys.remove());

    let top = top_bar::top_bar(&info.name, top_bar::table_controls(&info));
    let notices = notices::notices(table, &location, found);
    let status = status::status_bar(Some((table, info.moved_from.clone())));
    let (current, info) = (app.select(|route| route.view), StoredValue::new(info));
    let pin_problem = Memo::new(move |_| table.pin.value.get()?.err());
    // With no snapshot to show, only the views about the whole table remain, and the strip to pick another from.
    let shown = Memo::new(move |_| {
        Some(current.get()).filter(|view| {
            pin_problem.read().is_none() || matches!(view, View::History | View::Schema | View::Metadata)
        })
    });
    let content = move |view| match view {
        None => history::strip_card(),
        Some(View::Overview) => overview::overview(&info.read_value()),
        Some(View::History) => history::history_view(),
        Some(View::Files) => files::files_view(),
        Some(View::Partitions) => partitions::partitions_view(),
        Some(View::Schema) => schema::schema_view(),
        Some(View::Metadata) => metadata::metadata_view(info.get_value(), location.clone()),
        Some(View::Data) => data::data_view(),
        Some(View::Query) => query::query_view(),
        Some(View::File) => {
            let path = app.select(|route| route.local.file.clone());
            file::file_view(Signal::derive(move || Some((table.shown.get()?.snapshot, path.get()?))))
        }
    };
    let is_narrowed = app.select(|route| matches!(route.view, View::Overview | View::Files | View::Partitions));
    let unpin = move || {
        let link = view! { <p><a href=move || app.href(|route| route.at = None)>"Go to the current snapshot"</a></p> };
        app.route.with(|route| route.at.is_some()).then_some(link)
    };
    view! {
        {top}
        {sidebar::sidebar(&sidebar::TABLE_VIEWS, current)}
        <main>
            {move || pin_problem.get().map(|failure| (problem(&failure), unpin))}
            {notices}
            {move || table.shown.get().filter(|pinned| is_narrowed.get() || (pinned.filter_problem.is_some() && current.get() != View::Data)).map(|pinned| filter::filter_notice(&pinned))}
            {switch(shown, content)}
        </main>
        {status}
    }
    .into_any()
}

fn step_by_key(table: Table, event: &KeyboardEvent) {
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    let has_own_use = target
        .is_some_and(|element| matches!(element.closest("input, select, textarea, .grid-scroller:focus"), Ok(Some(_))));
    if has_own_use || event.alt_key() || event.ctrl_key() || event.meta_key() || event.shift_key() {
        return;
    }
    match event.key().as_str() {
        "ArrowLeft" => table.step(false),
        "ArrowRight" => table.step(true),
        _ => return,
    }
    event.prevent_default();
}

/// Opens files dropped anywhere on the page, or in the Query view gives them to queries. The signal is true while some are over it.
fn accept_drops(app: App) -> RwSignal<bool> {
    let is_dragging = RwSignal::new(false);
    let files =
        |event: &web_sys::DragEvent| event.data_transfer().filter(|data| data.types().includes(&"Files".into(), 0));
    window_event_listener(leptos::ev::dragover, move |event| {
        if files(&event).is_some() {
            event.prevent_default();
            is_dragging.set(true);
        }
    });
    window_event_listener(leptos::ev::dragleave, move |event| {
        is_dragging.set(event.related_target().is_some() && files(&event).is_some())
    });
    window_event_listener(leptos::ev::drop, move |event| {
        is_dragging.set(false);
        if let Some(data) = files(&event) {
            event.prevent_default();
            let is_querying = app.route.read_untracked().view == View::Query
                && matches!(*app.opening.read_untracked(), Opening::Open(_));
            if is_querying {
                app.attach(LocalFolder::dropped(&data))
            } else {
                app.open_local(LocalFolder::dropped(&data))
            }
        }
    });
    is_dragging
}
