//! Lays out a diagnosis. A block is drawn again only when it changes, so controls and grids keep their state.

mod blocks;
mod controls;
mod finding;
mod handoff;
mod ranking;

use icesonde_core::catalog::FolderSharing;
use icesonde_protocol::diagnosis::{AnalysisRequest, Section, Topic};
use leptos::prelude::*;

pub use self::blocks::{block, done_of_all, paragraph, progress_as, small_table};
pub use self::controls::{controls, file_button};
pub use self::finding::top_findings;
pub use self::handoff::{handing_bar, names_bar};
pub use self::ranking::ranking;
use crate::state::{DiagnosisState, use_checked_analysis_request};
use crate::widgets::{Card, empty, problem, switch};

pub fn diagnosis_view(topic: Topic) -> AnyView {
    let inquiry = use_checked_analysis_request(topic);
    let bar =
        (!matches!(topic, Topic::Pruning | Topic::Audit)).then(|| handing_bar(topic, inquiry));
    (bar, sections(inquiry)).into_any()
}

pub fn sections(inquiry: Memo<Option<AnalysisRequest>>) -> AnyView {
    let diagnosis = DiagnosisState::new(inquiry);
    let sections = diagnosis.sections;
    let heads = Memo::new(move |_| {
        let all = sections.ok().unwrap_or_default();
        Vec::from_iter(
            all.iter()
                .enumerate()
                .map(|(place, section)| (place, section.title.clone(), section.is_half)),
        )
    });
    let state = move || match sections.value.get() {
        None => Some(empty("Reading…")),
        Some(answer) => answer
            .err()
            .or(diagnosis.failure.get())
            .as_ref()
            .map(problem),
    };
    let is_waiting = move || {
        inquiry
            .read()
            .as_ref()
            .is_none_or(|inquiry| inquiry.subject.sharing == FolderSharing::Unchecked)
    };
    let is_busy = move || (sections.is_stale.get() || is_waiting()).to_string();
    view! {
        {state}
        <div class="answer diagnosis" aria-busy=is_busy>
            <For each=move || heads.get() key=Clone::clone children=move |head| section(diagnosis, head) />
        </div>
    }
    .into_any()
}

fn section(diagnosis: DiagnosisState, (place, title, is_half): (usize, String, bool)) -> AnyView {
    fn part<T: Default>(
        diagnosis: DiagnosisState,
        place: usize,
        read: impl Fn(&Section) -> T,
    ) -> T {
        diagnosis
            .sections
            .ok()
            .and_then(|all| all.get(place).map(read))
            .unwrap_or_default()
    }
    let caption = move || move || part(diagnosis, place, |own| own.caption.clone());
    let block = move |index: usize| {
        let block =
            Memo::new(move |_| part(diagnosis, place, |own| own.blocks.get(index).cloned()));
        switch(block, move |block| {
            block
                .map(|block| blocks::block(Some(diagnosis), block))
                .into_any()
        })
    };
    view! {
        <Card title=title caption=caption class=if is_half { "half" } else { "" }>
            <For each=move || Vec::from_iter(0..part(diagnosis, place, |own| own.blocks.len())) key=|index| *index children=block />
        </Card>
    }
    .into_any()
}
