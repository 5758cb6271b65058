//! What the user must know before trusting a table's figures.

use std::sync::Arc;

use icesonde_client::MetadataChoice;
use icesonde_core::coverage::LoadReport;
use icesonde_core::units::{count, counted};
use icesonde_core::{Cause, SnapshotId, file_name};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::diagnosis::Topic;
use icesonde_ui_model::names::folder_of_same_name;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::extent::ExtentNotice;
use super::siblings::sibling_tables;
use crate::state::{App, FollowState, LoadState, QueryState, Router, TableState};
use crate::widgets::{Caution, Note, ProblemNotice};

/// The notices about which version of the table is open, and how much of it could be read.
#[component]
pub fn TableNotices() -> impl IntoView {
    view! {
        <EarlierVersionNotice />
        <MetadataChoiceNotice />
        <SameNameNotice />
        <NessieNotice />
        <LoadNotices />
    }
}

/// Leads back from a version that was opened through the metadata log. Otherwise it draws nothing.
#[component]
fn EarlierVersionNotice() -> impl IntoView {
    let mut route = Router::get().route.get_untracked();
    route.follow_link(CellLink::Metadata(route.later_version.clone()?));
    let name = file_name(&TableState::get().metadata.read_untracked().location).to_owned();
    Some(view! {
        <div class="notice warning with-button" role="status">
            <p>
                <strong>"This is an earlier version of the table. "</strong>
                "Every view shows the table as of " {name} "."
            </p>
            <a class="button" href=route.fragment()>"Back to the later version"</a>
        </div>
    })
}

/// Says how the metadata file was chosen, if that leaves any doubt. It can be dismissed.
#[component]
fn MetadataChoiceNotice() -> impl IntoView {
    let metadata = TableState::get().metadata;
    let is_following = FollowState::get().is_on;
    let is_dismissed = RwSignal::new(false);
    move || {
        let metadata = metadata.read();
        let name = file_name(&metadata.location);
        let is_following = is_following.get();
        let (title, text) = match &metadata.choice {
            MetadataChoice::Named | MetadataChoice::Pointed => return None,
            MetadataChoice::Hinted { versions_past_hint } => {
                // A writer moves the hint just after its commit.
                let expected_lag = if is_following { 1 } else { 0 };
                if *versions_past_hint <= expected_lag {
                    return None;
                }
                let lag = counted(*versions_past_hint, "version");
                (
                    "The version hint is stale.",
                    format!("The hint is {lag} behind {name}, which was opened."),
                )
            }
            MetadataChoice::HighestVersion => (
                "There is no usable version hint.",
                format!("{name} was opened, because it has the highest version number."),
            ),
            MetadataChoice::Guessed { rivals } => (
                "This metadata version is a guess.",
                guess_text(name, rivals),
            ),
        };
        Some(view! {
            <div class="dismissible" hidden=is_dismissed>
                <Note title text />
                <button class="quiet" aria-label="Dismiss" on:click=move |_| is_dismissed.set(true)>
                    "×"
                </button>
            </div>
        })
    }
}

/// Warns that the table may have moved, as it does when Trino replaces it.
#[component]
fn SameNameNotice() -> impl IntoView {
    let app = App::get();
    let source = QueryState::get().session.read_value().source.clone();
    let source = StoredValue::new_local(source);
    let other_folder = Memo::new(move |_| {
        app.tree.listed.track();
        let source = source.read_value();
        let tables = source
            .catalog
            .iter()
            .flat_map(|catalog| catalog.known_tables());
        let mut folders = Vec::from_iter(tables.map(|table| table.location));
        if let Some(siblings) = sibling_tables(app) {
            folders.extend_from_slice(&siblings.locations);
        }
        let other = folder_of_same_name(&source.known.location, &folders)?;
        Some(file_name(other).to_owned())
    });
    move || {
        let text = format!(
            "If the table was replaced or created again, it may now be in {}. The inventory shows \
             which folder has the later commit.",
            other_folder.get()?
        );
        Some(view! { <Note title="Another folder has this table's name." text /> })
    }
}

/// Explains why a table in Nessie has one commit, in the views that are about its history.
#[component]
fn NessieNotice() -> impl IntoView {
    let is_nessie = App::get()
        .tree
        .browsed
        .get_untracked()
        .is_some_and(|catalog| catalog.client.is_nessie());
    let is_about_history = Router::get().select(|route| {
        matches!(
            route.view,
            View::Overview
                | View::History
                | View::Bisect
                | View::Trace
                | View::Chart
                | View::Diagnosis(Topic::Comparison | Topic::Retention | Topic::Writers)
        )
    });
    let text = "Nessie keeps earlier snapshots as commits of the whole catalog. To see one, add \
        its branch, tag or commit to the table's name, as in db.`orders@etl`.";
    move || {
        (is_nessie && is_about_history.get())
            .then(|| view! { <Note title="Nessie exposes only one snapshot of a table." text /> })
    }
}

fn guess_text(name: &str, rivals: &[String]) -> String {
    let rivals = if rivals.is_empty() {
        String::new()
    } else {
        format!(" The current file could also be {}.", rivals.join(" or "))
    };
    let advice = "To be sure, open the metadata location that the table's catalog gives.";
    format!(
        "{name} has the highest version number, but may never have been committed.{rivals} {advice}"
    )
}

#[derive(Clone, PartialEq)]
struct ShownLoad {
    state: LoadState,
    snapshot: Option<SnapshotId>,
}

/// Says that the reading of the manifests stopped, or what it left out or found wrong.
#[component]
fn LoadNotices() -> impl IntoView {
    let table = TableState::get();
    // While the next snapshot loads, the last one is still on show, and so is what was wrong with
    // it.
    let shown = Memo::new(move |last: Option<&ShownLoad>| {
        let state = table.load_state.get();
        let snapshot = table.snapshot();
        if state == LoadState::Running
            && let Some(last) = last
            && last.snapshot == snapshot
            && table
                .pin
                .ok()
                .is_some_and(|pinned| pinned.snapshot != snapshot)
        {
            return last.clone();
        }
        ShownLoad { state, snapshot }
    });
    move || match shown.get().state {
        _ if table.pin.ok().is_none() => ().into_any(),
        LoadState::Running => ().into_any(),
        LoadState::Stopped(problem) if problem.cause == Cause::Cancelled => view! {
            <div class="notice warning with-button" role="status">
                <p>
                    <strong>"Reading was cancelled. "</strong>
                    "The figures cover only the manifests that were read."
                </p>
                <LoadButton text="Read remaining manifests" />
            </div>
        }
        .into_any(),
        LoadState::Stopped(problem) => view! {
            <ProblemNotice problem />
            <p>
                <LoadButton text="Read again" />
            </p>
        }
        .into_any(),
        LoadState::Done { report, .. } => view! { <LoadReportNotices report /> }.into_any(),
    }
}

/// A button that reads what is missing of the pinned snapshot.
#[component]
fn LoadButton(text: &'static str) -> impl IntoView {
    let table = TableState::get();
    view! { <button on:click=move |_| table.load()>{text}</button> }
}

/// What a finished load left out, could not read, or found to be inconsistent.
#[component]
fn LoadReportNotices(report: Arc<LoadReport>) -> impl IntoView {
    let warnings = report.warnings.iter().map(|text| {
        view! { <Note title="The table's metadata is inconsistent." text=text.clone() /> }
    });
    view! {
        <ExtentNotice report=report.clone() />
        <UnreadableManifests report=report.clone() />
        {warnings.collect_view()}
    }
}

/// Counts the manifests that could not be read, and says why. It draws nothing if all could be.
#[component]
fn UnreadableManifests(report: Arc<LoadReport>) -> impl IntoView {
    let (first, others) = report.problems.split_first()?;
    let problem = first.clone();
    if report
        .problems
        .iter()
        .all(|problem| problem.cause == Cause::NotCovered)
    {
        return Some(view! { <ProblemNotice problem /> }.into_any());
    }

    if report.coverage.manifests.is_none() && problem.cause == Cause::Unsupported {
        return Some(view! { <Caution problem /> }.into_any());
    }

    let failed = report.failed as usize;
    let headline = match report.coverage.manifests {
        None => {
            "This snapshot's manifest list could not be read, so its files are unknown.".to_owned()
        }
        Some(manifests) => format!(
            "{} of {} could not be read. The figures exclude their files.",
            count(failed as u64),
            counted(manifests.into(), "manifest")
        ),
    };
    let more = (!others.is_empty()).then(|| {
        let summary = if failed > report.problems.len() {
            format!("The next {} errors", others.len())
        } else {
            format!("{} more", others.len())
        };
        let notices = others
            .iter()
            .map(|problem| view! { <ProblemNotice problem=problem.clone() /> });
        view! {
            <details>
                <summary>{summary}</summary>
                {notices.collect_view()}
            </details>
        }
    });
    let section = view! {
        <section class="unreadable">
            <header>
                <strong>{headline}</strong>
                <LoadButton text="Try again" />
            </header>
            <ProblemNotice problem />
            {more}
        </section>
    };
    Some(section.into_any())
}
