//! Ranks the tables of a catalog by their need of upkeep.

use icesonde_core::Result;
use icesonde_core::units::counted;
use icesonde_protocol::diagnosis::{HealthReport, Topic};
use icesonde_ui_model::names::display_name;
use icesonde_ui_model::ranking::{RankedTable, maintenance_script, unlisted_text};
use icesonde_ui_model::route::{Route, StatementTarget, View};
use leptos::prelude::*;

use super::finding::SeverityBadge;
use super::handoff::{CatalogNameInput, EngineChoices, use_engine};
use crate::preferences::zone;
use crate::state::{App, Ranking, RankingCandidates, RankingStage, Router};
use crate::views::trino::QueueCard;
use crate::widgets::{
    Card, EmptyState, LatestProblem, Note, Paragraph, ProgressBar, ProgressCount, SHOWN_AT_ONCE,
    ShowMore, Switch, save_file,
};

/// Gives what `read` finds in the latest ranking, and tracks that.
fn with_ranking<T>(app: App, read: impl FnOnce(&Ranking) -> T) -> Option<T> {
    app.ranking.latest.read().as_ref().map(read)
}

/// Returns the route's engine and catalog name, without the name that was typed for one table.
fn for_any_table(route: &Route) -> StatementTarget {
    route.statement_target.for_any_table()
}

/// Offers to rank some tables, and lists them as they are examined.
#[component]
pub fn RankingCard(candidates: RankingCandidates) -> impl IntoView {
    let app = App::get();
    let router = app.router;
    let candidates = StoredValue::new(candidates);
    let stage = Memo::new(move |_| {
        let is_of_these = |ranking: &Ranking| ranking.candidates == *candidates.read_value();
        with_ranking(app, |ranking| is_of_these(ranking).then_some(ranking.stage))?
    });
    let start = move || {
        let statement_target = router.route.with_untracked(for_any_table);
        app.ranking.start(candidates.get_value(), statement_target);
    };

    // The statements hold the catalog's name, so a new name starts the ranking again.
    let catalog_name = router.select(|route| route.statement_target.catalog.clone());
    Effect::new(move || {
        let name = catalog_name.get();
        let is_renamed = untrack(|| {
            stage.get().is_some()
                && with_ranking(app, |ranking| ranking.catalog_name != name) == Some(true)
        });
        if is_renamed {
            start();
        }
    });

    let progress = ArcSignal::derive(move || {
        let progress = with_ranking(app, |ranking| ProgressCount {
            done: ranking.ranked.len() as u32,
            total: ranking.table_count,
        });
        progress.unwrap_or_default()
    });
    let on_cancel = Callback::new(move |()| app.ranking.cancel());
    let control = move || {
        if stage.get() == Some(RankingStage::Running) {
            view! { <ProgressBar progress=progress.clone() on_cancel /> }.into_any()
        } else {
            view! { <button on:click=move |_| start()>"Rank the tables"</button> }.into_any()
        }
    };
    let ranked = Signal::derive(move || {
        let is_complete = stage.get() == Some(RankingStage::Complete);
        is_complete.then(|| with_ranking(app, |ranking| ranking.ranked.clone()))?
    });
    let queue_card = match candidates.get_value() {
        RankingCandidates::Catalog(catalog) => Some(view! { <QueueCard catalog ranked /> }),
        RankingCandidates::Locations(_) => None,
    };
    view! {
        <Card title="Tables that need maintenance" class="ranking">
            <div class="notice with-button offer">
                <p>
                    "Ranking lists every namespace, and reads each table's metadata file and \
                     current manifests. It reads no file footers, storage listings or earlier \
                     snapshots."
                </p>
                {control}
            </div>
            <Switch on=stage let:stage>
                {stage.map(|stage| view! { <RankingResults stage /> })}
            </Switch>
        </Card>
        {queue_card}
    }
}

/// The tables that have been examined so far, after a note of any that are missing.
#[component]
fn RankingResults(stage: RankingStage) -> impl IntoView {
    let app = App::get();
    let total = Memo::new(move |_| with_ranking(app, |ranking| ranking.ranked.len()).unwrap_or(0));
    let unlisted = Memo::new(move |_| with_ranking(app, |ranking| ranking.unlisted).unwrap_or(0));
    if stage == RankingStage::Complete && total.get_untracked() + unlisted.get_untracked() == 0 {
        return view! { <EmptyState text="No tables were found." /> }.into_any();
    }

    let cancelled_note = (stage == RankingStage::Cancelled).then(|| {
        view! {
            <Note title="Cancelled." text="Some tables were not checked, so no SQL is offered." />
        }
    });
    let unlisted_note = move || {
        let text = unlisted_text(unlisted.get());
        (unlisted.get() > 0).then(|| view! { <Note title="Some tables may be missing." text /> })
    };
    let script_bar = (stage == RankingStage::Complete).then(|| view! { <MaintenanceScriptBar /> });
    let shown = RwSignal::new(app.ranking.shown.get_untracked().max(SHOWN_AT_ONCE));
    Effect::new(move || app.ranking.shown.set(shown.get()));
    let tables = move || {
        let first =
            |ranking: &Ranking| Vec::from_iter(ranking.ranked.iter().take(shown.get()).cloned());
        with_ranking(app, first).unwrap_or_default()
    };
    let started = move || {
        let started_ms = with_ranking(app, |ranking| ranking.started_ms)?;
        let time = zone().time_as(started_ms, "%-d %b %H:%M");
        Some(format!("The ranking began on {time}. "))
    };
    view! {
        {cancelled_note}
        {unlisted_note}
        {script_bar}
        <table class="plain">
            <thead>
                <tr>
                    <th>"Table"</th>
                    <th>"Findings"</th>
                </tr>
            </thead>
            <tbody>
                <For each=tables key=|table| table.entry.location.clone() let:table>
                    <RankedRow table />
                </For>
            </tbody>
        </table>
        <ShowMore shown total />
        <p class="hint">
            {started}
            "Tables that cannot be opened come first, then broken tables, then the others by how \
             much their fixes would save."
        </p>
    }
    .into_any()
}

/// Saves the statements that are due for all the tables, as one script for the chosen engine.
#[component]
fn MaintenanceScriptBar() -> impl IntoView {
    let app = App::get();
    let engine = use_engine();
    let failure = RwSignal::new(None);
    let save = move |_| {
        let engine = engine.get_untracked();
        let script = |ranking: &Ranking| {
            maintenance_script(
                &ranking.ranked,
                ranking.unlisted,
                engine,
                ranking.started_ms,
            )
        };
        let text = untrack(|| with_ranking(app, script)).unwrap_or_default();
        let file_name = format!("upkeep-{}.sql", engine.name().to_lowercase());
        failure.set(save_file(text.as_bytes(), &file_name).err());
    };
    view! {
        <div class="handing">
            <EngineChoices current=engine />
            <CatalogNameInput />
            <button on:click=save>"Download maintenance SQL"</button>
        </div>
        <LatestProblem problem=failure />
    }
}

/// One table's findings, with a link to its Health view.
#[component]
fn RankedRow(table: RankedTable) -> impl IntoView {
    let router = Router::get();
    let partly_read = table.unread.map(|problem| {
        let text = format!("Only partly read, because {}.", problem.detail);
        view! { <Paragraph class="failed" text /> }
    });

    let target = table.target;
    let href = move || {
        let mut route = Route::opening(target.clone());
        route.view = View::Diagnosis(Topic::Health);
        route.statement_target = router.route.with(for_any_table);
        route.fragment()
    };
    view! {
        <tr>
            <td>
                <a href=href title=table.name.clone()>{display_name(&table.name).to_owned()}</a>
                " "
                {table.is_guessed.then(|| view! { <span class="badge warning">"guess"</span> })}
            </td>
            <td>
                <FindingTitles report=table.health />
                {partly_read}
            </td>
        </tr>
    }
}

/// A line for each of a table's findings, or one that says why there are none.
#[component]
fn FindingTitles(report: Result<HealthReport>) -> impl IntoView {
    match report {
        Err(problem) => {
            let text = format!("{}: {}.", problem.cause.title(), problem.detail);
            view! { <Paragraph class="failed" text /> }.into_any()
        }
        Ok(report) if report.findings.is_empty() => {
            let checks = counted(report.passed.len() as u64, "check");
            view! { <Paragraph class="hint" text=format!("{checks} passed") /> }.into_any()
        }
        Ok(report) => {
            let lines = report.findings.into_iter().map(|finding| {
                view! {
                    <p>
                        <SeverityBadge severity=finding.severity />
                        {finding.title}
                        <span class="gain">{finding.gain}</span>
                    </p>
                }
            });
            lines.collect_view().into_any()
        }
    }
}
