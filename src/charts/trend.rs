//! One of the commit summaries' totals over time.

use std::sync::Arc;

use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::report::History;
use icesonde_ui_model::axis::AxisUnit;
use leptos::prelude::*;

use super::timeline::TimeAxis;
use super::{ValueAxis, chart};
use crate::widgets::empty;

const HEIGHT: f64 = 108.0;

pub fn trend(
    history: Arc<History>,
    name: &'static str,
    unit: AxisUnit,
    value: fn(&SummaryTotals) -> Option<u64>,
) -> AnyView {
    let Some(most) = history
        .main
        .iter()
        .filter_map(|(_, stated)| value(stated))
        .max()
    else {
        return empty(if history.main.is_empty() {
            "Nothing is on main."
        } else {
            "The commits' summaries do not state this."
        });
    };
    chart(
        format!("{name} over time, in {}", crate::preferences::zone().name()),
        HEIGHT,
        move |width| {
            let values = ValueAxis::new(most, unit, 6.0, HEIGHT - 20.0);
            let times = TimeAxis::new(&history, values.left(), width - 6.0);
            let mut marks = values.draw(width);
            marks.extend(times.draw(values.bottom, width));
            marks.push(times.steps(&history, value, |amount| values.y(amount)));
            marks.push(times.pointer(history.clone(), values.top, values.bottom));
            marks.into_any()
        },
    )
}
