//! Examines every table of a catalog, one after another.

use icesonde_protocol::diagnosis::Topic;
use icesonde_ui_model::ranking::{RankedTable, script};
use icesonde_ui_model::route::{Route, StatementTarget, View};
use icesonde_ui_model::units::{bytes, counted};
use leptos::prelude::*;

use super::blocks::{paragraph, progress};
use super::finding::harm_badge;
use super::handoff::{catalog_field, engines};
use crate::now_ms;
use crate::state::{App, RankingCandidates, TaskSlot};
use crate::widgets::{Card, empty, note, problem, save};

#[derive(Clone, Default)]
struct RankingState {
    ranked: Vec<RankedTable>,
    /// None until they have been listed.
    tables: Option<u32>,
    /// Namespaces and folders that were not looked into.
    unlisted: usize,
}

pub fn ranking(candidates: RankingCandidates) -> AnyView {
    let (app, task, is_running, state) = (
        App::get(),
        TaskSlot::new(),
        RwSignal::new(false),
        RwSignal::new(None::<RankingState>),
    );
    let (candidates, catalog) = (
        StoredValue::new(candidates),
        app.select(|route| route.handing.catalog.clone()),
    );
    let start = move || {
        let (candidates, handing) = (
            candidates.get_value(),
            StatementTarget {
                table: None,
                ..app.route.read_untracked().handing.clone()
            },
        );
        is_running.set(true);
        state.set(Some(RankingState::default()));
        task.start(async move {
            let (entries, unlisted) = candidates.list().await;
            state.set(Some(RankingState {
                ranked: Vec::new(),
                tables: Some(entries.len() as u32),
                unlisted,
            }));
            for entry in entries {
                let table = candidates.rank(&entry, &handing).await;
                table.insert_into(&mut state.write().get_or_insert_default().ranked);
            }
            is_running.set(false);
        });
    };
    // The statements hold the catalog's name.
    Effect::watch(
        move || catalog.get(),
        move |_, _, _| state.read_untracked().is_some().then(start),
        false,
    );
    let done = move || {
        state
            .read()
            .as_ref()
            .map_or((0, None), |state| (state.ranked.len() as u32, state.tables))
    };
    let cancel = move || {
        task.cancel();
        is_running.set(false);
    };
    let control = move || match is_running.get() {
        true => progress(done, cancel),
        false => view! { <button on:click=move |_| start()>"Rank the tables"</button> }.into_any(),
    };
    let results = move || state.get().map(|state| results(state, is_running.get()));
    view! {
        <Card title="Tables by need" class="ranking">
            <div class="handing">{catalog_field()}</div>
            <div class="notice with-button offer">
                <p>"This lists every namespace, and reads each table's metadata file and current manifests. It reads no footer, listing or earlier snapshot."</p>
                {control}
            </div>
            {results}
        </Card>
    }
    .into_any()
}

fn row(table: &RankedTable) -> AnyView {
    let (app, place) = (App::get(), table.place.clone());
    let href = move || {
        let handing = StatementTarget {
            table: None,
            ..app.route.read().handing.clone()
        };
        Route {
            view: View::Diagnosis(Topic::Health),
            handing,
            ..Route::opening(place.clone())
        }
        .fragment()
    };
    let findings = match &table.checkup {
        Err(failure) => vec![paragraph(
            "failed",
            format!("{}: {}.", failure.cause.title(), failure.detail),
        )],
        Ok(checkup) if checkup.findings.is_empty() => {
            vec![paragraph(
                "hint",
                format!(
                    "Nothing found in {}",
                    counted(checkup.passed.len() as u64, "check")
                ),
            )]
        }
        Ok(checkup) => checkup
            .findings
            .iter()
            .map(|own| view! { <p>{harm_badge(own.harm)}{own.title.clone()}</p> }.into_any())
            .collect(),
    };
    let score = table
        .checkup
        .as_ref()
        .ok()
        .and_then(|checkup| checkup.amoro_score)
        .map_or("–".to_owned(), |score| score.to_string());
    view! {
        <tr>
            <td><a href=href>{table.name.clone()}</a>" "{table.is_guessed.then(|| view! { <span class="badge warning">"guess"</span> })}</td>
            <td>{findings}{table.unread.as_ref().map(|why| paragraph("failed", format!("Only partly read, as {}.", why.detail)))}</td>
            <td class="numeric">{if table.effect() > 0 { bytes(table.effect()) } else { "–".to_owned() }}</td>
            <td class="numeric">{score}</td>
        </tr>
    }
    .into_any()
}

fn results(state: RankingState, is_running: bool) -> AnyView {
    if state.tables == Some(0) && state.unlisted == 0 {
        return empty("There is no table here.");
    }
    let rows = Vec::from_iter(state.ranked.iter().map(row));
    let unseen = state
        .tables
        .map(|all| u64::from(all) - state.ranked.len() as u64);
    let gaps = [
        (!is_running && unseen != Some(0)).then(|| {
            note(
                "Cancelled.",
                "Not every table was examined, so there is no script.".to_owned(),
            )
        }),
        (state.unlisted > 0).then(|| {
            note(
                "Some tables may be missing.",
                format!(
                    "{} of the namespaces and folders could not be listed.",
                    state.unlisted
                ),
            )
        }),
    ];
    let export = (unseen == Some(0)).then(|| {
        let ((engine, choice), failure) = (engines(), RwSignal::new(None));
        let download = move |_| {
            let (text, name) = (script(&state.ranked, engine.get_untracked(), now_ms()), engine.get_untracked().name().to_lowercase());
            failure.set(save(text.as_bytes(), &format!("upkeep-{name}.sql")).err());
        };
        view! { <div class="handing">{choice}<button on:click=download>"Save the due statements"</button></div>{move || failure.read().as_ref().map(problem)} }.into_any()
    });
    view! {
        {Vec::from_iter(gaps.into_iter().flatten().chain(export))}
        <table class="plain">
            <thead><tr><th>"Table"</th><th>"Findings"</th><th class="numeric">"Effect"</th><th class="numeric">"Amoro score"</th></tr></thead>
            <tbody>{rows}</tbody>
        </table>
        <p class="hint">"Effect is the bytes that the fixes would free, or save on a full scan, with each file opened counted as 4 MiB."</p>
    }
    .into_any()
}
