//! The path from the metadata file down to one manifest entry, beside the node that is chosen.

use icesonde_core::units::short_id;
use icesonde_core::{SnapshotId, file_name};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::{EntryFacts, ManifestFacts};
use icesonde_ui_model::route::{Route, View};
use leptos::prelude::*;

use super::diagnosis::DiagnosisSections;
use crate::state::{Refresh, Router, TableState, use_analysis_request, use_answer};
use crate::widgets::{Answered, Card, Facts, Grid, Switch, TabLinks, use_tabs};

#[derive(Clone, Copy, PartialEq)]
enum MetadataNode {
    File,
    Log,
    Statistics,
    ManifestList,
    Manifest,
    Entry,
}

impl MetadataNode {
    fn from_route(route: &Route) -> Self {
        let local = &route.parameters;
        match (&local.manifest, local.entry, local.tab.as_deref()) {
            (Some(_), Some(_), _) => Self::Entry,
            (Some(_), None, _) => Self::Manifest,
            (.., Some("json")) => Self::File,
            (.., Some("log")) => Self::Log,
            (.., Some("statistics")) => Self::Statistics,
            _ => Self::ManifestList,
        }
    }

    /// Changes the route to this node, and keeps the manifest and the entry that lead to it.
    fn choose(self, route: &mut Route) {
        let manifest = route.parameters.manifest.clone();
        let entry = route.parameters.entry;
        route.show(View::Metadata);
        match (self, manifest, entry) {
            (Self::File, ..) => route.parameters.tab = Some("json".to_owned()),
            (Self::Log, ..) => route.parameters.tab = Some("log".to_owned()),
            (Self::Statistics, ..) => route.parameters.tab = Some("statistics".to_owned()),
            (Self::Manifest, Some(manifest), _) => route.follow_link(CellLink::Manifest(manifest)),
            (Self::Entry, Some(manifest), Some(entry)) => {
                route.follow_link(CellLink::Entry { manifest, entry })
            }
            _ => {}
        }
    }

    fn needs_snapshot(self) -> bool {
        matches!(self, Self::ManifestList | Self::Manifest | Self::Entry)
    }

    fn title(self) -> &'static str {
        match self {
            Self::File => "Metadata file",
            Self::Log => "Metadata log",
            Self::Statistics => "Statistics",
            Self::ManifestList => "Manifest list",
            Self::Manifest => "Manifest",
            Self::Entry => "Entry",
        }
    }

    fn depth(self) -> u8 {
        match self {
            Self::File => 0,
            Self::Log | Self::Statistics | Self::ManifestList => 1,
            Self::Manifest => 2,
            Self::Entry => 3,
        }
    }
}

#[derive(Clone)]
struct ChosenManifest {
    snapshot: SnapshotId,
    manifest: String,
}

#[derive(Clone)]
struct ChosenEntry {
    snapshot: SnapshotId,
    manifest: String,
    entry: u32,
}

/// The Metadata view: the tree of the table's metadata files, and the contents of one node.
#[component]
pub fn MetadataView() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let node_in_url = router.select(MetadataNode::from_route);
    let current = Memo::new(move |_| {
        let node = node_in_url.get();
        if node.needs_snapshot() && matches!(table.pin.value.get(), Some(Err(_))) {
            MetadataNode::File
        } else {
            node
        }
    });
    let manifest = router.select(|route| route.parameters.manifest.clone());
    let entry = router.select(|route| route.parameters.entry);

    let pane = move |node| match node {
        MetadataNode::File => view! { <MetadataFilePane /> }.into_any(),
        MetadataNode::Log => view! { <MetadataLogPane /> }.into_any(),
        MetadataNode::Statistics => view! { <StatisticsPane /> }.into_any(),
        MetadataNode::ManifestList => view! { <ManifestListPane /> }.into_any(),
        MetadataNode::Manifest => {
            let chosen = Signal::derive(move || {
                Some(ChosenManifest {
                    snapshot: table.snapshot()?,
                    manifest: manifest.get()?,
                })
            });
            view! { <ManifestPane chosen /> }.into_any()
        }
        MetadataNode::Entry => {
            let chosen = Signal::derive(move || {
                Some(ChosenEntry {
                    snapshot: table.snapshot()?,
                    manifest: manifest.get()?,
                    entry: entry.get()?,
                })
            });
            view! { <EntryPane chosen /> }.into_any()
        }
    };
    view! {
        <div class="row with-tree fill tall">
            <MetadataTree current manifest entry />
            <div class="stack">
                <Switch on=current children=pane />
            </div>
        </div>
    }
}

/// A link to each node on the path, down to the manifest and the entry that the URL names.
#[component]
fn MetadataTree(
    current: Memo<MetadataNode>,
    manifest: Memo<Option<String>>,
    entry: Memo<Option<u32>>,
) -> impl IntoView {
    let table = TableState::get();
    let file_link = move || {
        let detail = file_name(&table.metadata.read().location).to_owned();
        view! { <NodeLink node=MetadataNode::File current detail /> }
    };
    let manifest_list_link = move || {
        let detail = table.snapshot().map(short_id).unwrap_or_default();
        view! { <NodeLink node=MetadataNode::ManifestList current detail /> }
    };
    let manifest_link = move || {
        let detail = file_name(&manifest.get()?).to_owned();
        Some(view! { <NodeLink node=MetadataNode::Manifest current detail /> })
    };
    let entry_link = move || {
        let detail = manifest.get().and(entry.get())?.to_string();
        Some(view! { <NodeLink node=MetadataNode::Entry current detail /> })
    };
    view! {
        <nav class="card tree" aria-label="Metadata tree">
            {file_link}
            <NodeLink node=MetadataNode::Log current />
            <NodeLink node=MetadataNode::Statistics current />
            {manifest_list_link}
            {manifest_link}
            {entry_link}
        </nav>
    }
}

/// A link to one node of the tree.
#[component]
fn NodeLink(
    node: MetadataNode,
    current: Memo<MetadataNode>,
    /// Says which file or entry the node is.
    #[prop(optional)]
    detail: String,
) -> impl IntoView {
    let router = Router::get();
    view! {
        <a
            class=format!("depth-{}", node.depth())
            href=move || router.href(|route| node.choose(route))
            aria-current=move || (current.get() == node).then_some("true")
        >
            {node.title()}
            <small class="code" title=detail.clone()>{detail.clone()}</small>
        </a>
    }
}

/// The metadata file's main fields, and its JSON.
#[component]
fn MetadataFilePane() -> impl IntoView {
    let metadata = TableState::get().metadata;
    view! {
        <Card title="Metadata file" class="columns">
            {move || view! { <Facts facts=metadata.read().info.facts.clone() /> }}
        </Card>
        <Card title="Raw JSON" class="fill" caption=|| "indented; values as stored">
            <Grid source=Some(GridSource::Table(TableGrid::MetadataJson)) noun="line" />
        </Card>
    }
}

/// The earlier metadata files that the open one records, with what each changed.
#[component]
fn MetadataLogPane() -> impl IntoView {
    view! { <DiagnosisSections request=use_analysis_request(Topic::MetadataLog) /> }
}

/// The blobs of the table's statistics files.
#[component]
fn StatisticsPane() -> impl IntoView {
    view! {
        <Card
            title="Statistics"
            class="fill"
            caption=|| "most up to date first · click a file for its footer"
        >
            <Grid
                source=Some(GridSource::Table(TableGrid::Statistics))
                noun="blob"
                when_empty="The table has no statistics files."
            />
        </Card>
    }
}

/// The manifests of the pinned snapshot.
#[component]
fn ManifestListPane() -> impl IntoView {
    let table = TableState::get();
    let source = Signal::derive(move || {
        let snapshot = table.shown.get()?.snapshot;
        Some(GridSource::Table(TableGrid::Manifests { snapshot }))
    });
    view! {
        <Card
            title="Manifest list"
            class="fill"
            caption=|| "of the selected snapshot · click a manifest for its entries"
        >
            <Grid source noun="manifest" remembers=true when_empty="There are no manifests." />
        </Card>
    }
}

/// One manifest's fields, and its entries.
#[component]
fn ManifestPane(chosen: Signal<Option<ChosenManifest>>) -> impl IntoView {
    let facts = use_answer(Refresh::Never, move || {
        let ChosenManifest { snapshot, manifest } = chosen.get()?;
        Some(ManifestFacts { snapshot, manifest })
    });
    let source = Signal::derive(move || {
        let ChosenManifest { snapshot, manifest } = chosen.get()?;
        Some(GridSource::Table(TableGrid::Entries { snapshot, manifest }))
    });
    view! {
        <Card title="Manifest" class="columns">
            <Answered answer=facts let:facts>
                <Facts facts=facts.to_vec() />
            </Answered>
        </Card>
        <Card title="Entries" class="fill" caption=|| "click an entry's number for its bounds">
            <Grid source noun="entry" remembers=true when_empty="The manifest has no entries." />
        </Card>
    }
}

/// One manifest entry's fields, and its column metrics or its JSON.
#[component]
fn EntryPane(chosen: Signal<Option<ChosenEntry>>) -> impl IntoView {
    let facts = use_answer(Refresh::Never, move || {
        let ChosenEntry {
            snapshot,
            manifest,
            entry,
        } = chosen.get()?;
        Some(EntryFacts {
            snapshot,
            manifest,
            entry,
        })
    });
    let tabs = use_tabs(&[("Bounds and counts", "metrics"), ("Raw JSON", "raw")]);
    let tools = move || view! { <TabLinks tabs /> };
    let caption = move || match tabs.current.get() {
        "raw" => "as stored, with bytes in hex",
        _ => "bounds may be truncated, so they may not be actual values",
    };

    let grid = move |tab: &str| {
        let is_raw = tab == "raw";
        let source = Signal::derive(move || {
            let ChosenEntry {
                snapshot,
                manifest,
                entry,
            } = chosen.get()?;
            let grid = if is_raw {
                TableGrid::EntryJson {
                    snapshot,
                    manifest,
                    entry,
                }
            } else {
                TableGrid::EntryMetrics {
                    snapshot,
                    manifest,
                    entry,
                }
            };
            Some(GridSource::Table(grid))
        });
        let noun = if is_raw { "line" } else { "column" };
        view! { <Grid source noun when_empty="The entry has no column metrics." /> }
    };
    view! {
        <Card title="Entry" class="columns">
            <Answered answer=facts let:facts>
                <Facts facts=facts.to_vec() />
            </Answered>
        </Card>
        <Card title="Content" tools class="fill" caption=move || caption>
            <Switch on=tabs.current children=grid />
        </Card>
    }
}
