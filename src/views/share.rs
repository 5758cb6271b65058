//! Makes a share bundle of the open table, and says what an opened bundle covers.

use icesonde_client::bundle::{BundleTerms, MAX_FILES, ShareBundle};
use icesonde_client::{MetadataChoice, bundle};
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_protocol::question::ListReachableFiles;
use icesonde_ui_model::captions::bundle_extent;
use icesonde_ui_model::units::{ago, bytes, counted, time};
use leptos::prelude::*;
use web_sys::SubmitEvent;

use crate::now_ms;
use crate::session::{OpenMetadata, Session};
use crate::state::{App, QueryState, TableState, TaskSlot};
use crate::widgets::{Binding, Card, caution, choice_field, fields, note, options, problem, save};
use crate::workers::ask;

const LIFETIMES: [(&str, &str); 5] = [
    ("900", "15 minutes"),
    ("3600", "1 hour"),
    ("28800", "8 hours"),
    ("86400", "1 day"),
    ("604800", "7 days"),
];

const WITHDRAWAL: &str = "Only disabling the keys that signed it withdraws it sooner, which you cannot do if a catalog gave them.";

#[derive(Clone)]
struct BundleResult {
    name: String,
    terms: BundleTerms,
    files: usize,
    size: usize,
    left_out: usize,
    damaged: Vec<Problem>,
}

pub fn share_view() -> AnyView {
    let refusal = QueryState::get()
        .session
        .with_value(|session| session.source.connection.bundle_refusal());
    let content = refusal.as_ref().map_or_else(bundle_form, caution);
    view! {
        <Card title="Share a bundle" class="share">
            <p>"A bundle is one file of presigned URLs. Whoever drops it on this page, or opens a link to it, sees the table with no keys of their own."</p>
            {content}
        </Card>
    }
    .into_any()
}

fn bundle_form() -> AnyView {
    let (table, session, task) = (
        TableState::get(),
        QueryState::get().session,
        TaskSlot::new(),
    );
    let [extent, content, lifetime] =
        ["one", "metadata", "86400"].map(|value| RwSignal::new(value.to_owned()));
    let (made, is_busy) = (
        RwSignal::new(None::<Result<BundleResult>>),
        RwSignal::new(false),
    );
    // A bundle that was made under other choices must not be taken for one of these.
    let at = App::get().select(|route| route.at.clone());
    Effect::new(move || {
        at.track();
        [extent, content, lifetime].iter().for_each(Track::track);
        task.cancel();
        is_busy.set(false);
        made.set(None);
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(Ok(pinned)) = table.pin.value.get_untracked() else {
            return;
        };
        let snapshot = pinned.snapshot.filter(|_| extent.get_untracked() == "one");
        let (with_data, seconds) = (
            content.get_untracked() == "data",
            lifetime.get_untracked().parse().unwrap_or(0),
        );
        made.set(None);
        is_busy.set(true);
        task.start(async move {
            made.set(Some(
                make(&session.get_value(), snapshot, with_data, seconds).await,
            ));
            is_busy.set(false);
        });
    };
    let cancel = move |_| {
        task.cancel();
        is_busy.set(false);
    };
    let extents = move || {
        let pinned = table
            .pin
            .ok()
            .and_then(|pinned| pinned.snapshot)
            .map(|id| ("one".to_owned(), format!("Snapshot {id}")));
        choice_field(
            "Covers",
            pinned
                .into_iter()
                .chain(options(&[("all", "All history")]))
                .collect(),
            Binding::to(extent),
        )
    };
    let filter = App::get().select(|route| route.filter.clone());
    let contents = options(&[("metadata", "Metadata only"), ("data", "Metadata and data")]);
    let grant = move || match &*content.get() {
        "data" => {
            "It holds no secret key, but whoever has the file can read every row that it covers until it expires, even rows that a delete file hides."
        }
        _ => {
            "It holds no secret key, but whoever has the file can read the metadata until it expires. Even metadata shows each column's lowest and highest values, and every partition value."
        }
    };
    view! {
        <form on:submit=submit>
            {fields(vec![extents.into_any(), choice_field("Contents", contents, Binding::to(content)), choice_field("Expires after", options(&LIFETIMES), Binding::to(lifetime))])}
            {move || note("A bundle grants access.", format!("{} {WITHDRAWAL}", grant()))}
            {move || filter.get().map(|filter| note("The bundle opens the whole table.", format!("The filter {filter} does not limit it. It covers every partition, file and row.")))}
            <div class="actions">
                <button type="submit" class="primary" disabled=is_busy>"Make the bundle"</button>
                {move || is_busy.get().then(|| view! { <span class="hint" role="status">"Finding and signing the files…"</span><button type="button" class="quiet" on:click=cancel>"Cancel"</button> })}
            </div>
            {move || made.get().map(|made| made.map_or_else(|failure| problem(&failure), report))}
        </form>
    }
    .into_any()
}

async fn make(
    session: &Session,
    snapshot: Option<SnapshotId>,
    with_data: bool,
    seconds: u64,
) -> Result<BundleResult> {
    let OpenMetadata {
        info,
        location,
        found,
    } = &session.metadata().ok_or_else(Problem::cancelled)?;
    let reached = ask(
        session.id,
        ListReachableFiles {
            snapshot,
            with_data,
            limit: MAX_FILES,
        },
    )
    .await?;
    let is_guessed = matches!(found, MetadataChoice::Guessed { .. });
    let terms = BundleTerms {
        is_guessed,
        snapshot: snapshot.map(|id| id.to_string()),
        has_data: with_data,
        expires_ms: 0,
        is_temporary: false,
    };
    let (bundle, left_out) = ShareBundle::make(
        &session.source.connection,
        location,
        &reached.files,
        terms,
        seconds,
    )
    .await?;
    let (name, text) = (
        bundle::file_name(info.name.last().map_or("table", String::as_str)),
        bundle.to_text(),
    );
    save(text.as_bytes(), &name)?;
    Ok(BundleResult {
        name,
        files: bundle.files(),
        terms: bundle.terms,
        size: text.len(),
        left_out,
        damaged: reached.damaged,
    })
}

fn expiry(terms: &BundleTerms) -> String {
    let verb = if terms.expires_ms < now_ms() {
        "expired"
    } else {
        "expires"
    };
    let sooner = if terms.is_temporary {
        " It was signed with temporary keys, and stops sooner if they do."
    } else {
        ""
    };
    format!(
        "It {verb} at {} UTC, {}.{sooner}",
        time(terms.expires_ms),
        ago(terms.expires_ms, now_ms())
    )
}

fn report(
    BundleResult {
        name,
        terms,
        files,
        size,
        left_out,
        damaged,
    }: BundleResult,
) -> AnyView {
    let text = format!(
        "{}, with {} for {}. {}",
        bytes(size as u64),
        counted(files as u64, "URL"),
        bundle_extent(&terms),
        expiry(&terms)
    );
    let left_out = (left_out > 0).then(|| {
        note(
            "Some files are left out.",
            format!("Not on this store: {}.", counted(left_out as u64, "file")),
        )
    });
    let damaged = damaged.first().map(|first| {
        let text = format!(
            "What is listed in {} is unknown, and left out.",
            counted(damaged.len() as u64, "unreadable file")
        );
        (note("The table is damaged.", text), caution(first))
    });
    view! { <div class="notice made" role="status"><p><strong>"Saved "{name}". "</strong>{text}</p></div>{left_out}{damaged} }.into_any()
}

/// For a table that was opened from a bundle.
pub fn bundle_notice(session: &Session) -> Option<AnyView> {
    let bundle = session.source.connection.bundle()?;
    let (terms, ticks) = (bundle.terms.clone(), Trigger::new());
    let covers = format!(
        "It covers {}, on {}. ",
        bundle_extent(&terms),
        bundle.origin()
    );
    let timer =
        set_interval_with_handle(move || ticks.notify(), std::time::Duration::from_secs(20)).ok();
    on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
    let expiry = move || {
        ticks.track();
        expiry(&terms)
    };
    let guess = bundle.terms.is_guessed.then(|| {
        note(
            "This version is a guess.",
            "The bundle's maker found it by listing, so it may never have been committed."
                .to_owned(),
        )
    });
    Some(view! { <div class="notice bundle" role="status"><p><strong>"Opened from a share bundle. "</strong>{covers}{expiry}</p></div>{guess} }.into_any())
}
