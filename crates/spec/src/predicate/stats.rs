//! What statistics of any level tell about one field, in the form that the evaluator takes.

use std::ops::Deref;

use crate::datum::Datum;
use crate::manifest_list::FieldSummary;
use crate::metrics::ColumnMetrics;
use crate::value_kind::ValueKind;

/// What is known of one field over some rows. The default knows nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FieldStats {
    /// The lower bound. Both bounds leave out null and NaN, and need not be values that occur.
    pub(super) lower: Option<Datum>,
    /// The upper bound. Either bound is `None` where it is missing or of no use.
    pub(super) upper: Option<Datum>,
    /// Whether the upper bound may have been cut without being raised.
    pub(super) upper_is_prefix: bool,
    /// Whether it is certain that no row is null.
    pub(super) has_no_null: bool,
    /// Whether it is certain that no row is NaN.
    pub(super) has_no_nan: bool,
    /// Whether it is certain that every row is null or NaN.
    pub(super) is_all_null_or_nan: bool,
}

impl FieldStats {
    /// Returns the lower bound and the upper bound, each if it is known.
    pub fn into_bounds(self) -> [Option<Datum>; 2] {
        [self.lower, self.upper]
    }

    /// Describes rows that all have this value, as a partition's do. `None` is null.
    pub fn from_value(value: Option<&Datum>) -> Self {
        let ordinary = value.filter(|value| !value.is_nan());
        Self {
            lower: ordinary.cloned(),
            upper: ordinary.cloned(),
            upper_is_prefix: false,
            has_no_null: value.is_some(),
            has_no_nan: !value.is_some_and(Datum::is_nan),
            is_all_null_or_nan: ordinary.is_none(),
        }
    }

    /// Describes a partition field over a manifest's entries. A summary whose bounds are impossible
    /// says nothing.
    pub fn from_summary(kind: ValueKind, summary: &FieldSummary) -> Self {
        let lower = summary.lower_bound.as_deref();
        let upper = summary.upper_bound.as_deref();
        let Some(bounded) = Self::from_encoded_bounds(kind, lower, upper) else {
            return Self::default();
        };
        Self {
            upper_is_prefix: matches!(kind, ValueKind::String | ValueKind::Binary),
            has_no_null: summary.contains_null == Some(false),
            has_no_nan: !kind.is_floating() || summary.contains_nan == Some(false),
            ..bounded
        }
    }

    /// Describes a column of one file, by its manifest entry. Metrics that contradict themselves
    /// say nothing, since any of their parts may be the wrong one.
    pub fn from_metrics(
        kind: ValueKind,
        metrics: &ColumnMetrics<impl Deref<Target = [u8]>>,
    ) -> Self {
        let values = metrics.value_count;
        let nulls = metrics.null_value_count;
        let nans = if kind.is_floating() {
            metrics.nan_value_count
        } else {
            Some(0)
        };
        let unordered = nulls.unwrap_or(0).saturating_add(nans.unwrap_or(0));
        let has_no_ordinary = unordered > 0 && values == Some(unordered);
        let has_bounds = metrics.lower_bound.is_some() || metrics.upper_bound.is_some();
        if values.is_some_and(|values| unordered > values) || (has_no_ordinary && has_bounds) {
            return Self::default();
        }

        let lower = metrics.lower_bound.as_deref();
        let upper = metrics.upper_bound.as_deref();
        let Some(bounded) = Self::from_encoded_bounds(kind, lower, upper) else {
            return Self::default();
        };
        Self {
            has_no_null: nulls == Some(0),
            has_no_nan: nans == Some(0) || (has_no_ordinary && nulls == values),
            is_all_null_or_nan: has_no_ordinary,
            ..bounded
        }
    }

    /// Describes `rows` rows, of which `nulls` are null, by a data file's own statistics, which
    /// count no NaNs. Returns `None` if they contradict themselves.
    pub fn from_bounds(
        kind: ValueKind,
        lower: Option<Datum>,
        upper: Option<Datum>,
        nulls: Option<u64>,
        rows: u64,
    ) -> Option<Self> {
        let is_all_null = nulls == Some(rows);
        if nulls > Some(rows) || (is_all_null && (lower.is_some() || upper.is_some())) {
            return None;
        }
        Some(Self {
            has_no_null: nulls == Some(0),
            has_no_nan: !kind.is_floating() || is_all_null,
            is_all_null_or_nan: is_all_null,
            ..Self::from_decoded_bounds(kind, lower, upper)?
        })
    }

    fn from_encoded_bounds(
        kind: ValueKind,
        lower: Option<&[u8]>,
        upper: Option<&[u8]>,
    ) -> Option<Self> {
        let [lower, upper] = [lower, upper].map(|bound| kind.decode_bound(bound?));
        Self::from_decoded_bounds(kind, lower, upper)
    }

    /// Returns `None` if the bounds are NaN or inverted. One that is cut inside a character is left
    /// out.
    fn from_decoded_bounds(
        kind: ValueKind,
        lower: Option<Datum>,
        upper: Option<Datum>,
    ) -> Option<Self> {
        // Java orders UUIDs by signed halves, and other writers by bytes.
        if kind == ValueKind::Uuid && lower != upper {
            return Some(Self::default());
        }
        let is_valid_text = |bound: &Datum| {
            kind != ValueKind::String
                || matches!(bound, Datum::Bytes(bytes) if str::from_utf8(bytes).is_ok())
        };
        let [lower, upper] = [lower, upper].map(|bound| bound.filter(is_valid_text));
        let is_impossible = [&lower, &upper].into_iter().flatten().any(Datum::is_nan)
            || matches!((&lower, &upper), (Some(lower), Some(upper)) if lower > upper);
        if is_impossible {
            return None;
        }
        Some(Self {
            lower,
            upper,
            ..Self::default()
        })
    }

    /// Allows for a writer that cuts a timestamp's bounds down to milliseconds: the upper bound
    /// then stands for all of its millisecond.
    pub fn widen_for_millis(mut self, kind: ValueKind) -> Self {
        if let ValueKind::Timestamp { unit, .. } = kind
            && let Some(Datum::Long(upper)) = &mut self.upper
        {
            let per_milli = unit.per_second() / 1000;
            if *upper % per_milli == 0 {
                *upper = upper.saturating_add(per_milli - 1);
            }
        }
        self
    }

    /// Takes it that no row is NaN. Trino's comparisons are false for NaN, so it prunes as if so.
    #[must_use]
    pub fn without_nan(self) -> Self {
        Self {
            has_no_nan: true,
            ..self
        }
    }

    /// Describes rows that may hold nulls, and values between two bounds.
    pub fn from_range(kind: ValueKind, [lower, upper]: [Datum; 2]) -> Self {
        Self::from_decoded_bounds(kind, Some(lower), Some(upper)).unwrap_or_default()
    }

    /// Returns the lower bound and then the upper, each where it is usable.
    pub fn bounds(&self) -> [Option<&Datum>; 2] {
        [self.lower.as_ref(), self.upper.as_ref()]
    }

    /// Whether every row is null or NaN, so that the field needs no bounds.
    pub fn is_all_null_or_nan(&self) -> bool {
        self.is_all_null_or_nan
    }
}
