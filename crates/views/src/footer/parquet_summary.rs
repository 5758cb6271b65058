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

pub(super) fn parquet_facts(footer: &ParquetFooter) -> Vec<Fact> {
    let (file, groups) = (
        footer.metadata.file_metadata(),
        footer.metadata.row_groups(),
    );
    let chunks = || groups.iter().flat_map(RowGroupMetaData::columns);
    let share = |has: fn(&ColumnChunkMetaData) -> bool| match (
        chunks().filter(|chunk| has(chunk)).count(),
        chunks().count(),
    ) {
        (0, _) => Cell::text("none"),
        (some, all) if some == all => Cell::text("every column chunk"),
        (some, all) => Cell::Text(format!("{some} of {all} column chunks")),
    };
    facts([
        ("Row groups", Cell::Count(groups.len() as u64)),
        (
            "Columns",
            Cell::Count(file.schema_descr().num_columns() as u64),
        ),
        ("Codecs", parquet_values::codecs(chunks())),
        ("Footer size", Cell::Bytes(footer.footer_size)),
        (
            "Page index",
            share(|chunk| chunk.offset_index_offset().is_some()),
        ),
        (
            "Bloom filters",
            share(|chunk| chunk.bloom_filter_offset().is_some()),
        ),
        (
            "Created by",
            Cell::or_missing(file.created_by(), Cell::text),
        ),
    ])
}

pub(super) fn byte_map(footer: &ParquetFooter) -> ByteMap {
    let groups = footer.metadata.row_groups();
    let schema = footer.metadata.file_metadata().schema_descr();
    let total = |groups: &[RowGroupMetaData], columns: &[usize]| {
        let chunks = groups.iter().flat_map(|group| {
            columns
                .iter()
                .filter_map(|column| group.columns().get(*column))
        });
        parquet_values::sum(chunks.map(ColumnChunkMetaData::compressed_size))
    };
    let mut order: Vec<_> = (0..schema.num_columns()).collect();
    order.sort_by_cached_key(|column| Reverse(total(groups, &[*column])));
    let (largest, rest) = order.split_at(order.len().min(MAPPED_COLUMNS));
    let sets: Vec<_> = largest
        .chunks(1)
        .chain((!rest.is_empty()).then_some(rest))
        .collect();

    let columns = sets.iter().map(|set| match set {
        [one] => MappedColumn {
            name: schema.column(*one).path().string(),
            index: Some(*one as u32),
            bytes: total(groups, set),
        },
        _ => MappedColumn {
            name: format!("{} other columns", set.len()),
            index: None,
            bytes: total(groups, set),
        },
    });
    let row_groups = groups
        .chunks(1)
        .take(MAPPED_ROW_GROUPS)
        .map(|group| sets.iter().map(|set| total(group, set)).collect());
    ByteMap {
        columns: columns.collect(),
        row_groups: row_groups.collect(),
        row_group_count: groups.len() as u32,
    }
}
