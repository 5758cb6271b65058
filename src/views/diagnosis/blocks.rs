//! Draws each kind of block that a diagnosis or a change's stage is made of.

use std::sync::Arc;

use icesonde_core::Cause;
use icesonde_protocol::diagnosis::{Bar, Block, CollectionOffer, Stat};
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_ui_model::axis::AxisUnit;
use leptos::prelude::*;

use super::controls::{Controls, FoldedControls};
use super::finding::FindingArticle;
use super::handoff::EngineStatements;
use crate::charts::{BarAction, NodeTreeChart, PlotChart, RangesChart, SizeHistogram};
use crate::state::DiagnosisState;
use crate::widgets::{
    Caution, Figure, GlossaryLabel, Grid, Note, Paragraph, PlainTable, ProblemNotice, ProgressBar,
    Snippet,
};

const HISTOGRAM_HEIGHT: f64 = 180.0;

/// Returns the most files in a bar of any of the diagnosis's histograms, which share their axes.
fn tallest_size_bar(diagnosis: DiagnosisState) -> u64 {
    let Some(sections) = diagnosis.sections.ok() else {
        return 0;
    };
    let blocks = sections.iter().flat_map(|section| &section.blocks);
    let buckets = blocks.flat_map(|block| match block {
        Block::Sizes(report) => &report.buckets[..],
        _ => &[],
    });
    buckets.map(|bucket| bucket.files).max().unwrap_or(0)
}

/// One block, of any kind.
#[component]
pub fn DiagnosisBlock(
    block: Block,
    /// The diagnosis that the block is a part of. Only a diagnosis has grids and offers.
    #[prop(optional)]
    diagnosis: Option<DiagnosisState>,
) -> impl IntoView {
    match block {
        Block::Text(text) => view! { <Paragraph text /> }.into_any(),
        Block::Aside(text) => view! { <Paragraph class="hint" text /> }.into_any(),
        Block::Warning(text) => view! { <Note title="" text /> }.into_any(),
        Block::Problem(problem) if problem.cause == Cause::Unsupported => {
            view! { <Caution problem /> }.into_any()
        }
        Block::Problem(problem) => view! { <ProblemNotice problem /> }.into_any(),
        Block::Stats(stats) => view! { <FigureList stats /> }.into_any(),
        Block::Bars(bars) => view! { <BarList bars /> }.into_any(),
        Block::Sizes(report) => view! {
            <SizeHistogram
                report=Arc::new(report)
                unit=AxisUnit::Count
                height=HISTOGRAM_HEIGHT
                bar_action=BarAction::None
                axis_reach=Signal::derive(move || diagnosis.map_or(0, tallest_size_bar))
            />
        }
        .into_any(),
        Block::Ranges(ranges) => view! { <RangesChart ranges /> }.into_any(),
        Block::Plot(plot) => view! { <PlotChart plot=Arc::new(plot) /> }.into_any(),
        Block::Tree(tree) => view! { <NodeTreeChart tree /> }.into_any(),
        Block::FoldedControls(controls) => view! { <FoldedControls controls /> }.into_any(),
        Block::Table(table) => view! { <PlainTable table /> }.into_any(),
        Block::Grid { index, noun } => {
            let source = Signal::derive(move || {
                let request = diagnosis?.answered_request.get()?;
                Some(GridSource::Table(TableGrid::Diagnosis {
                    request: request.into(),
                    index,
                }))
            });
            view! { <Grid source noun=noun.name() /> }.into_any()
        }
        Block::Controls(controls) => view! { <Controls controls /> }.into_any(),
        Block::Offer(offer) => diagnosis
            .map(|diagnosis| view! { <CollectionNotice diagnosis offer /> })
            .into_any(),
        Block::Finding(finding) => view! { <FindingArticle finding=*finding /> }.into_any(),
        Block::Statements(statements) => {
            view! { <EngineStatements statements has_names=diagnosis.is_some() /> }.into_any()
        }
        Block::Code { title, text } => view! { <Snippet title text /> }.into_any(),
    }
}

/// A row of labelled figures.
#[component]
fn FigureList(stats: Vec<Stat>) -> impl IntoView {
    let figures = stats
        .into_iter()
        .map(|Stat { label, value, note }| view! { <Figure label value note /> });
    view! { <dl class="stats">{figures.collect_view()}</dl> }
}

/// Labelled values, each with a bar in proportion to the largest.
#[component]
fn BarList(bars: Vec<Bar>) -> impl IntoView {
    let max_value = bars.iter().map(|bar| bar.value).max().unwrap_or(0).max(1);
    let items = bars.into_iter().map(|bar| {
        let width = match bar.value {
            0 => "0".to_owned(),
            value => format!("max(2px, {}%)", 100.0 * value as f64 / max_value as f64),
        };
        view! {
            <div class="fact">
                <dt>
                    <GlossaryLabel text=bar.label />
                </dt>
                <dd>{bar.text}</dd>
                <dd class="length" aria-hidden="true">
                    <i style:width=width></i>
                </dd>
            </div>
        }
    });
    view! { <dl class="bars">{items.collect_view()}</dl> }
}

/// Says what collecting more evidence would read, with its button or its progress.
#[component]
fn CollectionNotice(diagnosis: DiagnosisState, offer: CollectionOffer) -> impl IntoView {
    let CollectionOffer {
        collection,
        label: action,
        cost,
        ..
    } = offer;
    let control = move || {
        if diagnosis.running.get() == Some(collection) {
            view! {
                <ProgressBar
                    progress=ArcSignal::derive(move || diagnosis.progress.get().into())
                    on_cancel=Callback::new(move |()| diagnosis.cancel())
                />
            }
            .into_any()
        } else {
            let start = move |_| diagnosis.start(collection);
            view! { <button on:click=start>{action.clone()}</button> }.into_any()
        }
    };
    view! {
        <div class="notice with-button offer">
            <p>{cost}</p>
            {control}
        </div>
    }
}
