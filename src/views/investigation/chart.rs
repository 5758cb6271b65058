//! Charts one number for each snapshot.

use icesonde_ui_model::captions;
use leptos::prelude::*;

use super::probe::{ProbeControls, ProbeValues};
use super::range::use_range_start;
use crate::charts::{ProbeMark, SeriesChart, SnapshotSpan, StripMarks};
use crate::preferences::zone;
use crate::state::{Probes, TableState};
use crate::widgets::{Card, EmptyState, TabLinks, use_tabs};

const HINT: &str = "Write a query that returns one number; t stands for each snapshot in turn. \
    Metadata tables work too: SELECT count(*) FROM t.files.";

/// The Chart view: a query's editor, and its value over time as a chart and as a table.
#[component]
pub fn ChartView() -> impl IntoView {
    let probe = Probes::get().chart;
    let table = TableState::get();
    let start = use_range_start();
    let tabs = use_tabs(&[
        ("At most 40 snapshots", "40"),
        ("100", "100"),
        ("400", "400"),
    ]);
    let max_points = move || tabs.current.get().parse().unwrap_or(1);

    StripMarks::provide(move || {
        let running = probe.running_commit();
        StripMarks {
            span: SnapshotSpan::between(start.get(), table.snapshot()),
            points: Vec::from_iter(running.map(|commit| (commit.snapshot, ProbeMark::Running))),
        }
    });
    Effect::new(move || {
        table.history.value.track();
        if table.is_pin_moving() && probe.scan.is_outdated() {
            probe.extend_chart();
        }
    });

    let chart = move || {
        let values = probe.values.get();
        if values.is_empty() {
            let text = if probe.scan.is_busy() {
                "Reading…"
            } else {
                "Run the query to draw a chart."
            };
            return view! { <EmptyState text /> }.into_any();
        }
        view! { <SeriesChart ancestry=probe.ancestry.get() values zone=zone() /> }.into_any()
    };
    let caption = move || {
        captions::sampled(
            probe.values.read().len(),
            probe.max_queries.get(),
            probe.ancestry.read().commits.len(),
        )
    };
    let has_values = Memo::new(move |_| !probe.values.read().is_empty());
    let values_card = move || {
        has_values.get().then(|| {
            view! {
                <Card title="Values" class="scrolls short">
                    <ProbeValues probe value_title="Value" />
                </Card>
            }
        })
    };
    view! {
        <ProbeControls
            probe
            run_text="Chart"
            hint=HINT
            staleness=Memo::new(move |_| probe.staleness(Some(max_points())))
            on_run=Callback::new(move |()| probe.chart(untrack(max_points)))
        />
        <Card
            title="Value over time"
            tools=move || view! { <TabLinks tabs /> }
            caption=move || caption
        >
            {chart}
        </Card>
        {values_card}
    }
}
