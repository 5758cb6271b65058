//! The page. It owns the network and the secrets, and leaves all decoding to its workers.

mod api;
mod change_client;
mod charts;
mod net;
mod offline;
mod preferences;
mod prompts;
mod runs;
mod session;
mod sources;
mod state;
mod subqueries;
mod throttled;
mod views;
mod widgets;
mod workers;

use leptos::prelude::*;

/// The element in `index.html` that speaks for the page while the page cannot.
const FALLBACK_ID: &str = "fallback";

fn main() {
    std::panic::set_hook(Box::new(|panic| {
        leptos::logging::error!("{panic}");
        if let Some(fallback) = document().get_element_by_id(FALLBACK_ID) {
            fallback.set_text_content(Some(
                "Icesonde has stopped because of a fault of its own. Reload the page to go on.",
            ));
            fallback.remove_attribute("hidden").unwrap_or_default();
        }
    }));
    workers::warm_up();
    offline::start();
    preferences::restore_theme();
    leptos::mount::mount_to_body(|| {
        let app = state::App::start();
        api::install(app);
        views::Shell()
    });
    if let Some(fallback) = document().get_element_by_id(FALLBACK_ID) {
        fallback.set_attribute("hidden", "").unwrap_or_default();
    }
}

fn now_ms() -> i64 {
    js_sys::Date::now() as i64
}
