//! The chart of a scan's result.

use icesonde_protocol::grid::GridQuery;
use icesonde_protocol::plot::{Plot, PlotChoice};
use icesonde_protocol::question::PlotResult;
use leptos::prelude::*;

use crate::charts::PlotChart;
use crate::state::{Answer, Refresh, ScanState, use_answer};
use crate::widgets::Answered;

/// Draws the result of a scan that has finished, in the result's own order.
#[component]
pub fn ResultPlot(scan: ScanState, choice: Signal<PlotChoice>) -> impl IntoView {
    let plot: Answer<Plot> = use_answer(Refresh::Never, move || {
        Some(PlotResult {
            query: GridQuery::all(scan.result()?).into_result_query()?,
            choice: choice.get(),
        })
    });
    view! {
        <Answered answer=plot let:plot>
            <PlotChart plot />
        </Answered>
    }
}
