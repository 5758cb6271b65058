//! Lays out a diagnosis as cards.
//!
//! A block is drawn again only when it changes, so controls and grids keep their state.

use icesonde_core::catalog::FolderSharing;
use icesonde_protocol::diagnosis::{AnalysisRequest, Block, Section, Topic};
use leptos::prelude::*;

use super::DiagnosisBlock;
use super::report::ReportCard;
use crate::state::{DiagnosisState, use_checked_analysis_request};
use crate::widgets::{Card, EmptyState, Folded, Paragraph, ProblemNotice, Switch};

/// The view of one topic. That of Health ends with the buttons that save its report.
#[component]
pub fn DiagnosisView(topic: Topic) -> impl IntoView {
    let request = use_checked_analysis_request(topic);
    view! {
        <DiagnosisSections request />
        {(topic == Topic::Health).then(|| view! { <ReportCard request /> })}
    }
}

/// The parts of a section that its card cannot change without being drawn afresh.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SectionKey {
    index: usize,
    title: String,
    is_half: bool,
}

/// A card for each section of the diagnosis that `request` asks for.
#[component]
pub fn DiagnosisSections(request: Memo<Option<AnalysisRequest>>) -> impl IntoView {
    let diagnosis = DiagnosisState::new(request);
    let sections = diagnosis.sections;
    let keys = Memo::new(move |_| {
        let sections = sections.ok().unwrap_or_default();
        let key = |(index, section): (usize, &Section)| SectionKey {
            index,
            title: section.title.clone(),
            is_half: section.is_half_width,
        };
        Vec::from_iter(sections.iter().enumerate().map(key))
    });

    let status = move || {
        let Some(answer) = sections.value.get() else {
            return Some(view! { <EmptyState text="Reading…" /> }.into_any());
        };
        let problem = answer.err().or(diagnosis.failure.get())?;
        Some(view! { <ProblemNotice problem /> }.into_any())
    };
    let is_request_incomplete = move || {
        request
            .read()
            .as_ref()
            .is_none_or(|request| request.identity.sharing == FolderSharing::Unchecked)
    };
    view! {
        {status}
        <div
            class="answer diagnosis"
            aria-busy=move || (sections.is_stale.get() || is_request_incomplete()).to_string()
        >
            <For each=move || keys.get() key=Clone::clone let:section>
                <SectionCard diagnosis section />
            </For>
        </div>
    }
}

/// One section, whose caption and blocks follow the diagnosis.
#[component]
fn SectionCard(diagnosis: DiagnosisState, section: SectionKey) -> impl IntoView {
    let SectionKey {
        index,
        title,
        is_half,
    } = section;
    let class = if is_half { "half" } else { "" };
    let caption = move || read_section(diagnosis, index, |section| section.caption.clone());
    let block_indexes = move || {
        let block_count = read_section(diagnosis, index, |section| section.blocks.len());
        Vec::from_iter(0..block_count)
    };
    let method = Memo::new(move |_| {
        read_section(diagnosis, index, |section| {
            let asides = section.blocks.iter().filter_map(|block| match block {
                Block::Aside(text) => Some(text.clone()),
                _ => None,
            });
            Vec::from_iter(asides)
        })
    });
    let has_method = Memo::new(move |_| !method.read().is_empty());
    let paragraphs = move || {
        let texts = method.get().into_iter();
        texts
            .map(|text| view! { <Paragraph class="hint" text /> })
            .collect_view()
    };
    view! {
        <Card title caption=move || caption class>
            <For each=block_indexes key=|block_index| *block_index let:block_index>
                <BlockSlot diagnosis section_index=index block_index />
            </For>
            {move || has_method.get().then(|| view! { <Folded title="How this is calculated">{paragraphs}</Folded> })}
        </Card>
    }
}

/// Whichever block is at one position in a section. Notes on the method are shown apart.
#[component]
fn BlockSlot(diagnosis: DiagnosisState, section_index: usize, block_index: usize) -> impl IntoView {
    let block = Memo::new(move |_| {
        read_section(diagnosis, section_index, |section| {
            let block = section.blocks.get(block_index);
            block
                .filter(|block| !matches!(block, Block::Aside(_)))
                .cloned()
        })
    });
    view! {
        <Switch on=block let:block>
            {block.map(|block| view! { <DiagnosisBlock diagnosis block /> })}
        </Switch>
    }
}

/// Reads a part of one section, or gives its default if the diagnosis has no such section.
fn read_section<T: Default>(
    diagnosis: DiagnosisState,
    index: usize,
    read: impl Fn(&Section) -> T,
) -> T {
    let sections = diagnosis.sections.ok();
    sections
        .and_then(|sections| sections.get(index).map(read))
        .unwrap_or_default()
}
