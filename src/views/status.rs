use icesonde_ui_model::units::{bytes, count, counted};
use leptos::prelude::*;

use super::follow::follow_status;
use crate::net::log::traffic;
use crate::preferences::{switch_zone, zone};
use crate::state::{App, LoadState, TableState};

/// With a table comes its recorded location, if it is read as moved.
pub fn status_bar(table: Option<(TableState, Option<String>)>) -> AnyView {
    let (traffic, shows_network) = (traffic(), App::get().shows_network);
    let traffic = move || {
        format!(
            "{} · {}",
            counted(traffic.get().requests, "request"),
            bytes(traffic.get().bytes)
        )
    };
    let (table, moved_from) = table.unzip();
    let moved = moved_from.flatten().map(|recorded| {
        let title = format!("The table says that it is at {recorded}. Its files are looked for beside the metadata file that was opened.");
        view! { <span class="moved" title=title>"Read as moved from "<span class="code">{recorded}</span></span> }
    });
    view! {
        <footer class="status-bar">
            {super::change::mode}
            {table.map(|_| follow_status())}
            {moved}
            <span class="spacer"></span>
            <button class="quiet zone" title="Switch between UTC and this computer's zone" on:click=|_| switch_zone()>{move || format!("Times: {}", zone().name())}</button>
            {table.map(progress)}
            <button class="quiet traffic" title="Since the page was loaded. Click to list them." aria-expanded=move || shows_network.get().to_string() on:click=move |_| shows_network.set(!shows_network.get_untracked())>{traffic}</button>
        </footer>
    }
    .into_any()
}

fn progress(table: TableState) -> AnyView {
    let is_running = Memo::new(move |_| table.loading.get() == LoadState::Running);
    let manifests = move || {
        let coverage = table.coverage.get();
        let took = match table.loading.get() {
            LoadState::Done { took_ms, .. } => format!(" in {:.2} s", took_ms as f64 / 1000.0),
            // Manifests that were being decoded still arrive, so a count here would disagree with the views'.
            LoadState::Stopped(_) => return Some("Reading stopped ·".to_owned()),
            LoadState::Running => String::new(),
        };
        coverage.manifests.map(|all| {
            format!(
                "{} / {}{took} ·",
                count(coverage.read.into()),
                counted(all.into(), "manifest")
            )
        })
    };
    let controls = move || {
        let (read, all) = (
            move || table.coverage.get().read,
            move || table.coverage.get().manifests.unwrap_or(1),
        );
        view! {
            <progress value=read max=all aria-label="Manifests read"></progress>
            <button class="quiet" on:click=move |_| table.cancel()>"Cancel"</button>
        }
    };
    view! {
        {move || (is_running.get() && table.pin.ok().is_some()).then(controls)}
        <span class="manifests" class:running=is_running>{manifests}</span>
    }
    .into_any()
}
