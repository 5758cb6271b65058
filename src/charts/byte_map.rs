//! Where a Parquet file's bytes go: a bar per row group, split by column.

use icesonde_protocol::cell::CellLink;
use icesonde_protocol::report::ByteMap;
use icesonde_ui_model::axis::{AxisUnit, value_ticks};
use icesonde_ui_model::units::{bytes, percent, shorten};
use leptos::prelude::*;

use super::{Anchor, centred_label, chart, label, legend, line, linked, rect};
use crate::state::App;

const LEFT: f64 = 84.0;

/// A click on a segment lists that column's chunks.
pub fn byte_map(map: ByteMap) -> AnyView {
    let app = App::get();
    let sum = |sizes: &[u64]| {
        sizes
            .iter()
            .fold(0, |sum, size| u64::saturating_add(sum, *size))
    };
    let key = legend(map.columns.iter().enumerate().map(|(index, column)| {
        // The mark keeps a right-to-left name from drawing the number to its side.
        (
            format!("swatch series-{index}"),
            format!(
                "{}\u{200e} · {}",
                shorten(&column.name, 32),
                bytes(column.bytes)
            ),
        )
    }));
    let row = (150.0 / map.row_groups.len() as f64).clamp(16.0, 34.0);
    let bottom = row * map.row_groups.len() as f64;
    let bars = chart(
        "Compressed bytes by row group and column".to_owned(),
        bottom + 22.0,
        move |width| {
            let most = map
                .row_groups
                .iter()
                .map(|sizes| sum(sizes))
                .max()
                .unwrap_or(0)
                .max(1);
            let scale = (width - LEFT - 2.0) / most as f64;
            let mut marks = Vec::new();
            for (value, text) in value_ticks(most, AxisUnit::Bytes)
                .into_iter()
                .filter(|(value, _)| *value <= most)
            {
                let x = LEFT + value as f64 * scale;
                marks.extend([
                    line("rule", (x, 0.0), (x, bottom + 4.0)),
                    centred_label(x, bottom + 17.0, width, text),
                ]);
            }
            for (group, sizes) in map.row_groups.iter().enumerate() {
                let (mut x, y) = (LEFT, row * group as f64);
                marks.push(label(
                    LEFT - 8.0,
                    y + row / 2.0 + 4.0,
                    Anchor::End,
                    format!("row group {group}"),
                ));
                for (index, (size, column)) in sizes.iter().zip(&map.columns).enumerate() {
                    let length = *size as f64 * scale;
                    let share = percent(*size as f64 / sum(sizes).max(1) as f64);
                    let tip = format!(
                        "{}\n{}, {share} of row group {group}",
                        column.name,
                        bytes(*size)
                    );
                    let link = column
                        .index
                        .map_or(CellLink::RowGroup(group as u32), CellLink::Column);
                    let segment = rect(
                        format!("bar series-{index}"),
                        x,
                        y + 2.0,
                        (length - 1.0).max(0.5),
                        row - 4.0,
                    );
                    marks.push(linked(
                        move || app.link_href(link.clone()),
                        tip,
                        "",
                        vec![segment],
                    ));
                    x += length;
                }
            }
            marks.into_any()
        },
    );
    (bars, key).into_any()
}
