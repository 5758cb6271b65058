//! Shows a Parquet footer as grids of columns, row groups, column chunks, pages and keys.

use std::sync::Arc;

use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_reader::parquet_bounds::BoundSide;
use icesonde_reader::parquet_footer::ParquetFooter;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::parquet_values::{
    chunk_bound, codecs, encodings, list_cell, page_bound, total_size, type_name,
};
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::text_rows::key_value_rows;

/// Shows a count. A negative one, which only a damaged footer has, is missing.
fn count_cell(value: impl TryInto<u64>) -> Cell {
    Cell::or_missing(value.try_into().ok(), Cell::Count)
}

/// Shows a size. A negative one, which only a damaged footer has, is missing.
fn bytes_cell(value: impl TryInto<u64>) -> Cell {
    Cell::or_missing(value.try_into().ok(), Cell::Bytes)
}

/// The sizes of some column chunks together, in bytes.
struct ChunkSizes {
    compressed: u64,
    uncompressed: u64,
}

impl ChunkSizes {
    fn sum<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData> + Clone) -> Self {
        Self {
            compressed: total_size(chunks.clone().map(ColumnChunkMetaData::compressed_size)),
            uncompressed: total_size(chunks.map(ColumnChunkMetaData::uncompressed_size)),
        }
    }

    fn of_column(footer: &ParquetFooter, column: usize) -> Self {
        Self::sum(column_chunks(footer, column))
    }

    fn of_row_group(footer: &ParquetFooter, row_group: usize) -> Self {
        Self::sum(footer.metadata.row_group(row_group).columns().iter())
    }

    fn ratio_cell(self) -> Cell {
        if self.compressed == 0 {
            Cell::Missing
        } else {
            Cell::Ratio(self.uncompressed as f64 / self.compressed as f64)
        }
    }
}

fn descriptor(footer: &ParquetFooter, column: usize) -> ColumnDescPtr {
    footer
        .metadata
        .file_metadata()
        .schema_descr()
        .column(column)
}

fn column_chunks(
    footer: &ParquetFooter,
    column: usize,
) -> impl Iterator<Item = &ColumnChunkMetaData> + Clone {
    footer
        .metadata
        .row_groups()
        .iter()
        .filter_map(move |group| group.columns().get(column))
}

fn null_count(chunk: &ColumnChunkMetaData) -> Option<u64> {
    chunk.statistics()?.null_count_opt()
}

fn column_link(footer: &ParquetFooter, column: usize) -> Cell {
    Cell::Link(
        descriptor(footer, column).path().string(),
        CellLink::Column(column as u32),
    )
}

fn group_link(group: usize) -> Cell {
    Cell::Link(group.to_string(), CellLink::RowGroup(group as u32))
}

/// Lists the leaf columns, each summed over all row groups.
pub(super) fn columns(footer: Arc<ParquetFooter>) -> Box<dyn SheetRows> {
    let column_count = footer.metadata.file_metadata().schema_descr().num_columns();
    Sheet::new(footer, (0..column_count).collect())
        .text("Column", |footer, column| column_link(footer, *column))
        .number("Field id", |footer, column| {
            let column = descriptor(footer, *column);
            let info = column.self_type().get_basic_info();
            if info.has_id() {
                Cell::Number(info.id().into())
            } else {
                Cell::Missing
            }
        })
        .text("Type", |footer, column| {
            Cell::Code(type_name(&descriptor(footer, *column)))
        })
        .number("Compressed", |footer, column| {
            Cell::Bytes(ChunkSizes::of_column(footer, *column).compressed)
        })
        .number("Share of file", |footer, column| {
            let sizes = ChunkSizes::of_column(footer, *column);
            Cell::share(sizes.compressed, footer.file_size)
        })
        .number("Uncompressed", |footer, column| {
            Cell::Bytes(ChunkSizes::of_column(footer, *column).uncompressed)
        })
        .number("Ratio", |footer, column| {
            ChunkSizes::of_column(footer, *column).ratio_cell()
        })
        .number("Nulls", |footer, column| {
            let nulls = column_chunks(footer, *column)
                .try_fold(0, |sum, chunk| null_count(chunk)?.checked_add(sum));
            Cell::or_missing(nulls, Cell::Count)
        })
        .text("Codec", |footer, column| {
            codecs(column_chunks(footer, *column))
        })
        .text("Encodings", |footer, column| {
            encodings(column_chunks(footer, *column))
        })
        .boxed()
}

/// Lists the row groups, each summed over all columns.
pub(super) fn row_groups(footer: Arc<ParquetFooter>) -> Box<dyn SheetRows> {
    let group_count = footer.metadata.num_row_groups();
    Sheet::new(footer, (0..group_count).collect())
        .number("Row group", |_, group| group_link(*group))
        .number("Rows", |footer, group| {
            count_cell(footer.metadata.row_group(*group).num_rows())
        })
        .number("Compressed", |footer, group| {
            Cell::Bytes(ChunkSizes::of_row_group(footer, *group).compressed)
        })
        .number("Uncompressed", |footer, group| {
            Cell::Bytes(ChunkSizes::of_row_group(footer, *group).uncompressed)
        })
        .number("Ratio", |footer, group| {
            ChunkSizes::of_row_group(footer, *group).ratio_cell()
        })
        .number("Offset", |footer, group| {
            let chunks = footer.metadata.row_group(*group).columns();
            Cell::or_missing(chunks.iter().map(chunk_offset).min(), count_cell)
        })
        .text("Sorted by", |footer, group| {
            sorting_cell(footer.metadata.row_group(*group))
        })
        .boxed()
}

/// Returns where a chunk starts. Some writers put 0 for a dictionary page that is not there.
fn chunk_offset(chunk: &ColumnChunkMetaData) -> i64 {
    chunk
        .dictionary_page_offset()
        .filter(|offset| *offset > 0)
        .unwrap_or(chunk.data_page_offset())
}

fn sorting_cell(group: &RowGroupMetaData) -> Cell {
    let sorting_columns = group.sorting_columns().into_iter().flatten();
    let terms = sorting_columns.filter_map(|sort| {
        let index = usize::try_from(sort.column_idx).ok()?;
        let name = group.columns().get(index)?.column_path().string();
        let direction = if sort.descending { "desc" } else { "asc" };
        let nulls = if sort.nulls_first { "first" } else { "last" };
        Some(format!("{name} {direction} nulls {nulls}"))
    });
    list_cell(terms.collect())
}

/// One column chunk of a file.
struct ChunkId {
    row_group: usize,
    column: usize,
}

impl ChunkId {
    fn metadata<'a>(&self, footer: &'a ParquetFooter) -> &'a ColumnChunkMetaData {
        footer
            .metadata
            .row_group(self.row_group)
            .column(self.column)
    }
}

/// Lists the column chunks: all of them, or only those of one row group, one column, or both.
pub(super) fn chunks(
    footer: Arc<ParquetFooter>,
    only_row_group: Option<u32>,
    only_column: Option<u32>,
) -> Box<dyn SheetRows> {
    let is_wanted =
        |only: Option<u32>, index: usize| only.is_none_or(|only| only as usize == index);
    let mut rows = Vec::new();
    for (row_group, group) in footer.metadata.row_groups().iter().enumerate() {
        for column in 0..group.num_columns() {
            if is_wanted(only_row_group, row_group) && is_wanted(only_column, column) {
                rows.push(ChunkId { row_group, column });
            }
        }
    }

    Sheet::new(footer, rows)
        .number("Row group", |_, chunk| group_link(chunk.row_group))
        .text("Column", |footer, chunk| column_link(footer, chunk.column))
        .text("Min", |footer, chunk| {
            chunk_bound(chunk.metadata(footer), BoundSide::Min)
        })
        .unsorted()
        .text("Max", |footer, chunk| {
            chunk_bound(chunk.metadata(footer), BoundSide::Max)
        })
        .unsorted()
        .number("Values", |footer, chunk| {
            count_cell(chunk.metadata(footer).num_values())
        })
        .number("Nulls", |footer, chunk| {
            Cell::or_missing(null_count(chunk.metadata(footer)), Cell::Count)
        })
        .number("Compressed", |footer, chunk| {
            bytes_cell(chunk.metadata(footer).compressed_size())
        })
        .text("Page index", |footer, chunk| page_index_cell(footer, chunk))
        .number("Bloom filter", |footer, chunk| {
            bloom_filter_cell(chunk.metadata(footer))
        })
        .number("Uncompressed", |footer, chunk| {
            bytes_cell(chunk.metadata(footer).uncompressed_size())
        })
        .number("Offset", |footer, chunk| {
            count_cell(chunk_offset(chunk.metadata(footer)))
        })
        .text("Codec", |footer, chunk| {
            codecs([chunk.metadata(footer)].into_iter())
        })
        .text("Encodings", |footer, chunk| {
            encodings([chunk.metadata(footer)].into_iter())
        })
        .boxed()
}

fn page_index_cell(footer: &ParquetFooter, chunk: &ChunkId) -> Cell {
    if chunk.metadata(footer).offset_index_offset().is_none() {
        return Cell::text("none");
    }
    let link = CellLink::Pages {
        row_group: chunk.row_group as u32,
        column: chunk.column as u32,
    };
    Cell::Link("pages".to_owned(), link)
}

fn bloom_filter_cell(chunk: &ColumnChunkMetaData) -> Cell {
    match (chunk.bloom_filter_offset(), chunk.bloom_filter_length()) {
        (None, _) => Cell::text("none"),
        (Some(_), None) => Cell::text("present"),
        (Some(_), Some(length)) => bytes_cell(length),
    }
}

/// The column chunk whose pages a grid lists.
struct PagesContext {
    row_group: usize,
    column_name: Option<String>,
}

struct PageRow {
    page: Cell,
    first_row: Cell,
    rows: Cell,
    compressed_size: Cell,
    offset: Cell,
    nulls: Cell,
    min: Cell,
    max: Cell,
}

/// Lists the pages of one column chunk. `metadata` holds only its row group, with the page index.
pub(super) fn pages(
    metadata: ParquetMetaData,
    row_group: usize,
    column: usize,
) -> Box<dyn SheetRows> {
    let group = metadata.row_groups().first();
    let chunk = group.and_then(|group| group.columns().get(column));
    let locations = metadata
        .offset_index()
        .and_then(|index| index.first()?.get(column))
        .map_or(&[][..], |offsets| offsets.page_locations());
    let statistics = metadata
        .column_index()
        .and_then(|index| index.first()?.get(column))
        .filter(|index| !matches!(index, ColumnIndexMetaData::NONE))
        .filter(|index| index.num_pages() == locations.len() as u64);

    let rows = locations.iter().enumerate().map(|(page, location)| {
        let end_row = match locations.get(page + 1) {
            Some(next) => Some(next.first_row_index),
            None => group.map(RowGroupMetaData::num_rows),
        };
        let rows = end_row.and_then(|end| end.checked_sub(location.first_row_index));
        let nulls = statistics.and_then(|index| index.null_counts()?.get(page).copied());
        let bound = |side| match (statistics, chunk) {
            (Some(index), Some(chunk)) => page_bound(chunk.column_descr(), index, page, side),
            _ => Cell::Missing,
        };
        PageRow {
            page: Cell::Number(page as i64),
            first_row: count_cell(location.first_row_index),
            rows: Cell::or_missing(rows, count_cell),
            compressed_size: bytes_cell(location.compressed_page_size),
            offset: count_cell(location.offset),
            nulls: Cell::or_missing(nulls, count_cell),
            min: bound(BoundSide::Min),
            max: bound(BoundSide::Max),
        }
    });

    let context = PagesContext {
        row_group,
        column_name: chunk.map(|chunk| chunk.column_path().string()),
    };
    Sheet::new(context, rows.collect())
        .number("Row group", |context, _| group_link(context.row_group))
        .text("Column", |context, _| {
            Cell::or_missing(context.column_name.as_ref(), Cell::text)
        })
        .number("Page", |_, row| row.page.clone())
        .number("First row", |_, row| row.first_row.clone())
        .number("Rows", |_, row| row.rows.clone())
        .number("Compressed", |_, row| row.compressed_size.clone())
        .number("Offset", |_, row| row.offset.clone())
        .number("Nulls", |_, row| row.nulls.clone())
        .text("Min", |_, row| row.min.clone())
        .unsorted()
        .text("Max", |_, row| row.max.clone())
        .unsorted()
        .boxed()
}

/// Lists the keys and values that the file's writer put in the footer.
pub(super) fn key_values(footer: &ParquetFooter) -> Box<dyn SheetRows> {
    let pairs = footer
        .metadata
        .file_metadata()
        .key_value_metadata()
        .into_iter()
        .flatten()
        .map(|pair| (pair.key.clone(), pair.value.clone()));
    key_value_rows(pairs.collect())
}
