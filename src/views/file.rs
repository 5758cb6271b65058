//! One file's footer.

use icesonde_core::selection::FileSelection;
use icesonde_core::{SnapshotId, file_name};
use icesonde_protocol::grid::{FooterPart, GridSource, TableGrid};
use icesonde_protocol::question::InspectFile;
use icesonde_protocol::report::{ByteMap, FooterKind};
use icesonde_ui_model::route::{Route, View};
use leptos::prelude::*;

use crate::charts::ByteMapChart;
use crate::state::{Refresh, Router, use_answer};
use crate::widgets::{
    Answered, Card, Choices, EmptyState, Facts, Grid, Note, ProblemNotice, Switch, TabLinks,
    use_tabs,
};

const PARQUET_TABS: [(&str, &str); 5] = [
    ("Columns", "columns"),
    ("Row groups", "row-groups"),
    ("Chunks and statistics", "chunks"),
    ("Page index", "pages"),
    ("Key-value metadata", "key-values"),
];

/// The file whose footer is shown.
#[derive(Clone)]
pub struct ChosenFile {
    /// The snapshot in which to look the file up, or `None` if it belongs to no table.
    pub snapshot: Option<SnapshotId>,
    /// The file's path, as its table records it.
    pub path: String,
}

/// The File view: what a table records about one file, and what the file's footer says.
#[component]
pub fn FileView(file: Signal<Option<ChosenFile>>) -> impl IntoView {
    let router = Router::get();
    let report = use_answer(Refresh::AfterLoad, move || {
        let ChosenFile { snapshot, path } = file.get()?;
        Some(InspectFile { snapshot, path })
    });
    let title = move || {
        file.get()
            .map(|file| file_name(&file.path).to_owned())
            .unwrap_or_default()
    };

    let warnings = move || {
        let warnings = report.ok()?.warnings.clone().into_iter();
        let notes = warnings
            .map(|text| view! { <Note title="The metadata does not match the file." text /> });
        Some(notes.collect_view())
    };
    let rows_link = move || {
        let ChosenFile { snapshot, path } = file.get()?;
        if snapshot.is_none() || !report.ok()?.is_live_data {
            return None;
        }
        let href = move || {
            router.href(|route| {
                route.show(View::Data);
                route.parameters.file = Some(path.clone());
                route.selection = FileSelection::default();
            })
        };
        Some(view! { <a href=href>"Preview rows"</a> })
    };

    let footer = Memo::new(move |_| report.ok().map(|report| report.footer.clone()));
    let footer_cards = move || {
        Some(match footer.get()? {
            Ok(FooterKind::Parquet(map)) => view! { <ParquetCards file map /> }.into_any(),
            Ok(FooterKind::Puffin) => view! { <PuffinCard file /> }.into_any(),
            Ok(FooterKind::Other(format)) => {
                let text = format!(
                    "Footers are shown only for Parquet and Puffin files, and this file is \
                     {format}."
                );
                view! { <EmptyState text /> }.into_any()
            }
            Err(problem) => view! { <ProblemNotice problem /> }.into_any(),
        })
    };
    view! {
        {warnings}
        <Card
            title
            class="columns file"
            tools=move || rows_link
            caption=|| "only the footer is read"
        >
            <Answered answer=report let:report>
                <Facts facts=report.facts.clone() />
            </Answered>
        </Card>
        {footer_cards}
    }
}

/// The grid of one part of a footer.
#[component]
fn FooterGrid(file: Signal<Option<ChosenFile>>, part: FooterPart) -> impl IntoView {
    let (noun, when_empty) = match part {
        FooterPart::Columns => ("column", "The file has no columns."),
        FooterPart::RowGroups => ("row group", "The file has no row groups."),
        FooterPart::Chunks { .. } => ("column chunk", "There are no column chunks."),
        FooterPart::Pages { .. } => ("page", "This column chunk has no page index."),
        FooterPart::KeyValues => ("key", "The file has no key-value metadata."),
        FooterPart::Blobs => ("blob", "The file has no blobs."),
    };
    let source = Signal::derive(move || {
        let ChosenFile { snapshot, path } = file.get()?;
        Some(GridSource::Table(TableGrid::Footer {
            snapshot,
            path,
            part,
        }))
    });
    view! { <Grid source noun when_empty /> }
}

/// Returns the name of the Parquet tab that the route chooses.
fn parquet_tab(route: &Route) -> &'static str {
    let mut names = PARQUET_TABS.into_iter().map(|(_, name)| name);
    names
        .find(|name| route.parameters.tab.as_deref() == Some(name))
        .unwrap_or("columns")
}

fn parquet_part(route: &Route) -> FooterPart {
    let row_group = route.parameters.row_group;
    let column = route.parameters.column;
    match parquet_tab(route) {
        "row-groups" => FooterPart::RowGroups,
        "chunks" => FooterPart::Chunks { row_group, column },
        "pages" => FooterPart::Pages {
            row_group: row_group.unwrap_or(0),
            column: column.unwrap_or(0),
        },
        "key-values" => FooterPart::KeyValues,
        _ => FooterPart::Columns,
    }
}

/// The chart of a Parquet file's bytes, and the tabs of its footer.
#[component]
fn ParquetCards(file: Signal<Option<ChosenFile>>, map: ByteMap) -> impl IntoView {
    let router = Router::get();
    let tab = router.select(parquet_tab);
    let part = router.select(parquet_part);
    let tools = move || {
        let choose = |route: &mut Route, tab: &'static str| route.show_footer(tab, None, None);
        view! {
            <Choices label="Footer section" options=PARQUET_TABS.to_vec() current=tab choose />
        }
    };
    let part_caption = move || match part.get() {
        FooterPart::Chunks {
            row_group: Some(group),
            ..
        } => format!("row group {group} only"),
        FooterPart::Chunks {
            column: Some(_), ..
        } => "one column only".to_owned(),
        FooterPart::Pages { .. } => "pick another chunk under Chunks and statistics".to_owned(),
        _ => String::new(),
    };

    let charted = map.row_groups.len();
    let chart_caption = if charted < map.row_group_count as usize {
        format!(
            "compressed · the first {charted} of {} row groups; the legend covers all row groups",
            map.row_group_count
        )
    } else {
        "compressed · click a column for its statistics".to_owned()
    };
    let chart = if charted == 0 {
        view! { <EmptyState text="The file has no row groups." /> }.into_any()
    } else {
        view! { <ByteMapChart map /> }.into_any()
    };
    view! {
        <Card title="Bytes per column" caption=move || chart_caption.clone()>{chart}</Card>
        <Card title="Footer" tools class="fill" caption=move || part_caption>
            <Switch on=part let:part>
                <FooterGrid file part />
            </Switch>
        </Card>
    }
}

/// The blobs and the properties of a Puffin file's footer.
#[component]
fn PuffinCard(file: Signal<Option<ChosenFile>>) -> impl IntoView {
    let tabs = use_tabs(&[("Blobs", "blobs"), ("Properties", "key-values")]);
    let grid = move |tab: &str| {
        let part = if tab == "blobs" {
            FooterPart::Blobs
        } else {
            FooterPart::KeyValues
        };
        view! { <FooterGrid file part /> }
    };
    view! {
        <Card title="Footer" tools=move || view! { <TabLinks tabs /> } class="fill">
            <Switch on=tabs.current children=grid />
        </Card>
    }
}
