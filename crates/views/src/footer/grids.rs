//! Chooses the grid for one part of a file's footer.

use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::FooterPart;
use icesonde_reader::puffin_footer::PuffinFooter;
use icesonde_table::table::Table;

use super::parquet_grids;
use super::recorded_file::FileFooter;
use crate::cells::TableCells;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::text_rows::key_value_rows;

pub(crate) async fn rows(
    storage: &dyn Storage,
    table: Option<Arc<Table>>,
    footer: FileFooter,
    part: FooterPart,
) -> Result<Box<dyn SheetRows>> {
    Ok(match (footer, part) {
        (FileFooter::Parquet(footer), FooterPart::Columns) => parquet_grids::columns(footer),
        (FileFooter::Parquet(footer), FooterPart::RowGroups) => parquet_grids::row_groups(footer),
        (FileFooter::Parquet(footer), FooterPart::Chunks { row_group, column }) => {
            parquet_grids::chunks(footer, row_group, column)
        }
        (FileFooter::Parquet(footer), FooterPart::Pages { row_group, column }) => {
            parquet_grids::pages(
                footer.read_page_index(storage, row_group as usize).await?,
                row_group as usize,
                column as usize,
            )
        }
        (FileFooter::Parquet(footer), FooterPart::KeyValues) => {
            let pairs = footer
                .metadata
                .file_metadata()
                .key_value_metadata()
                .into_iter()
                .flatten();
            key_value_rows(
                pairs
                    .map(|pair| (pair.key.clone(), pair.value.clone()))
                    .collect(),
            )
        }
        (FileFooter::Puffin(footer), FooterPart::KeyValues) => key_value_rows(
            footer
                .metadata
                .properties
                .iter()
                .map(|(key, value)| (key.clone(), Some(value.clone())))
                .collect(),
        ),
        (FileFooter::Puffin(footer), FooterPart::Blobs) => blob_rows(table, &footer),
        _ => {
            return Err(
                Problem::new(Cause::BadInput, "this file's footer has no such part")
                    .remedy("Pick another tab."),
            );
        }
    })
}

fn blob_rows(table: Option<Arc<Table>>, footer: &PuffinFooter) -> Box<dyn SheetRows> {
    Sheet::new(table, footer.metadata.blobs.clone())
        .text("Type", |_, blob| Cell::text(&blob.blob_type))
        .text("Columns", |table, blob| {
            Cell::or_missing(table.as_ref(), |t| {
                Cell::Text(t.columns.names(&blob.fields))
            })
        })
        .text("Snapshot", |table, blob| {
            Cell::or_missing(table.as_ref(), |table| {
                table.snapshot_cell(blob.snapshot_id)
            })
        })
        .number("Offset", |_, blob| {
            Cell::or_missing(blob.offset, Cell::Count)
        })
        .number("Size", |_, blob| Cell::or_missing(blob.length, Cell::Bytes))
        .text("Codec", |_, blob| {
            Cell::text(blob.compression_codec.as_deref().unwrap_or("none"))
        })
        .text("Properties", |_, blob| {
            Cell::Code(
                blob.properties
                    .iter()
                    .map(|(key, value)| format!("{key}={value}"))
                    .collect::<Vec<_>>()
                    .join(", "),
            )
        })
        .boxed()
}
