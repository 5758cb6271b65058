//! What Bisect and Chart share: the query, its range, and its progress on the strip.

use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::SmallTable;
use icesonde_ui_model::units::{count, time};
use leptos::prelude::*;

use super::range_fields;
use crate::state::{App, ProbeState, ScanStage};
use crate::views::diagnosis::small_table;
use crate::views::history::strip_card;
use crate::views::query::use_failure;
use crate::views::query_panel::use_names;
use crate::widgets::{Editor, budget_choice, note, scan_notices, scan_status};

/// `action` names `run`. `staleness` says which inputs have changed since the last run.
pub fn query_cards(
    probing: ProbeState,
    action: &'static str,
    hint: &'static str,
    staleness: Memo<Option<String>>,
    run: impl Fn() + Copy + 'static,
) -> AnyView {
    let (scan, editor, (columns, tables)) = (probing.scan, Editor::new(probing.text), use_names());
    // A link fills the editor, but only the user runs a query.
    let linked = App::get().select(|route| route.option("sql"));
    Effect::new(move || {
        linked
            .get()
            .filter(|sql| sql != probing.text.read_untracked().trim())
            .into_iter()
            .for_each(|sql| probing.text.set(sql))
    });
    let (wrong, failure) = use_failure(
        scan,
        editor,
        probing.text,
        Signal::derive(move || probing.ran.get().sql),
    );
    let progress = move || {
        let commit = probing.commit(probing.trying.get()?)?;
        let (done, most) = (
            probing.values.read().len() as u64,
            probing.most_queries.get() as u64,
        );
        Some(match scan.stage.get() {
            ScanStage::Failed(_) => {
                format!(
                    "It stopped at snapshot {}, of {} UTC.",
                    commit.snapshot,
                    time(commit.time_ms)
                )
            }
            _ => format!("Query {} of at most {} · ", count(done + 1), count(most)),
        })
    };
    let gap = move || {
        probing.line.read().gap.clone().map(|gap| {
            note(
                "Not all of history is here.",
                format!("It starts late, as {gap}."),
            )
        })
    };
    let outdated = move || {
        staleness.get().map(|changes| {
            note(
                "The result below is out of date.",
                format!("{changes} Press {action} to run it again."),
            )
        })
    };
    view! {
        {strip_card()}
        <section class="card query probe">
            <p class="hint">{hint}</p>
            {editor.view(wrong, columns.into(), tables, run)}
            <div class="actions handing range">
                <button class="primary" on:click=move |_| run()>{action}</button>
                {range_fields("the oldest ancestor")}
                {budget_choice()}
                <span class="spacer"></span>
                <span class="caption">{progress}{scan_status(scan)}</span>
            </div>
        </section>
        {failure}
        {scan_notices(scan)}
        {gap}
        {outdated}
    }
    .into_any()
}

/// Newest first.
pub fn values_table(probing: ProbeState, title: &'static str) -> AnyView {
    let table = move || {
        let mut values = probing.values.get();
        values.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
        let rows = values.into_iter().filter_map(|(place, value)| {
            let commit = probing.commit(place)?;
            let link = Cell::Link(
                commit.snapshot.to_string(),
                CellLink::Snapshot(commit.snapshot),
            );
            Some(vec![
                link,
                Cell::Time(commit.time_ms),
                Cell::Operation(commit.operation),
                value.map_or(Cell::Null, Cell::Code),
            ])
        });
        let titles = ["Snapshot", "Committed (UTC)", "Operation", title]
            .map(str::to_owned)
            .into();
        small_table(SmallTable {
            titles,
            rows: rows.collect(),
        })
    };
    table.into_any()
}
