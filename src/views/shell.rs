//! The frame around every view.

use std::sync::Arc;

use icesonde_core::file_name;
use icesonde_protocol::diagnosis::Topic;
use icesonde_ui_model::commands::{FILE_VIEWS, TABLE_VIEWS};
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::{
    catalog, change, data, diagnosis, file, files, filter, follow, history, investigation,
    metadata, network, notices, open, overview, partitions, prompt, query, schema, share, sidebar,
    status, top_bar,
};
use crate::net::local::LocalFolder;
use crate::session::{Session, SessionContent};
use crate::state::{
    App, BrowsedCatalog, FollowState, OpenState, Probes, QueryState, TableState,
    provide_answer_context,
};
use crate::widgets::{Tooltip, empty, note, problem, switch};

#[derive(Clone, PartialEq)]
enum Page {
    Welcome,
    /// Also while one of its tables opens, or fails to.
    Catalog(BrowsedCatalog),
    Session(Arc<Session>),
}

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::get();
    let is_dragging = accept_drops(app);
    wasm_bindgen_futures::spawn_local(app.writing.read_site_permission());
    let current = Memo::new(
        move |_| match (app.opening.get(), app.tree.browsing.get()) {
            (OpenState::Open(session), _) => Page::Session(session),
            (_, Some(browsing)) => Page::Catalog(browsing),
            (_, None) => Page::Welcome,
        },
    );
    let network = switch(Memo::new(move |_| app.shows_network.get()), |is_shown| {
        is_shown.then(network::network_panel).into_any()
    });
    view! { <div class="shell" class:dragging=is_dragging>{switch(current, page)}{network}</div>{change::dialog()}{prompt::prompt()}<Tooltip /> }
}

fn page(page: Page) -> AnyView {
    let without_session = |name: &[String], content| {
        document().set_title(
            &name
                .iter()
                .map(|name| format!("{name} · "))
                .chain(["Icesonde".to_owned()])
                .collect::<String>(),
        );
        (
            top_bar::top_bar(name, ().into_any()),
            content,
            status::status_bar(None),
        )
            .into_any()
    };
    let session = match page {
        Page::Welcome => return without_session(&[], open::open_view()),
        Page::Catalog(browsing) => {
            return without_session(
                &[browsing.catalog.address()],
                catalog::catalog_view(browsing),
            );
        }
        Page::Session(session) => session,
    };
    match session.opened.clone() {
        SessionContent::Table(metadata) => {
            let table = TableState::provide(session.id, metadata);
            QueryState::provide(session);
            FollowState::provide();
            Probes::provide();
            table_page(table)
        }
        SessionContent::File(location) => files_page(session, location, &FILE_VIEWS),
        SessionContent::Files(location) => files_page(session, location, &FILE_VIEWS[1..]),
    }
}

/// For what is not a table. The first of `views` stands for every view that it lacks.
fn files_page(
    session: Arc<Session>,
    location: String,
    views: &'static [(&'static str, View)],
) -> AnyView {
    provide_answer_context(session.id);
    QueryState::provide(session);
    let (app, name) = (App::get(), file_name(&location).to_owned());
    document().set_title(&format!("{name} · Icesonde"));
    let asked = app.select(|route| route.view);
    let current = Memo::new(move |_| {
        views
            .iter()
            .find(|(_, view)| *view == asked.get())
            .or(views.first())
            .map_or(View::Data, |(_, view)| *view)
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
        view! { <main tabindex="0">{switch(current, content)}</main> },
        status::status_bar(None),
    )
        .into_any()
}

fn table_page(table: TableState) -> AnyView {
    let (app, info) = (App::get(), table.metadata.get_untracked().info);
    document().set_title(&format!(
        "{} · Icesonde",
        info.name.last().map_or("Table", String::as_str)
    ));

    let top = top_bar::top_bar(&info.name, top_bar::table_controls());
    let bundle = QueryState::get()
        .session
        .with_value(|session| share::bundle_notice(session));
    let notices = (bundle, follow::follow_notice(), notices::notices(table));
    let status = status::status_bar(Some((table, info.moved_from.clone())));
    let current = app.select(|route| route.view);
    let pin_problem = Memo::new(move |_| table.pin.value.get()?.err());
    // With no snapshot to show, only the views about the whole table remain, and the strip to pick another from.
    let shown = Memo::new(move |_| {
        Some(current.get()).filter(|view| {
            pin_problem.read().is_none()
                || matches!(
                    view,
                    View::History | View::Schema | View::Metadata | View::Change
                )
        })
    });
    let content = move |view| {
        match view {
        None => (history::strip_card(), investigation::range_to_correct).into_any(),
        Some(View::Overview) => overview::overview(),
        Some(View::History) => history::history_view(),
        Some(View::Files) => files::files_view(),
        Some(View::Partitions) => partitions::partitions_view(),
        Some(View::Schema) => schema::schema_view(),
        Some(View::Metadata) => metadata::metadata_view(),
        Some(View::Data) => data::data_view(),
        Some(View::Query) => query::query_view(),
        Some(View::Share) => share::share_view(),
        Some(View::Change) => change::change_view(),
        Some(View::Diagnosis(Topic::Comparison)) => investigation::compare_view(),
        Some(View::Bisect) => investigation::bisect_view(),
        Some(View::Trace) => investigation::trace_view(),
        Some(View::Chart) => investigation::chart_view(),
        Some(View::Diagnosis(Topic::Writers)) => {
            (history::strip_card(), diagnosis::diagnosis_view(Topic::Writers)).into_any()
        }
        Some(View::Diagnosis(topic)) => diagnosis::diagnosis_view(topic),
        Some(View::Ranking) => sidebar::neighbours(app).map_or_else(
            || empty("This table was opened by itself. Open its catalog or warehouse to rank its neighbours."),
            diagnosis::ranking,
        ),
        Some(View::File) if app.route.read_untracked().local.file.is_none() => empty("Choose a file in Files."),
        Some(View::File) => {
            let path = app.select(|route| route.local.file.clone());
            file::file_view(Signal::derive(move || Some((table.shown.get()?.snapshot, path.get()?))))
        }
    }
    };
    let is_narrowed = app.select(|route| route.view.charts_files());
    let ignores_filter = app.select(|route| route.ignores_filter());
    let unpin = move || {
        let link = view! { <p><a href=move || app.href(|route| route.at = None)>"Go to the current snapshot"</a></p> };
        app.route.with(|route| route.at.is_some()).then_some(link)
    };
    view! {
        {top}
        {sidebar::sidebar(&TABLE_VIEWS, current)}
        <main tabindex="0" aria-busy=move || table.is_behind().to_string()>
            {move || pin_problem.get().map(|failure| (problem(&failure), unpin))}
            {notices}
            {move || table.shown.get().filter(|pinned| is_narrowed.get() || (pinned.filter_problem.is_some() && current.get() != View::Data)).map(|pinned| filter::filter_notice(&pinned))}
            {move || ignores_filter.get().then(|| note("The filter does not apply here.", "No file or row is left out because of it.".to_owned()))}
            {switch(shown, content)}
        </main>
        {status}
    }
    .into_any()
}

/// Opens files dropped anywhere on the page, or in the Query view gives them to queries. The signal is true while some are over it.
fn accept_drops(app: App) -> RwSignal<bool> {
    let is_dragging = RwSignal::new(false);
    let files = |event: &web_sys::DragEvent| {
        event
            .data_transfer()
            .filter(|data| data.types().includes(&"Files".into(), 0))
    };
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
                && matches!(*app.opening.read_untracked(), OpenState::Open(_));
            let is_asked_for = document()
                .query_selector(".file-choice")
                .is_ok_and(|found| found.is_some());
            if is_querying || is_asked_for {
                app.attach(LocalFolder::dropped(&data))
            } else {
                app.open_local(LocalFolder::dropped(&data))
            }
        }
    });
    is_dragging
}
