//! Formats and links the engine's typed values.
//!
//! These are plain functions and not components, as a grid calls them for every cell in sight.

use icesonde_core::commits::Operation;
use icesonde_core::{file_name, units};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink, GraphRow, SHOWN_CHARACTERS};
use icesonde_ui_model::widths::{LANE_WIDTH, is_file_link};
use leptos::prelude::*;

use crate::state::{App, TableState};

/// The height in pixels of a grid's row.
pub const ROW_HEIGHT: f64 = 28.0;

/// How many characters at the end of a file's name always show. The name is cut in the middle, as
/// its end is what tells it from its neighbours.
const NAME_TAIL: usize = 16;

/// Draws one value.
pub fn cell(value: Cell) -> AnyView {
    match value {
        Cell::Missing => titled("missing", "–".into(), "Not recorded".into()),
        Cell::Null => view! { <span class="null">"null"</span> }.into_any(),
        Cell::Text(text) => shortened("", &text),
        Cell::Code(text) => shortened("code", &text),
        Cell::Number(number) => number.to_string().into_any(),
        Cell::Expired(id) => {
            let title = format!("Snapshot {id} is no longer in the table metadata");
            titled("code missing", units::short_id(id), title)
        }
        Cell::Count(count) => units::count(count).into_any(),
        Cell::Bytes(size) => titled("", units::bytes(size), units::counted(size, "byte")),
        Cell::BytesChange(change) => units::bytes_change(change).into_any(),
        Cell::Partial(value, reason) => {
            view! { <span class="partial" data-tip=reason>{cell(*value)} "*"</span> }.into_any()
        }
        Cell::Time(time_ms) => time(time_ms),
        Cell::Share(share) => units::percent(share).into_any(),
        Cell::Ratio(ratio) => units::ratio(ratio).into_any(),
        Cell::Link(text, target) => link(text, target),
        Cell::Operation(kind) => operation(kind),
        Cell::Badges(badges) => badges.into_iter().map(badge).collect_view().into_any(),
        Cell::Nested { depth, name } => {
            let guides = (0..depth).map(|_| view! { <i class="guide"></i> });
            (guides.collect_view(), shortened("code", &name)).into_any()
        }
        Cell::Graph(row) => graph(row),
        Cell::Changed(value) => view! { <mark class="changed">{cell(*value)}</mark> }.into_any(),
    }
}

fn titled(class: &'static str, text: String, title: String) -> AnyView {
    view! { <span class=class title=title>{text}</span> }.into_any()
}

fn shortened(class: &'static str, text: &str) -> AnyView {
    let text = units::shorten(text, SHOWN_CHARACTERS);
    titled(class, text.clone(), text)
}

/// Pinning by time compares milliseconds, so a time that is copied from here must have them.
fn time(time_ms: i64) -> AnyView {
    view! {
        <span class="time">
            {units::time(time_ms)}
            <small>{units::time_as(time_ms, "%.3f")}</small>
        </span>
    }
    .into_any()
}

fn operation(kind: Operation) -> AnyView {
    view! {
        <span>
            <i class=format!("dot op-{}", kind.name())></i>
            {kind.name()}
        </span>
    }
    .into_any()
}

fn badge(Badge { kind, text }: Badge) -> AnyView {
    let (class, title) = match kind {
        BadgeKind::Branch => ("badge branch", format!("branch {text}")),
        BadgeKind::Tag => ("badge tag", format!("tag {text}")),
        BadgeKind::Warning => ("badge warning", text.clone()),
        BadgeKind::Good => ("badge good", text.clone()),
        BadgeKind::Plain => ("badge", text.clone()),
    };
    titled(class, text, title)
}

fn link(text: String, target: CellLink) -> AnyView {
    let app = App::get();
    let table = use_context::<TableState>();
    let (class, label) = match &target {
        CellLink::Snapshot(id) => ("code id", units::short_id(*id).into_any()),
        link if is_file_link(link) => ("code file-name", split_file_name(file_name(&text))),
        _ => ("", text.clone().into_any()),
    };

    let snapshot = match target {
        CellLink::Snapshot(id) => Some(id),
        _ => None,
    };
    let is_pinned = move || snapshot.is_some() && snapshot == table.and_then(TableState::snapshot);
    let href = move || match &target {
        CellLink::Table(location) => app.table_href(location),
        other => app.router.link_href(other.clone()),
    };
    view! {
        <a
            class=class
            class:pinned=is_pinned
            title=text
            href=href
        >
            {label}
        </a>
    }
    .into_any()
}

fn split_file_name(name: &str) -> AnyView {
    let tail_start = name
        .char_indices()
        .rev()
        .nth(NAME_TAIL - 1)
        .map_or(0, |(offset, _)| offset);
    let (head, tail) = name.split_at(tail_start);
    view! {
        <span>{head.to_owned()}</span>
        <span>{tail.to_owned()}</span>
    }
    .into_any()
}

/// Draws one row of the commit graph: the commit's dot, and the edges that meet or pass it.
fn graph(row: GraphRow) -> AnyView {
    let lane_x = |lane: u8| LANE_WIDTH * (f64::from(lane) + 0.5);
    let lane_class = |lane: u8| if lane == 0 { "main-lane" } else { "side-lane" };
    let lanes_in = |mask: u16| (0..16).filter(move |lane| mask >> lane & 1 == 1);
    let edge = |lane: u8, path: String| view! { <path class=lane_class(lane) d=path /> }.into_any();
    let x = lane_x(row.lane);
    let y = ROW_HEIGHT / 2.0;

    let mut edges = Vec::new();
    for lane in lanes_in(row.passing) {
        edges.push(edge(lane, format!("M{} 0V{ROW_HEIGHT}", lane_x(lane))));
    }
    for lane in lanes_in(row.children) {
        edges.push(edge(lane, format!("M{0} 0Q{0} {y} {x} {y}", lane_x(lane))));
    }
    if row.has_parent {
        edges.push(edge(row.lane, format!("M{x} {y}V{ROW_HEIGHT}")));
    }
    view! {
        <svg class="graph" height=ROW_HEIGHT aria-hidden="true">
            {edges}
            <circle class=lane_class(row.lane) cx=x cy=y r="4" />
        </svg>
    }
    .into_any()
}
