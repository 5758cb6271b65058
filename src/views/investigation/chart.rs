//! One number for each snapshot.

use icesonde_ui_model::captions;
use leptos::prelude::*;

use super::probe::{query_cards, values_table};
use super::use_start;
use crate::charts::{StripMarks, series};
use crate::state::{Probes, TableState};
use crate::widgets::{Card, empty, tabs};

const HINT: &str = "A query that gives one number, with t standing for each snapshot in turn. Metadata tables work too: SELECT count(*) FROM t.files.";

pub fn chart_view() -> AnyView {
    let (probing, table, start) = (Probes::get().chart, TableState::get(), use_start());
    let (tab, tab_links) = tabs(&[
        ("At most 40 snapshots", "40"),
        ("100", "100"),
        ("400", "400"),
    ]);
    StripMarks::provide(move || {
        let running = probing
            .trying
            .get()
            .filter(|_| probing.scan.is_busy())
            .and_then(|place| probing.commit(place));
        StripMarks {
            span: start.get().zip(table.snapshot()),
            points: Vec::from_iter(running.map(|one| (one.snapshot, "running"))),
        }
    });
    Effect::new(move || {
        table.history.value.track();
        if table.moves() && probing.scan.is_outdated() {
            probing.extend();
        }
    });
    let drawing = move || match probing.values.get() {
        values if values.is_empty() => empty(if probing.scan.is_busy() {
            "Reading…"
        } else {
            "Nothing has been charted."
        }),
        values => series(probing.line.get(), values),
    };
    let caption = move || {
        captions::sampled(
            probing.values.read().len(),
            probing.most_queries.get(),
            probing.line.read().commits.len(),
        )
    };
    let has_values = Memo::new(move |_| !probing.values.read().is_empty());
    let most = move || tab.get().parse().unwrap_or(1);
    let staleness = Memo::new(move |_| probing.staleness(Some(most())));
    view! {
        {query_cards(probing, "Chart", HINT, staleness, move || probing.chart(untrack(most)))}
        <Card title="Value over time" tools=tab_links caption=move || caption>{drawing}</Card>
        {move || has_values.get().then(|| view! { <Card title="Values" class="scrolls short">{values_table(probing, "Value")}</Card> })}
    }
    .into_any()
}
