//! The page. It owns the network and the secrets, and leaves all decoding to its workers.
//!
//! The URL drives [`state`], which asks [`workers`] questions, and [`views`] lays out the answers
//! with [`widgets`] and [`charts`]. Start reading at [`state::App`] and [`views::Shell`].
//!
//! A component's body runs once, and tracks no signal. What must follow a signal is therefore
//! either a closure in its view, or a prop that the caller reads in a closure of its own.

mod api;
mod change_client;
mod charts;
mod clock;
mod name_resolution;
mod net;
mod offline;
mod preferences;
mod prompts;
mod runs;
mod secrets;
mod session;
mod sources;
mod state;
mod subqueries;
mod throttled;
mod views;
mod widgets;
mod workers;

use leptos::prelude::*;

use self::state::App;
use self::views::Shell;

/// The id of the element in `index.html` that is shown before the page starts and after a panic.
const FALLBACK_ID: &str = "fallback";

fn main() {
    std::panic::set_hook(Box::new(|panic| {
        leptos::logging::error!("{panic}");
        if let Some(fallback) = document().get_element_by_id(FALLBACK_ID) {
            fallback.set_text_content(Some(
                "Icesonde has stopped because of an internal error. Reload the page to continue.",
            ));
            fallback.remove_attribute("hidden").unwrap_or_default();
        }
    }));
    workers::warm_up();
    offline::start();
    preferences::restore_theme();

    leptos::mount::mount_to_body(|| {
        let app = App::start();
        api::install(app);
        view! { <Shell /> }
    });
    if let Some(fallback) = document().get_element_by_id(FALLBACK_ID) {
        fallback.set_attribute("hidden", "").unwrap_or_default();
    }
}
