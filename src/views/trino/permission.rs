//! The offer to turn writing on before Trino changes a table.

use leptos::prelude::*;

use crate::state::App;

/// Offers to turn writing on. It draws nothing once writing is on.
#[component]
pub fn WritingOffer() -> impl IntoView {
    let writing = App::get().writing;
    move || {
        (!writing.is_on_for_trino()).then(|| {
            view! {
                <div class="notice with-button offer">
                    <p>
                        "Icesonde is read-only by default. You can turn on writing through Trino \
                         for this connection, until you leave it or reload the page."
                    </p>
                    <button on:click=move |_| writing.enable_for_trino()>"Turn writing on"</button>
                </div>
            }
        })
    }
}
