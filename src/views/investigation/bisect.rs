//! Finds the commit at which a check turned false.

use icesonde_present::probing::Bisection;
use icesonde_present::route::View;
use icesonde_present::units::{count, counted, time};
use icesonde_protocol::diagnosis::{Inquiry, Topic};
use icesonde_protocol::question::Commit;
use icesonde_protocol::report::CommitPoint;
use icesonde_protocol::selection::Scope;
use leptos::prelude::*;

use super::probe::{query_cards, values_table};
use super::use_start;
use crate::charts::Marks;
use crate::state::{App, Probes, Probing, Querying, Refresh, Stage, Table, subject, use_answer};
use crate::views::diagnosis::{handing_bar, sections};
use crate::widgets::{Card, answered, facts, note, switch};

const HINT: &str = "A check gives one value, true while the table is good. Bisecting assumes one turning point: \
    if the check turned false more than once, it finds one of those commits, and perhaps not the first.";

pub fn bisect_view() -> AnyView {
    let (probing, table, start) = (Probes::get().bisection, Table::get(), use_start());
    let state = Memo::new(move |_| Bisection::after(probing.line.read().commits.len(), &probing.verdicts()));
    Marks::provide(move || {
        let id = |place| Some(probing.commit(place)?.snapshot);
        let tried = probing.verdicts().into_iter().map(|(place, holds)| (place, if holds { "holds" } else { "fails" }));
        let points =
            tried.chain(probing.trying.get().filter(|_| probing.scan.is_busy()).map(|place| (place, "running")));
        let span = match state.get() {
            Bisection::Try { between: (good, bad), .. } if probing.scan.is_busy() => id(good).zip(id(bad)),
            _ => start.get().zip(table.snapshot()),
        };
        Marks { span, points: points.filter_map(|(place, name)| Some((id(place)?, name))).collect() }
    });
    let outcome = Memo::new(move |_| (probing.scan.stage.get() == Stage::Done).then(|| state.get()));
    let verdict = switch(outcome, move |outcome| match outcome {
        Some(Bisection::TurnedAt(place)) => probing.commit(place).map(|commit| culprit(probing, commit)).into_any(),
        Some(Bisection::HoldsAtLast) => note(
            "The check is true at the last snapshot.",
            "There is nothing to find. To look further back, pin a snapshot at which it is false.".to_owned(),
        ),
        Some(Bisection::FailsAtFirst) => note(
            "The check is false at the first snapshot already.",
            "No turn from true to false was found. To look further, start from a snapshot at which it is true."
                .to_owned(),
        ),
        _ => ().into_any(),
    });
    (query_cards(probing, "Bisect", HINT, move || probing.bisect()), verdict).into_any()
}

fn culprit(probing: Probing, commit: CommitPoint) -> AnyView {
    let (app, session, snapshot) = (App::get(), Querying::get().session, commit.snapshot);
    let described = use_answer(Refresh::Never, move || Some(Commit { snapshot }));
    let inquiry = Memo::new(move |_| {
        let subject = subject(&session.read_value(), &app.route.read().handing, commit.time_ms);
        let scope = Scope { snapshot: Some(snapshot), ..Scope::default() };
        Some(Inquiry { topic: Topic::Comparison, scope, options: Vec::new(), subject })
    });
    let rows = move || {
        app.href(|route| {
            route.show(View::Diagnosis(Topic::Comparison));
            route.filter = None;
            (route.at, route.local.tab) = (Some(snapshot.to_string()), Some("rows".to_owned()));
        })
    };
    let (queries, commits) = untrack(|| (probing.values.read().len() as u64, probing.line.read().commits.len() as u64));
    view! {
        <div class="notice with-button verdict" role="status">
            <p><strong>{format!("The check turned false at snapshot {snapshot}. ")}</strong>{format!("It was committed at {} UTC, and the check is true at its parent.", time(commit.time_ms))}</p>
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
