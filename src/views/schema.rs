//! The table's fields and properties, and how its schema, spec and sort order have evolved.

use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::GetSchemaReport;
use icesonde_protocol::report::{EvolutionChange, EvolutionKind, EvolutionVersion};
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use crate::preferences::zone;
use crate::state::{Refresh, Router, TableState, use_answer};
use crate::widgets::{Answered, Card, Dropdown, Grid, SHOWN_AT_ONCE, ShowMore, cell};

/// The Schema view: the fields of one schema, the properties, and what each version changed.
#[component]
pub fn SchemaView() -> impl IntoView {
    let table = TableState::get();
    let id_in_url = Router::get().select(|route| route.parameters.schema);
    let evolution = use_answer(Refresh::Never, || Some(GetSchemaReport {}));
    let pinned_id = move || Some(table.shown.get()?.schema_id);
    let current_id = move || {
        let evolution = evolution.ok()?;
        let current = evolution.schemas.iter().find(|schema| schema.is_current)?;
        Some(current.id)
    };
    let schema_id = Memo::new(move |_| id_in_url.get().or_else(pinned_id).or_else(current_id));

    let picker = move || {
        let options = evolution.ok()?.schemas.iter().map(schema_option).collect();
        let current = schema_id.get()?.to_string();
        Some(view! {
            <Dropdown
                label="Schema"
                options
                current
                choose=|route, id| route.parameters.schema = id.parse().ok()
            />
        })
    };
    let router = Router::get();
    let dates_link = move || {
        let href = move || router.href(|route| route.show(View::Diagnosis(Topic::Activity)));
        view! { <a href=href>"By date"</a> }
    };
    let fields = Signal::derive(move || {
        Some(GridSource::Table(TableGrid::Fields {
            schema_id: schema_id.get()?,
        }))
    });
    view! {
        <div class="row wide-left fill tall">
            <div class="stack">
                <Card
                    title="Fields"
                    tools=move || picker
                    class="fill larger"
                    caption=|| "data is matched by field id, not by name"
                >
                    <Grid source=fields noun="field" when_empty="The schema has no fields." />
                </Card>
                <Card title="Properties" class="fill">
                    <Grid
                        source=Some(GridSource::Table(TableGrid::Properties))
                        noun="property"
                        when_empty="No table properties are set."
                    />
                </Card>
            </div>
            <Card title="Evolution" class="scrolls" tools=dates_link caption=|| "newest first">
                <Answered answer=evolution let:evolution>
                    <VersionList
                        title="Schemas"
                        versions=evolution.schemas.clone()
                        name=|id| cell(Cell::Link(format!("Schema {id}"), CellLink::Schema(id)))
                    />
                    <VersionList
                        title="Partition specs"
                        versions=evolution.specs.clone()
                        name=|id| format!("Spec {id}").into_any()
                    />
                    <VersionList
                        title="Sort orders"
                        versions=evolution.sort_orders.clone()
                        name=|id| format!("Sort order {id}").into_any()
                    />
                </Answered>
            </Card>
        </div>
    }
}

/// Returns the value and the text of a schema's option in the picker.
fn schema_option(schema: &EvolutionVersion) -> (String, String) {
    let id = schema.id.to_string();
    let text = if schema.is_current {
        format!("{id} (current)")
    } else {
        id.clone()
    };
    (id, text)
}

/// The versions of the schema, the partition spec or the sort order, under a heading.
#[component]
fn VersionList(
    title: &'static str,
    versions: Vec<EvolutionVersion>,
    /// Draws a version's name from its id.
    name: fn(i32) -> AnyView,
) -> impl IntoView {
    let empty_item = versions
        .is_empty()
        .then(|| view! { <li class="description">"None recorded."</li> });
    let total = versions.len();
    let shown = RwSignal::new(SHOWN_AT_ONCE);
    let item = move |index: usize| {
        let version = versions[index].clone();
        view! { <VersionItem name=name(version.id) version /> }
    };
    view! {
        <h3>{title}</h3>
        <ol class="versions">
            <For each=move || 0..shown.get().min(total) key=|index| *index children=item />
            {empty_item}
        </ol>
        <ShowMore shown total />
    }
}

/// One version, with the first snapshot that used it and what it changed.
#[component]
fn VersionItem(name: AnyView, version: EvolutionVersion) -> impl IntoView {
    let current_badge = version
        .is_current
        .then(|| view! { <span class="badge branch">"current"</span> });
    let first_snapshot = match version.first_snapshot {
        Cell::Missing => None,
        snapshot => {
            let date = move || {
                Some(format!(
                    " on {}",
                    zone().time_as(version.first_used_ms?, "%-d %b %Y %H:%M")
                ))
            };
            Some(view! { ", from " {cell(snapshot)} {date} })
        }
    };
    let changes = version
        .changes
        .into_iter()
        .map(|change| view! { <ChangeItem change /> });
    view! {
        <li>
            <p>
                <strong>{name}</strong>
                {current_badge}
                <span class="description">{version.description} {first_snapshot}</span>
            </p>
            <ul>{changes.collect_view()}</ul>
        </li>
    }
}

/// One thing that a version added, dropped or changed.
#[component]
fn ChangeItem(change: EvolutionChange) -> impl IntoView {
    let kind = match change.kind {
        EvolutionKind::Added => "added",
        EvolutionKind::Dropped => "dropped",
        EvolutionKind::Changed => "changed",
    };
    view! {
        <li>
            <span class=format!("change {kind}")>{kind}</span>
            <span>{change.text}</span>
        </li>
    }
}
