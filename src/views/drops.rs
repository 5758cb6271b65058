//! Takes files that are dropped anywhere on the page.

use icesonde_ui_model::route::View;
use leptos::prelude::*;
use web_sys::{DataTransfer, DragEvent};

use crate::net::local::LocalFolder;
use crate::state::{App, OpenState};

/// Opens dropped files, or attaches them where a query or a form can use them.
///
/// The signal is true while some are being dragged over the page.
pub fn accept_drops(app: App) -> RwSignal<bool> {
    let is_dragging = RwSignal::new(false);
    window_event_listener(leptos::ev::dragover, move |event| {
        if dragged_files(&event).is_some() {
            event.prevent_default();
            is_dragging.set(true);
        }
    });
    window_event_listener(leptos::ev::dragleave, move |event| {
        is_dragging.set(event.related_target().is_some() && dragged_files(&event).is_some())
    });
    window_event_listener(leptos::ev::drop, move |event| {
        is_dragging.set(false);
        let Some(files) = dragged_files(&event) else {
            return;
        };
        event.prevent_default();
        app.router.catch_up();
        if wants_attachments(app) {
            app.attach(LocalFolder::dropped(&files));
        } else {
            app.open_local(LocalFolder::dropped(&files));
        }
    });
    is_dragging
}

fn dragged_files(event: &DragEvent) -> Option<DataTransfer> {
    event
        .data_transfer()
        .filter(|data| data.types().includes(&"Files".into(), 0))
}

/// Whether the Query view is shown, or a form that asks for a file.
fn wants_attachments(app: App) -> bool {
    let is_querying = app.router.route.read_untracked().view == View::Query
        && matches!(*app.open_state.read_untracked(), OpenState::Open(_));
    let has_file_field = matches!(document().query_selector(".file-choice"), Ok(Some(_)));
    is_querying || has_file_field
}
