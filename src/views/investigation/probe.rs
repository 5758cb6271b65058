//! What Bisect and Chart share: the query, its range, its progress and its values.

use std::cmp::Reverse;

use icesonde_core::units::{count, time};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::SmallTable;
use leptos::prelude::*;

use super::range::RangeInputs;
use crate::state::{ProbeState, Router, ScanStage};
use crate::views::history::HistoryCard;
use crate::views::query_error::{QueryErrorNotice, use_query_error};
use crate::views::query_names::{CompletionNames, use_completion_names};
use crate::widgets::{
    BudgetChoice, EditorHandle, Note, PlainTable, ScanNotices, ScanStatus, SqlEditor,
};

/// The history strip, a probe's editor and range, and the notices about its last run.
#[component]
pub fn ProbeControls(
    probe: ProbeState,
    /// The text of the button that calls `on_run`.
    run_text: &'static str,
    /// Says what kind of query is wanted.
    hint: &'static str,
    /// Says which inputs have changed since the last run, if any have.
    staleness: Memo<Option<String>>,
    on_run: Callback<()>,
) -> impl IntoView {
    let scan = probe.scan;
    let editor = EditorHandle::new(probe.text);
    let CompletionNames { columns, tables } = use_completion_names();

    // A link fills the editor, but only the user runs a query.
    let linked_sql = Router::get().select(|route| route.option("sql"));
    Effect::new(move || {
        let Some(sql) = linked_sql.get() else { return };
        if sql != probe.text.read_untracked().trim() {
            probe.text.set(sql);
        }
    });
    let last_sql = Signal::derive(move || probe.last_inputs.get().sql);
    let error = use_query_error(scan, editor, last_sql);

    let gap_note = move || {
        let gap = probe.ancestry.read().gap.clone()?;
        let text = format!("The range starts late, because {gap}.");
        Some(view! { <Note title="Part of the history is missing." text /> })
    };
    let staleness_note = move || {
        let text = format!("{} Press {run_text} to run it again.", staleness.get()?);
        Some(view! { <Note title="The result below is out of date." text /> })
    };
    view! {
        <HistoryCard />
        <section class="card query probe">
            <p class="hint">{hint}</p>
            <SqlEditor editor error_span=error.span columns tables on_run />
            <div class="actions handing range">
                <button class="primary" on:click=move |_| on_run.run(())>{run_text}</button>
                <RangeInputs default_from="the oldest ancestor" />
                <BudgetChoice />
                <span class="spacer"></span>
                <span class="caption">
                    {move || progress_text(probe)}
                    <ScanStatus scan />
                </span>
            </div>
        </section>
        <QueryErrorNotice error />
        <ScanNotices scan />
        {gap_note}
        {staleness_note}
    }
}

/// Says which query is running, or at which snapshot one failed.
fn progress_text(probe: ProbeState) -> Option<String> {
    let commit = probe.commit(probe.current_index.get()?)?;
    let finished = probe.values.read().len() as u64;
    let max_queries = probe.max_queries.get() as u64;
    Some(match probe.scan.stage.get() {
        ScanStage::Failed(_) => format!(
            "The run stopped at snapshot {}, committed at {} UTC.",
            commit.snapshot,
            time(commit.time_ms)
        ),
        _ => format!(
            "Query {} of at most {} · ",
            count(finished + 1),
            count(max_queries)
        ),
    })
}

/// A table of the value that a probe has found at each commit, newest first.
#[component]
pub fn ProbeValues(
    probe: ProbeState,
    /// The title of the column of values.
    value_title: &'static str,
) -> impl IntoView {
    move || {
        let mut values = probe.values.get();
        values.sort_by_key(|(index, _)| Reverse(*index));
        let rows = values.into_iter().filter_map(|(index, value)| {
            let commit = probe.commit(index)?;
            let id = commit.snapshot;
            Some(vec![
                Cell::Link(id.to_string(), CellLink::Snapshot(id)),
                Cell::Time(commit.time_ms),
                Cell::Operation(commit.operation),
                value.map_or(Cell::Null, Cell::Code),
            ])
        });

        let titles = ["Snapshot", "Committed (UTC)", "Operation", value_title];
        let table = SmallTable {
            titles: titles.map(str::to_owned).into(),
            rows: rows.collect(),
        };
        view! { <PlainTable table /> }
    }
}
