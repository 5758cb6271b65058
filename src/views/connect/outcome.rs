//! Tells the user how the opening of a table or a catalog goes.

use icesonde_client::settings::saved::AuthKind;
use icesonde_client::settings::{AZURE_ENDPOINT, ENDPOINT, GOOGLE_ENDPOINT, URI, WAREHOUSE};
use icesonde_client::{Address, AddressScheme};
use icesonde_core::{Cause, FileType, Problem};
use icesonde_ui_model::route::Route;
use icesonde_ui_model::secret_store::MissingInput;
use leptos::prelude::*;

use crate::state::{App, OpenState, Router};
use crate::views::change::set_warehouse;
use crate::widgets::{Note, ProblemNotice};

const CHECK_ADDRESSES: &str = "Secrets are not stored in links, or in connections saved without \
    them. First check that you trust the addresses above.";

/// What there is to say about the opening.
pub enum OpenOutcome {
    /// Nothing is being opened, or it has opened.
    Nothing,
    /// It is under way.
    Opening,
    /// It waits for the user.
    NeedsInput {
        /// What the user must do.
        title: &'static str,
        /// What they should know first.
        text: String,
    },
    /// It has failed.
    Failed {
        /// Why it failed.
        problem: Problem,
        /// For a folder in which nothing was found, a link that opens it as an empty catalog.
        empty_catalog_href: Option<String>,
    },
}

impl OpenOutcome {
    /// Works out the outcome now. A reactive closure that calls this tracks all that it depends on.
    pub fn current(app: App) -> Self {
        match app.open_state.get() {
            OpenState::Nothing | OpenState::Open(_) | OpenState::Catalog(_) => Self::Nothing,
            OpenState::Busy => Self::Opening,
            OpenState::Needs(missing) => Self::needing(missing, app.router),
            OpenState::Failed(problem) => Self::Failed {
                empty_catalog_href: empty_catalog_href(app, &problem),
                problem,
            },
        }
    }

    fn needing(missing: MissingInput, router: Router) -> Self {
        let (title, text) = match missing {
            MissingInput::Secret(AuthKind::Presigned) => (
                "Paste the presigned URL again.",
                "A link never includes the URL's signature.".to_owned(),
            ),
            MissingInput::Secret(AuthKind::Token) => (
                "Enter the token or credential to continue.",
                router.route.with(token_warning),
            ),
            MissingInput::Secret(_) => ("Enter the keys to continue.", CHECK_ADDRESSES.to_owned()),
            MissingInput::Consent => (
                "Press Open if you trust this object store.",
                router.route.with(store_warning),
            ),
        };
        Self::NeedsInput { title, text }
    }
}

fn token_warning(route: &Route) -> String {
    let target = route.target.as_ref();
    match target.and_then(|target| target.settings.foreign_token_server()) {
        Some(server) => format!(
            "The link would send a client credential to {server}, which is not the catalog's \
             host. {CHECK_ADDRESSES}"
        ),
        None => CHECK_ADDRESSES.to_owned(),
    }
}

fn store_warning(route: &Route) -> String {
    let store = route
        .target
        .as_ref()
        .into_iter()
        .flat_map(|target| {
            [ENDPOINT, AZURE_ENDPOINT, GOOGLE_ENDPOINT].map(|name| target.settings.get(name))
        })
        .find(|endpoint| !endpoint.is_empty())
        .unwrap_or("a path on this site");
    format!(
        "The link would send requests signed with your catalog's vended credentials to {store}."
    )
}

/// Returns a link that opens the target as a warehouse, if it is an S3 folder that was not found.
fn empty_catalog_href(app: App, problem: &Problem) -> Option<String> {
    let target = app.router.route.with(Route::opened_target)?;
    if target.settings.has(URI) || target.settings.has(WAREHOUSE) {
        return None;
    }
    let address = Address::parse(&target.location).ok()?;
    if address.scheme != AddressScheme::S3 {
        return None;
    }

    let folder = address.location;
    let other_extensions = [".json", ".gz", ".table", ".avro", ".orc"];
    let is_file = FileType::from_location(&folder).is_some()
        || other_extensions
            .iter()
            .any(|extension| folder.ends_with(extension));
    if problem.cause != Cause::NotFound || is_file || app.writing.is_site_read_only() {
        return None;
    }
    Some(app.router.href(|route| set_warehouse(route, &folder)))
}

/// Says that the opening is under way, what it waits for, or why it failed.
#[component]
pub fn OpenOutcomeNotice(outcome: OpenOutcome) -> impl IntoView {
    let app = App::get();
    match outcome {
        OpenOutcome::Nothing => ().into_any(),
        OpenOutcome::Opening => view! {
            <div class="notice with-button" role="status">
                <p>"Opening…"</p>
                <button type="button" on:click=move |_| app.fail(Problem::cancelled())>
                    "Cancel"
                </button>
            </div>
        }
        .into_any(),
        OpenOutcome::NeedsInput { title, text } => view! { <Note title text /> }.into_any(),
        OpenOutcome::Failed {
            problem,
            empty_catalog_href,
        } => view! {
            <ProblemNotice problem />
            {empty_catalog_href.map(|href| view! { <EmptyCatalogHint href /> })}
        }
        .into_any(),
    }
}

/// Offers to start a catalog in a folder where nothing was found.
#[component]
fn EmptyCatalogHint(href: String) -> impl IntoView {
    view! {
        <p class="hint start">
            "To create tables in this folder, "
            <a href=href>"open it as an empty catalog"</a>
            "."
        </p>
    }
}
