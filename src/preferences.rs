//! What this browser remembers. Where it stores nothing, a choice lasts until the page is closed.

use icesonde_ui_model::zone::DisplayZone;
use leptos::prelude::*;

const THEME_KEY: &str = "icesonde.theme";
const ZONE_KEY: &str = "icesonde.zone";

thread_local! {
    static IS_LOCAL_ZONE: ArcRwSignal<bool> =
        ArcRwSignal::new(stored(ZONE_KEY).as_deref() == Some("local"));
}

/// Reads from local storage. `None` means that the key is unset, or that the browser refuses.
pub fn stored(key: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(key).ok()?
}

/// Writes to local storage. `None` means that the browser refuses.
pub fn store(key: &str, text: &str) -> Option<()> {
    window().local_storage().ok()??.set_item(key, text).ok()
}

fn apply_theme(theme: &str) {
    if let Some(root) = document().document_element() {
        root.set_attribute("data-theme", theme).unwrap_or_default();
    }
}

/// Applies the theme that the user last picked. Until they pick one, the system's theme holds.
pub fn restore_theme() {
    if let Some(theme) = stored(THEME_KEY) {
        apply_theme(&theme);
    }
}

/// Switches between the light and the dark theme, and remembers the choice.
pub fn switch_theme() {
    let chosen = document()
        .document_element()
        .and_then(|root| root.get_attribute("data-theme"));
    let is_system_dark = window()
        .match_media("(prefers-color-scheme: dark)")
        .ok()
        .flatten()
        .is_some_and(|query| query.matches());
    let is_dark = chosen.map_or(is_system_dark, |theme| theme == "dark");

    let theme = if is_dark { "light" } else { "dark" };
    apply_theme(theme);
    store(THEME_KEY, theme);
}

/// Returns the zone in which times are shown. A reactive closure that calls this tracks it.
pub fn zone() -> DisplayZone {
    if IS_LOCAL_ZONE.with(|is_local| is_local.get()) {
        DisplayZone::Local(minutes_ahead_of_utc)
    } else {
        DisplayZone::Utc
    }
}

fn minutes_ahead_of_utc(time_ms: i64) -> i64 {
    let date = js_sys::Date::new(&(time_ms as f64).into());
    -date.get_timezone_offset() as i64
}

/// Switches between UTC and this computer's zone, and remembers the choice.
pub fn switch_zone() {
    let signal = IS_LOCAL_ZONE.with(Clone::clone);
    let is_local = !signal.get_untracked();
    signal.set(is_local);
    store(ZONE_KEY, if is_local { "local" } else { "utc" });
}
