//! Finds the commit at which a check changed.

use icesonde_core::selection::FileScope;
use icesonde_protocol::diagnosis::{AnalysisRequest, Topic};
use icesonde_protocol::question::InspectCommit;
use icesonde_protocol::report::CommitPoint;
use icesonde_ui_model::probing::Bisection;
use icesonde_ui_model::route::View;
use icesonde_ui_model::units::{count, counted, time};
use leptos::prelude::*;

use super::probe::{query_cards, values_table};
use super::use_start;
use crate::charts::StripMarks;
use crate::state::{
    App, ProbeState, Probes, QueryState, Refresh, ScanStage, TableState, subject, use_answer,
};
use crate::views::diagnosis::{handing_bar, sections};
use crate::widgets::{Card, answered, facts, note, switch};

const HINT: &str = "A check gives one value, true or false. Bisecting finds the commit that changed it either way, and assumes one turning point: \
    if the check changed more than once, it finds one of those commits, and perhaps not the first.";

pub fn bisect_view() -> AnyView {
    let (probing, table, start) = (Probes::get().bisection, TableState::get(), use_start());
    let state = Memo::new(move |_| {
        Bisection::after(probing.line.read().commits.len(), &probing.verdicts())
    });
    StripMarks::provide(move || {
        let id = |place| Some(probing.commit(place)?.snapshot);
        let tried = probing
            .verdicts()
            .into_iter()
            .map(|(place, value)| (place, if value { "true" } else { "false" }));
        let points = tried.chain(
            probing
                .trying
                .get()
                .filter(|_| probing.scan.is_busy())
                .map(|place| (place, "running")),
        );
        let span = match state.get() {
            Bisection::Try {
                between: (before, after),
                ..
            } if probing.scan.is_busy() => id(before).zip(id(after)),
            _ => start.get().zip(table.snapshot()),
        };
        StripMarks {
            span,
            points: points
                .filter_map(|(place, name)| Some((id(place)?, name)))
                .collect(),
        }
    });
    let outcome =
        Memo::new(move |_| (probing.scan.stage.get() == ScanStage::Done).then(|| state.get()));
    let verdict = switch(outcome, move |outcome| match outcome {
        Some(Bisection::TurnedAt { place, value }) => probing
            .commit(place)
            .map(|commit| culprit(probing, commit, value))
            .into_any(),
        Some(Bisection::Unchanged(value)) => note(
            if value {
                "The check is true at both ends."
            } else {
                "The check is false at both ends."
            },
            format!(
                "It may have changed and changed back. To look further, set From or To to a snapshot at which it is {}.",
                !value
            ),
        ),
        _ => ().into_any(),
    });
    let staleness = Memo::new(move |_| probing.staleness(None));
    (
        query_cards(probing, "Bisect", HINT, staleness, move || probing.bisect()),
        verdict,
    )
        .into_any()
}

fn culprit(probing: ProbeState, commit: CommitPoint, value: bool) -> AnyView {
    let (app, session, snapshot) = (App::get(), QueryState::get().session, commit.snapshot);
    let described = use_answer(Refresh::Never, move || Some(InspectCommit { snapshot }));
    let inquiry = Memo::new(move |_| {
        let subject = subject(
            &session.read_value(),
            &app.route.read().handing,
            commit.time_ms,
        );
        let scope = FileScope {
            snapshot: Some(snapshot),
            ..FileScope::default()
        };
        Some(AnalysisRequest {
            topic: Topic::Comparison,
            scope,
            options: Vec::new(),
            subject,
        })
    });
    let rows = move || {
        app.href(|route| {
            route.show(View::Diagnosis(Topic::Comparison));
            route.filter = None;
            (route.at, route.local.tab) = (Some(snapshot.to_string()), Some("rows".to_owned()));
        })
    };
    let (queries, commits) = untrack(|| {
        (
            probing.values.read().len() as u64,
            probing.line.read().commits.len() as u64,
        )
    });
    view! {
        <div class="notice with-button verdict" role="status">
            <p><strong>{format!("The check turned {value} at snapshot {snapshot}. ")}</strong>{format!("It was committed at {} UTC, and the check is {} at its parent.", time(commit.time_ms), !value)}</p>
            <a class="button" href=rows>"See the rows that it changed"</a>
        </div>
        <div class="row halves">
            <Card title="The commit" class="scrolls short">{answered(described, |commit| (facts(&commit.facts), facts(&commit.summary)).into_any())}</Card>
            <Card title="Checks" class="scrolls short" caption=move || format!("{} of {}", count(queries), counted(commits, "snapshot"))>{values_table(probing, "Check")}</Card>
        </div>
        {sections(inquiry)}
        {handing_bar(Topic::Comparison, inquiry)}
    }
    .into_any()
}
