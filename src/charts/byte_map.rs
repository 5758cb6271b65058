//! Where a Parquet file's bytes go: a bar per row group, split by column.

use icesonde_core::units::{bytes, percent, shorten};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::report::ByteMap;
use icesonde_ui_model::axis::{AxisUnit, Tick, value_ticks};
use leptos::prelude::*;

use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{Anchor, centred_label, label, linked, rect, vertical_line};
use crate::state::Router;

/// Where the bars start, to the right of the row groups' labels.
const LEFT: f64 = 84.0;

/// A stacked bar for each row group. A click on a segment lists that column's chunks.
#[component]
pub fn ByteMapChart(map: ByteMap) -> impl IntoView {
    let router = Router::get();
    let mut entries = Vec::new();
    for (index, column) in map.columns.iter().enumerate() {
        // The mark keeps a right-to-left name from drawing the number to its side.
        let name = shorten(&column.name, 32);
        let text = format!("{name}\u{200e} · {}", bytes(column.bytes));
        entries.push(LegendEntry::new(format!("swatch series-{index}"), text));
    }

    let row_groups = map.row_groups.len() as f64;
    let row_height = (150.0 / row_groups).clamp(16.0, 34.0);
    view! {
        <ChartFrame
            label="Compressed bytes by row group and column".to_owned()
            height=row_height * row_groups + 22.0
            draw=Callback::new(move |width| draw(&map, row_height, width, router))
        />
        <Legend entries />
    }
}

fn total_size(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(0, u64::saturating_add)
}

fn draw(map: &ByteMap, row_height: f64, width: f64, router: Router) -> AnyView {
    let totals = map.row_groups.iter().map(|sizes| total_size(sizes));
    let largest = totals.max().unwrap_or(0).max(1);
    let pixels_per_byte = (width - LEFT - 2.0) / largest as f64;
    let bottom = row_height * map.row_groups.len() as f64;

    let mut marks = Vec::new();
    for Tick { value, text } in value_ticks(largest, AxisUnit::Bytes) {
        if value <= largest {
            let x = LEFT + value as f64 * pixels_per_byte;
            marks.push(vertical_line("rule", x, 0.0, bottom + 4.0));
            marks.push(centred_label(x, bottom + 17.0, width, text));
        }
    }

    for (group, sizes) in map.row_groups.iter().enumerate() {
        let y = row_height * group as f64;
        let name = format!("row group {group}");
        marks.push(label(
            LEFT - 8.0,
            y + row_height / 2.0 + 4.0,
            Anchor::End,
            name,
        ));

        let group_size = total_size(sizes).max(1);
        let mut x = LEFT;
        for (index, (size, column)) in sizes.iter().zip(&map.columns).enumerate() {
            let length = *size as f64 * pixels_per_byte;
            let class = format!("bar series-{index}");
            let segment = rect(class, x, y + 2.0, (length - 1.0).max(0.5), row_height - 4.0);

            let share = percent(*size as f64 / group_size as f64);
            let tip = format!(
                "{}\n{}, {share} of row group {group}",
                column.name,
                bytes(*size)
            );
            let link = column
                .index
                .map_or(CellLink::RowGroup(group as u32), CellLink::Column);
            let href = move || router.link_href(link.clone());
            marks.push(linked(href, tip, "", vec![segment]));
            x += length;
        }
    }
    marks.into_any()
}
