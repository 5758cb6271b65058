//! The opening page: the form, named connections, a local folder, and the demo.

use icesonde_ui_model::commands::DEMO_QUESTIONS;
use icesonde_ui_model::route::{OpenTarget, Route};
use leptos::prelude::*;
use web_sys::Event;

use super::connect::{ConnectCard, ConnectionsCard};
use crate::net::local::LocalFolder;
use crate::net::site;
use crate::offline::{OfflineStatus, keep_sql, offline_status};
use crate::state::{App, DEMO_TABLES};
use crate::widgets::Card;

/// The view for when nothing is open, with each of the ways to open something.
#[component]
pub fn OpenView() -> impl IntoView {
    let has_launcher = site::launcher().is_some();
    let how_it_reads = if has_launcher {
        "Your browser reads the table through the launcher on this computer."
    } else {
        "Your browser reads the table directly from your storage, with no server in between."
    };
    let offline_card =
        move || (!has_launcher).then(|| view! { <OfflineCard status=offline_status().get() /> });
    view! {
        <main class="welcome" tabindex="0">
            <h1>"Look inside an Iceberg table"</h1>
            <p class="lead">
                "See its history, files and rows, learn why it is slow or bloated, and find the \
                 commit that broke it. "
                {how_it_reads}
            </p>
            <div class="ways">
                <ConnectCard />
                <div class="stack">
                    <ConnectionsCard />
                    <DemoCard />
                    <LocalFilesCard />
                    {offline_card}
                </div>
            </div>
        </main>
    }
}

fn demo_href() -> String {
    Route::opening(OpenTarget::at(DEMO_TABLES[0])).fragment()
}

/// Returns a link to the demo table, followed by the URL parameters that answer one question.
pub fn demo_question_href(parameters: &str) -> String {
    format!("{}&{parameters}", demo_href())
}

/// Links to the demo table, and to the views that answer some questions about it.
#[component]
fn DemoCard() -> impl IntoView {
    let questions = DEMO_QUESTIONS.iter().map(|&(question, parameters)| {
        view! {
            <li>
                <a href=demo_question_href(parameters)>{question}</a>
            </li>
        }
    });
    view! {
        <Card title="Try the demo">
            <p>
                "A month of a shop's orders, with small streaming files, a hot partition, \
                 deletes, a branch and a rollback."
            </p>
            <div class="actions">
                <a class="button primary" href=demo_href()>"Open the demo table"</a>
            </div>
            <ul class="questions">{questions.collect_view()}</ul>
        </Card>
    }
}

/// Says that files can be dropped on the page, and has the buttons that pick them instead.
#[component]
fn LocalFilesCard() -> impl IntoView {
    view! {
        <Card title="From this computer" class="drop">
            <p>
                "Drop a table's folder, a share bundle, or a Parquet, CSV or JSON Lines file, \
                 anywhere on this page. Nothing is uploaded."
            </p>
            <div class="actions">
                <OpenLocalButton text="Choose a folder" picks_folder=true />
                <OpenLocalButton text="Choose a file" picks_folder=false />
            </div>
        </Card>
    }
}

/// A button that picks a local file or folder, and opens it.
#[component]
fn OpenLocalButton(text: &'static str, picks_folder: bool) -> impl IntoView {
    let app = App::get();
    let open = move |event: Event| {
        if let Some(folder) = LocalFolder::take_picked(&event_target(&event)) {
            app.open_local(async { Ok(folder) });
        }
    };
    view! {
        <label class="button">
            {text}
            <input type="file" class="unseen" prop:webkitdirectory=picks_folder on:change=open />
        </label>
    }
}

/// Says what works with no network, and offers to fetch the SQL worker if that is missing.
#[component]
fn OfflineCard(status: OfflineStatus) -> impl IntoView {
    let text = match status {
        OfflineStatus::Impossible => {
            "Offline use is unavailable. It requires HTTPS or localhost, and a browser that allows \
             site data."
        }
        OfflineStatus::NotYet => "Saving Icesonde and the demo for offline use…",
        OfflineStatus::WithoutSql => {
            "The demo and local files now work offline. SQL will too, after your first query."
        }
        OfflineStatus::FetchingSql => "Downloading the SQL engine…",
        OfflineStatus::SqlFailed => {
            "The demo and local files work offline, but the SQL engine could not be downloaded."
        }
        OfflineStatus::Complete => "The demo, local files and SQL all work offline.",
    };
    let button_text = match status {
        OfflineStatus::WithoutSql => Some("Download the SQL engine"),
        OfflineStatus::SqlFailed => Some("Try again"),
        _ => None,
    };
    let button = button_text.map(|text| {
        view! {
            <div class="actions">
                <button on:click=|_| keep_sql()>{text}</button>
            </div>
        }
    });
    view! {
        <Card title="Offline">
            <p>{text}</p>
            {button}
        </Card>
    }
}
