//! Views across history. Each reads from the option `from` to the pinned snapshot.

mod bisect;
mod chart;
mod compare;
mod probe;
mod trace;

use icesonde_core::SnapshotId;
use icesonde_protocol::question::PinSnapshot;
use icesonde_ui_model::route::Route;
use leptos::prelude::*;

pub use self::bisect::bisect_view;
pub use self::chart::chart_view;
pub use self::compare::compare_view;
pub use self::trace::trace_view;
use crate::state::{App, Refresh, TableState, use_answer};
use crate::widgets::text_choice;

const REFS_OFFERED: usize = 200;

/// A text that lives in the URL.
fn field(
    label: &'static str,
    hint: &'static str,
    get: fn(&Route) -> Option<String>,
    set: fn(&mut Route, &str),
) -> AnyView {
    text_choice(
        label,
        hint.to_owned(),
        matches!(label, "From" | "To").then_some("refs"),
        get,
        set,
    )
}

/// `usual_start` says what an empty first field stands for.
fn range_fields(usual_start: &'static str) -> AnyView {
    let history = TableState::get().history;
    let names = Memo::new(move |_| {
        Vec::from_iter(
            history
                .ok()
                .iter()
                .flat_map(|all| &all.refs)
                .take(REFS_OFFERED)
                .map(|one| one.name.clone()),
        )
    });
    let refs = move || {
        Vec::from_iter(
            names
                .get()
                .into_iter()
                .map(|name| view! { <option value=name></option> }.into_any()),
        )
    };
    let to = |route: &mut Route, text: &str| {
        route.at = Some(text.to_owned()).filter(|text| !text.is_empty())
    };
    vec![
        field(
            "From",
            usual_start,
            |route| route.option("from"),
            |route, text| route.set_option("from", text),
        ),
        field("To", "the current snapshot", |route| route.at.clone(), to),
        view! { <datalist id="refs">{refs}</datalist> }.into_any(),
    ]
    .into_any()
}

/// Stands in for a view whose To names no snapshot.
pub fn range_to_correct() -> Option<AnyView> {
    App::get()
        .route
        .read()
        .view
        .has_range()
        .then(|| view! { <div class="handing range">{range_fields("")}</div> }.into_any())
}

/// The snapshot that `from` names, if it names one.
fn use_start() -> Signal<Option<SnapshotId>> {
    let from = App::get().select(|route| route.option("from"));
    let pinned = use_answer(Refresh::Never, move || {
        Some(PinSnapshot {
            at: Some(from.get()?),
            filter: None,
        })
    });
    Signal::derive(move || from.get().and(pinned.ok())?.snapshot)
}
