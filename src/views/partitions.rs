//! The pinned snapshot's partitions, and how unevenly they are filled.

use std::sync::Arc;

use icesonde_core::units::{count, counted, percent};
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::GetSkewReport;
use icesonde_protocol::report::{Measure, SkewReport, format_measure, measure_name};
use icesonde_ui_model::captions;
use icesonde_ui_model::route::{Route, View};
use leptos::prelude::*;

use super::files::no_files_text;
use crate::charts::{HeatMapChart, RankedBars};
use crate::state::{Answer, Refresh, Router, TableState, use_answer};
use crate::widgets::{Answered, Card, Choices, Dropdown, EmptyState, Figure, Grid, PartialBadge};

const CHART_HEIGHT: f64 = 240.0;

const MEASURES: [(&str, Measure); 4] = [
    ("Bytes", Measure::Bytes),
    ("Rows", Measure::Rows),
    ("Files", Measure::Files),
    ("Deletes", Measure::Deletes),
];

/// The Partitions view: the skew under one spec, as figures and charts, and a grid of partitions.
#[component]
pub fn PartitionsView() -> impl IntoView {
    let table = TableState::get();
    let skew = use_skew();
    let tools = move || {
        view! {
            <MeasureChoices />
            {move || skew.ok().map(|report| view! { <SpecPicker report /> })}
        }
    };
    let caption = move || skew.ok().map(|report| view! { <SkewCaveats report /> });

    let bars = |report: Arc<SkewReport>| match why_no_chart(&report) {
        Some(text) => view! { <EmptyState text /> }.into_any(),
        None => view! { <RankedBars report height=CHART_HEIGHT /> }.into_any(),
    };
    let has_heat_map = Memo::new(move |_| {
        skew.ok()
            .is_some_and(|report| report.heat_map.is_some() && report.total > 0)
    });
    let source = Signal::derive(move || {
        Some(GridSource::Table(TableGrid::Partitions {
            scope: table.scope()?,
        }))
    });
    view! {
        <Card title="Skew" tools caption=move || caption>
            <Answered answer=skew let:report>
                <SkewFigures report />
            </Answered>
        </Card>
        <div class="row" class:narrow-left=has_heat_map>
            <Card title="Largest partitions" caption=|| "click a bar to select it" class="plot">
                <Answered answer=skew children=bars />
            </Card>
            {move || has_heat_map.get().then(|| view! { <HeatMapCard skew /> })}
        </div>
        <Card
            title="Partitions"
            class="fill"
            caption=|| "all specs · row counts are before deletes · click a partition for its files"
        >
            <Grid
                source
                noun="partition"
                remembers=true
                when_empty="There are no partitions to list."
            />
        </Card>
    }
}

/// The heat map, with the choice of its two fields.
#[component]
fn HeatMapCard(skew: Answer<SkewReport>) -> impl IntoView {
    let pickers = move || skew.ok().map(|report| view! { <AxisPickers report /> });
    view! {
        <Card
            title="Heat map"
            tools=move || pickers
            caption=|| "click a cell to select it"
            class="plot"
        >
            <Answered answer=skew let:report>
                <HeatMapChart report height=CHART_HEIGHT />
            </Answered>
        </Card>
    }
}

/// The Overview's card of partition skew: the heat map where there is one, and else the bars.
#[component]
pub fn SkewCard(
    /// The chart's height in pixels.
    height: f64,
) -> impl IntoView {
    let skew = use_skew();
    let caption = move || {
        let report = skew.ok()?;
        Some(view! {
            <SkewCaveats report=report.clone() />
            {captions::skew(&report)}
        })
    };
    let chart = move |report: Arc<SkewReport>| match why_no_chart(&report) {
        Some(text) => view! { <EmptyState text /> }.into_any(),
        None if report.heat_map.is_some() => view! { <HeatMapChart report height /> }.into_any(),
        None => view! { <RankedBars report height /> }.into_any(),
    };
    view! {
        <Card
            title="Partition skew"
            tools=|| view! { <MeasureChoices /> }
            caption=move || caption
            class="plot"
        >
            <Answered answer=skew children=chart />
        </Card>
    }
}

fn use_skew() -> Answer<SkewReport> {
    let router = Router::get();
    let table = TableState::get();
    use_answer(Refresh::WhileLoading, move || {
        let Route {
            measure,
            parameters: local,
            ..
        } = router.route.get();
        Some(GetSkewReport {
            scope: table.scope()?,
            measure,
            spec_id: local.spec,
            across: local.across,
            down: local.down,
        })
    })
}

/// Says why a report has nothing to chart, or returns `None` if it has something.
fn why_no_chart(report: &SkewReport) -> Option<String> {
    if report.partitions == 0 {
        Some(no_files_text(report.coverage).to_owned())
    } else if report.fields.is_empty() && report.specs.len() == 1 {
        Some("The table is not partitioned.".to_owned())
    } else if report.fields.is_empty() {
        Some("This partition spec is unpartitioned. Other specs also have files.".to_owned())
    } else if report.total == 0 {
        let measure = measure_name(report.measure);
        Some(format!("These partitions have no {measure}."))
    } else {
        None
    }
}

/// The links that choose what partitions are measured by.
#[component]
fn MeasureChoices() -> impl IntoView {
    let current = Router::get().select(|route| route.measure);
    let choose = |route: &mut Route, measure: Measure| route.measure = measure;
    view! { <Choices label="Measure" options=MEASURES.to_vec() current choose /> }
}

/// Badges for what the figures leave out: unread manifests, uncounted rows, and other specs.
#[component]
fn SkewCaveats(report: Arc<SkewReport>) -> impl IntoView {
    let uncounted_files = report.files_without_record_count;
    let uncounted_badge = (report.measure == Measure::Rows && uncounted_files > 0).then(|| {
        let files = counted(uncounted_files, "file");
        view! { <span class="badge warning">{files} " with no row count"</span> }
    });
    let has_other_specs = report.specs.len() > 1;
    view! {
        <PartialBadge coverage=report.coverage />
        {uncounted_badge}
        {has_other_specs.then(|| view! { <SpecShareBadge report /> })}
    }
}

/// Says how much of the data is under the report's spec, and links to the Partitions view.
#[component]
fn SpecShareBadge(report: Arc<SkewReport>) -> impl IntoView {
    let router = Router::get();
    let mut spec_bytes = 0.0;
    let mut total_bytes = 0.0;
    for spec in &report.specs {
        total_bytes += spec.data_bytes as f64;
        if spec.spec_id == report.spec_id {
            spec_bytes += spec.data_bytes as f64;
        }
    }

    let share = percent(spec_bytes / f64::max(total_bytes, 1.0));
    let title = format!(
        "This partition spec has {share} of the data. Other specs are listed under Partitions, and \
         are not compared with this one."
    );
    let href = move || router.href(|route| route.view = View::Partitions);
    view! { <a class="badge" href=href title=title>"spec " {report.spec_id} ": " {share}</a> }
}

/// The choice among the partition specs that have files. It draws nothing if none has.
#[component]
fn SpecPicker(report: Arc<SkewReport>) -> impl IntoView {
    if report.specs.is_empty() {
        return None;
    }
    let options = report.specs.iter().map(|spec| {
        let partitions = counted(spec.partitions, "partition");
        let text = format!("{}: {} ({partitions})", spec.spec_id, spec.label);
        (spec.spec_id.to_string(), text)
    });
    Some(view! {
        <Dropdown
            label="Spec"
            options=options.collect()
            current=report.spec_id.to_string()
            choose=|route, id| route.parameters.spec = id.parse().ok()
        />
    })
}

/// The choice of the heat map's two fields. It draws nothing if the report has no heat map.
#[component]
fn AxisPickers(report: Arc<SkewReport>) -> impl IntoView {
    let map = report.heat_map.as_ref()?;
    let options = Vec::from_iter(
        report
            .fields
            .iter()
            .map(|field| (field.clone(), field.clone())),
    );
    let choose_down = |route: &mut Route, field: String| {
        if route.parameters.across.as_ref() == Some(&field) {
            route.parameters.across = None;
        }
        route.parameters.down = Some(field);
    };
    Some(view! {
        <Dropdown
            label="X axis"
            options=options.clone()
            current=map.across.field.clone()
            choose=|route, field| route.parameters.across = Some(field)
        />
        <Dropdown label="Y axis" options current=map.down.field.clone() choose=choose_down />
    })
}

/// The figures that sum up the skew under one spec.
#[component]
fn SkewFigures(report: Arc<SkewReport>) -> impl IntoView {
    let Some(largest) = report.ranked.first() else {
        return view! { <EmptyState text=no_files_text(report.coverage) /> }.into_any();
    };
    let largest_name = if largest.value > 0 {
        largest.partition.label()
    } else {
        String::new()
    };
    let (ratio, ratio_note) = match captions::largest_over_median(&report) {
        Some(ratio) => (ratio, String::new()),
        None => ("–".to_owned(), "the median is zero".to_owned()),
    };
    view! {
        <dl class="stats" class:unsure=!report.coverage.is_complete()>
            <Figure
                label="Partitions"
                value=count(report.partitions)
                note=format!("under spec {}", report.spec_id)
            />
            <Figure
                label="Largest"
                value=format_measure(report.measure, largest.value)
                note=largest_name
            />
            <Figure
                label="Median"
                value=captions::median(&report)
                note=measure_name(report.measure).to_owned()
            />
            <Figure label="Largest ÷ median" value=ratio note=ratio_note />
            <Figure
                label="Share of top 1%"
                value=captions::top_share(&report).unwrap_or_else(|| "–".to_owned())
                note=format!("in {}", counted(report.top_count, "partition"))
            />
        </dl>
    }
    .into_any()
}
