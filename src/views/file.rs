//! One file's footer.

use icesonde_core::selection::FileSelection;
use icesonde_core::{SnapshotId, file_name};
use icesonde_protocol::grid::{FooterPart, GridSource, TableGrid};
use icesonde_protocol::question::InspectFile;
use icesonde_protocol::report::{ByteMap, FooterKind};
use icesonde_ui_model::route::{View, ViewParameters};
use leptos::prelude::*;

use crate::charts::byte_map;
use crate::state::{App, Refresh, use_answer};
use crate::widgets::{Card, Grid, answered, choices, empty, facts, note, problem, switch, tabs};

/// The snapshot, if the file belongs to a table, and the file's recorded path.
type Chosen = Signal<Option<(Option<SnapshotId>, String)>>;

pub fn file_view(chosen: Chosen) -> AnyView {
    let report = use_answer(Refresh::AfterLoad, move || {
        chosen
            .get()
            .map(|(snapshot, path)| InspectFile { snapshot, path })
    });
    let name = move || {
        chosen
            .get()
            .map(|(_, path)| file_name(&path).to_owned())
            .unwrap_or_default()
    };
    let footer = Memo::new(move |_| report.ok().map(|report| report.footer.clone()));
    let body = move || {
        Some(match footer.get()? {
            Ok(FooterKind::Parquet(map)) => parquet(chosen, map),
            Ok(FooterKind::Puffin) => puffin(chosen),
            Ok(FooterKind::Other(format)) => empty(format!(
                "Footers are shown for Parquet and Puffin files, and this one is {format}."
            )),
            Err(failure) => problem(&failure),
        })
    };
    let warnings = move || {
        report.ok().map(|report| {
            report
                .warnings
                .iter()
                .map(|text| note("The record is wrong.", text.clone()))
                .collect_view()
        })
    };
    let app = App::get();
    let rows_link = move || {
        let (_, path) = chosen.get().filter(|(snapshot, _)| {
            snapshot.is_some() && report.ok().is_some_and(|report| report.is_live_data)
        })?;
        let href = move || {
            app.href(|route| {
                route.show(View::Data);
                (route.local.file, route.selection) =
                    (Some(path.clone()), FileSelection::default());
            })
        };
        Some(view! { <a href=href>"See its rows"</a> })
    };
    view! {
        {warnings}
        <Card title=name class="columns file" tools=move || rows_link caption=|| "only the footer is read">{answered(report, |report| facts(&report.facts))}</Card>
        {body}
    }
    .into_any()
}

fn grid(chosen: Chosen, part: FooterPart) -> AnyView {
    let (noun, when_empty) = match part {
        FooterPart::Columns => ("column", "The file has no columns."),
        FooterPart::RowGroups => ("row group", "The file has no row groups."),
        FooterPart::Chunks { .. } => ("column chunk", "There are no column chunks."),
        FooterPart::Pages { .. } => ("page", "This column chunk has no page index."),
        FooterPart::KeyValues => ("key", "The file has no key-value metadata."),
        FooterPart::Blobs => ("blob", "The file has no blobs."),
    };
    let source = Signal::derive(move || {
        chosen.get().map(|(snapshot, path)| {
            GridSource::Table(TableGrid::Footer {
                snapshot,
                path,
                part,
            })
        })
    });
    view! { <Grid source=source noun=noun when_empty=when_empty /> }.into_any()
}

fn parquet_part(
    ViewParameters {
        tab,
        row_group,
        column,
        ..
    }: &ViewParameters,
) -> (&'static str, FooterPart) {
    match tab.as_deref() {
        Some("row-groups") => ("row-groups", FooterPart::RowGroups),
        Some("chunks") => (
            "chunks",
            FooterPart::Chunks {
                row_group: *row_group,
                column: *column,
            },
        ),
        Some("pages") => (
            "pages",
            FooterPart::Pages {
                row_group: row_group.unwrap_or(0),
                column: column.unwrap_or(0),
            },
        ),
        Some("key-values") => ("key-values", FooterPart::KeyValues),
        _ => ("columns", FooterPart::Columns),
    }
}

fn parquet(chosen: Chosen, map: ByteMap) -> AnyView {
    let app = App::get();
    let (tab, part) = (
        app.select(|route| parquet_part(&route.local).0),
        app.select(|route| parquet_part(&route.local).1),
    );
    let tab_links = move || {
        let options = [
            ("Columns", "columns"),
            ("Row groups", "row-groups"),
            ("Chunks and statistics", "chunks"),
            ("Page index", "pages"),
            ("Key-value metadata", "key-values"),
        ];
        choices("Part of the footer", &options, tab, |route, tab| {
            route.show_footer(tab, None, None)
        })
    };
    let scope = move || match part.get() {
        FooterPart::Chunks {
            row_group: Some(group),
            ..
        } => format!("row group {group} only"),
        FooterPart::Chunks {
            column: Some(_), ..
        } => "one column only".to_owned(),
        FooterPart::Pages { .. } => "pick another chunk under Chunks".to_owned(),
        _ => String::new(),
    };
    let caption = match map.row_groups.len() {
        shown if shown < map.row_group_count as usize => {
            format!(
                "compressed · the first {shown} of {} row groups; the legend covers all",
                map.row_group_count
            )
        }
        _ => "compressed · click a column for its statistics".to_owned(),
    };
    let chart = if map.row_groups.is_empty() {
        empty("The file has no row groups.")
    } else {
        byte_map(map)
    };
    view! {
        <Card title="Bytes per column" caption=move || caption.clone()>{chart}</Card>
        <Card title="Footer" tools=tab_links class="fill" caption=move || scope>{switch(part, move |part| grid(chosen, part))}</Card>
    }
    .into_any()
}

fn puffin(chosen: Chosen) -> AnyView {
    let (tab, tab_links) = tabs(&[("Blobs", "blobs"), ("Properties", "key-values")]);
    let content = switch(tab, move |tab| {
        grid(
            chosen,
            if tab == "blobs" {
                FooterPart::Blobs
            } else {
                FooterPart::KeyValues
            },
        )
    });
    view! { <Card title="Footer" tools=tab_links class="fill">{content}</Card> }.into_any()
}
