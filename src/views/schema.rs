use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::Evolution;
use icesonde_protocol::report::{ChangeKind, EvolutionChange, EvolutionVersion};
use leptos::prelude::*;

use crate::state::{App, Refresh, TableState, use_answer};
use crate::widgets::{Card, Grid, answered, cell, dropdown};

pub fn schema_view() -> AnyView {
    let (table, chosen) = (
        TableState::get(),
        App::get().select(|route| route.local.schema),
    );
    let evolution = use_answer(Refresh::Never, || Some(Evolution {}));
    let current = move || {
        evolution
            .ok()?
            .schemas
            .iter()
            .find(|version| version.is_current)
            .map(|version| version.id)
    };
    let shown = Memo::new(move |_| {
        chosen
            .get()
            .or_else(|| Some(table.shown.get()?.schema_id))
            .or_else(current)
    });
    let picker = move || {
        let options = evolution.ok()?.schemas.clone().into_iter().map(
            |EvolutionVersion { id, is_current, .. }| {
                (
                    id.to_string(),
                    if is_current {
                        format!("{id} (current)")
                    } else {
                        id.to_string()
                    },
                )
            },
        );
        Some(dropdown(
            "Schema",
            options.collect(),
            &shown.get()?.to_string(),
            |route, id| route.local.schema = id.parse().ok(),
        ))
    };
    let fields = Signal::derive(move || {
        Some(GridSource::Table(TableGrid::Fields {
            schema_id: shown.get()?,
        }))
    });
    let changes = answered(evolution, |report| {
        let sections = [
            versions("Schemas", &report.schemas, |id| {
                cell(Cell::Link(format!("Schema {id}"), CellLink::Schema(id)))
            }),
            versions("Partition specs", &report.specs, |id| {
                format!("Spec {id}").into_any()
            }),
            versions("Sort orders", &report.sort_orders, |id| {
                format!("Order {id}").into_any()
            }),
        ];
        sections.into_any()
    });
    view! {
        <div class="row wide-left fill tall">
            <div class="stack">
                <Card title="Fields" tools=move || picker class="fill larger" caption=|| "data is matched by field id, not by name">
                    <Grid source=fields noun="field" when_empty="The schema has no fields." />
                </Card>
                <Card title="Properties" class="fill">
                    <Grid source=Some(GridSource::Table(TableGrid::Properties)) noun="property" when_empty="No property is set." />
                </Card>
            </div>
            <Card title="What changed" class="scrolls" caption=|| "newest first">{changes}</Card>
        </div>
    }
    .into_any()
}

fn versions(title: &'static str, all: &[EvolutionVersion], name: fn(i32) -> AnyView) -> AnyView {
    let items = all.iter().map(|version| {
        let first = Some(version.first_snapshot.clone()).filter(|first| *first != Cell::Missing);
        view! {
            <li>
                <p>
                    <strong>{name(version.id)}</strong>
                    {version.is_current.then(|| view! { <span class="badge branch">"current"</span> })}
                    <span class="description">{version.description.clone()}{first.map(|first| (", from ", cell(first)))}</span>
                </p>
                <ul>{version.changes.iter().map(change).collect_view()}</ul>
            </li>
        }
    });
    let none = all
        .is_empty()
        .then(|| view! { <li class="description">"None recorded."</li> });
    view! { <h3>{title}</h3><ol class="versions">{items.collect_view()}{none}</ol> }.into_any()
}

fn change(change: &EvolutionChange) -> AnyView {
    let word = match change.kind {
        ChangeKind::Added => "added",
        ChangeKind::Dropped => "dropped",
        ChangeKind::Changed => "changed",
    };
    view! { <li><span class=format!("change {word}")>{word}</span><span>{change.text.clone()}</span></li> }.into_any()
}
