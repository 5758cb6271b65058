//! Finds the commit at which a check changed.

use icesonde_core::SnapshotId;
use icesonde_core::selection::FileScope;
use icesonde_core::units::{count, counted, time};
use icesonde_protocol::diagnosis::{AnalysisRequest, Topic};
use icesonde_protocol::question::InspectCommit;
use icesonde_protocol::report::CommitPoint;
use icesonde_ui_model::probing::Bisection;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::probe::{ProbeControls, ProbeValues};
use super::range::use_range_start;
use crate::charts::{ProbeMark, SnapshotSpan, StripMarks};
use crate::state::{
    ProbeState, Probes, QueryState, Refresh, Router, ScanStage, TableState, table_identity,
    use_answer,
};
use crate::views::diagnosis::{DiagnosisSections, StatementNamesBar};
use crate::widgets::{Answered, Card, Facts, Note, Switch};

const HINT: &str = "Write a check: a query that returns one value, true or false. Bisect finds the \
    commit at which the result changed, in either direction. If the result changed more than once, \
    Bisect finds one of those commits, not necessarily the first.";

/// The Bisect view: a check's editor and, once it has run, the commit at which it turned.
#[component]
pub fn BisectView() -> impl IntoView {
    let probe = Probes::get().bisection;
    let table = TableState::get();
    let start = use_range_start();
    let bisection = Memo::new(move |_| {
        Bisection::next_step(probe.ancestry.read().commits.len(), &probe.verdicts())
    });

    StripMarks::provide(move || {
        let snapshot_at = |index| Some(probe.commit(index)?.snapshot);
        let span = match bisection.get() {
            Bisection::Try {
                between: (first, last),
                ..
            } if probe.scan.is_busy() => {
                SnapshotSpan::between(snapshot_at(first), snapshot_at(last))
            }
            _ => SnapshotSpan::between(start.get(), table.snapshot()),
        };
        StripMarks {
            span,
            points: probe_marks(probe),
        }
    });

    let outcome =
        Memo::new(move |_| (probe.scan.stage.get() == ScanStage::Done).then(|| bisection.get()));
    let verdict = move |outcome| match outcome {
        Some(Bisection::TurnedAt { index, value }) => probe
            .commit(index)
            .map(|commit| view! { <TurningCommit probe commit value /> })
            .into_any(),
        Some(Bisection::Unchanged(value)) => view! { <UnchangedNote value /> }.into_any(),
        _ => ().into_any(),
    };
    view! {
        <ProbeControls
            probe
            run_text="Bisect"
            hint=HINT
            staleness=Memo::new(move |_| probe.staleness(None))
            on_run=Callback::new(move |()| probe.bisect())
        />
        <Switch on=outcome children=verdict />
    }
}

/// Marks each snapshot where the check has a value, and the one where it is running.
fn probe_marks(probe: ProbeState) -> Vec<(SnapshotId, ProbeMark)> {
    let mut marks = Vec::new();
    for (index, is_true) in probe.verdicts() {
        if let Some(commit) = probe.commit(index) {
            let mark = if is_true {
                ProbeMark::True
            } else {
                ProbeMark::False
            };
            marks.push((commit.snapshot, mark));
        }
    }
    if let Some(commit) = probe.running_commit() {
        marks.push((commit.snapshot, ProbeMark::Running));
    }
    marks
}

/// Says that the check has the same `value` at both ends of the range.
#[component]
fn UnchangedNote(value: bool) -> impl IntoView {
    let title = if value {
        "The check is true at both ends."
    } else {
        "The check is false at both ends."
    };
    let text = format!(
        "The result may have changed and changed back. To look further, set From or To to a \
         snapshot at which the check is {}.",
        !value
    );
    view! { <Note title text /> }
}

/// The commit at which the check turned to `value`, with the checks made and what it changed.
#[component]
fn TurningCommit(probe: ProbeState, commit: CommitPoint, value: bool) -> impl IntoView {
    let router = Router::get();
    let session = QueryState::get().session;
    let snapshot = commit.snapshot;
    let report = use_answer(Refresh::Never, move || Some(InspectCommit { snapshot }));
    let request = Memo::new(move |_| {
        let route = router.route.read();
        Some(AnalysisRequest {
            topic: Topic::Comparison,
            scope: FileScope {
                snapshot: Some(snapshot),
                ..FileScope::default()
            },
            options: Vec::new(),
            identity: table_identity(
                &session.read_value(),
                &route.statement_target,
                commit.time_ms,
            ),
        })
    });

    let rows_href = move || {
        router.href(|route| {
            route.show(View::Diagnosis(Topic::Comparison));
            route.filter = None;
            route.at = Some(snapshot.to_string());
            route.parameters.tab = Some("rows".to_owned());
        })
    };
    let detail = format!(
        "The snapshot was committed at {} UTC, and the check is {} at its parent.",
        time(commit.time_ms),
        !value
    );
    let queries = probe.values.read_untracked().len() as u64;
    let commits = probe.ancestry.read_untracked().commits.len() as u64;
    let checks_caption = move || format!("{} of {}", count(queries), counted(commits, "snapshot"));
    view! {
        <div class="notice with-button verdict" role="status">
            <p>
                <strong>{format!("The check turned {value} at snapshot {snapshot}. ")}</strong>
                {detail}
            </p>
            <a class="button" href=rows_href>"Show changed rows"</a>
        </div>
        <div class="row halves">
            <Card title="Commit found" class="scrolls short">
                <Answered answer=report let:report>
                    <Facts facts=report.facts.clone() />
                    <Facts facts=report.summary.clone() />
                </Answered>
            </Card>
            <Card title="Snapshots checked" class="scrolls short" caption=checks_caption>
                <ProbeValues probe value_title="Check" />
            </Card>
        </div>
        <DiagnosisSections request />
        <StatementNamesBar />
    }
}
