//! Each column's metrics, added up over data files.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::datum::Datum;
use crate::metrics::ColumnMetrics;
use crate::value_kind::ValueKind;

/// A sum over those files that record the metric.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MetricSum {
    /// The sum of the recorded values.
    pub sum: u64,
    /// How many files record the metric.
    pub files: u64,
}

impl MetricSum {
    #[inline]
    fn add(&mut self, value: Option<u64>) {
        if let Some(value) = value {
            self.sum = self.sum.saturating_add(value);
            self.files += 1;
        }
    }

    /// Adds the sum over other files.
    pub fn merge(&mut self, other: Self) {
        self.sum = self.sum.saturating_add(other.sum);
        self.files += other.files;
    }
}

/// One column's metrics over some data files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnTotals {
    /// The bytes that the column takes.
    pub size: MetricSum,
    /// The values that are null.
    pub nulls: MetricSum,
    /// The rows of the files that count their nulls, or `None` if one of them counts no rows.
    pub rows_with_null_counts: Option<u64>,
    /// The least lower bound and the greatest upper bound.
    pub bounds: Option<[Datum; 2]>,
    /// How many files have usable bounds, or need none as they hold only nulls and NaNs.
    pub files_with_bounds: u64,
}

impl ColumnTotals {
    fn empty() -> Self {
        Self {
            rows_with_null_counts: Some(0),
            ..Self::default()
        }
    }

    #[inline]
    fn add_file(&mut self, kind: ValueKind, metrics: &ColumnMetrics<&[u8]>, rows: Option<u64>) {
        self.size.add(metrics.column_size);
        if metrics.null_value_count.is_some() {
            self.nulls.add(metrics.null_value_count);
            self.add_rows(rows);
        }

        let nulls = metrics.null_value_count.unwrap_or(0);
        let unordered = nulls.saturating_add(metrics.nan_value_count.unwrap_or(0));
        let is_covered = match (metrics.lower_bound, metrics.upper_bound) {
            (Some(lower), Some(upper)) => self.add_bounds(kind, lower, upper),
            (None, None) => metrics.value_count == Some(unordered),
            _ => false,
        };
        self.files_with_bounds += u64::from(is_covered);
    }

    fn add_rows(&mut self, rows: Option<u64>) {
        let both = self.rows_with_null_counts.zip(rows);
        self.rows_with_null_counts = both.map(|(sum, rows)| sum.saturating_add(rows));
    }

    /// Widens the bounds, and tells whether these two were usable.
    #[inline]
    fn add_bounds(&mut self, kind: ValueKind, lower: &[u8], upper: &[u8]) -> bool {
        match kind {
            // Writers order uuids in two ways, and the others have no order.
            ValueKind::Uuid | ValueKind::Point | ValueKind::Opaque => return false,
            // Most files widen nothing, and then their bounds need not be copied.
            ValueKind::String | ValueKind::Binary => {
                if let Some([Datum::Bytes(least), Datum::Bytes(greatest)]) = &self.bounds
                    && **least <= *lower
                    && *upper <= **greatest
                {
                    return lower <= upper;
                }
            }
            _ => {}
        }
        match (kind.decode_bound(lower), kind.decode_bound(upper)) {
            (Some(lower), Some(upper))
                if !upper.is_nan() && lower.sql_cmp(&upper) != Some(Ordering::Greater) =>
            {
                self.widen([lower, upper]);
                true
            }
            _ => false,
        }
    }

    fn widen(&mut self, [lower, upper]: [Datum; 2]) {
        self.bounds = Some(match self.bounds.take() {
            Some([least, greatest]) => [least.min(lower), greatest.max(upper)],
            None => [lower, upper],
        });
    }

    fn merge(&mut self, other: Self) {
        self.size.merge(other.size);
        self.nulls.merge(other.nulls);
        self.add_rows(other.rows_with_null_counts);
        self.files_with_bounds += other.files_with_bounds;
        if let Some(bounds) = other.bounds {
            self.widen(bounds);
        }
    }
}

/// The totals of some columns over the live data files of one manifest or more.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TotalsByColumn {
    /// How many data files have been added up.
    pub files: u64,
    /// The size of those files in bytes.
    pub file_bytes: u64,
    /// Each column's field id and kind, by rising id.
    fields: Vec<(i32, ValueKind)>,
    /// The totals of each of `fields`.
    columns: Vec<ColumnTotals>,
}

impl TotalsByColumn {
    /// Starts the totals of these columns, each a field id and its kind, with no files yet.
    pub fn new(mut fields: Vec<(i32, ValueKind)>) -> Self {
        fields.sort_by_key(|(id, _)| *id);
        fields.dedup_by_key(|(id, _)| *id);
        Self {
            columns: vec![ColumnTotals::empty(); fields.len()],
            fields,
            ..Self::default()
        }
    }

    /// Returns each column's field id and kind, by rising id.
    pub fn fields(&self) -> &[(i32, ValueKind)] {
        &self.fields
    }

    /// Returns a column's totals, or `None` if they were not asked for.
    pub fn get(&self, field_id: i32) -> Option<&ColumnTotals> {
        self.columns.get(self.position(field_id.into(), 0)?)
    }

    /// Finds a column among [`Self::fields`]. Writers mostly keep to the order of the ids, so the
    /// position `expected` is tried first.
    #[inline]
    pub(crate) fn position(&self, field_id: i64, expected: usize) -> Option<usize> {
        let id_of = |(id, _): &(i32, ValueKind)| i64::from(*id);
        if self.fields.get(expected).map(id_of) == Some(field_id) {
            return Some(expected);
        }
        self.fields.binary_search_by_key(&field_id, id_of).ok()
    }

    /// Adds one data file, which has an item of `metrics` for each of [`Self::fields`].
    pub(crate) fn add_file(
        &mut self,
        size: u64,
        rows: Option<u64>,
        metrics: &[ColumnMetrics<&[u8]>],
    ) {
        self.files += 1;
        self.file_bytes = self.file_bytes.saturating_add(size);
        let columns = self.columns.iter_mut().zip(&self.fields);
        for ((totals, (_, kind)), metrics) in columns.zip(metrics) {
            totals.add_file(*kind, metrics, rows);
        }
    }

    /// Adds the totals of other files, which must be of the same columns.
    pub fn merge(&mut self, other: Self) {
        self.files += other.files;
        self.file_bytes = self.file_bytes.saturating_add(other.file_bytes);
        for (totals, more) in self.columns.iter_mut().zip(other.columns) {
            totals.merge(more);
        }
    }
}
