//! What the user must know before trusting the figures below.

use icesonde_client::MetadataChoice;
use icesonde_core::coverage::LoadReport;
use icesonde_core::{Cause, SnapshotId, file_name};
use icesonde_protocol::cell::CellLink;
use icesonde_ui_model::units::{count, counted};
use leptos::prelude::*;

use super::extent::extent_notice;
use crate::session::OpenMetadata;
use crate::state::{App, FollowState, LoadState, TableState};
use crate::widgets::{note, problem};

/// How the metadata file was chosen, if that leaves any doubt.
fn choice(
    OpenMetadata {
        location, found, ..
    }: &OpenMetadata,
    is_following: bool,
) -> Option<AnyView> {
    let name = file_name(location);
    match found {
        MetadataChoice::Named
        | MetadataChoice::Pointed
        | MetadataChoice::Hinted {
            versions_past_hint: 0,
        } => None,
        // A writer moves the hint just after its commit.
        MetadataChoice::Hinted {
            versions_past_hint: 1,
        } if is_following => None,
        MetadataChoice::Hinted { versions_past_hint } => Some(note(
            "The version hint is stale.",
            format!(
                "It is {} behind {name}, which was opened.",
                counted(*versions_past_hint, "version")
            ),
        )),
        MetadataChoice::HighestVersion => Some(note(
            "There is no usable version hint.",
            format!("{name} was opened, as it has the highest number."),
        )),
        MetadataChoice::Guessed { rivals } => {
            let rivals = if rivals.is_empty() {
                String::new()
            } else {
                format!(" It could also be {}.", rivals.join(" or "))
            };
            let advice = "To be sure, open the metadata location that the table's catalog gives.";
            Some(note(
                "This version is a guess.",
                format!(
                    "{name} has the highest number, but may never have been committed.{rivals} {advice}"
                ),
            ))
        }
    }
}

pub fn notices(table: TableState) -> AnyView {
    // While the next snapshot loads, the last one is still on show, and so is what was wrong with it.
    let outcome = Memo::new(move |last: Option<&(LoadState, Option<SnapshotId>)>| {
        match (table.loading.get(), last) {
            (LoadState::Running, Some(last))
                if last.1 == table.snapshot()
                    && table.pin.ok().is_some_and(|pin| pin.snapshot != last.1) =>
            {
                last.clone()
            }
            (loading, _) => (loading, table.snapshot()),
        }
    });
    let again = move |text| view! { <button on:click=move |_| table.load()>{text}</button> };
    let reading = move || {
        match outcome.get().0 {
        _ if table.pin.ok().is_none() => ().into_any(),
        LoadState::Running => ().into_any(),
        LoadState::Stopped(stop) if stop.cause == Cause::Cancelled => view! {
            <div class="notice warning with-button" role="status">
                <p><strong>"Reading was cancelled. "</strong>"The figures cover only the manifests that were read."</p>
                {again("Read the rest")}
            </div>
        }
        .into_any(),
        LoadState::Stopped(stop) => view! { {problem(&stop)}<p>{again("Read again")}</p> }.into_any(),
        LoadState::Done { report, .. } => {
            let warnings = report
                .warnings
                .iter()
                .map(|text| note("The metadata disagrees with itself.", text.clone()))
                .collect_view();
            (extent_notice(&report), unreadable(&report, again("Try again").into_any()), warnings).into_any()
        }
    }
    };
    let (is_dismissed, is_following) = (RwSignal::new(false), FollowState::get().is_on);
    let choice = move || {
        choice(&table.metadata.read(), is_following.get()).map(|note| {
            view! {
                <div class="dismissible" hidden=is_dismissed>
                    {note}
                    <button class="quiet" aria-label="Dismiss" on:click=move |_| is_dismissed.set(true)>"×"</button>
                </div>
            }
        })
    };
    (
        earlier_version(file_name(&table.metadata.read_untracked().location)),
        choice,
        reading,
    )
        .into_any()
}

fn earlier_version(name: &str) -> Option<AnyView> {
    let mut route = App::get().route.get_untracked();
    route.follow(CellLink::Metadata(route.later.clone()?));
    let notice = view! {
        <div class="notice warning with-button" role="status">
            <p><strong>"This is an earlier version of the table. "</strong>"Every view shows it as "{name.to_owned()}" left it."</p>
            <a class="button" href=route.fragment()>"Back to the later version"</a>
        </div>
    };
    Some(notice.into_any())
}

fn unreadable(report: &LoadReport, again: AnyView) -> Option<AnyView> {
    let (first, others) = report.problems.split_first()?;
    let failed = report.failed as usize;
    if report
        .problems
        .iter()
        .all(|one| one.cause == Cause::NotCovered)
    {
        return Some(problem(first));
    }
    let headline = match report.coverage.manifests {
        None => {
            "This snapshot's manifest list could not be read, so its files are unknown.".to_owned()
        }
        Some(all) => format!(
            "{} of {} could not be read. The figures leave those out.",
            count(failed as u64),
            counted(all.into(), "manifest")
        ),
    };
    let summary = if failed > report.problems.len() {
        format!("The next {}", others.len())
    } else {
        format!("{} more", others.len())
    };
    let more = (!others.is_empty())
        .then(|| view! { <details><summary>{summary}</summary>{others.iter().map(problem).collect_view()}</details> });
    Some(view! { <section class="unreadable"><header><strong>{headline}</strong>{again}</header>{problem(first)}{more}</section> }.into_any())
}
