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
use crate::grid::text_rows::property_rows;

/// Makes the grid of one part of a footer, or fails if the file's format has no such part.
///
/// Only the grid of pages reads more of the file.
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
            let metadata = footer.read_page_index(storage, row_group as usize).await?;
            parquet_grids::pages(metadata, row_group as usize, column as usize)
        }
        (FileFooter::Parquet(footer), FooterPart::KeyValues) => parquet_grids::key_values(&footer),
        (FileFooter::Puffin(footer), FooterPart::KeyValues) => {
            property_rows(&footer.metadata.properties)
        }
        (FileFooter::Puffin(footer), FooterPart::Blobs) => blob_rows(table, &footer),
        _ => {
            let problem = Problem::new(Cause::BadInput, "this file's footer has no such section");
            return Err(problem.with_remedy("Pick another tab."));
        }
    })
}

/// Lists a Puffin file's blobs. Their columns and snapshots are shown only if a table is open.
fn blob_rows(table: Option<Arc<Table>>, footer: &PuffinFooter) -> Box<dyn SheetRows> {
    Sheet::new(table, footer.metadata.blobs.clone())
        .text("Type", |_, blob| Cell::text(&blob.blob_type))
        .text("Columns", |table, blob| match table {
            Some(table) => Cell::Text(table.columns.names(&blob.fields)),
            None => Cell::Missing,
        })
        .text("Snapshot", |table, blob| match table {
            Some(table) => table.snapshot_cell(blob.snapshot_id),
            None => Cell::Missing,
        })
        .number("Offset", |_, blob| {
            Cell::or_missing(blob.offset, Cell::Count)
        })
        .number("Size", |_, blob| Cell::or_missing(blob.length, Cell::Bytes))
        .text("Codec", |_, blob| {
            Cell::text(blob.compression_codec.as_deref().unwrap_or("none"))
        })
        .text("Properties", |_, blob| {
            let pairs: Vec<_> = blob
                .properties
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            Cell::Code(pairs.join(", "))
        })
        .boxed()
}
