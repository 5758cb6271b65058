//! The engine's typed values, formatted and linked.

use icesonde_core::commits::Operation;
use icesonde_core::file_name;
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink, Fact, GraphRow};
use icesonde_ui_model::units;
use icesonde_ui_model::widths::{LANE_WIDTH, SHOWN_CHARACTERS, is_file};
use leptos::prelude::*;

use super::grid::ROW_HEIGHT;
use super::term;
use crate::preferences::zone;
use crate::state::{App, TableState};

/// A file's name is cut in the middle, as its end is what tells it from its neighbours.
const NAME_TAIL: usize = 16;

pub fn cell(value: Cell) -> AnyView {
    let span = |class, text: String, title: String| {
        view! { <span class=class title=title>{text}</span> }.into_any()
    };
    let whole = |class, text: &str| {
        let text = units::shorten(text, SHOWN_CHARACTERS);
        span(class, text.clone(), text)
    };
    match value {
        Cell::Missing => span("missing", "–".into(), "Not recorded".into()),
        Cell::Null => view! { <span class="null">"null"</span> }.into_any(),
        Cell::Text(text) => whole("", &text),
        Cell::Code(text) => whole("code", &text),
        Cell::Number(number) => number.to_string().into_any(),
        Cell::Expired(id) => {
            span("code missing", units::short_id(id), format!("{id}, which is no longer in the table"))
        }
        Cell::Count(count) => units::count(count).into_any(),
        Cell::Bytes(size) => span("", units::bytes(size), units::counted(size, "byte")),
        // Pinning by time compares milliseconds, so a time that is copied from here must have them.
        Cell::Time(ms) => {
            view! { <span class="time">{units::time(ms)}<small>{units::time_as(ms, "%.3f")}</small></span> }.into_any()
        }
        Cell::Share(share) => units::percent(share).into_any(),
        Cell::Ratio(ratio) => units::ratio(ratio).into_any(),
        Cell::Link(text, to) => link(text, to),
        Cell::Operation(kind) => operation(kind),
        Cell::Badges(badges) => badges.into_iter().map(badge).collect_view().into_any(),
        Cell::Nested { depth, name } => {
            let guides = (0..depth).map(|_| view! { <i class="guide"></i> }).collect_view();
            (guides, whole("code", &name)).into_any()
        }
        Cell::Graph(row) => graph(row),
        Cell::Changed(value) => view! { <mark class="changed">{cell(*value)}</mark> }.into_any(),
    }
}

fn operation(kind: Operation) -> AnyView {
    view! { <span><i class=format!("dot op-{}", kind.name())></i>{kind.name()}</span> }.into_any()
}

fn badge(Badge { kind, text }: Badge) -> AnyView {
    let (class, title) = match kind {
        BadgeKind::Branch => ("badge branch", format!("branch {text}")),
        BadgeKind::Tag => ("badge tag", format!("tag {text}")),
        BadgeKind::Warning => ("badge warning", text.clone()),
        BadgeKind::Good => ("badge good", text.clone()),
        BadgeKind::Plain => ("badge", text.clone()),
    };
    view! { <span class=class title=title>{text}</span> }.into_any()
}

fn link(text: String, to: CellLink) -> AnyView {
    let (app, table) = (App::get(), use_context::<TableState>());
    let (class, label) = match &to {
        CellLink::Snapshot(id) => ("code id", units::short_id(*id).into_any()),
        link if is_file(link) => {
            let name = file_name(&text);
            let (head, tail) = name.split_at(
                name.char_indices()
                    .rev()
                    .nth(NAME_TAIL - 1)
                    .map_or(0, |(at, _)| at),
            );
            (
                "code file-name",
                view! { <span>{head.to_owned()}</span><span>{tail.to_owned()}</span> }.into_any(),
            )
        }
        _ => ("", text.clone().into_any()),
    };
    let snapshot = if let CellLink::Snapshot(id) = to {
        Some(id)
    } else {
        None
    };
    let is_pinned = move || snapshot.is_some() && snapshot == table.and_then(TableState::snapshot);
    view! {
        <a class=class class:pinned=is_pinned title=text href=move || app.link_href(to.clone())>{label}</a>
    }
    .into_any()
}

fn graph(row: GraphRow) -> AnyView {
    let x = |lane: u8| LANE_WIDTH * (f64::from(lane) + 0.5);
    let (own, middle) = (x(row.lane), ROW_HEIGHT / 2.0);
    let lanes = |mask: u16| (0..16).filter(move |lane| mask >> lane & 1 == 1);
    let passing = lanes(row.passing).map(|lane| (lane, format!("M{} 0V{ROW_HEIGHT}", x(lane))));
    let children = lanes(row.children)
        .map(|lane| (lane, format!("M{0} 0Q{0} {middle} {own} {middle}", x(lane))));
    let parent = row
        .has_parent
        .then(|| (row.lane, format!("M{own} {middle}V{ROW_HEIGHT}")));
    let class = |lane: u8| if lane == 0 { "main-lane" } else { "side-lane" };
    let edges = passing
        .chain(children)
        .chain(parent)
        .map(|(lane, d)| view! { <path class=class(lane) d=d /> });
    view! {
        <svg class="graph" height=ROW_HEIGHT aria-hidden="true">
            {edges.collect_view()}
            <circle class=class(row.lane) cx=own cy=middle r="4" />
        </svg>
    }
    .into_any()
}

pub fn facts(facts: &[Fact]) -> AnyView {
    let facts = facts.to_vec();
    (move || fact_list(facts.clone())).into_any()
}

fn fact_list(facts: Vec<Fact>) -> AnyView {
    let rows = facts.into_iter().map(|mut fact| {
        zone().convert(&mut fact.label, [&mut fact.value]);
        let class = if matches!(&fact.value, Cell::Code(text) if text.len() > 40) {
            "fact long"
        } else {
            "fact"
        };
        view! { <div class=class><dt>{term(fact.label)}</dt><dd>{cell(fact.value)}</dd></div> }
    });
    view! { <dl class="facts">{rows.collect_view()}</dl> }.into_any()
}
