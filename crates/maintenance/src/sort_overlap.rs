//! Whether a table's declared sort order holds, as far as bounds can show.

use icesonde_core::amount::Amount;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics_config::{MetricsConfig, MetricsMode};
use icesonde_spec::partition::SortField;
use icesonde_spec::value_kind::ValueKind;

use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::metrics_mode::blurs;
use crate::overlap::depths;

const LEAST_FOOTER_CUT: usize = 16;

/// Of one partition, by the leading sort field.
pub struct PartitionOverlap {
    pub partition: u32,
    pub files: Amount,
    pub unbounded: u64,
    /// The most files that share a stretch of values. In a sorted partition, 1.
    pub depth: u64,
}

fn transformed(
    field: &SortField,
    kind: ValueKind,
    [lower, upper]: [Datum; 2],
) -> Option<[Datum; 2]> {
    Some([
        field.term.transform.apply(kind, &lower)?,
        field.term.transform.apply(kind, &upper)?,
    ])
}

/// Ranges may touch, and a cut upper bound has its last character raised.
fn ends_before(mode: MetricsMode, kind: ValueKind, upper: &Datum, lower: &Datum) -> bool {
    upper <= lower
        || matches!((upper, lower), (Datum::Bytes(upper), Datum::Bytes(lower)) if blurs(mode, kind, lower, upper))
}

/// `None` for fewer than two row groups.
pub(crate) fn are_in_order(
    field: &SortField,
    kind: ValueKind,
    row_groups: Vec<[Datum; 2]>,
) -> Option<bool> {
    let mut ranges: Vec<_> = row_groups
        .into_iter()
        .map(|range| transformed(field, kind, range))
        .collect::<Option<_>>()?;
    if field.direction.eq_ignore_ascii_case("desc") {
        ranges.reverse();
    }
    // A footer's bounds are cut at a length of its writer's own.
    let cut_as = |bound: &Datum| {
        MetricsMode::Truncate(kind.text(bound).chars().count().max(LEAST_FOOTER_CUT))
    };
    let is_before = |upper: &Datum, lower: &Datum| ends_before(cut_as(upper), kind, upper, lower);
    (ranges.len() > 1)
        .then(|| ranges.is_sorted_by(|[_, upper], [lower, _]| is_before(upper, lower)))
}

pub fn disorder(
    context: &SnapshotContext,
    field: &SortField,
    column: &ColumnBounds,
) -> Vec<PartitionOverlap> {
    let mode = MetricsConfig::of(&context.table.metadata).mode(column.field_id);
    let ends_before = |upper: &Datum, lower: &Datum| ends_before(mode, column.kind, upper, lower);
    let of_partition = |(partition, files): (u32, &[LiveDataFile])| {
        let (mut ranges, mut unbounded) = (Vec::new(), 0);
        for file in files {
            match column.extent(file.place) {
                ValueRange::Between(range) => ranges.extend(transformed(field, column.kind, range)),
                ValueRange::Unknown => unbounded += 1,
                ValueRange::Empty => {}
            }
        }
        let (sizes, depths) = (
            files.iter().map(|file| file.size),
            depths(ranges.iter(), ends_before),
        );
        let depth = depths.iter().map(|(_, depth)| *depth).max().unwrap_or(1);
        PartitionOverlap {
            partition,
            files: sizes.collect(),
            unbounded,
            depth,
        }
    };
    context.partitions().map(of_partition).collect()
}
