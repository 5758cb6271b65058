//! A measure over two partition fields.
//!
//! Cells of one shade share a path, so that a thousand draw as fast as ten.

use std::sync::Arc;

use icesonde_core::selection::{PartitionCondition, PartitionSelection};
use icesonde_core::units::{counted, shorten};
use icesonde_protocol::report::{
    HeatAxis, HeatCell, HeatMap, Measure, SkewReport, format_measure, measure_name,
};
use icesonde_ui_model::axis::label_stride;
use icesonde_ui_model::route::toggle;
use leptos::prelude::*;
use web_sys::{Element, MouseEvent, PointerEvent};

use super::frame::ChartFrame;
use super::shapes::{Anchor, label, max_text_width, text_width, tick};
use crate::state::Router;

const TOP_MARGIN: f64 = 18.0;
const BOTTOM_MARGIN: f64 = 36.0;
const MAX_CELL_WIDTH: f64 = 110.0;
const MIN_OPACITY: f64 = 0.08;
const SHADES: usize = 32;

/// Where the cells lie.
#[derive(Clone, Copy)]
struct CellLayout {
    left: f64,
    cell_width: f64,
    cell_height: f64,
    columns: usize,
    rows: usize,
}

impl CellLayout {
    fn centre_x(self, column: usize) -> f64 {
        self.left + self.cell_width * (column as f64 + 0.5)
    }

    fn centre_y(self, row: usize) -> f64 {
        TOP_MARGIN + self.cell_height * (row as f64 + 0.5)
    }

    fn right(self) -> f64 {
        self.left + self.cell_width * self.columns as f64
    }

    /// Returns a cell's rectangle with rounded corners, as path data.
    fn outline(self, cell: &HeatCell) -> String {
        let is_small = self.cell_width.min(self.cell_height) < 12.0;
        let gap = if is_small { 1.0 } else { 2.5 };
        let radius = if is_small { 1 } else { 2 };

        // These are the straight parts of the sides, and the point where the top one starts.
        let width = self.cell_width - gap - 2.0 * f64::from(radius);
        let height = self.cell_height - gap - 2.0 * f64::from(radius);
        let x = self.centre_x(cell.column.into()) - width / 2.0;
        let y = self.centre_y(cell.row.into()) - height / 2.0 - f64::from(radius);
        format!(
            "M{x:.1} {y:.1}\
             h{width:.1}q{radius} 0 {radius} {radius}\
             v{height:.1}q0 {radius} -{radius} {radius}\
             h{:.1}q-{radius} 0 -{radius} -{radius}\
             v{:.1}q0 -{radius} {radius} -{radius}z",
            -width, -height
        )
    }
}

/// The report's heat map, or nothing if it has none.
///
/// A click on a cell selects its partitions. The partition grid does the same for the keyboard.
#[component]
pub fn HeatMapChart(report: Arc<SkewReport>, height: f64) -> impl IntoView {
    let map = Arc::new(report.heat_map.clone()?);
    let max_value = map.cells.iter().map(|cell| cell.value).max().unwrap_or(0);
    let label = format!(
        "Heat map of {} by {} and {}",
        measure_name(report.measure),
        map.across.field,
        map.down.field
    );

    let measure = report.measure;
    let spec_id = report.spec_id;
    let draw = Callback::new(move |width: f64| {
        let column_names = bin_names(&map.across, 22);
        let row_names = bin_names(&map.down, 16);
        let left = max_text_width(&row_names) + 8.0;
        let layout = CellLayout {
            left,
            cell_width: ((width - left) / column_names.len() as f64).min(MAX_CELL_WIDTH),
            cell_height: (height - TOP_MARGIN - BOTTOM_MARGIN) / row_names.len() as f64,
            columns: column_names.len(),
            rows: row_names.len(),
        };
        view! {
            {axis_titles(&map, layout, height)}
            {row_labels(&row_names, layout)}
            {column_labels(&column_names, layout, width, height)}
            <HeatCells map=map.clone() layout max_value />
            <CellPointer map=map.clone() layout measure spec_id />
        }
        .into_any()
    });
    Some(view! {
        <ChartFrame label height draw />
        <HeatMapLegend report max_value />
    })
}

/// Says what the shades and the vacant cells mean.
#[component]
fn HeatMapLegend(report: Arc<SkewReport>, max_value: u64) -> impl IntoView {
    let summed = (report.fields.len() > 2).then_some(", summed over the other fields");
    let vacant = if report.coverage.is_complete() {
        "no files"
    } else {
        "no files read"
    };
    view! {
        <ul class="legend">
            <li>{measure_name(report.measure)} {summed} ", square-root scale:"</li>
            <li>
                "0"
                <i class="ramp"></i>
                {format_measure(report.measure, max_value)}
            </li>
            <li>
                <i class="swatch vacant"></i>
                {vacant}
            </li>
        </ul>
    }
}

fn axis_titles(map: &HeatMap, layout: CellLayout, height: f64) -> Vec<AnyView> {
    let middle = (layout.left + layout.right()) / 2.0;
    let across = axis_title(&map.across, "column");
    vec![
        label(0.0, 11.0, Anchor::Start, axis_title(&map.down, "row")),
        label(middle, height - 3.0, Anchor::Middle, across),
    ]
}

fn axis_title(axis: &HeatAxis, bin_noun: &str) -> String {
    let field = shorten(&axis.field, 40);
    if axis.values_per_bin > 1 {
        format!(
            "{field}, up to {} values per {bin_noun}",
            axis.values_per_bin
        )
    } else {
        field
    }
}

/// Names each bin of an axis. A bin of several values goes by its first.
fn bin_names(axis: &HeatAxis, max_characters: usize) -> Vec<String> {
    let name = |bin: &PartitionCondition| match bin {
        PartitionCondition::Between(first, _) => shorten(first, max_characters),
        _ => shorten(&bin.label(), max_characters),
    };
    axis.bins.iter().map(name).collect()
}

fn row_labels(names: &[String], layout: CellLayout) -> Vec<AnyView> {
    let stride = label_stride(12.0, layout.cell_height);
    let mut marks = Vec::new();
    for (row, name) in names.iter().enumerate().step_by(stride) {
        let y = layout.centre_y(row) + 4.0;
        marks.push(label(layout.left - 8.0, y, Anchor::End, name));
    }
    marks
}

fn column_labels(names: &[String], layout: CellLayout, width: f64, height: f64) -> Vec<AnyView> {
    let stride = label_stride(max_text_width(names) + 14.0, layout.cell_width);
    let bottom = height - BOTTOM_MARGIN;
    let mut marks = Vec::new();
    for (column, name) in names.iter().enumerate().step_by(stride) {
        let x = layout.centre_x(column);
        let half = text_width(name) / 2.0;
        if half <= x && x + half <= width {
            marks.push(tick(x, bottom));
            marks.push(label(x, bottom + 15.0, Anchor::Middle, name));
        }
    }
    marks
}

/// The shaded cells, a dot in each that holds no partition, and outlines around the selected ones.
#[component]
fn HeatCells(map: Arc<HeatMap>, layout: CellLayout, max_value: u64) -> impl IntoView {
    let mut shade_paths = vec![String::new(); SHADES + 1];
    let mut selected_path = String::new();
    let mut is_vacant = vec![true; layout.columns * layout.rows];
    for cell in &map.cells {
        let outline = layout.outline(cell);
        let share = cell.value as f64 / max_value.max(1) as f64;
        let shade = (share.sqrt() * SHADES as f64).ceil() as usize;
        shade_paths[shade] += &outline;
        is_vacant[usize::from(cell.column) * layout.rows + usize::from(cell.row)] = false;
        if cell.is_selected {
            selected_path += &outline;
        }
    }

    let mut vacant_path = String::new();
    for index in (0..is_vacant.len()).filter(|index| is_vacant[*index]) {
        let x = layout.centre_x(index / layout.rows);
        let y = layout.centre_y(index % layout.rows);
        vacant_path += &format!("M{:.1} {y:.1}h2", x - 1.0);
    }

    let used_shades = shade_paths
        .into_iter()
        .enumerate()
        .filter(|(_, path)| !path.is_empty());
    let shades = used_shades.map(|(shade, path)| {
        let opacity = MIN_OPACITY + (1.0 - MIN_OPACITY) * shade as f64 / SHADES as f64;
        view! { <path class="heat" fill-opacity=opacity d=path /> }
    });
    view! {
        <g>
            {shades.collect_view()}
            <path class="vacant" d=vacant_path />
            <path class="outline" d=selected_path />
        </g>
    }
}

#[derive(Clone)]
struct PointedCell {
    cell: HeatCell,
    partitions: PartitionSelection,
}

impl PointedCell {
    /// Finds the cell under the pointer, unless it is vacant. The event must be the pane's.
    fn find(event: &MouseEvent, map: &HeatMap, layout: CellLayout, spec_id: i32) -> Option<Self> {
        let pane = event_target::<Element>(event).get_bounding_client_rect();
        let column = ((f64::from(event.client_x()) - pane.left()) / layout.cell_width) as u16;
        let row = ((f64::from(event.client_y()) - pane.top()) / layout.cell_height) as u16;
        let cell = map
            .cells
            .iter()
            .find(|cell| cell.column == column && cell.row == row)?;

        let term = |axis: &HeatAxis, bin: u16| {
            Some((axis.field.clone(), axis.bins.get(usize::from(bin))?.clone()))
        };
        let terms = vec![term(&map.across, column)?, term(&map.down, row)?];
        Some(Self {
            cell: *cell,
            partitions: PartitionSelection { spec_id, terms },
        })
    }

    fn tip(&self, measure: Measure) -> String {
        let several = if self.cell.partitions > 1 {
            format!(" in {}", counted(self.cell.partitions.into(), "partition"))
        } else {
            String::new()
        };
        format!(
            "{}\n{}: {}{several}",
            self.partitions.label(),
            measure_name(measure),
            format_measure(measure, self.cell.value)
        )
    }
}

/// A pane that describes the cell under the pointer, and selects it on a click.
#[component]
fn CellPointer(
    map: Arc<HeatMap>,
    layout: CellLayout,
    measure: Measure,
    spec_id: i32,
) -> impl IntoView {
    let router = Router::get();
    let hovered = RwSignal::new(None::<PointedCell>);
    let hover = {
        let map = map.clone();
        move |event: PointerEvent| hovered.set(PointedCell::find(&event, &map, layout, spec_id))
    };
    let select = move |event: MouseEvent| {
        if let Some(pointed) = PointedCell::find(&event, &map, layout, spec_id) {
            router.go(|route| toggle(&mut route.selection.partition, pointed.partitions));
        }
    };
    view! {
        <g>
            <path
                class="outline"
                d=move || hovered.get().map(|pointed| layout.outline(&pointed.cell))
            />
            <rect
                class="pane"
                x=layout.left
                y=TOP_MARGIN
                width=layout.right() - layout.left
                height=layout.cell_height * layout.rows as f64
                data-tip=move || hovered.get().map(|pointed| pointed.tip(measure))
                on:pointermove=hover
                on:pointerleave=move |_| hovered.set(None)
                on:click=select
            />
        </g>
    }
}
