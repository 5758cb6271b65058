//! A Parquet footer as grids.

use std::sync::Arc;

use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_reader::parquet_bounds::BoundSide;
use icesonde_reader::parquet_footer::ParquetFooter;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::parquet_values::{chunk_bound, codecs, encodings, page_bound, sum, type_name};
use crate::grid::sheet::{Sheet, SheetRows};

fn count(value: impl TryInto<u64>) -> Cell {
    Cell::or_missing(value.try_into().ok(), Cell::Count)
}

fn bytes(value: impl TryInto<u64>) -> Cell {
    Cell::or_missing(value.try_into().ok(), Cell::Bytes)
}

fn sizes<'a>(chunks: impl Iterator<Item = &'a ColumnChunkMetaData> + Clone) -> (u64, u64) {
    (
        sum(chunks.clone().map(ColumnChunkMetaData::compressed_size)),
        sum(chunks.map(ColumnChunkMetaData::uncompressed_size)),
    )
}

fn ratio((compressed, uncompressed): (u64, u64)) -> Cell {
    if compressed == 0 {
        Cell::Missing
    } else {
        Cell::Ratio(uncompressed as f64 / compressed as f64)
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

pub(super) fn columns(footer: Arc<ParquetFooter>) -> Box<dyn SheetRows> {
    let all = (0..footer.metadata.file_metadata().schema_descr().num_columns()).collect();
    Sheet::new(footer, all)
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
            Cell::Bytes(sizes(column_chunks(footer, *column)).0)
        })
        .number("Of file", |footer, column| {
            Cell::share(sizes(column_chunks(footer, *column)).0, footer.file_size)
        })
        .number("Uncompressed", |footer, column| {
            Cell::Bytes(sizes(column_chunks(footer, *column)).1)
        })
        .number("Ratio", |footer, column| {
            ratio(sizes(column_chunks(footer, *column)))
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

pub(super) fn row_groups(footer: Arc<ParquetFooter>) -> Box<dyn SheetRows> {
    let all = (0..footer.metadata.num_row_groups()).collect();
    Sheet::new(footer, all)
        .number("Row group", |_, group| group_link(*group))
        .number("Rows", |footer, group| {
            count(footer.metadata.row_group(*group).num_rows())
        })
        .number("Compressed", |footer, group| {
            Cell::Bytes(sizes(footer.metadata.row_group(*group).columns().iter()).0)
        })
        .number("Uncompressed", |footer, group| {
            Cell::Bytes(sizes(footer.metadata.row_group(*group).columns().iter()).1)
        })
        .number("Ratio", |footer, group| {
            ratio(sizes(footer.metadata.row_group(*group).columns().iter()))
        })
        .number("Offset", |footer, group| {
            Cell::or_missing(
                footer
                    .metadata
                    .row_group(*group)
                    .columns()
                    .iter()
                    .map(start)
                    .min(),
                count,
            )
        })
        .text("Sorted by", |footer, group| {
            sorted_by(footer.metadata.row_group(*group))
        })
        .boxed()
}

/// Some writers put 0 for a dictionary page that is not there.
fn start(chunk: &ColumnChunkMetaData) -> i64 {
    chunk
        .dictionary_page_offset()
        .filter(|offset| *offset > 0)
        .unwrap_or(chunk.data_page_offset())
}

fn sorted_by(group: &RowGroupMetaData) -> Cell {
    let terms = group
        .sorting_columns()
        .into_iter()
        .flatten()
        .filter_map(|sort| {
            let name = group
                .columns()
                .get(usize::try_from(sort.column_idx).ok()?)?
                .column_path()
                .string();
            let direction = if sort.descending { "desc" } else { "asc" };
            Some(format!(
                "{name} {direction} nulls {}",
                if sort.nulls_first { "first" } else { "last" }
            ))
        });
    let terms: Vec<_> = terms.collect();
    if terms.is_empty() {
        Cell::Missing
    } else {
        Cell::Text(terms.join(", "))
    }
}

pub(super) fn chunks(
    footer: Arc<ParquetFooter>,
    row_group: Option<u32>,
    column: Option<u32>,
) -> Box<dyn SheetRows> {
    fn at<'a>(
        footer: &'a ParquetFooter,
        (group, column): &(usize, usize),
    ) -> &'a ColumnChunkMetaData {
        footer.metadata.row_group(*group).column(*column)
    }
    let fits =
        |wanted: Option<u32>, index: usize| wanted.is_none_or(|wanted| wanted as usize == index);
    let groups = footer.metadata.row_groups().iter().enumerate();
    let places = groups
        .flat_map(|(index, group)| (0..group.num_columns()).map(move |column| (index, column)));
    let rows = places
        .filter(|place| fits(row_group, place.0) && fits(column, place.1))
        .collect();
    Sheet::new(footer, rows)
        .number("Row group", |_, (group, _)| group_link(*group))
        .text("Column", |footer, (_, column)| column_link(footer, *column))
        .text("Min", |footer, place| {
            chunk_bound(at(footer, place), BoundSide::Min)
        })
        .unsorted()
        .text("Max", |footer, place| {
            chunk_bound(at(footer, place), BoundSide::Max)
        })
        .unsorted()
        .number("Values", |footer, place| {
            count(at(footer, place).num_values())
        })
        .number("Nulls", |footer, place| {
            Cell::or_missing(null_count(at(footer, place)), Cell::Count)
        })
        .number("Compressed", |footer, place| {
            bytes(at(footer, place).compressed_size())
        })
        .text("Page index", |footer, place| {
            match at(footer, place).offset_index_offset() {
                Some(_) => Cell::Link(
                    "pages".to_owned(),
                    CellLink::Pages {
                        row_group: place.0 as u32,
                        column: place.1 as u32,
                    },
                ),
                None => Cell::text("none"),
            }
        })
        .number("Bloom filter", |footer, place| {
            match (
                at(footer, place).bloom_filter_offset(),
                at(footer, place).bloom_filter_length(),
            ) {
                (None, _) => Cell::text("none"),
                (_, None) => Cell::text("present"),
                (_, Some(length)) => bytes(length),
            }
        })
        .number("Uncompressed", |footer, place| {
            bytes(at(footer, place).uncompressed_size())
        })
        .number("Offset", |footer, place| count(start(at(footer, place))))
        .text("Codec", |footer, place| {
            codecs([at(footer, place)].into_iter())
        })
        .text("Encodings", |footer, place| {
            encodings([at(footer, place)].into_iter())
        })
        .boxed()
}

/// `metadata` holds one row group, with its page index.
pub(super) fn pages(
    metadata: ParquetMetaData,
    row_group: usize,
    column: usize,
) -> Box<dyn SheetRows> {
    let group = metadata.row_groups().first();
    let offsets = metadata
        .offset_index()
        .and_then(|index| index.first()?.get(column));
    let locations = offsets.map_or(&[][..], |offsets| offsets.page_locations());
    let statistics = metadata
        .column_index()
        .and_then(|index| index.first()?.get(column));
    let statistics = statistics.filter(|index| !matches!(index, ColumnIndexMetaData::NONE));
    let statistics = statistics.filter(|index| index.num_pages() == locations.len() as u64);
    let described = statistics.zip(group.and_then(|group| group.columns().get(column)));

    let rows = locations.iter().enumerate().map(|(page, location)| {
        let end_row = locations
            .get(page + 1)
            .map(|next| next.first_row_index)
            .or(group.map(RowGroupMetaData::num_rows));
        let bound = |end| {
            Cell::or_missing(described, |(index, chunk)| {
                page_bound(chunk.column_descr(), index, page, end)
            })
        };
        [
            Cell::Number(page as i64),
            count(location.first_row_index),
            Cell::or_missing(
                end_row.and_then(|end| end.checked_sub(location.first_row_index)),
                count,
            ),
            bytes(location.compressed_page_size),
            count(location.offset),
            Cell::or_missing(
                statistics.and_then(|index| index.null_counts()?.get(page).copied()),
                count,
            ),
            bound(BoundSide::Min),
            bound(BoundSide::Max),
        ]
    });
    let name = group
        .and_then(|group| group.columns().get(column))
        .map(|chunk| chunk.column_path().string());
    Sheet::new((row_group, name), rows.collect())
        .number("Row group", |(row_group, _), _| group_link(*row_group))
        .text("Column", |(_, name), _| {
            Cell::or_missing(name.as_ref(), Cell::text)
        })
        .number("Page", |_, row| row[0].clone())
        .number("First row", |_, row| row[1].clone())
        .number("Rows", |_, row| row[2].clone())
        .number("Compressed", |_, row| row[3].clone())
        .number("Offset", |_, row| row[4].clone())
        .number("Nulls", |_, row| row[5].clone())
        .text("Min", |_, row| row[6].clone())
        .unsorted()
        .text("Max", |_, row| row[7].clone())
        .unsorted()
        .boxed()
}
