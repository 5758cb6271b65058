//! The status bar at the foot of every page.

use icesonde_core::units::{bytes, count, counted};
use leptos::prelude::*;

use super::follow::CommitPace;
use super::trino::QueueStatus;
use crate::net::log::traffic;
use crate::net::site;
use crate::preferences::{switch_zone, zone};
use crate::state::{App, LoadState, TableState};

/// Says whether writing is on, which zone times are in, and how much has been read.
#[component]
pub fn StatusBar(
    /// The open table, if there is one.
    #[prop(optional)]
    table: Option<TableState>,
) -> impl IntoView {
    let metadata = table.map(|table| table.metadata.get_untracked());
    let moved_from = metadata
        .filter(|metadata| !metadata.location.starts_with("demo:"))
        .and_then(|metadata| metadata.info.moved_from);
    view! {
        <footer class="status-bar">
            <WritingStatus />
            <QueueStatus />
            {table.map(|_| view! { <CommitPace /> })}
            {moved_from.map(|recorded| view! { <MovedNotice recorded /> })}
            <span class="spacer"></span>
            <button
                class="quiet zone"
                title="Switch between UTC and local time"
                on:click=|_| switch_zone()
            >
                {move || format!("Times: {}", zone().name())}
            </button>
            {table.map(|table| view! { <LoadProgress table /> })}
            <TrafficButton />
        </footer>
    }
}

/// Says whether writing is on, with a button that turns it off.
#[component]
fn WritingStatus() -> impl IntoView {
    let writing = App::get().writing;
    let is_on_for_trino = Memo::new(move |_| writing.is_on_for_trino());
    move || {
        let is_on_for_page = writing.writable_catalog.read().is_some();
        if is_on_for_page || is_on_for_trino.get() {
            let text = if is_on_for_page {
                "Writing is on"
            } else {
                "Writing is on, through Trino"
            };
            view! {
                <span class="writing">
                    <strong>{text}</strong>
                    <button class="quiet" on:click=move |_| writing.set_enabled(false)>
                        "Turn off"
                    </button>
                </span>
            }
            .into_any()
        } else if writing.has_lapsed.get() {
            view! {
                <span role="status">"Read-only · writing turned off on leaving the connection"</span>
            }
            .into_any()
        } else if site::launcher().is_some_and(|launcher| launcher.has_upstreams) {
            view! { <span>"Read-only · your credentials stay in the launcher"</span> }.into_any()
        } else {
            view! { <span>"Read-only · keys stay in this browser tab"</span> }.into_any()
        }
    }
}

/// Says that the table is read from somewhere other than its `recorded` location.
#[component]
fn MovedNotice(recorded: String) -> impl IntoView {
    let title = format!(
        "The table's metadata gives its location as {recorded}. Icesonde looks for its files \
         relative to the metadata file that you opened."
    );
    view! {
        <span class="moved" title=title>
            "Files are read from this copy, not from "
            <span class="code">{recorded}</span>
        </span>
    }
}

/// Counts the manifests that have been read, with a bar and a Cancel button while they load.
#[component]
fn LoadProgress(table: TableState) -> impl IntoView {
    let is_running = Memo::new(move |_| table.load_state.get() == LoadState::Running);
    let controls = move || {
        (is_running.get() && table.pin.ok().is_some()).then(|| {
            view! {
                <progress
                    value=move || table.coverage.get().read
                    max=move || table.coverage.get().manifests.unwrap_or(1)
                    aria-label="Manifests read"
                ></progress>
                <button class="quiet" on:click=move |_| table.cancel()>"Cancel"</button>
            }
        })
    };
    view! {
        {controls}
        <span class="manifests" class:running=is_running>{move || manifests_text(table)}</span>
    }
}

/// Returns `None` until the manifest list has been read.
fn manifests_text(table: TableState) -> Option<String> {
    let coverage = table.coverage.get();
    let duration = match table.load_state.get() {
        LoadState::Running => String::new(),
        LoadState::Done { took_ms, .. } => format!(" in {:.2} s", took_ms as f64 / 1000.0),
        // Manifests that were being decoded still arrive, so a count here would disagree with the
        // views'.
        LoadState::Stopped(_) => return Some("Reading stopped ·".to_owned()),
    };
    let manifests = counted(coverage.manifests?.into(), "manifest");
    Some(format!(
        "{} / {manifests}{duration} ·",
        count(coverage.read.into())
    ))
}

/// Counts the requests and their bytes, and shows or hides the network panel.
#[component]
fn TrafficButton() -> impl IntoView {
    let shows_network = App::get().shows_network;
    let totals = move || {
        let traffic = traffic().get();
        let requests = counted(traffic.requests, "request");
        format!("{requests} · {}", bytes(traffic.bytes))
    };
    view! {
        <button
            class="quiet traffic"
            title="Requests since the page was loaded. Click to list them."
            aria-expanded=move || shows_network.get().to_string()
            on:click=move |_| shows_network.set(!shows_network.get_untracked())
        >
            {totals}
        </button>
    }
}
