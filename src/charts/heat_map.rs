//! A measure over two partition fields.

use std::sync::Arc;

use icesonde_present::axis::label_stride;
use icesonde_present::route::toggle;
use icesonde_present::units::{counted, measure_name, measured, shorten};
use icesonde_protocol::report::{HeatAxis, HeatCell, HeatMap, SkewReport};
use icesonde_protocol::selection::{PartitionSelection, Term};
use leptos::prelude::*;
use web_sys::{Element, MouseEvent};

use super::{Anchor, chart, label, line, text_width};
use crate::state::App;

const HEAD: f64 = 18.0;
const FOOT: f64 = 36.0;
const LEAST_OPACITY: f64 = 0.08;

/// A click on a cell selects its partitions. The partition grid does the same for the keyboard.
pub fn heat_map(report: Arc<SkewReport>, height: f64) -> AnyView {
    let Some(map) = &report.heat_map else { return ().into_any() };
    let (app, measure, spec_id) = (App::get(), report.measure, report.spec_id);
    let most = map.cells.iter().map(|cell| cell.value).max().unwrap_or(0);
    let description = format!("Heat map of {} by {} and {}", measure_name(measure), map.across.field, map.down.field);
    let key = view! {
        <ul class="legend">
            <li>{measure_name(measure)}", square-root scale:"</li>
            <li>"0"<i class="ramp"></i>{measured(measure, most)}</li>
            <li><i class="swatch vacant"></i>"no files"</li>
        </ul>
    };

    let clicked = report.clone();
    let select = move |event: MouseEvent| {
        let index =
            event_target::<Element>(&event).get_attribute("data-cell").and_then(|index| index.parse::<usize>().ok());
        if let Some((map, cell)) = clicked.heat_map.as_ref().and_then(|map| Some((map, map.cells.get(index?)?))) {
            app.go(|route| toggle(&mut route.selection.partition, selection(spec_id, map, cell)));
        }
    };
    let cells = chart(description, height, move |width| {
        let Some(map) = &report.heat_map else { return ().into_any() };
        let (columns, rows) = (names(&map.across, 22), names(&map.down, 16));
        let widest = |names: &[String]| names.iter().map(|name| text_width(name)).fold(0.0, f64::max);
        let left = widest(&rows) + 8.0;
        let (across, down) =
            (((width - left) / columns.len() as f64).min(110.0), (height - HEAD - FOOT) / rows.len() as f64);
        let gap = if across.min(down) < 12.0 { 1.0 } else { 2.5 };
        let corner = |column: usize, row: usize| (left + across * column as f64, HEAD + down * row as f64);
        let right = corner(columns.len(), 0).0;

        let mut marks = vec![
            label(0.0, 11.0, Anchor::Start, title(&map.down, "row")),
            label((left + right) / 2.0, height - 3.0, Anchor::Middle, title(&map.across, "column")),
        ];
        for (row, name) in rows.iter().enumerate().step_by(label_stride(12.0, down)) {
            marks.push(label(left - 8.0, corner(0, row).1 + down / 2.0 + 3.0, Anchor::End, name));
        }
        for (column, name) in columns.iter().enumerate().step_by(label_stride(widest(&columns) + 14.0, across)) {
            let (x, half) = (corner(column, 0).0 + (across - gap) / 2.0, text_width(name) / 2.0);
            if half <= x && x + half <= width {
                marks.push(line("tick", (x, height - FOOT), (x, height - FOOT + 4.0)));
                marks.push(label(x, height - FOOT + 15.0, Anchor::Middle, name));
            }
        }
        let mut is_filled = vec![false; columns.len() * rows.len()];
        for (index, cell) in map.cells.iter().enumerate() {
            let (x, y) = corner(cell.column.into(), cell.row.into());
            is_filled[usize::from(cell.column) * rows.len() + usize::from(cell.row)] = true;
            let opacity = LEAST_OPACITY + (1.0 - LEAST_OPACITY) * (cell.value as f64 / most.max(1) as f64).sqrt();
            let several = if cell.partitions > 1 {
                format!(" in {}", counted(cell.partitions.into(), "partition"))
            } else {
                String::new()
            };
            let tip = format!(
                "{}\n{}: {}{several}",
                selection(spec_id, map, cell).label(),
                measure_name(measure),
                measured(measure, cell.value)
            );
            let class = if cell.is_selected { "heat selected" } else { "heat" };
            marks.push(
                view! { <rect class={class} x={x} y={y} width={across - gap} height={down - gap} rx="2" fill-opacity={opacity} data-cell={index} data-tip={tip} /> }
                    .into_any(),
            );
        }
        let vacant = is_filled.iter().enumerate().filter(|(_, is_filled)| !**is_filled).map(|(index, _)| {
            let (x, y) = corner(index / rows.len(), index % rows.len());
            format!("M{:.1} {:.1}h2", x + (across - gap) / 2.0 - 1.0, y + (down - gap) / 2.0)
        });
        marks.push(view! { <path class="vacant" d=String::from_iter(vacant) /> }.into_any());
        marks.into_any()
    });
    view! { <div on:click=select>{cells}</div>{key} }.into_any()
}

/// A bin of several values goes by its first.
fn names(axis: &HeatAxis, limit: usize) -> Vec<String> {
    let name = |term: &Term| if let Term::Between(first, _) = term { first.clone() } else { term.label() };
    axis.bins.iter().map(|term| shorten(&name(term), limit)).collect()
}

fn title(axis: &HeatAxis, band: &str) -> String {
    let field = shorten(&axis.field, 40);
    if axis.values_per_bin > 1 { format!("{field}, up to {} values a {band}", axis.values_per_bin) } else { field }
}

fn selection(spec_id: i32, map: &HeatMap, cell: &HeatCell) -> PartitionSelection {
    let term = |axis: &HeatAxis, bin: u16| Some((axis.field.clone(), axis.bins.get(usize::from(bin))?.clone()));
    PartitionSelection {
        spec_id,
        terms: [term(&map.across, cell.column), term(&map.down, cell.row)].into_iter().flatten().collect(),
    }
}
