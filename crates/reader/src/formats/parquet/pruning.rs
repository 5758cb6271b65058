//! Rules out the row groups and pages that cannot match a predicate, by their statistics.

use std::collections::HashMap;
use std::ops::Range;

use arrow::datatypes::{DataType, Fields};
use icesonde_spec::predicate::{FieldStats, FieldTest, Predicate};
use icesonde_spec::reserved::is_reserved;
use icesonde_spec::value_kind::ValueKind;
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;

use super::schema::leaf_types;
use crate::parquet_bounds::{BoundSide, PlainBound};

/// A predicate, bound to the leaves of one file.
pub(crate) struct RowGroupPruner<'a> {
    predicate: &'a Predicate,
    /// The fields whose statistics are used and that the file stores, by field id.
    columns: HashMap<i32, StoredLeaf>,
}

struct StoredLeaf {
    leaf: usize,
    data_type: DataType,
}

impl<'a> RowGroupPruner<'a> {
    /// Makes a pruner that uses the statistics of the fields which `predicate` tests.
    pub(super) fn new(
        predicate: &'a Predicate,
        leaf_by_id: &HashMap<i32, usize>,
        arrow_fields: &Fields,
    ) -> Self {
        // A stored null in a lineage column stands for an inherited value.
        let ids = predicate
            .field_ids()
            .into_iter()
            .filter(|id| !is_reserved(*id));
        Self::for_fields(predicate, ids, leaf_by_id, arrow_fields)
    }

    /// Makes a pruner that uses the statistics of the fields `ids`, whatever `predicate` tests.
    pub(crate) fn for_fields(
        predicate: &'a Predicate,
        ids: impl Iterator<Item = i32>,
        leaf_by_id: &HashMap<i32, usize>,
        arrow_fields: &Fields,
    ) -> Self {
        let types = leaf_types(arrow_fields);
        let columns = ids.filter_map(|id| {
            let leaf = *leaf_by_id.get(&id)?;
            let data_type = types.get(leaf)?.clone();
            Some((id, StoredLeaf { leaf, data_type }))
        });
        Self {
            predicate,
            columns: columns.collect(),
        }
    }

    /// Returns whether the file stores any field whose statistics are used.
    pub(super) fn tests_stored_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Returns a field's statistics, or `None` if there are none or they contradict themselves.
    pub(crate) fn row_group_stats(
        &self,
        group: &RowGroupMetaData,
        field_id: i32,
        kind: ValueKind,
    ) -> Option<FieldStats> {
        let column = self.columns.get(&field_id)?;
        let chunk = group.columns().get(column.leaf)?;
        let statistics = chunk.statistics()?;

        // Inside a list or a map, a null count is not one of rows.
        let is_repeated = chunk.column_descr().max_rep_level() != 0;
        let counts = ClaimedCounts {
            rows: group.num_rows() as u64,
            nulls: if is_repeated {
                None
            } else {
                statistics.null_count_opt()
            },
            has_bounds: statistics.min_bytes_opt().is_some()
                || statistics.max_bytes_opt().is_some(),
        };
        if !counts.are_possible(chunk) {
            return None;
        }

        // The deprecated bounds were compared as signed bytes.
        let is_misordered = statistics.is_min_max_deprecated()
            && matches!(
                chunk.column_type(),
                PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY
            );
        let bound = |side| {
            if is_misordered {
                return None;
            }
            PlainBound::from_column_chunk(chunk, side)?.table_value(&column.data_type, kind)
        };
        let lower = bound(BoundSide::Min);
        let upper = bound(BoundSide::Max);
        FieldStats::from_bounds(kind, lower, upper, counts.nulls, counts.rows)
    }

    /// Returns `false` only if the statistics show that no row of the group matches.
    pub(super) fn row_group_might_match(&self, group: &RowGroupMetaData) -> bool {
        let stats = |test: &FieldTest| {
            self.row_group_stats(group, test.field_id, test.kind)
                .unwrap_or_default()
        };
        self.predicate.ruled_out_by(&stats).is_none()
    }

    /// Returns the rows that the page index does not rule out, counted from the row group's start.
    /// Without a page index, that is all of them.
    pub(super) fn rows_that_might_match(
        &self,
        metadata: &ParquetMetaData,
        group: usize,
    ) -> Vec<Range<u64>> {
        let rows = metadata.row_group(group).num_rows() as u64;
        let pages_by_id: HashMap<_, _> = self
            .columns
            .iter()
            .filter_map(|(id, column)| Some((*id, IndexedPages::new(metadata, group, column)?)))
            .collect();

        // Columns break their pages at different rows, so each range between two breaks is tested.
        let mut breaks = vec![0, rows];
        for pages in pages_by_id.values() {
            breaks.extend(&pages.first_rows);
        }
        breaks.sort_unstable();
        breaks.dedup();

        let mut kept = Vec::<Range<u64>>::new();
        for (&start, &end) in breaks.iter().zip(&breaks[1..]) {
            let stats = |test: &FieldTest| {
                pages_by_id
                    .get(&test.field_id)
                    .and_then(|pages| pages.stats_at_row(start, test.kind))
                    .unwrap_or_default()
            };
            if self.predicate.ruled_out_by(&stats).is_some() {
                continue;
            }
            match kept.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => kept.push(start..end),
            }
        }
        kept
    }
}

/// What statistics say of the rows of a column chunk or a page, for a column in no list or map.
struct ClaimedCounts {
    rows: u64,
    nulls: Option<u64>,
    has_bounds: bool,
}

impl ClaimedCounts {
    fn are_possible(&self, chunk: &ColumnChunkMetaData) -> bool {
        let Some(nulls) = self.nulls else {
            return true;
        };
        let has_bounds_of_no_values = nulls == self.rows && self.has_bounds;
        let has_required_nulls = nulls > 0 && chunk.column_descr().max_def_level() == 0;
        nulls <= self.rows && !has_bounds_of_no_values && !has_required_nulls
    }
}

/// The pages of one column chunk, whose page index has been found consistent.
struct IndexedPages<'a> {
    index: &'a ColumnIndexMetaData,
    data_type: &'a DataType,
    /// The first row of each page, counted from the row group's start.
    first_rows: Vec<u64>,
    group_rows: u64,
}

impl<'a> IndexedPages<'a> {
    /// Returns `None` if the chunk has no page index, or one that cannot be right.
    fn new(metadata: &'a ParquetMetaData, group: usize, column: &'a StoredLeaf) -> Option<Self> {
        let index = metadata.column_index()?.get(group)?.get(column.leaf)?;
        let offset_index = metadata.offset_index()?.get(group)?.get(column.leaf)?;
        let group = metadata.row_group(group);
        let chunk = group.columns().get(column.leaf)?;

        let locations = offset_index.page_locations().iter();
        let pages = Self {
            index,
            data_type: &column.data_type,
            first_rows: locations.map(|page| page.first_row_index as u64).collect(),
            group_rows: group.num_rows() as u64,
        };
        (pages.cover_row_group() && pages.have_possible_null_counts(chunk)).then_some(pages)
    }

    /// Returns whether the two indexes agree, and the pages cover the row group in order.
    fn cover_row_group(&self) -> bool {
        let page_count = self.first_rows.len();
        let boundaries = self.first_rows.iter().chain([&self.group_rows]);
        !matches!(self.index, ColumnIndexMetaData::NONE)
            && self.index.num_pages() == page_count as u64
            && self
                .index
                .null_counts()
                .is_none_or(|counts| counts.len() == page_count)
            && self.first_rows.first() == Some(&0)
            && boundaries.is_sorted_by(|earlier, later| earlier < later)
    }

    /// Returns whether each page's null count is possible, and they add up to the chunk's.
    fn have_possible_null_counts(&self, chunk: &ColumnChunkMetaData) -> bool {
        let pages = || 0..self.first_rows.len();
        let is_possible = |page: usize| {
            let counts = ClaimedCounts {
                rows: self.page_rows(page),
                nulls: self.page_nulls(page),
                has_bounds: !self.index.is_null_page(page),
            };
            let has_values = counts.nulls.is_some_and(|nulls| nulls < counts.rows);
            (counts.has_bounds || !has_values) && counts.are_possible(chunk)
        };
        if !pages().all(is_possible) {
            return false;
        }

        let page_nulls: Option<u64> = pages().map(|page| self.page_nulls(page)).sum();
        let chunk_nulls = chunk
            .statistics()
            .and_then(|statistics| statistics.null_count_opt());
        match (page_nulls, chunk_nulls) {
            (Some(page_nulls), Some(chunk_nulls)) => page_nulls == chunk_nulls,
            _ => true,
        }
    }

    /// Returns the statistics of the page that holds `row`, unless they contradict themselves.
    fn stats_at_row(&self, row: u64, kind: ValueKind) -> Option<FieldStats> {
        let page = self
            .first_rows
            .partition_point(|first_row| *first_row <= row)
            - 1;
        let bound =
            |side| PlainBound::from_page(self.index, page, side)?.table_value(self.data_type, kind);
        let lower = bound(BoundSide::Min);
        let upper = bound(BoundSide::Max);
        FieldStats::from_bounds(
            kind,
            lower,
            upper,
            self.page_nulls(page),
            self.page_rows(page),
        )
    }

    fn page_rows(&self, page: usize) -> u64 {
        self.first_rows.get(page + 1).unwrap_or(&self.group_rows) - self.first_rows[page]
    }

    fn page_nulls(&self, page: usize) -> Option<u64> {
        self.index.null_count(page)?.try_into().ok()
    }
}
