//! Says that a server keeps failing, above whatever view is open.

use leptos::prelude::*;

use crate::net::outage;

/// The notice of an outage. It draws nothing while requests succeed.
#[component]
pub fn OutageNotice() -> impl IntoView {
    let reason = Memo::new(|_| outage::first_reason());
    move || {
        let reason = reason.get()?;
        Some(view! {
            <section class="outage card" role="status" aria-label="Requests keep failing">
                <h2>"Requests keep failing"</h2>
                <p>
                    "Reading is paused because " {reason}
                    ". Reading resumes when the server is back, unless you cancel it."
                </p>
            </section>
        })
    }
}
