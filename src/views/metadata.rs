//! The metadata tree: the path from the metadata file down to one entry, beside the node that is chosen.

use icesonde_core::{SnapshotId, file_name};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::{EntryFacts, ManifestFacts};
use icesonde_ui_model::route::{Route, View, ViewParameters};
use icesonde_ui_model::units::short_id;
use leptos::prelude::*;

use crate::state::{App, Refresh, TableState, use_answer};
use crate::widgets::{Card, Grid, answered, facts, switch, tabs};

#[derive(Clone, Copy, PartialEq)]
enum MetadataNode {
    File,
    Log,
    Statistics,
    List,
    Manifest,
    Entry,
}

impl MetadataNode {
    fn of(local: &ViewParameters) -> Self {
        match (&local.manifest, local.entry, local.tab.as_deref()) {
            (Some(_), Some(_), _) => Self::Entry,
            (Some(_), None, _) => Self::Manifest,
            (.., Some("json")) => Self::File,
            (.., Some("log")) => Self::Log,
            (.., Some("statistics")) => Self::Statistics,
            _ => Self::List,
        }
    }

    fn choose(self, route: &mut Route) {
        let ViewParameters {
            manifest, entry, ..
        } = route.local.clone();
        route.show(View::Metadata);
        match (self, manifest, entry) {
            (Self::File, ..) => route.local.tab = Some("json".to_owned()),
            (Self::Log, ..) => route.local.tab = Some("log".to_owned()),
            (Self::Statistics, ..) => route.local.tab = Some("statistics".to_owned()),
            (Self::Manifest, Some(manifest), _) => route.follow(CellLink::Manifest(manifest)),
            (Self::Entry, Some(manifest), Some(entry)) => {
                route.follow(CellLink::Entry { manifest, entry })
            }
            _ => {}
        }
    }
}

pub fn metadata_view() -> AnyView {
    let (app, table) = (App::get(), TableState::get());
    let asked = app.select(|route| MetadataNode::of(&route.local));
    let node = Memo::new(move |_| match asked.get() {
        MetadataNode::List | MetadataNode::Manifest | MetadataNode::Entry
            if matches!(table.pin.value.get(), Some(Err(_))) =>
        {
            MetadataNode::File
        }
        node => node,
    });
    let (manifest, entry) = (
        app.select(|route| route.local.manifest.clone()),
        app.select(|route| route.local.entry),
    );
    let branch = move |own: MetadataNode, depth: u8, title: &'static str, detail: String| {
        view! {
            <a class=format!("depth-{depth}") href=move || app.href(|route| own.choose(route)) aria-current=move || (node.get() == own).then_some("true")>
                {title}
                <small class="code" title=detail.clone()>{detail.clone()}</small>
            </a>
        }
    };
    let pane = switch(node, move |node| {
        match node {
        MetadataNode::File => {
            let described = move || facts(&table.metadata.read().info.facts);
            view! {
                <Card title="Metadata file" class="columns">{described}</Card>
                <Card title="Raw JSON" class="fill" caption=|| "indented; values as stored">
                    <Grid source=Some(GridSource::Table(TableGrid::MetadataJson)) noun="line" />
                </Card>
            }
            .into_any()
        }
        MetadataNode::Log => view! {
            <Card title="Metadata log" class="fill" caption=|| "earlier versions of the table · click one to open it">
                <Grid source=Some(GridSource::Table(TableGrid::MetadataLog)) noun="version" when_empty="No earlier metadata file is recorded." />
            </Card>
        }
        .into_any(),
        MetadataNode::Statistics => view! {
            <Card title="Statistics" class="fill" caption=|| "as the metadata lists them · click a file for its footer">
                <Grid source=Some(GridSource::Table(TableGrid::Statistics)) noun="blob" when_empty="The table has no statistics files." />
            </Card>
        }
        .into_any(),
        MetadataNode::List => {
            let source = Signal::derive(move || Some(GridSource::Table(TableGrid::Manifests { snapshot: table.shown.get()?.snapshot })));
            view! {
                <Card title="Manifest list" class="fill" caption=|| "of the pinned snapshot · click a manifest for its entries">
                    <Grid source=source noun="manifest" remembers=true when_empty="There are no manifests." />
                </Card>
            }
            .into_any()
        }
        MetadataNode::Manifest => manifest_pane(Signal::derive(move || table.snapshot().zip(manifest.get()))),
        MetadataNode::Entry => entry_pane(Signal::derive(move || Some((table.snapshot()?, manifest.get()?, entry.get()?)))),
    }
    });
    view! {
        <div class="row with-tree fill tall">
            <nav class="card tree" aria-label="Metadata tree">
                {move || branch(MetadataNode::File, 0, "Metadata file", file_name(&table.metadata.read().location).to_owned())}
                {branch(MetadataNode::Log, 1, "Metadata log", String::new())}
                {branch(MetadataNode::Statistics, 1, "Statistics", String::new())}
                {move || branch(MetadataNode::List, 1, "Manifest list", table.snapshot().map(short_id).unwrap_or_default())}
                {move || manifest.get().map(|path| branch(MetadataNode::Manifest, 2, "Manifest", file_name(&path).to_owned()))}
                {move || manifest.get().and(entry.get()).map(|index| branch(MetadataNode::Entry, 3, "Entry", index.to_string()))}
            </nav>
            <div class="stack">{pane}</div>
        </div>
    }
    .into_any()
}

fn manifest_pane(chosen: Signal<Option<(SnapshotId, String)>>) -> AnyView {
    let described = use_answer(Refresh::Never, move || {
        chosen
            .get()
            .map(|(snapshot, manifest)| ManifestFacts { snapshot, manifest })
    });
    let entries = Signal::derive(move || {
        chosen.get().map(|(snapshot, manifest)| {
            GridSource::Table(TableGrid::Entries { snapshot, manifest })
        })
    });
    view! {
        <Card title="Manifest" class="columns">{answered(described, |all| facts(&all))}</Card>
        <Card title="Entries" class="fill" caption=|| "click an entry's number for its bounds">
            <Grid source=entries noun="entry" remembers=true when_empty="The manifest has no entries." />
        </Card>
    }
    .into_any()
}

fn entry_pane(chosen: Signal<Option<(SnapshotId, String, u32)>>) -> AnyView {
    let described = use_answer(Refresh::Never, move || {
        chosen.get().map(|(snapshot, manifest, entry)| EntryFacts {
            snapshot,
            manifest,
            entry,
        })
    });
    let (tab, tab_links) = tabs(&[("Bounds and counts", "metrics"), ("Raw JSON", "raw")]);
    let grid = switch(tab, move |tab| {
        let source = Signal::derive(move || {
            let (snapshot, manifest, entry) = chosen.get()?;
            Some(if tab == "raw" {
                GridSource::Table(TableGrid::EntryJson {
                    snapshot,
                    manifest,
                    entry,
                })
            } else {
                GridSource::Table(TableGrid::EntryMetrics {
                    snapshot,
                    manifest,
                    entry,
                })
            })
        });
        view! { <Grid source=source noun=if tab == "raw" { "line" } else { "column" } when_empty="The entry has no column metrics." /> }.into_any()
    });
    let caption = move || {
        if tab.get() == "raw" {
            "as stored, with bytes in hex"
        } else {
            "a bound may be truncated, so need not be a real value"
        }
    };
    view! {
        <Card title="Entry" class="columns">{answered(described, |all| facts(&all))}</Card>
        <Card title="Content" tools=tab_links class="fill" caption=move || caption>{grid}</Card>
    }
    .into_any()
}
