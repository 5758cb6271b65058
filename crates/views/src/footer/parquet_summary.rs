//! Sums up a Parquet footer, as facts and as a map of where the file's bytes go.

use std::cmp::Reverse;

use icesonde_protocol::cell::{Cell, Fact};
use icesonde_protocol::report::{ByteMap, MappedColumn};
use icesonde_reader::parquet_footer::ParquetFooter;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::parquet_values;
use crate::facts::facts;

const MAPPED_COLUMNS: usize = 8;
const MAPPED_ROW_GROUPS: usize = 12;

/// Lists what a footer says of its file as a whole.
pub(super) fn parquet_facts(footer: &ParquetFooter) -> Vec<Fact> {
    let file = footer.metadata.file_metadata();
    let groups = footer.metadata.row_groups();
    let chunks = || groups.iter().flat_map(RowGroupMetaData::columns);
    let chunks_with = |has: fn(&ColumnChunkMetaData) -> bool| {
        let all = chunks().count();
        match chunks().filter(|chunk| has(chunk)).count() {
            0 => Cell::text("none"),
            some if some == all => Cell::text("every column chunk"),
            some => Cell::Text(format!("{some} of {all} column chunks")),
        }
    };

    let columns = file.schema_descr().num_columns();
    let page_index = chunks_with(|chunk| chunk.offset_index_offset().is_some());
    let bloom_filters = chunks_with(|chunk| chunk.bloom_filter_offset().is_some());
    let created_by = Cell::or_missing(file.created_by(), Cell::text);
    facts([
        ("Row groups", Cell::Count(groups.len() as u64)),
        ("Columns", Cell::Count(columns as u64)),
        ("Codecs", parquet_values::codecs(chunks())),
        ("Footer size", Cell::Bytes(footer.footer_size)),
        ("Page index", page_index),
        ("Bloom filters", bloom_filters),
        ("Created by", created_by),
    ])
}

/// Sums the compressed bytes of these columns in these row groups.
fn compressed_bytes(groups: &[RowGroupMetaData], columns: &[usize]) -> u64 {
    let chunks = groups.iter().flat_map(|group| {
        columns
            .iter()
            .filter_map(|column| group.columns().get(*column))
    });
    parquet_values::total_size(chunks.map(ColumnChunkMetaData::compressed_size))
}

/// Maps the compressed bytes of the largest columns, and of all the rest as one, by row group.
pub(super) fn byte_map(footer: &ParquetFooter) -> ByteMap {
    let groups = footer.metadata.row_groups();
    let schema = footer.metadata.file_metadata().schema_descr();

    let mut largest_first: Vec<_> = (0..schema.num_columns()).collect();
    largest_first.sort_by_cached_key(|column| Reverse(compressed_bytes(groups, &[*column])));
    let (largest, rest) = largest_first.split_at(largest_first.len().min(MAPPED_COLUMNS));
    let mut column_sets: Vec<_> = largest.chunks(1).collect();
    if !rest.is_empty() {
        column_sets.push(rest);
    }

    let columns = column_sets.iter().map(|set| match set {
        [column] => MappedColumn {
            name: schema.column(*column).path().string(),
            index: Some(*column as u32),
            bytes: compressed_bytes(groups, set),
        },
        _ => MappedColumn {
            name: format!("{} other columns", set.len()),
            index: None,
            bytes: compressed_bytes(groups, set),
        },
    });
    let row_groups = groups.chunks(1).take(MAPPED_ROW_GROUPS).map(|group| {
        column_sets
            .iter()
            .map(|set| compressed_bytes(group, set))
            .collect()
    });
    ByteMap {
        columns: columns.collect(),
        row_groups: row_groups.collect(),
        row_group_count: groups.len() as u32,
    }
}
