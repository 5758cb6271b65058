//! One of the commit summaries' totals over time.

use std::sync::Arc;

use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::report::History;
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::zone::DisplayZone;
use leptos::prelude::*;

use super::commit_pointer::CommitPointer;
use super::frame::ChartFrame;
use super::time_axis::TimeAxis;
use super::value_axis::ValueAxis;
use crate::widgets::EmptyState;

const HEIGHT: f64 = 108.0;

/// A step chart of one total along `main`, or why there is none.
#[component]
pub fn TrendChart(
    history: Arc<History>,
    /// What the total is called.
    name: &'static str,
    unit: AxisUnit,
    /// Picks the total from a commit's summary.
    total: fn(&SummaryTotals) -> Option<u64>,
    /// The zone that the chart's label names.
    zone: DisplayZone,
) -> impl IntoView {
    let values = history.main.iter().filter_map(|(_, totals)| total(totals));
    let Some(max_value) = values.max() else {
        let text = if history.main.is_empty() {
            "The main branch has no snapshots."
        } else {
            "The snapshot summaries do not record this total."
        };
        return view! { <EmptyState text /> }.into_any();
    };

    let draw = Callback::new(move |width: f64| {
        let value_axis = ValueAxis::new(max_value, unit, 6.0, HEIGHT - 20.0);
        let time_axis = TimeAxis::new(&history, value_axis.left(), width - 6.0);
        view! {
            {value_axis.draw(width)}
            {time_axis.draw(value_axis.bottom, width)}
            {time_axis.step_area(&history, total, |value| value_axis.y(value))}
            <CommitPointer
                axis=time_axis
                history=history.clone()
                top=value_axis.top
                bottom=value_axis.bottom
            />
        }
        .into_any()
    });
    let label = format!("{name} over time, in {}", zone.name());
    view! { <ChartFrame label height=HEIGHT draw /> }.into_any()
}
