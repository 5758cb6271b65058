//! Says what the share bundle that a table was opened from covers, and when it expires.

use std::time::Duration;

use icesonde_client::bundle::BundleTerms;
use icesonde_core::units::{relative_time, time};
use icesonde_ui_model::captions::bundle_extent;
use leptos::prelude::*;

use crate::clock::now_ms;
use crate::state::QueryState;
use crate::widgets::{Note, use_ticks};

const REDRAW_PERIOD: Duration = Duration::from_secs(20);

/// The notice for a table that was opened from a bundle. For any other it draws nothing.
#[component]
pub fn BundleNotice() -> impl IntoView {
    let session = QueryState::get().session.get_value();
    let bundle = session.source.connection.bundle()?;
    let terms = bundle.terms.clone();
    let coverage = format!(
        "The bundle covers {}, on {}. ",
        bundle_extent(&terms),
        bundle.origin()
    );
    let guess_note = terms.is_guessed.then(|| {
        view! {
            <Note
                title="This metadata version is a guess."
                text="The bundle's creator found the metadata file by listing the folder, so it \
                      may never have been committed."
            />
        }
    });

    let ticks = use_ticks(REDRAW_PERIOD);
    let expiry = move || {
        ticks.track();
        expiry_text(&terms)
    };
    Some(view! {
        <div class="notice bundle" role="status">
            <p>
                <strong>"Opened from a share bundle. "</strong>
                {coverage}
                {expiry}
            </p>
        </div>
        {guess_note}
    })
}

/// Says when a bundle expires or expired, and how far that is from now.
pub fn expiry_text(terms: &BundleTerms) -> String {
    let verb = if terms.expires_ms < now_ms() {
        "expired"
    } else {
        "expires"
    };
    let sooner = if terms.is_temporary {
        " The bundle was signed with temporary keys, and stops working sooner if they expire."
    } else {
        ""
    };
    format!(
        "The bundle {verb} at {} UTC, {}.{sooner}",
        time(terms.expires_ms),
        relative_time(terms.expires_ms, now_ms())
    )
}
