//! The network panel: each request, with no signature.

use std::time::Duration;

use icesonde_core::units::{bytes, count, counted};
use icesonde_ui_model::network::{LoggedRequest, MAX_LOGGED_REQUESTS, NetworkLog, Outcomes};
use leptos::prelude::*;

use crate::net::log::{traffic, with_log};
use crate::state::App;
use crate::widgets::{Checkbox, CopyButton, EmptyState, use_ticks};

const ROWS_AT_ONCE: usize = 200;
const REDRAW_PERIOD: Duration = Duration::from_millis(250);
const COLUMN_TITLES: [&str; 7] = [
    "Time (UTC)",
    "Method",
    "URL",
    "Range",
    "Result",
    "Size",
    "Duration",
];

/// Lists the recent requests, newest first, and can narrow them by URL or to the failures.
#[component]
pub fn NetworkPanel() -> impl IntoView {
    let shows_network = App::get().shows_network;
    let search = RwSignal::new(String::new());
    let only_failures = RwSignal::new(false);
    let limit = RwSignal::new(ROWS_AT_ONCE);

    let ticks = use_ticks(REDRAW_PERIOD);
    let request_count = Memo::new(move |_| {
        ticks.track();
        traffic().get_untracked().requests
    });
    let matching = Memo::new(move |_| {
        request_count.track();
        let outcomes = if only_failures.get() {
            Outcomes::OnlyFailed
        } else {
            Outcomes::All
        };
        with_log(|log| {
            log.matching(&search.get(), outcomes)
                .map(|(id, request)| (id, request.clone()))
                .collect::<Vec<_>>()
        })
    });

    let caption = move || {
        let of_kept = if request_count.get() > MAX_LOGGED_REQUESTS as u64 {
            format!(", of the last {}", count(MAX_LOGGED_REQUESTS as u64))
        } else {
            String::new()
        };
        let requests = counted(matching.read().len() as u64, "request");
        format!("{requests}{of_kept}, newest first. Signatures and tokens are redacted.")
    };
    let shown = move || Vec::from_iter(matching.read().iter().take(limit.get()).cloned());
    let row = |(_, request)| view! { <RequestRow request /> };
    let empty_state = move || {
        let is_empty = matching.read().is_empty();
        is_empty.then(|| view! { <EmptyState text="No requests match." /> })
    };
    let is_all_shown = move || matching.read().len() <= limit.get();
    view! {
        <section class="network" aria-label="Network">
            <header>
                <h2>"Network"</h2>
                <input
                    type="search"
                    placeholder="Find a URL"
                    aria-label="Find a URL"
                    bind:value=search
                />
                <Checkbox label="Only failures" is_checked=only_failures />
                <span class="caption">{caption}</span>
                <CopyButton text=Callback::new(|()| with_log(NetworkLog::to_text)) />
                <button class="quiet" on:click=move |_| shows_network.set(false)>"Close"</button>
            </header>
            <div class="scrolls">
                <table>
                    <thead>
                        <tr>{COLUMN_TITLES.map(|title| view! { <th>{title}</th> })}</tr>
                    </thead>
                    <tbody>
                        <For each=shown key=|(id, _)| *id children=row />
                    </tbody>
                </table>
                {empty_state}
                <button class="quiet" hidden=is_all_shown on:click=move |_| *limit.write() *= 2>
                    "Show more"
                </button>
            </div>
        </section>
    }
}

/// One request, with a cell for each of [`COLUMN_TITLES`].
#[component]
fn RequestRow(request: LoggedRequest) -> impl IntoView {
    let cells = [
        request.start_time_text(),
        request.method.to_owned(),
        request.url.clone(),
        request.range_text(),
        request.outcome_text(),
        bytes(request.bytes),
        format!("{} ms", count(request.took_ms.max(0) as u64)),
    ];
    view! {
        <tr class:failed=request.has_failed()>{cells.map(|text| view! { <td>{text}</td> })}</tr>
    }
}
