//! What this browser remembers. Where it stores nothing, a choice lasts until the page is closed.

use icesonde_ui_model::zone::DisplayZone;
use leptos::prelude::*;

const THEME_KEY: &str = "icesonde.theme";
const ZONE_KEY: &str = "icesonde.zone";

thread_local! {
    static IS_LOCAL: ArcRwSignal<bool> = ArcRwSignal::new(stored(ZONE_KEY).as_deref() == Some("local"));
}

pub fn stored(key: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(key).ok()?
}

/// `None` if the browser refuses.
pub fn store(key: &str, text: &str) -> Option<()> {
    window().local_storage().ok()??.set_item(key, text).ok()
}

fn apply_theme(theme: &str) -> Option<()> {
    document()
        .document_element()?
        .set_attribute("data-theme", theme)
        .ok()
}

/// The system's theme holds until the user picks one.
pub fn restore_theme() {
    stored(THEME_KEY).and_then(|theme| apply_theme(&theme));
}

pub fn switch_theme() {
    let chosen = document()
        .document_element()
        .and_then(|root| root.get_attribute("data-theme"));
    let system = window()
        .match_media("(prefers-color-scheme: dark)")
        .ok()
        .flatten()
        .is_some_and(|query| query.matches());
    let theme = if chosen.map_or(system, |theme| theme == "dark") {
        "light"
    } else {
        "dark"
    };
    apply_theme(theme);
    store(THEME_KEY, theme);
}

/// A view that calls this follows its changes.
pub fn zone() -> DisplayZone {
    let minutes = |ms: i64| -js_sys::Date::new(&(ms as f64).into()).get_timezone_offset() as i64;
    if IS_LOCAL.with(|is_local| is_local.get()) {
        DisplayZone::Local(minutes)
    } else {
        DisplayZone::Utc
    }
}

pub fn switch_zone() {
    let is_local = IS_LOCAL.with(Clone::clone);
    is_local.set(!is_local.get_untracked());
    store(
        ZONE_KEY,
        if is_local.get_untracked() {
            "local"
        } else {
            "utc"
        },
    );
}
