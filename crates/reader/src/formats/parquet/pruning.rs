//! Row groups and pages that cannot match, by their statistics.

use std::collections::HashMap;
use std::ops::Range;

use arrow::datatypes::{DataType, Fields};
use icesonde_spec::predicate::{FieldStats, FieldTest, Predicate};
use icesonde_spec::reserved::is_reserved;
use icesonde_spec::value_kind::ValueKind;
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::PageLocation;

use super::schema::leaf_types;
use crate::parquet_bounds::{BoundSide, PlainBound};

pub(crate) struct RowGroupPruner<'a> {
    predicate: &'a Predicate,
    /// The leaf and stored type of each tested field that the file has.
    columns: HashMap<i32, (usize, DataType)>,
}

impl<'a> RowGroupPruner<'a> {
    /// `leaf_by_id` is by field id.
    pub(crate) fn new(
        predicate: &'a Predicate,
        leaf_by_id: &HashMap<i32, usize>,
        stored: &Fields,
    ) -> Self {
        // A stored null in a lineage column stands for an inherited value.
        Self::of_fields(
            predicate,
            predicate
                .field_ids()
                .into_iter()
                .filter(|id| !is_reserved(*id)),
            leaf_by_id,
            stored,
        )
    }

    pub(crate) fn of_fields(
        predicate: &'a Predicate,
        ids: impl Iterator<Item = i32>,
        leaf_by_id: &HashMap<i32, usize>,
        stored: &Fields,
    ) -> Self {
        let types = leaf_types(stored);
        let columns = ids.filter_map(|id| {
            let leaf = *leaf_by_id.get(&id)?;
            Some((id, (leaf, types.get(leaf)?.clone())))
        });
        Self {
            predicate,
            columns: columns.collect(),
        }
    }

    pub(crate) fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// `None` if there are none, or if they contradict themselves.
    pub(crate) fn group_stats(
        &self,
        group: &RowGroupMetaData,
        field_id: i32,
        kind: ValueKind,
    ) -> Option<FieldStats> {
        let (leaf, stored) = self.columns.get(&field_id)?;
        let chunk = group.columns().get(*leaf)?;
        let (own, physical) = (chunk.statistics()?, chunk.column_type());
        let rows = group.num_rows() as u64;
        let has_bounds = own.min_bytes_opt().is_some() || own.max_bytes_opt().is_some();
        let is_flat = chunk.column_descr().max_rep_level() == 0;
        if is_flat && is_miscounted(chunk, own.null_count_opt(), has_bounds, rows) {
            return None;
        }
        // The deprecated bounds were compared as signed bytes.
        let is_sound = !own.is_min_max_deprecated()
            || !matches!(
                physical,
                PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY
            );
        let [lower, upper] = [BoundSide::Min, BoundSide::Max].map(|end| {
            PlainBound::of_chunk(chunk, end)
                .filter(|_| is_sound)?
                .table_value(stored, kind)
        });
        FieldStats::of_bounds(
            kind,
            lower,
            upper,
            own.null_count_opt().filter(|_| is_flat),
            rows,
        )
    }

    pub(crate) fn keeps_row_group(&self, group: &RowGroupMetaData) -> bool {
        let stats = |test: &FieldTest| {
            self.group_stats(group, test.field_id, test.kind)
                .unwrap_or_default()
        };
        self.predicate.ruled_out_by(&stats).is_none()
    }

    /// Counted from the row group's start. Without a page index, that is all of them.
    pub(crate) fn rows_that_might_match(
        &self,
        metadata: &ParquetMetaData,
        group: usize,
    ) -> Vec<Range<u64>> {
        let rows = metadata.row_group(group).num_rows() as u64;
        let pages_of = |(id, (leaf, _)): (&i32, &(usize, DataType))| {
            let index = metadata.column_index()?.get(group)?.get(*leaf)?;
            let starts = page_starts(
                metadata
                    .offset_index()?
                    .get(group)?
                    .get(*leaf)?
                    .page_locations(),
                index,
                rows,
            )?;
            let chunk = metadata.row_group(group).columns().get(*leaf)?;
            are_pages_counted_right(chunk, index, &starts, rows).then_some((*id, (index, starts)))
        };
        let pages: HashMap<_, _> = self.columns.iter().filter_map(pages_of).collect();
        // Columns break their pages at different rows, so each stretch between any two breaks is judged.
        let mut breaks: Vec<_> = pages
            .values()
            .flat_map(|(_, starts)| starts)
            .copied()
            .chain([0, rows])
            .collect();
        breaks.sort_unstable();
        breaks.dedup();

        let mut kept = Vec::<Range<u64>>::new();
        for (&start, &end) in breaks.iter().zip(&breaks[1..]) {
            let stats = |test: &FieldTest| {
                let ((index, starts), (_, stored)) = (
                    pages.get(&test.field_id)?,
                    self.columns.get(&test.field_id)?,
                );
                let page = starts.partition_point(|first| *first <= start) - 1;
                let length = starts.get(page + 1).unwrap_or(&rows) - starts[page];
                let [lower, upper] = [BoundSide::Min, BoundSide::Max].map(|end| {
                    PlainBound::of_page(index, page, end)?.table_value(stored, test.kind)
                });
                FieldStats::of_bounds(test.kind, lower, upper, page_nulls(index, page), length)
            };
            if self
                .predicate
                .ruled_out_by(&|test| stats(test).unwrap_or_default())
                .is_none()
            {
                match kept.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => kept.push(start..end),
                }
            }
        }
        kept
    }
}

/// Whether a null count cannot be that of `rows` rows of a column that is in no list or map.
fn is_miscounted(
    chunk: &ColumnChunkMetaData,
    nulls: Option<u64>,
    has_bounds: bool,
    rows: u64,
) -> bool {
    let is_required = chunk.column_descr().max_def_level() == 0;
    nulls.is_some_and(|nulls| {
        nulls > rows || (nulls == rows && has_bounds) || (nulls > 0 && is_required)
    })
}

fn page_nulls(index: &ColumnIndexMetaData, page: usize) -> Option<u64> {
    index.null_count(page)?.try_into().ok()
}

/// Whether each page's null count is possible, and whether they add up to the chunk's.
fn are_pages_counted_right(
    chunk: &ColumnChunkMetaData,
    index: &ColumnIndexMetaData,
    starts: &[u64],
    rows: u64,
) -> bool {
    let is_possible = |page: usize| {
        let length = starts.get(page + 1).unwrap_or(&rows) - starts[page];
        let nulls = page_nulls(index, page);
        let is_null_page = index.is_null_page(page);
        if is_null_page && nulls.is_some_and(|nulls| nulls < length) {
            return false;
        }
        !is_miscounted(chunk, nulls, !is_null_page, length)
    };
    let sum = || {
        (0..starts.len())
            .map(|page| page_nulls(index, page))
            .sum::<Option<u64>>()
    };
    let of_chunk = chunk.statistics().and_then(|own| own.null_count_opt());
    (0..starts.len()).all(is_possible)
        && sum()
            .zip(of_chunk)
            .is_none_or(|(sum, of_chunk)| sum == of_chunk)
}

/// `None` unless the two indexes agree, and the pages cover the row group in order.
fn page_starts(pages: &[PageLocation], index: &ColumnIndexMetaData, rows: u64) -> Option<Vec<u64>> {
    let starts: Vec<_> = pages
        .iter()
        .map(|page| page.first_row_index as u64)
        .collect();
    let is_sound = !matches!(index, ColumnIndexMetaData::NONE)
        && index.num_pages() == pages.len() as u64
        && index
            .null_counts()
            .is_none_or(|counts| counts.len() == pages.len())
        && starts.first() == Some(&0)
        && starts.iter().chain([&rows]).is_sorted_by(|a, b| a < b);
    is_sound.then_some(starts)
}
