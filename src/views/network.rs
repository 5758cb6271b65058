//! The network panel: each request, with no signature.

use std::time::Duration;

use icesonde_ui_model::network::{KEPT, LoggedRequest, NetworkLog};
use icesonde_ui_model::units::{bytes, count, counted};
use leptos::prelude::*;

use crate::net::log;
use crate::state::App;
use crate::widgets::{checkbox, copy_button};

const ROWS_AT_ONCE: usize = 200;
const REDRAW: Duration = Duration::from_millis(250);

pub fn network_panel() -> AnyView {
    let app = App::get();
    let (text, only_failed, limit, ticks) = (
        RwSignal::new(String::new()),
        RwSignal::new(false),
        RwSignal::new(ROWS_AT_ONCE),
        Trigger::new(),
    );
    let timer = set_interval_with_handle(move || ticks.notify(), REDRAW).ok();
    on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
    let ended = Memo::new(move |_| {
        ticks.track();
        log::traffic().get_untracked().requests
    });
    let matching = Memo::new(move |_| {
        ended.track();
        log::with(|log| {
            log.matching(&text.get(), only_failed.get())
                .map(|(number, one)| (number, one.clone()))
                .collect::<Vec<_>>()
        })
    });
    let total = move || {
        let of = if ended.get() > KEPT as u64 {
            format!(", of the last {}", count(KEPT as u64))
        } else {
            String::new()
        };
        format!(
            "{}{of}, newest first. Signatures and tokens are left out.",
            counted(matching.read().len() as u64, "request")
        )
    };
    let shown = move || {
        matching
            .read()
            .iter()
            .take(limit.get())
            .cloned()
            .collect::<Vec<_>>()
    };
    let has_no_more = move || matching.read().len() <= limit.get();
    let titles = [
        "Time (UTC)",
        "Method",
        "URL",
        "Range",
        "Result",
        "Size",
        "Took",
    ];
    view! {
        <section class="network" aria-label="Network">
            <header>
                <h2>"Network"</h2>
                <input type="search" placeholder="Find a URL" aria-label="Find a URL" bind:value=text />
                {checkbox("Only failures", only_failed)}
                <span class="caption">{total}</span>
                {copy_button(|| log::with(NetworkLog::to_text))}
                <button class="quiet" on:click=move |_| app.shows_network.set(false)>"Close"</button>
            </header>
            <div class="scrolls">
                <table>
                    <thead><tr>{titles.map(|title| view! { <th>{title}</th> })}</tr></thead>
                    <tbody><For each=shown key=|(number, _)| *number children=|(_, request)| row(&request) /></tbody>
                </table>
                {move || matching.read().is_empty().then(|| crate::widgets::empty("There is no such request."))}
                <button class="quiet" hidden=has_no_more on:click=move |_| *limit.write() *= 2>"Show more"</button>
            </div>
        </section>
    }
    .into_any()
}

fn row(one: &LoggedRequest) -> AnyView {
    let took = format!("{} ms", count(one.took_ms.max(0) as u64));
    let cells = [
        one.time(),
        one.method.to_owned(),
        one.url.clone(),
        one.range_text(),
        one.result(),
        bytes(one.bytes),
        took,
    ];
    view! { <tr class:failed=one.has_failed()>{cells.map(|text| view! { <td>{text}</td> })}</tr> }
        .into_any()
}
