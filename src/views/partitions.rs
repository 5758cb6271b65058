use std::sync::Arc;

use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::Skew;
use icesonde_protocol::report::{Measure, SkewReport, measure_name, measured};
use icesonde_ui_model::captions;
use icesonde_ui_model::route::{Route, View};
use icesonde_ui_model::units::{count, counted, percent};
use leptos::prelude::*;

use super::files::no_files;
use crate::charts::{heat_map, ranked};
use crate::state::{Answer, App, Refresh, TableState, use_answer};
use crate::widgets::{Card, Grid, answered, choices, dropdown, empty, partial_badge, stat};

const CHART_HEIGHT: f64 = 240.0;

pub fn partitions_view() -> AnyView {
    let (table, skew) = (TableState::get(), use_skew());
    let has_heat_map = Memo::new(move |_| {
        skew.ok()
            .is_some_and(|report| report.heat_map.is_some() && report.total > 0)
    });
    let axes = move || move || skew.ok().and_then(|report| axis_pickers(&report));
    let heat = move || {
        let chart = answered(skew, |report| heat_map(report, CHART_HEIGHT));
        view! { <Card title="Heat map" tools=axes caption=|| "click a cell to select it" class="plot">{chart}</Card> }
    };
    let source = Signal::derive(move || {
        Some(GridSource::Table(TableGrid::Partitions {
            scope: table.scope()?,
        }))
    });
    view! {
        <Card title="Skew" tools=move || (measures(), move || skew.ok().map(|report| spec_picker(&report))) caption=move || move || skew.ok().map(|report| cautions(&report))>
            {answered(skew, |report| stats(&report))}
        </Card>
        <div class="row" class:narrow-left=has_heat_map>
            <Card title="Largest partitions" caption=|| "click a bar to select it" class="plot">
                {answered(skew, |report| or_nothing(report, |report| ranked(report, CHART_HEIGHT)))}
            </Card>
            {move || has_heat_map.get().then(heat)}
        </div>
        <Card title="Partitions" class="fill" caption=|| "of every spec · rows are before deletes · click one for its files">
            <Grid source=source noun="partition" remembers=true when_empty="There are no partitions to list." />
        </Card>
    }
    .into_any()
}

/// For the overview: the heat map where there is one, and else the bars.
pub fn skew_card(height: f64) -> AnyView {
    let skew = use_skew();
    let caption = move || {
        move || {
            skew.ok()
                .map(|report| (cautions(&report), captions::skew(&report)))
        }
    };
    let chart = answered(skew, move |report| {
        or_nothing(report, |report| {
            if report.heat_map.is_some() {
                heat_map(report, height)
            } else {
                ranked(report, height)
            }
        })
    });
    view! { <Card title="Partition skew" tools=measures caption=caption class="plot">{chart}</Card> }.into_any()
}

fn use_skew() -> Answer<SkewReport> {
    let (app, table) = (App::get(), TableState::get());
    use_answer(Refresh::WhileLoading, move || {
        let Route { measure, local, .. } = app.route.get();
        Some(Skew {
            scope: table.scope()?,
            measure,
            spec_id: local.spec,
            across: local.across,
            down: local.down,
        })
    })
}

fn or_nothing(report: Arc<SkewReport>, chart: impl FnOnce(Arc<SkewReport>) -> AnyView) -> AnyView {
    match (
        report.partitions,
        report.fields.is_empty(),
        report.specs.len(),
    ) {
        (0, ..) => no_files(report.coverage),
        (_, true, 1) => empty("The table is not partitioned."),
        (_, true, _) => empty("This spec is not partitioned. Other specs also have files."),
        _ if report.total == 0 => empty(format!(
            "These partitions have no {}.",
            measure_name(report.measure)
        )),
        _ => chart(report),
    }
}

fn measures() -> AnyView {
    let options = [
        ("Bytes", Measure::Bytes),
        ("Rows", Measure::Rows),
        ("Files", Measure::Files),
        ("Deletes", Measure::Deletes),
    ];
    choices(
        "Measure",
        &options,
        App::get().select(|route| route.measure),
        |route, measure| route.measure = measure,
    )
}

/// What the figures leave out.
fn cautions(report: &SkewReport) -> AnyView {
    let one_spec = (report.specs.len() > 1).then(|| {
        let bytes = |wanted: Option<i32>| {
            let specs = report.specs.iter().filter(|spec| wanted.is_none_or(|id| id == spec.spec_id));
            specs.map(|spec| spec.data_bytes as f64).sum::<f64>()
        };
        let (app, share) = (App::get(), percent(bytes(Some(report.spec_id)) / bytes(None).max(1.0)));
        let title = format!("This spec holds {share} of the data. The others are under Partitions, and are not compared with it.");
        view! { <a class="badge" href=move || app.href(|route| route.view = View::Partitions) title=title>"spec "{report.spec_id}": "{share}</a> }
    });
    let uncounted = (report.measure == Measure::Rows && report.files_without_record_count > 0)
        .then(|| view! { <span class="badge warning">{counted(report.files_without_record_count, "file")}" with no row count"</span> });
    (partial_badge(report.coverage), uncounted, one_spec).into_any()
}

fn spec_picker(report: &SkewReport) -> AnyView {
    let options = report.specs.iter().map(|spec| {
        (
            spec.spec_id.to_string(),
            format!(
                "{}: {} ({})",
                spec.spec_id,
                spec.label,
                counted(spec.partitions, "partition")
            ),
        )
    });
    let picker = || {
        dropdown(
            "Spec",
            options.collect(),
            &report.spec_id.to_string(),
            |route, id| route.local.spec = id.parse().ok(),
        )
    };
    (!report.specs.is_empty()).then(picker).into_any()
}

fn axis_pickers(report: &SkewReport) -> Option<AnyView> {
    let map = report.heat_map.as_ref()?;
    let fields = || {
        report
            .fields
            .iter()
            .map(|field| (field.clone(), field.clone()))
            .collect()
    };
    let across = dropdown("Across", fields(), &map.across.field, |route, field| {
        route.local.across = Some(field)
    });
    let down = dropdown("Down", fields(), &map.down.field, |route, field| {
        route.local.across.take_if(|across| *across == field);
        route.local.down = Some(field);
    });
    Some((across, down).into_any())
}

fn stats(report: &SkewReport) -> AnyView {
    let Some(largest) = report.ranked.first() else {
        return no_files(report.coverage);
    };
    let (what, none) = (measure_name(report.measure), || "–".to_owned());
    let ratio = captions::largest_over_median(report);
    let ratio_note = if ratio.is_some() {
        String::new()
    } else {
        "the median is zero".to_owned()
    };
    view! {
        <dl class="stats" class:unsure=!report.coverage.is_whole()>
            {stat("Partitions", count(report.partitions), format!("under spec {}", report.spec_id))}
            {stat("Largest", measured(report.measure, largest.value), if largest.value > 0 { largest.partition.label() } else { String::new() })}
            {stat("Median", captions::median(report), what.to_owned())}
            {stat("Largest over median", ratio.unwrap_or_else(none), ratio_note)}
            {stat("Top 1%'s share", captions::top_share(report).unwrap_or_else(none), format!("in {}", counted(report.top_count, "partition")))}
        </dl>
    }
    .into_any()
}
