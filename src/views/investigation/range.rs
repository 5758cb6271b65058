//! The range of snapshots that a view reads: from the option `from` to the pinned snapshot.

use icesonde_core::SnapshotId;
use icesonde_protocol::question::PinSnapshot;
use icesonde_ui_model::route::Route;
use leptos::prelude::*;

use crate::state::{Refresh, Router, TableState, use_answer};
use crate::widgets::RouteInput;

const REFS_OFFERED: usize = 200;

/// The From and To boxes, which offer the table's refs.
#[component]
pub fn RangeInputs(
    /// Says what an empty From stands for.
    default_from: &'static str,
) -> impl IntoView {
    let history = TableState::get().history;
    let ref_names = Memo::new(move |_| {
        let Some(history) = history.ok() else {
            return Vec::new();
        };
        let refs = history.refs.iter().take(REFS_OFFERED);
        refs.map(|reference| reference.name.clone()).collect()
    });
    let options = move || {
        let names = ref_names.get().into_iter();
        names
            .map(|name| view! { <option value=name></option> })
            .collect_view()
    };
    let set_pin =
        |route: &mut Route, text: &str| route.at = (!text.is_empty()).then(|| text.to_owned());
    view! {
        <RouteInput
            label="From"
            placeholder=default_from
            list="refs"
            get=|route| route.option("from")
            set=|route, text| route.set_option("from", text)
        />
        <RouteInput
            label="To"
            placeholder="the current snapshot"
            list="refs"
            get=|route| route.at.clone()
            set=set_pin
        />
        <datalist id="refs">{options}</datalist>
    }
}

/// Stands in for a view of a range whose To names no snapshot, so that it can be corrected.
#[component]
pub fn RangeCorrection() -> impl IntoView {
    let router = Router::get();
    move || {
        let has_range = router.route.read().view.has_range();
        has_range.then(|| {
            view! {
                <div class="handing range">
                    <RangeInputs default_from="" />
                </div>
            }
        })
    }
}

/// Returns the snapshot that the option `from` names, if it names one.
pub fn use_range_start() -> Signal<Option<SnapshotId>> {
    let from = Router::get().select(|route| route.option("from"));
    let pinned = use_answer(Refresh::Never, move || {
        Some(PinSnapshot {
            at: Some(from.get()?),
            filter: None,
        })
    });
    // The last answer stays when `from` is cleared, and must then be passed over.
    Signal::derive(move || from.get().and(pinned.ok())?.snapshot)
}
