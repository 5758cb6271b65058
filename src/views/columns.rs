//! The Columns view: every column's metrics, and the scans of one column that run on request.

use icesonde_core::relation::TableVersionRef;
use icesonde_protocol::column_queries::ColumnQuery;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::plot::PlotChoice;
use icesonde_protocol::question::GetColumnQueries;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::diagnosis::{Controls, DiagnosisSections};
use super::focus::scroll_into_view_soon;
use super::result_plot::ResultPlot;
use crate::runs::run_query;
use crate::state::{
    QueryState, Refresh, Router, ScanStage, ScanState, TableState, use_analysis_request, use_answer,
};
use crate::widgets::{
    BudgetChoice, Card, Caution, EmptyState, Grid, ProblemNotice, ScanNotices, ScanStatus, Switch,
};

/// The Columns view.
#[component]
pub fn ColumnsView() -> impl IntoView {
    let table = TableState::get();
    let of_route = use_analysis_request(Topic::Columns);
    // Choosing a column changes nothing in the grid, which then keeps its place.
    let request = Memo::new(move |_| {
        let mut request = of_route.get()?;
        let schema_id = table.shown.get()?.schema_id;
        request.options = vec![("schema".to_owned(), schema_id.to_string())];
        Some(request)
    });
    view! {
        <DiagnosisSections request />
        <ColumnScans />
    }
}

/// The buttons that scan the chosen column, and the result of the last one.
#[component]
fn ColumnScans() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let session = QueryState::get().session;
    let answer = use_answer(Refresh::Never, move || {
        Some(GetColumnQueries {
            schema_id: table.pin.ok()?.schema_id,
            options: router.route.read().parameters.options.clone(),
            condition: table.filter_condition(),
        })
    });
    let queries = Memo::new(move |_| {
        answer
            .ok()
            .map(|answer| answer.queries.clone())
            .unwrap_or_default()
    });
    let controls = Memo::new(move |_| answer.ok().map(|answer| answer.controls.clone()));
    let problem = move || match answer.value.get()? {
        Ok(answer) => answer.problem.clone(),
        Err(problem) => Some(problem),
    };

    let scan = ScanState::new();
    let ran = RwSignal::new(None::<ColumnQuery>);
    // A result never stays under another column, filter or snapshot.
    let snapshot = Memo::new(move |_| table.snapshot());
    Effect::new(move || {
        queries.with(|_| ());
        snapshot.with(|_| ());
        scan.clear();
        ran.set(None);
    });
    let run = move |query: ColumnQuery| {
        let sql = query.sql.clone();
        let version = TableVersionRef::Pinned(router.route.read_untracked().at.clone());
        ran.set(Some(query));
        scan.start(async move |run| {
            run_query(&session.get_value(), &run, version, sql, &scan).await
        });
    };
    let buttons = move || {
        let buttons = queries.get().into_iter().map(|query| {
            let label = query.label.clone();
            let pressed = query.clone();
            view! {
                <button
                    aria-pressed=move || (ran.read().as_ref() == Some(&pressed)).to_string()
                    disabled=answer.is_stale
                    on:click=move |_| run(query.clone())
                >
                    {label}
                </button>
            }
        });
        buttons.collect_view()
    };
    let query_link = move || {
        let sql = ran.get()?.sql;
        let href = router.href(|route| {
            route.show(View::Query);
            route.parameters.sql = Some(sql);
        });
        Some(view! { <a href=href>"Open in Query"</a> })
    };
    let rows_read = move || match table.filter_condition() {
        Some(_) => "reads the live rows that match the filter",
        None => "reads every live row",
    };
    let outcome = Memo::new(move |_| Some((ran.get()?, scan.stage.get())));
    view! {
        <Card title="Scan a column" class="column-scans" caption=move || rows_read>
            <Switch on=controls let:controls>
                {controls.map(|controls| view! { <Controls controls /> })}
            </Switch>
            {move || problem().map(|problem| view! { <Caution problem /> })}
            <div class="actions">
                {buttons}
                {query_link}
                <ScanStatus scan />
                <span class="spacer"></span>
                <BudgetChoice />
            </div>
            <ScanNotices scan />
            <Switch on=outcome let:outcome>
                {outcome.map(|(query, stage)| view! { <ScanOutcome scan query stage /> })}
            </Switch>
        </Card>
    }
}

/// A finished scan's chart and rows, or why it failed.
#[component]
fn ScanOutcome(scan: ScanState, query: ColumnQuery, stage: ScanStage) -> impl IntoView {
    match stage {
        ScanStage::Failed(error) => view! { <ProblemNotice problem=error.problem /> }.into_any(),
        ScanStage::Done if scan.progress.get_untracked().rows == 0 => {
            view! { <EmptyState text=query.when_empty /> }.into_any()
        }
        ScanStage::Done => {
            let chart = query.chart.map(|kind| {
                let choice = PlotChoice {
                    kind,
                    x: None,
                    y: None,
                    split_by: None,
                };
                view! { <ResultPlot scan choice=Signal::stored(choice) /> }
            });
            let end = NodeRef::new();
            scroll_into_view_soon(end);
            view! {
                {chart}
                <Grid source=untrack(|| scan.result()) noun="row" />
                <div class="end" node_ref=end></div>
            }
            .into_any()
        }
        _ => ().into_any(),
    }
}
