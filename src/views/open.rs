//! The opening page: the form, named connections, a local folder, and the demo.

use icesonde_ui_model::commands::DEMO_QUESTIONS;
use icesonde_ui_model::route::{OpenTarget, Route};
use leptos::prelude::*;
use web_sys::{Event, HtmlInputElement};

use super::connect::{connect_card, connections_card};
use crate::net::local::LocalFolder;
use crate::offline::{OfflineStatus, keep_sql, kept};
use crate::state::{App, DEMO_TABLES};
use crate::widgets::Card;

pub fn open_view() -> AnyView {
    let (app, demo) = (
        App::get(),
        Route::opening(OpenTarget::at(DEMO_TABLES[0])).fragment(),
    );
    let questions = DEMO_QUESTIONS.map(|(question, more)| {
        view! { <li><a href=demo_href(more)>{question}</a></li> }.into_any()
    });
    view! {
        <main class="welcome" tabindex="0">
            <h1>"Look inside an Iceberg table"</h1>
            <p class="lead">
                "See its history, files and rows, learn why it is slow or bloated, and find the commit that broke it. "
                "This tab reads it straight from your storage, with no server in between."
            </p>
            <div class="ways">
                {connect_card()}
                <div class="stack">
                    {connections_card()}
                    <Card title="Try the demo">
                        <p>"A month of a shop's orders, with small streaming files, a hot partition, deletes, a branch and a rollback."</p>
                        <div class="actions"><a class="button primary" href=demo>"Open the demo table"</a></div>
                        <ul class="questions">{Vec::from(questions)}</ul>
                    </Card>
                    <Card title="From this computer" class="drop">
                        <p>"Drop a table's folder, a share bundle, or a Parquet, CSV or JSON Lines file, anywhere on this page. Nothing is uploaded."</p>
                        <div class="actions">{picker(app, "Choose a folder", true)}{picker(app, "Choose a file", false)}</div>
                    </Card>
                    {offline_card}
                </div>
            </div>
        </main>
    }
    .into_any()
}

pub fn demo_href(parameters: &str) -> String {
    format!(
        "{}&{parameters}",
        Route::opening(OpenTarget::at(DEMO_TABLES[0])).fragment()
    )
}

fn offline_card() -> AnyView {
    let (text, action) = match kept().get() {
        OfflineStatus::Impossible => (
            "This page cannot be kept here. That takes HTTPS or localhost, and a browser that may store site data.",
            None,
        ),
        OfflineStatus::NotYet => ("Keeping a copy of this page and the demo…", None),
        OfflineStatus::WithoutSql => (
            "The demo and local files now work with no network. SQL does too once it has been used.",
            Some("Fetch the SQL engine now"),
        ),
        OfflineStatus::FetchingSql => ("Fetching the SQL engine…", None),
        OfflineStatus::SqlFailed => (
            "The demo and local files work with no network, but the SQL engine could not be fetched.",
            Some("Try again"),
        ),
        OfflineStatus::Whole => (
            "The demo, local files and SQL all work with no network.",
            None,
        ),
    };
    let action =
        action.map(|label| view! { <div class="actions"><button on:click=|_| keep_sql()>{label}</button></div> });
    view! { <Card title="Offline"><p>{text}</p>{action}</Card> }.into_any()
}

fn picker(app: App, text: &'static str, is_folder: bool) -> AnyView {
    let open = move |event: Event| {
        let input: HtmlInputElement = event_target(&event);
        if let Some(folder) = input.files().map(|files| LocalFolder::picked(&files)) {
            input.set_value("");
            app.open_local(async { Ok(folder) });
        }
    };
    view! { <label class="button">{text}<input type="file" class="unseen" prop:webkitdirectory=is_folder on:change=open /></label> }.into_any()
}
