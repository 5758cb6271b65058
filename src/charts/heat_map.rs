//! A measure over two partition fields. Cells of one shade share a path, so that a thousand draw as fast as ten.

use std::sync::Arc;

use icesonde_core::selection::{PartitionCondition, PartitionSelection};
use icesonde_protocol::report::{HeatAxis, HeatCell, HeatMap, SkewReport, measure_name, measured};
use icesonde_ui_model::axis::label_stride;
use icesonde_ui_model::route::toggle;
use icesonde_ui_model::units::{counted, shorten};
use leptos::prelude::*;
use web_sys::{Element, MouseEvent};

use super::{Anchor, chart, label, line, text_width};
use crate::state::App;

const HEAD: f64 = 18.0;
const FOOT: f64 = 36.0;
const MAX_CELL_WIDTH: f64 = 110.0;
const MIN_OPACITY: f64 = 0.08;
const SHADES: usize = 32;

/// Where the cells lie, in pixels.
#[derive(Clone, Copy)]
struct CellLayout {
    left: f64,
    across: f64,
    down: f64,
    columns: usize,
    rows: usize,
}

impl CellLayout {
    fn centre(self, column: usize, row: usize) -> (f64, f64) {
        (
            self.left + self.across * (column as f64 + 0.5),
            HEAD + self.down * (row as f64 + 0.5),
        )
    }

    fn right(self) -> f64 {
        self.left + self.across * self.columns as f64
    }

    /// A rectangle with rounded corners, as path data.
    fn outline(self, cell: &HeatCell) -> String {
        let (gap, r) = if self.across.min(self.down) < 12.0 {
            (1.0, 1)
        } else {
            (2.5, 2)
        };
        let (x, y) = self.centre(cell.column.into(), cell.row.into());
        let (w, h) = (
            self.across - gap - 2.0 * f64::from(r),
            self.down - gap - 2.0 * f64::from(r),
        );
        let (x, y) = (x - w / 2.0, y - h / 2.0 - f64::from(r));
        format!(
            "M{x:.1} {y:.1}h{w:.1}q{r} 0 {r} {r}v{h:.1}q0 {r} -{r} {r}h{:.1}q-{r} 0 -{r} -{r}v{:.1}q0 -{r} {r} -{r}z",
            -w, -h
        )
    }
}

/// A click on a cell selects its partitions. The partition grid does the same for the keyboard.
pub fn heat_map(report: Arc<SkewReport>, height: f64) -> AnyView {
    let Some(map) = report.heat_map.clone().map(Arc::new) else {
        return ().into_any();
    };
    let most = map.cells.iter().map(|cell| cell.value).max().unwrap_or(0);
    let what = measure_name(report.measure);
    let description = format!(
        "Heat map of {what} by {} and {}",
        map.across.field, map.down.field
    );
    let key = view! {
        <ul class="legend">
            <li>{what}{(report.fields.len() > 2).then_some(", summed over the other fields")}", square-root scale:"</li>
            <li>"0"<i class="ramp"></i>{measured(report.measure, most)}</li>
            <li><i class="swatch vacant"></i>{if report.coverage.is_whole() { "no files" } else { "no files read" }}</li>
        </ul>
    };
    let drawing = chart(description, height, move |width| {
        let (columns, rows) = (names(&map.across, 22), names(&map.down, 16));
        let left = widest(&rows) + 8.0;
        let across = ((width - left) / columns.len() as f64).min(MAX_CELL_WIDTH);
        let down = (height - HEAD - FOOT) / rows.len() as f64;
        let layout = CellLayout {
            left,
            across,
            down,
            columns: columns.len(),
            rows: rows.len(),
        };

        let mut marks = vec![
            label(0.0, 11.0, Anchor::Start, title(&map.down, "row")),
            label(
                (left + layout.right()) / 2.0,
                height - 3.0,
                Anchor::Middle,
                title(&map.across, "column"),
            ),
        ];
        for (row, name) in rows.iter().enumerate().step_by(label_stride(12.0, down)) {
            marks.push(label(
                left - 8.0,
                layout.centre(0, row).1 + 4.0,
                Anchor::End,
                name,
            ));
        }
        for (column, name) in columns
            .iter()
            .enumerate()
            .step_by(label_stride(widest(&columns) + 14.0, across))
        {
            let (x, half) = (layout.centre(column, 0).0, text_width(name) / 2.0);
            if half <= x && x + half <= width {
                marks.push(line("tick", (x, height - FOOT), (x, height - FOOT + 4.0)));
                marks.push(label(x, height - FOOT + 15.0, Anchor::Middle, name));
            }
        }
        marks.push(cells(&map, layout, most));
        marks.push(pointer(report.clone(), map.clone(), layout));
        marks.into_any()
    });
    (drawing, key).into_any()
}

fn cells(map: &HeatMap, layout: CellLayout, most: u64) -> AnyView {
    let (mut shades, mut selected) = (vec![String::new(); SHADES + 1], String::new());
    let mut is_vacant = vec![true; layout.columns * layout.rows];
    for cell in &map.cells {
        let outline = layout.outline(cell);
        shades
            [((cell.value as f64 / most.max(1) as f64).sqrt() * SHADES as f64).ceil() as usize] +=
            &outline;
        is_vacant[usize::from(cell.column) * layout.rows + usize::from(cell.row)] = false;
        if cell.is_selected {
            selected += &outline;
        }
    }
    let shades = shades
        .into_iter()
        .enumerate()
        .filter(|(_, path)| !path.is_empty())
        .map(|(shade, path)| {
            let opacity = MIN_OPACITY + (1.0 - MIN_OPACITY) * shade as f64 / SHADES as f64;
            view! { <path class="heat" fill-opacity=opacity d=path /> }
        });
    let vacant = (0..is_vacant.len())
        .filter(|index| is_vacant[*index])
        .map(|index| {
            let (x, y) = layout.centre(index / layout.rows, index % layout.rows);
            format!("M{:.1} {y:.1}h2", x - 1.0)
        });
    view! { <g>{shades.collect_view()}<path class="vacant" d=String::from_iter(vacant) /><path class="outline" d=selected /></g> }.into_any()
}

/// A pane that describes the cell under the pointer, and selects it on a click.
fn pointer(report: Arc<SkewReport>, map: Arc<HeatMap>, layout: CellLayout) -> AnyView {
    let (app, hovered) = (
        App::get(),
        RwSignal::new(None::<(HeatCell, PartitionSelection)>),
    );
    let (measure, spec_id) = (report.measure, report.spec_id);
    let under = move |event: &MouseEvent| {
        let pane = event_target::<Element>(event).get_bounding_client_rect();
        let column = ((f64::from(event.client_x()) - pane.left()) / layout.across) as u16;
        let row = ((f64::from(event.client_y()) - pane.top()) / layout.down) as u16;
        let cell = map
            .cells
            .iter()
            .find(|cell| (cell.column, cell.row) == (column, row))?;
        let term = |axis: &HeatAxis, bin: u16| {
            Some((axis.field.clone(), axis.bins.get(usize::from(bin))?.clone()))
        };
        Some((
            *cell,
            PartitionSelection {
                spec_id,
                terms: vec![term(&map.across, column)?, term(&map.down, row)?],
            },
        ))
    };
    let pointed = under.clone();
    let tip = move || {
        let (cell, partition) = hovered.get()?;
        let several = if cell.partitions > 1 {
            format!(" in {}", counted(cell.partitions.into(), "partition"))
        } else {
            String::new()
        };
        Some(format!(
            "{}\n{}: {}{several}",
            partition.label(),
            measure_name(measure),
            measured(measure, cell.value)
        ))
    };
    view! {
        <g>
            <path class="outline" d=move || hovered.get().map(|(cell, _)| layout.outline(&cell)) />
            <rect
                class="pane"
                x=layout.left
                y=HEAD
                width=layout.right() - layout.left
                height=layout.down * layout.rows as f64
                data-tip=tip
                on:pointermove=move |event| hovered.set(pointed(&event))
                on:pointerleave=move |_| hovered.set(None)
                on:click=move |event| {
                    if let Some((_, partition)) = under(&event) {
                        app.go(|route| toggle(&mut route.selection.partition, partition));
                    }
                }
            />
        </g>
    }
    .into_any()
}

/// A bin of several values goes by its first.
fn names(axis: &HeatAxis, limit: usize) -> Vec<String> {
    let name = |term: &PartitionCondition| {
        if let PartitionCondition::Between(first, _) = term {
            first.clone()
        } else {
            term.label()
        }
    };
    axis.bins
        .iter()
        .map(|term| shorten(&name(term), limit))
        .collect()
}

fn widest(names: &[String]) -> f64 {
    names
        .iter()
        .map(|name| text_width(name))
        .fold(0.0, f64::max)
}

fn title(axis: &HeatAxis, band: &str) -> String {
    let field = shorten(&axis.field, 40);
    if axis.values_per_bin > 1 {
        format!("{field}, up to {} values a {band}", axis.values_per_bin)
    } else {
        field
    }
}
