//! Whether a table's declared sort order holds, as far as bounds can show.

use icesonde_core::amount::Amount;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics_config::{MetricsConfig, MetricsMode};
use icesonde_spec::partition::SortField;
use icesonde_spec::value_kind::ValueKind;

use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::metrics_mode::may_share_truncated_prefix;
use crate::overlap::overlap_depths;

/// No writer truncates a footer's bounds to fewer bytes than this.
pub(crate) const MIN_FOOTER_TRUNCATION: usize = 16;

/// How far the data files of one partition overlap on the leading sort field.
pub struct PartitionOverlap {
    /// The partition's id among the table's partitions.
    pub partition: u32,
    /// The number and the size of all its data files.
    pub files: Amount,
    /// How many of those have no bounds for the column, and so are left out of `depth`.
    pub unbounded: u64,
    /// The most files that share a stretch of values. In a sorted partition, it is 1.
    pub depth: u64,
}

/// Measures the overlap in each selected partition. `column` is the source of the sort field.
pub fn measure_partitions(
    context: &SnapshotContext,
    field: &SortField,
    column: &ColumnBounds,
) -> Vec<PartitionOverlap> {
    let mode = MetricsConfig::for_table(&context.table.metadata).mode(column.field_id);
    let is_before = |upper: &Datum, lower: &Datum| ends_before(mode, column.kind, upper, lower);

    let measure = |(partition, files): (u32, &[LiveDataFile])| {
        let mut ranges = Vec::new();
        let mut unbounded = 0;
        for file in files {
            match column.value_range(file.entry_id) {
                ValueRange::Between(range) => ranges.extend(transformed(field, column.kind, range)),
                ValueRange::Unknown => unbounded += 1,
                ValueRange::Empty => {}
            }
        }

        let with_depths = overlap_depths(ranges.iter(), is_before);
        PartitionOverlap {
            partition,
            files: files.iter().map(|file| file.size).collect(),
            unbounded,
            depth: with_depths
                .iter()
                .map(|range| range.depth)
                .max()
                .unwrap_or(1),
        }
    };
    context.partitions().map(measure).collect()
}

/// Tells whether the ranges of a file's row groups follow the sort field. It is `None` for fewer
/// than two row groups, and if the field's transform does not apply to a bound.
pub(crate) fn are_in_order(
    field: &SortField,
    kind: ValueKind,
    row_groups: Vec<[Datum; 2]>,
) -> Option<bool> {
    let mut ranges: Vec<_> = row_groups
        .into_iter()
        .map(|range| transformed(field, kind, range))
        .collect::<Option<_>>()?;
    if ranges.len() < 2 {
        return None;
    }
    if field.direction.eq_ignore_ascii_case("desc") {
        ranges.reverse();
    }

    Some(ranges.is_sorted_by(|[_, upper], [lower, _]| {
        // A footer's bounds are truncated at a length of its writer's own.
        let length = kind.text(upper).chars().count().max(MIN_FOOTER_TRUNCATION);
        ends_before(MetricsMode::Truncate(length), kind, upper, lower)
    }))
}

/// Applies the sort field's transform to both bounds of a range.
fn transformed(
    field: &SortField,
    kind: ValueKind,
    [lower, upper]: [Datum; 2],
) -> Option<[Datum; 2]> {
    let transform = &field.term.transform;
    Some([
        transform.apply(kind, &lower)?,
        transform.apply(kind, &upper)?,
    ])
}

/// Tells whether one range's upper bound comes before another's lower bound. Ranges may touch, and
/// a truncated upper bound has its last character raised.
fn ends_before(mode: MetricsMode, kind: ValueKind, upper: &Datum, lower: &Datum) -> bool {
    if upper <= lower {
        return true;
    }
    match (lower, upper) {
        (Datum::Bytes(lower), Datum::Bytes(upper)) => {
            may_share_truncated_prefix(mode, kind, lower, upper)
        }
        _ => false,
    }
}
