//! Row groups and pages that cannot match, by their statistics.

use std::collections::HashMap;
use std::ops::Range;

use arrow::datatypes::{DataType, Fields};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{Predicate, Stats, Test};
use icesonde_spec::reserved::is_reserved;
use icesonde_spec::value_kind::ValueKind;
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::PageLocation;

use super::parquet_schema::leaf_types;
use crate::convert::nanos_in;

pub(super) struct Pruning<'a> {
    predicate: &'a Predicate,
    /// The leaf and stored type of each tested field that the file has.
    columns: HashMap<i32, (usize, DataType)>,
}

impl<'a> Pruning<'a> {
    /// `leaf_of` is by field id.
    pub fn new(predicate: &'a Predicate, leaf_of: &HashMap<i32, usize>, stored: &Fields) -> Self {
        // A stored null in a lineage column stands for an inherited value.
        Self::of_fields(predicate, predicate.field_ids().into_iter().filter(|id| !is_reserved(*id)), leaf_of, stored)
    }

    pub fn of_fields(
        predicate: &'a Predicate,
        ids: impl Iterator<Item = i32>,
        leaf_of: &HashMap<i32, usize>,
        stored: &Fields,
    ) -> Self {
        let types = leaf_types(stored);
        let columns = ids.filter_map(|id| {
            let leaf = *leaf_of.get(&id)?;
            Some((id, (leaf, types.get(leaf)?.clone())))
        });
        Self { predicate, columns: columns.collect() }
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// `None` if there are none, or if they contradict themselves.
    pub fn group_stats(&self, group: &RowGroupMetaData, field_id: i32, kind: ValueKind) -> Option<Stats> {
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
            || !matches!(physical, PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY);
        let [lower, upper] = [own.min_bytes_opt(), own.max_bytes_opt()]
            .map(|bound| datum(bound.filter(|_| is_sound)?, physical, stored, kind));
        Stats::of_bounds(kind, lower, upper, own.null_count_opt().filter(|_| is_flat), rows)
    }

    pub fn keeps_row_group(&self, group: &RowGroupMetaData) -> bool {
        let stats = |test: &Test| self.group_stats(group, test.field_id, test.kind).unwrap_or_default();
        self.predicate.ruled_out_by(&stats).is_none()
    }

    /// Counted from the row group's start. Without a page index, that is all of them.
    pub fn rows_that_might_match(&self, metadata: &ParquetMetaData, group: usize) -> Vec<Range<u64>> {
        let rows = metadata.row_group(group).num_rows() as u64;
        let pages_of = |(id, (leaf, _)): (&i32, &(usize, DataType))| {
            let index = metadata.column_index()?.get(group)?.get(*leaf)?;
            let starts = page_starts(metadata.offset_index()?.get(group)?.get(*leaf)?.page_locations(), index, rows)?;
            let chunk = metadata.row_group(group).columns().get(*leaf)?;
            are_pages_counted_right(chunk, index, &starts, rows).then_some((*id, (index, starts)))
        };
        let pages: HashMap<_, _> = self.columns.iter().filter_map(pages_of).collect();
        // Columns break their pages at different rows, so each stretch between any two breaks is judged.
        let mut breaks: Vec<_> = pages.values().flat_map(|(_, starts)| starts).copied().chain([0, rows]).collect();
        breaks.sort_unstable();
        breaks.dedup();

        let mut kept = Vec::<Range<u64>>::new();
        for (&start, &end) in breaks.iter().zip(&breaks[1..]) {
            let stats = |test: &Test| {
                let ((index, starts), (_, stored)) = (pages.get(&test.field_id)?, self.columns.get(&test.field_id)?);
                let page = starts.partition_point(|first| *first <= start) - 1;
                let length = starts.get(page + 1).unwrap_or(&rows) - starts[page];
                let [lower, upper] = page_bounds(index, page)
                    .map(|bound| bound.and_then(|(bytes, physical)| datum(&bytes, physical, stored, test.kind)));
                Stats::of_bounds(test.kind, lower, upper, page_nulls(index, page), length)
            };
            if self.predicate.ruled_out_by(&|test| stats(test).unwrap_or_default()).is_none() {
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
fn is_miscounted(chunk: &ColumnChunkMetaData, nulls: Option<u64>, has_bounds: bool, rows: u64) -> bool {
    let is_required = chunk.column_descr().max_def_level() == 0;
    nulls.is_some_and(|nulls| nulls > rows || (nulls == rows && has_bounds) || (nulls > 0 && is_required))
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
    let sum = || (0..starts.len()).map(|page| page_nulls(index, page)).sum::<Option<u64>>();
    let of_chunk = chunk.statistics().and_then(|own| own.null_count_opt());
    (0..starts.len()).all(is_possible) && sum().zip(of_chunk).is_none_or(|(sum, of_chunk)| sum == of_chunk)
}

/// `None` unless the two indexes agree, and the pages cover the row group in order.
fn page_starts(pages: &[PageLocation], index: &ColumnIndexMetaData, rows: u64) -> Option<Vec<u64>> {
    let starts: Vec<_> = pages.iter().map(|page| page.first_row_index as u64).collect();
    let is_sound = !matches!(index, ColumnIndexMetaData::NONE)
        && index.num_pages() == pages.len() as u64
        && index.null_counts().is_none_or(|counts| counts.len() == pages.len())
        && starts.first() == Some(&0)
        && starts.iter().chain([&rows]).is_sorted_by(|a, b| a < b);
    is_sound.then_some(starts)
}

/// Plain-encoded.
fn page_bounds(index: &ColumnIndexMetaData, page: usize) -> [Option<(Vec<u8>, PhysicalType)>; 2] {
    macro_rules! of {
        ($index:ident, $physical:ident, $bytes:expr) => {
            [$index.min_value(page), $index.max_value(page)]
                .map(|bound| Some(($bytes(bound?), PhysicalType::$physical)))
        };
    }
    match index {
        ColumnIndexMetaData::BOOLEAN(index) => of!(index, BOOLEAN, |flag: &bool| vec![u8::from(*flag)]),
        ColumnIndexMetaData::INT32(index) => of!(index, INT32, |number: &i32| number.to_le_bytes().to_vec()),
        ColumnIndexMetaData::INT64(index) => of!(index, INT64, |number: &i64| number.to_le_bytes().to_vec()),
        ColumnIndexMetaData::FLOAT(index) => of!(index, FLOAT, |number: &f32| number.to_le_bytes().to_vec()),
        ColumnIndexMetaData::DOUBLE(index) => of!(index, DOUBLE, |number: &f64| number.to_le_bytes().to_vec()),
        ColumnIndexMetaData::BYTE_ARRAY(index) => of!(index, BYTE_ARRAY, <[u8]>::to_vec),
        ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(index) => of!(index, FIXED_LEN_BYTE_ARRAY, <[u8]>::to_vec),
        ColumnIndexMetaData::INT96(_) | ColumnIndexMetaData::NONE => [None, None],
    }
}

/// A plain-encoded bound as a value of the table's column. `None` where their orders may differ.
fn datum(bytes: &[u8], physical: PhysicalType, stored: &DataType, kind: ValueKind) -> Option<Datum> {
    use PhysicalType::{BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY, INT32, INT64};
    let integer = || match (physical, ValueKind::Integer.decode_bound(bytes)?) {
        (INT32 | INT64, Datum::Long(number)) => Some(i128::from(number)),
        _ => None,
    };
    let in_unit = |nanos: i128, per_second: i64| {
        nanos.div_euclid(1_000_000_000 / i128::from(per_second)).try_into().ok().map(Datum::Long)
    };
    match (kind, stored) {
        (ValueKind::Integer, _) if stored.is_signed_integer() => kind.decode_bound(bytes),
        (ValueKind::Boolean, DataType::Boolean)
        | (ValueKind::Date, DataType::Date32)
        | (ValueKind::Float | ValueKind::Double, DataType::Float32 | DataType::Float64)
        | (ValueKind::String | ValueKind::Binary, DataType::Utf8 | DataType::Binary)
        | (ValueKind::Binary, DataType::FixedSizeBinary(_))
        | (ValueKind::Uuid, DataType::FixedSizeBinary(16)) => kind.decode_bound(bytes),
        (ValueKind::Time(to), DataType::Time32(from) | DataType::Time64(from))
        | (ValueKind::Timestamp { unit: to, .. }, DataType::Timestamp(from, _)) => {
            in_unit(integer()? * nanos_in(*from), to.per_second())
        }
        (ValueKind::Decimal { scale }, DataType::Decimal128(_, same)) if i64::from(scale) == i64::from(*same) => {
            match physical {
                BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY => Datum::decimal(bytes),
                _ => integer().map(Datum::Decimal),
            }
        }
        _ => None,
    }
}
