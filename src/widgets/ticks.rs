//! A clock for views that change with time alone.

use std::time::Duration;

use leptos::prelude::*;

/// Returns a trigger that fires once in each period, for as long as the view in scope lasts.
pub fn use_ticks(period: Duration) -> Trigger {
    let ticks = Trigger::new();
    if let Ok(timer) = set_interval_with_handle(move || ticks.notify(), period) {
        on_cleanup(move || timer.clear());
    }
    ticks
}
