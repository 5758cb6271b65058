use std::sync::Arc;

use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Block, CollectionOffer, SmallTable};
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::units::count;
use leptos::prelude::*;

use super::{controls, finding, handoff};
use crate::charts::{Bars, histogram, ranges};
use crate::preferences::zone;
use crate::state::DiagnosisState;
use crate::widgets::{Grid, caution, cell, note, problem, snippet, stat, term};

const HISTOGRAM_HEIGHT: f64 = 180.0;

/// Only a diagnosis has grids and offers.
pub fn block(diagnosis: Option<DiagnosisState>, block: Block) -> AnyView {
    match block {
        Block::Text(text) => paragraph("", text),
        Block::Aside(text) => paragraph("hint", text),
        Block::Warning(text) => note("", text),
        Block::Problem(failure) if failure.cause == icesonde_core::Cause::Unsupported => caution(&failure),
        Block::Problem(failure) => problem(&failure),
        Block::Stats(all) => view! { <dl class="stats">{Vec::from_iter(all.into_iter().map(|one| stat(one.label, one.value, one.note)))}</dl> }.into_any(),
        Block::Bars(all) => bars(all),
        Block::Sizes(report) => histogram(Arc::new(report), AxisUnit::Count, HISTOGRAM_HEIGHT, Bars::Plain),
        Block::Ranges(all) => ranges(all),
        Block::Table(table) => small_table(table),
        Block::Grid { index, noun } => {
            let source = Signal::derive(move || Some(GridSource::Table(TableGrid::Diagnosis { inquiry: diagnosis?.answered.get()?.into(), index })));
            view! { <Grid source=source noun=noun.name() /> }.into_any()
        }
        Block::Controls(all) => controls::controls(all),
        Block::Offer(own) => diagnosis.map(|diagnosis| offer(diagnosis, own)).into_any(),
        Block::Finding(own) => finding::finding(*own),
        Block::Statements(all) => handoff::statements(all),
        Block::Code { title, text } => snippet(title, text),
    }
}

pub fn paragraph(class: &'static str, text: String) -> AnyView {
    view! { <p class=class>{text}</p> }.into_any()
}

fn bars(all: Vec<Bar>) -> AnyView {
    let most = all.iter().map(|bar| bar.value).max().unwrap_or(0).max(1);
    let bar = |Bar { label, value, text }| {
        let width = if value == 0 {
            "0".to_owned()
        } else {
            format!("max(2px, {}%)", 100.0 * value as f64 / most as f64)
        };
        view! { <div class="fact"><dt>{term(label)}</dt><dd>{text}</dd><dd class="length" aria-hidden="true"><i style:width=width></i></dd></div> }.into_any()
    };
    view! { <dl class="bars">{Vec::from_iter(all.into_iter().map(bar))}</dl> }.into_any()
}

pub fn small_table(table: SmallTable) -> AnyView {
    (move || plain_table(table.clone())).into_any()
}

fn plain_table(
    SmallTable {
        mut titles,
        mut rows,
    }: SmallTable,
) -> AnyView {
    for (column, title) in titles.iter_mut().enumerate() {
        zone().convert(title, rows.iter_mut().filter_map(|row| row.get_mut(column)));
    }
    let is_number = |cell: &Cell| {
        matches!(
            cell,
            Cell::Count(_) | Cell::Bytes(_) | Cell::Share(_) | Cell::Ratio(_)
        )
    };
    let classes = Vec::from_iter((0..titles.len()).map(|column| {
        if rows
            .iter()
            .any(|row| row.get(column).is_some_and(is_number))
        {
            "numeric"
        } else {
            ""
        }
    }));
    let head = Vec::from_iter(
        titles
            .into_iter()
            .zip(&classes)
            .map(|(title, class)| view! { <th class=*class>{term(title)}</th> }.into_any()),
    );
    let row = |row: Vec<Cell>| {
        let cells = row
            .into_iter()
            .zip(&classes)
            .map(|(value, class)| view! { <td class=*class>{cell(value)}</td> }.into_any());
        view! { <tr>{Vec::from_iter(cells)}</tr> }.into_any()
    };
    view! { <table class="plain"><thead><tr>{head}</tr></thead><tbody>{Vec::from_iter(rows.into_iter().map(row))}</tbody></table> }.into_any()
}

/// `done` is how many, of how many if that is known.
pub fn progress(
    done: impl Fn() -> (u32, Option<u32>) + Copy + Send + 'static,
    cancel: impl Fn() + 'static,
) -> AnyView {
    progress_as(done_of_all, done, cancel)
}

pub fn done_of_all(done: u32, all: u32) -> String {
    format!("{} of {}", count(done.into()), count(all.into()))
}

pub fn progress_as(
    text: fn(u32, u32) -> String,
    done: impl Fn() -> (u32, Option<u32>) + Copy + Send + 'static,
    cancel: impl Fn() + 'static,
) -> AnyView {
    view! {
        <span class="working" aria-busy="true">
            {move || done().1.map(|all| text(done().0, all))}
            <progress value=move || done().1.map(|_| done().0) max=move || done().1 aria-label="Progress"></progress>
            <button on:click=move |_| cancel()>"Cancel"</button>
        </span>
    }
    .into_any()
}

fn offer(
    diagnosis: DiagnosisState,
    CollectionOffer {
        work, action, cost, ..
    }: CollectionOffer,
) -> AnyView {
    let done = move || diagnosis.progress.with(|done| (done.read, done.manifests));
    let control = move || match diagnosis.running.get() == Some(work) {
        true => progress(done, move || diagnosis.cancel()),
        false => {
            view! { <button on:click=move |_| diagnosis.start(work)>{action.clone()}</button> }
                .into_any()
        }
    };
    view! { <div class="notice with-button offer"><p>{cost}</p>{control}</div> }.into_any()
}
