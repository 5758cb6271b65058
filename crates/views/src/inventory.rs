//! Gives a table's figures for its catalog's inventory, and shows an inventory as a grid.

use icesonde_core::units::DAY_MS;
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::HealthReport;
use icesonde_protocol::inventory::{FindingCount, InventoryRow, TableFigures};
use icesonde_spec::metadata::TableMetadata;
use icesonde_table::activity::{growth_since, writing_engine};
use icesonde_table::history::{engine_name, summary_totals};

use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;

const GROWTH_DAYS: i64 = 7;

/// Gives the figures that a metadata file states, with the findings of the checks that were made.
pub(crate) fn table_figures(
    metadata: &TableMetadata,
    health: HealthReport,
    now_ms: i64,
) -> TableFigures {
    let figures = TableFigures {
        snapshots: metadata.snapshots().len() as u64,
        engine: writing_engine(metadata),
        growth_bytes: growth_since(metadata, now_ms.saturating_sub(GROWTH_DAYS * DAY_MS)),
        version: metadata.table_uuid.clone().zip(metadata.last_updated_ms),
        findings: FindingCount {
            titles: health
                .findings
                .into_iter()
                .map(|finding| finding.title)
                .collect(),
            has_read_manifests: false,
        },
        ..TableFigures::default()
    };
    let Some(current_id) = metadata.current_snapshot_id else {
        return TableFigures {
            bytes: Some(0),
            rows: Some(0),
            files: Some(0),
            ..figures
        };
    };
    let Some(current) = metadata.snapshot(current_id) else {
        return figures;
    };

    let totals = summary_totals(current);
    // Format version 1 has no delete files, and its summaries need not say so.
    let delete_files = totals
        .delete_files
        .or((metadata.format_version == 1).then_some(0));
    let file_counts = totals.data_files.zip(delete_files);
    TableFigures {
        bytes: totals.bytes,
        rows: totals.record_count,
        files: file_counts.map(|(data, deletes)| data.saturating_add(deletes)),
        has_deletes: delete_files != Some(0),
        last_commit_ms: Some(current.timestamp_ms),
        writer: engine_name(current),
        ..figures
    }
}

fn figure<T>(
    row: &InventoryRow,
    pick: fn(&TableFigures) -> Option<T>,
    cell: fn(T) -> Cell,
) -> Cell {
    Cell::or_missing(row.read().and_then(pick), cell)
}

/// Lists an inventory's tables, in the order that they are given.
pub(crate) fn inventory_rows(rows: Vec<InventoryRow>) -> Box<dyn SheetRows> {
    Sheet::new((), rows)
        .text("Table", |_, row| {
            let mark = if row.is_replaced { " (replaced)" } else { "" };
            Cell::Link(
                row.full_name() + mark,
                CellLink::Table(row.location.clone()),
            )
        })
        .sorted_by(|_, row| CellSortKey::Text(row.full_name().to_lowercase().into()))
        .number("Size", |_, row| {
            figure(row, |table| table.bytes, Cell::Bytes)
        })
        .number("Rows", |_, row| {
            match figure(row, |table| table.rows, Cell::Count) {
                rows @ Cell::Count(_) if row.read().is_some_and(|table| table.has_deletes) => {
                    rows.partial("Before delete files are applied".to_owned())
                }
                rows => rows,
            }
        })
        .number("Files", |_, row| {
            figure(row, |table| table.files, Cell::Count)
        })
        .number("Snapshots", |_, row| {
            figure(row, |table| Some(table.snapshots), Cell::Count)
        })
        .number("7-day growth", |_, row| {
            figure(row, |table| table.growth_bytes, Cell::BytesChange)
        })
        .number("Findings", |_, row| {
            Cell::or_missing(row.read(), |table| {
                let count = Cell::Count(table.findings.titles.len() as u64);
                if table.findings.has_read_manifests {
                    count
                } else {
                    count.partial(
                        "Only the metadata file was checked. Rank the tables for more.".to_owned(),
                    )
                }
            })
        })
        .text("Last commit (UTC)", |_, row| {
            figure(row, |table| table.last_commit_ms, Cell::Time)
        })
        .text("Writer", |_, row| {
            figure(row, |table| table.writer.clone(), Cell::Text)
        })
        .text("Notes", |_, row| Cell::Text(notes(row)))
        .unsorted()
        .boxed()
}

fn notes(row: &InventoryRow) -> String {
    let table = match &row.figures {
        None => return "Not read yet".to_owned(),
        Some(Err(reason)) => return reason.clone(),
        Some(Ok(table)) => table,
    };
    if row.is_replaced {
        return "Not in the totals, because another folder has a later version".to_owned();
    }
    let mut notes = table.findings.titles.clone();
    if table.has_deletes {
        notes.push("rows are before deletes".to_owned());
    }
    if row.is_guessed {
        notes.push("the current version is a guess".to_owned());
    }
    if !table.findings.has_read_manifests {
        notes.push("only the metadata file was checked".to_owned());
    }
    notes.join("; ")
}
