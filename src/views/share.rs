//! Makes a share bundle of the open table.

use icesonde_client::bundle::{BundleTerms, MAX_FILES, ShareBundle};
use icesonde_client::{MetadataChoice, bundle};
use icesonde_core::units::{bytes, counted};
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_protocol::question::ListReachableFiles;
use icesonde_ui_model::captions::bundle_extent;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::bundle_notice::expiry_text;
use crate::session::Session;
use crate::state::{QueryState, Router, TableState, TaskSlot};
use crate::widgets::{
    Binding, Card, Caution, ChoiceField, Note, ProblemNotice, owned_options, save_file,
};
use crate::workers::ask;

const CONTENTS: [(&str, &str); 2] = [("metadata", "Metadata only"), ("data", "Metadata and data")];

/// Each lifetime in seconds, with its text.
const LIFETIMES: [(&str, &str); 5] = [
    ("900", "15 minutes"),
    ("3600", "1 hour"),
    ("28800", "8 hours"),
    ("86400", "1 day"),
    ("604800", "7 days"),
];

const DATA_GRANT: &str = "The bundle contains no secret key, but until it expires, anyone who has \
    it can read every row that it covers, even rows that a delete file hides.";
const METADATA_GRANT: &str = "The bundle contains no secret key, but until it expires, anyone who \
    has it can read the metadata. Metadata includes each column's lowest and highest values, and \
    every partition value.";
const WITHDRAWAL: &str = "The only way to revoke a bundle early is to disable the keys that signed \
    it, which you cannot do if a catalog vended them.";

struct BundleChoices {
    /// The one snapshot to cover, or `None` for all history.
    snapshot: Option<SnapshotId>,
    has_data: bool,
    lifetime_seconds: u64,
}

#[derive(Clone)]
struct SavedBundle {
    file_name: String,
    terms: BundleTerms,
    url_count: usize,
    size_bytes: usize,
    /// How many files are on another store, and so have no URL.
    left_out: usize,
    /// Why each of some files could not be read, so that what they list is unknown.
    damaged: Vec<Problem>,
}

/// The Share view: the form that makes a bundle, or why this connection cannot sign one.
#[component]
pub fn ShareView() -> impl IntoView {
    let session = QueryState::get().session.get_value();
    let content = match session.source.connection.bundle_refusal() {
        Some(problem) => view! { <Caution problem /> }.into_any(),
        None => view! { <BundleForm /> }.into_any(),
    };
    view! {
        <Card title="Share a bundle" class="share">
            <p>
                "A bundle is one file of presigned URLs. Anyone who drops it on this page, or \
                 opens a link to it, can see the table without keys of their own."
            </p>
            {content}
        </Card>
    }
}

/// Chooses what a bundle covers and for how long, and saves it as a file.
#[component]
fn BundleForm() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let session = QueryState::get().session;
    let task = TaskSlot::new();
    let extent = RwSignal::new("one".to_owned());
    let contents = RwSignal::new("metadata".to_owned());
    let lifetime = RwSignal::new("86400".to_owned());
    let outcome = RwSignal::new(None::<Result<SavedBundle>>);
    let is_busy = RwSignal::new(false);
    let cancel = move || {
        task.cancel();
        is_busy.set(false);
    };

    // A bundle that was made under other choices must not be taken for one of these.
    let pin = router.select(|route| route.at.clone());
    Effect::new(move || {
        pin.track();
        extent.track();
        contents.track();
        lifetime.track();
        cancel();
        outcome.set(None);
    });

    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(Ok(pinned)) = table.pin.value.get_untracked() else {
            return;
        };
        let choices = BundleChoices {
            snapshot: if extent.get_untracked() == "one" {
                pinned.snapshot
            } else {
                None
            },
            has_data: contents.get_untracked() == "data",
            lifetime_seconds: lifetime.get_untracked().parse().unwrap_or(0),
        };
        outcome.set(None);
        is_busy.set(true);
        task.start(async move {
            outcome.set(Some(save_bundle(&session.get_value(), choices).await));
            is_busy.set(false);
        });
    };

    let extent_field = move || {
        let mut options = Vec::new();
        if let Some(id) = table.pin.ok().and_then(|pinned| pinned.snapshot) {
            options.push(("one".to_owned(), format!("Snapshot {id}")));
        }
        options.push(("all".to_owned(), "All history".to_owned()));
        view! { <ChoiceField label="Snapshots covered" options binding=Binding::to(extent) /> }
    };
    let grant_note = move || {
        let grant = if contents.get() == "data" {
            DATA_GRANT
        } else {
            METADATA_GRANT
        };
        view! { <Note title="A bundle grants access." text=format!("{grant} {WITHDRAWAL}") /> }
    };
    let filter = router.select(|route| route.filter.clone());
    let filter_note = move || {
        let filter = filter.get()?;
        let text = format!(
            "The filter {filter} does not limit the bundle, which covers every partition, file and \
             row."
        );
        Some(view! { <Note title="The bundle opens the whole table." text /> })
    };
    let progress = move || {
        is_busy.get().then(|| {
            view! {
                <span class="hint" role="status">"Finding and signing the files…"</span>
                <button type="button" class="quiet" on:click=move |_| cancel()>"Cancel"</button>
            }
        })
    };
    let outcome_notice = move || {
        Some(match outcome.get()? {
            Ok(bundle) => view! { <SavedBundleNotices bundle /> }.into_any(),
            Err(problem) => view! { <ProblemNotice problem /> }.into_any(),
        })
    };
    view! {
        <form on:submit=submit>
            <div class="fields">
                {extent_field}
                <ChoiceField
                    label="Contents"
                    options=owned_options(&CONTENTS)
                    binding=Binding::to(contents)
                />
                <ChoiceField
                    label="Expires after"
                    options=owned_options(&LIFETIMES)
                    binding=Binding::to(lifetime)
                />
            </div>
            {grant_note}
            {filter_note}
            <div class="actions">
                <button type="submit" class="primary" disabled=is_busy>"Create bundle"</button>
                {progress}
            </div>
            {outcome_notice}
        </form>
    }
}

/// Finds the files that `choices` cover, signs a URL for each, and downloads the bundle.
async fn save_bundle(session: &Session, choices: BundleChoices) -> Result<SavedBundle> {
    let metadata = session.metadata().ok_or_else(Problem::cancelled)?;
    let question = ListReachableFiles {
        snapshot: choices.snapshot,
        with_data: choices.has_data,
        limit: MAX_FILES,
    };
    let reachable = ask(session.id, question).await?;

    let terms = BundleTerms {
        is_guessed: matches!(metadata.choice, MetadataChoice::Guessed { .. }),
        snapshot: choices.snapshot.map(|id| id.to_string()),
        has_data: choices.has_data,
        expires_ms: 0,
        is_temporary: false,
    };
    let bundle::SignedBundle { bundle, left_out } = ShareBundle::make(
        &session.source.connection,
        &metadata.location,
        &reachable.files,
        terms,
        choices.lifetime_seconds,
    )
    .await?;

    let file_name = bundle::file_name(metadata.info.name.last().map_or("table", String::as_str));
    let text = bundle.to_text();
    save_file(text.as_bytes(), &file_name)?;
    Ok(SavedBundle {
        file_name,
        url_count: bundle.file_count(),
        terms: bundle.terms,
        size_bytes: text.len(),
        left_out,
        damaged: reachable.damaged,
    })
}

/// Describes the bundle that was saved, and any files that it lacks.
#[component]
fn SavedBundleNotices(bundle: SavedBundle) -> impl IntoView {
    let description = format!(
        "{}, with {} for {}. {}",
        bytes(bundle.size_bytes as u64),
        counted(bundle.url_count as u64, "URL"),
        bundle_extent(&bundle.terms),
        expiry_text(&bundle.terms)
    );
    let left_out_note = (bundle.left_out > 0).then(|| {
        let files = counted(bundle.left_out as u64, "file");
        let text = format!("The bundle omits {files} outside this object store.");
        view! { <Note title="Some files are left out." text /> }
    });
    let damage_notes = bundle.damaged.first().map(|first| {
        let files = counted(bundle.damaged.len() as u64, "unreadable file");
        let text = format!("The bundle omits everything listed in {files}.");
        view! {
            <Note title="The table is damaged." text />
            <Caution problem=first.clone() />
        }
    });
    view! {
        <div class="notice made" role="status">
            <p>
                <strong>"Saved " {bundle.file_name} ". "</strong>
                {description}
            </p>
        </div>
        {left_out_note}
        {damage_notes}
    }
}
