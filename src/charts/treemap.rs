//! The sizes of a catalog's tables as tiles, grouped by namespace.

use icesonde_core::amount::{saturating_sum, share};
use icesonde_core::units::{bytes, counted, percent};
use icesonde_protocol::inventory::InventoryRow;
use icesonde_ui_model::inventory::{NamespaceSize, namespace_sizes};
use icesonde_ui_model::treemap::{Area, tiles};
use leptos::prelude::*;

use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{Anchor, fitted, label, linked, rect};
use crate::state::App;

const HEIGHT: f64 = 170.0;
/// The largest namespaces have a colour each, and the others share one.
const COLOURS: usize = 8;
/// Tables that would each have fewer square pixels than this share a tile.
const MIN_TILE_AREA: f64 = 900.0;

/// A treemap of the tables that have been read, which follows them as more are.
#[component]
pub fn TreemapChart(rows: Signal<Vec<InventoryRow>>) -> impl IntoView {
    let app = App::get();
    let legend = move || {
        let rows = rows.read();
        let namespaces = namespace_sizes(&rows);
        let (coloured, others) = namespaces.split_at(namespaces.len().min(COLOURS));
        let entry = |index: usize, name: &str, size: u64| {
            LegendEntry::new(
                format!("swatch series-{index}"),
                format!("{name} · {}", bytes(size)),
            )
        };
        let named = coloured.iter().enumerate();
        let mut entries = Vec::from_iter(
            named.map(|(index, each)| entry(index, namespace_name(each), each.bytes)),
        );
        if !others.is_empty() {
            let name = counted(others.len() as u64, "other namespace");
            entries.push(entry(
                COLOURS,
                &name,
                saturating_sum(others.iter().map(|each| each.bytes)),
            ));
        }
        view! { <Legend entries /> }
    };
    let draw = Callback::new(move |width| draw_treemap(&rows.read(), width, app));
    view! {
        <ChartFrame label="Table sizes by namespace".to_owned() height=HEIGHT draw />
        {legend}
    }
}

fn namespace_name<'a>(namespace: &NamespaceSize<'a>) -> &'a str {
    if namespace.name.is_empty() {
        "no namespace"
    } else {
        namespace.name
    }
}

fn draw_treemap(rows: &[InventoryRow], width: f64, app: App) -> AnyView {
    let namespaces = namespace_sizes(rows);
    let sizes = Vec::from_iter(namespaces.iter().map(|namespace| namespace.bytes));
    let total = saturating_sum(sizes.iter().copied());
    let whole = Area {
        x: 0.0,
        y: 0.0,
        width,
        height: HEIGHT,
    };
    let has_own_tile = |size: u64| share(size, total) * width * HEIGHT >= MIN_TILE_AREA;

    let mut marks = Vec::new();
    for (index, (namespace, area)) in namespaces.iter().zip(tiles(&sizes, whole)).enumerate() {
        let own_count = namespace
            .tables
            .partition_point(|(size, _)| has_own_tile(*size));
        let own_count = if own_count + 1 == namespace.tables.len() {
            own_count + 1
        } else {
            own_count
        };
        let (own, rest) = namespace.tables.split_at(own_count);
        let mut sizes = Vec::from_iter(own.iter().map(|(size, _)| *size));
        if !rest.is_empty() {
            sizes.push(saturating_sum(rest.iter().map(|(size, _)| *size)));
        }

        let class = format!("node series-{}", index.min(COLOURS));
        for (position, (&size, tile)) in sizes.iter().zip(tiles(&sizes, area)).enumerate() {
            let table = own.get(position).map(|(_, table)| *table);
            let name = table.map_or_else(
                || {
                    format!(
                        "{}: {}",
                        namespace_name(namespace),
                        counted(rest.len() as u64, "small table")
                    )
                },
                InventoryRow::full_name,
            );
            let tip = format!(
                "{name}\n{}, {} of all",
                bytes(size),
                percent(share(size, total))
            );
            let shape = rect(
                &class,
                tile.x + 1.0,
                tile.y + 1.0,
                (tile.width - 2.0).max(0.5),
                (tile.height - 2.0).max(0.5),
            );
            marks.push(match table {
                Some(table) => {
                    let location = table.location.clone();
                    linked(move || app.table_href(&location), tip, "", vec![shape])
                }
                None => view! { <g data-tip=tip>{shape}</g> }.into_any(),
            });
            if tile.width >= 64.0 && tile.height >= 36.0 {
                let text = label(
                    tile.x + 7.0,
                    tile.y + 16.0,
                    Anchor::Start,
                    fitted(&name, tile.width - 14.0),
                );
                marks.push(view! { <g class="node-title">{text}</g> }.into_any());
                marks.push(label(
                    tile.x + 7.0,
                    tile.y + 30.0,
                    Anchor::Start,
                    bytes(size),
                ));
            }
        }
    }
    marks.into_any()
}
