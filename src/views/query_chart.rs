//! The chart of a query's result, and the controls that choose its kind and its columns.

use icesonde_protocol::diagnosis::{Control, ControlInput};
use icesonde_protocol::grid::{GridColumn, GridQuery};
use icesonde_protocol::grid_questions::GridRows;
use icesonde_protocol::plot::{PlotChoice, PlotKind};
use icesonde_ui_model::route::Route;
use leptos::prelude::*;

use super::diagnosis::Controls;
use super::result_plot::ResultPlot;
use crate::state::{Refresh, Router, ScanState, use_answer};
use crate::widgets::{Choices, Switch};

const CHART_OPTION: &str = "chart";
/// Each kind of chart after its name in a URL and on its link.
const KINDS: [(&str, &str, PlotKind); 3] = [
    ("bar", "Bar", PlotKind::Bars),
    ("line", "Line", PlotKind::Lines),
    ("scatter", "Scatter", PlotKind::Dots),
];

/// Returns the kind of chart that the URL asks for, or `None` for the rows alone.
pub fn chart_kind(route: &Route) -> Option<PlotKind> {
    let name = route.option(CHART_OPTION)?;
    let (.., kind) = KINDS.iter().find(|(known, ..)| *known == name)?;
    Some(*kind)
}

/// The links that choose between the rows alone and each kind of chart.
#[component]
pub fn ChartChoices() -> impl IntoView {
    let chart_name = |route: &Route| {
        let kind = KINDS
            .iter()
            .find(|(.., kind)| Some(*kind) == chart_kind(route));
        kind.map_or("", |(name, ..)| *name)
    };
    let mut options = vec![("Table", "")];
    options.extend(KINDS.map(|(name, text, _)| (text, name)));
    let choose = |route: &mut Route, name: &'static str| route.set_option(CHART_OPTION, name);
    view! { <Choices label="Show the result as" options current=Router::get().select(chart_name) choose /> }
}

/// A finished query's chart, under a choice of its columns.
#[component]
pub fn QueryChart(scan: ScanState, kind: PlotKind) -> impl IntoView {
    let router = Router::get();
    let header = use_answer(Refresh::Never, move || {
        Some(GridRows {
            query: GridQuery::all(scan.result()?),
            offset: 0,
            limit: 0,
        })
    });
    let columns = Memo::new(move |_| header.ok().map(|page| page.columns.clone()));
    let choice = Signal::derive(move || {
        let route = router.route.read();
        PlotChoice {
            kind,
            x: route.option("x"),
            y: route.option("y"),
            split_by: route.option("split"),
        }
    });
    view! {
        <div class="query-chart">
            <Switch on=columns let:columns>
                {columns.map(|columns| view! { <Controls controls=column_controls(&columns) /> })}
            </Switch>
            <ResultPlot scan choice />
        </div>
    }
}

fn column_controls(columns: &[GridColumn]) -> Vec<Control> {
    let control = |name: &str, label: &str, default: &str, is_offered: fn(&GridColumn) -> bool| {
        let offered = columns.iter().filter(|column| is_offered(column));
        let mut choices = vec![(String::new(), default.to_owned())];
        choices.extend(offered.map(|column| (column.title.clone(), column.title.clone())));
        Control {
            name: name.to_owned(),
            label: label.to_owned(),
            default: String::new(),
            input: ControlInput::Choice(choices),
        }
    };
    vec![
        control("x", "X axis", "First column", |_| true),
        control("y", "Y axis", "All numbers", |column| column.is_numeric),
        control("split", "Split by", "Nothing", |_| true),
    ]
}
