//! Draws a measure over two partition fields.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::amount::saturating_add_to;
use icesonde_core::selection::PartitionCondition;
use icesonde_protocol::question::GetSkewReport;
use icesonde_protocol::report::{HeatAxis, HeatCell, HeatMap};
use icesonde_spec::datum::Datum;
use icesonde_table::partitions::{LayoutField, Partitions};

const MAX_COLUMNS: usize = 64;
const MAX_ROWS: usize = 16;

/// Sums the measure in bins of two of the spec's fields, or returns `None` if it has fewer.
///
/// `members` pairs the id of each of the spec's partitions with its measure.
pub(crate) fn heat_map(
    partitions: &Partitions,
    spec_id: i32,
    members: &[(u32, u64)],
    question: &GetSkewReport,
    is_selected: &dyn Fn(u32) -> bool,
) -> Option<HeatMap> {
    let fields = partitions.fields(spec_id);
    let value = |id: u32, field: usize| partitions.get(id).values[field].as_ref();
    let distinct_values: Vec<BTreeSet<_>> = (0..fields.len())
        .map(|field| members.iter().map(|(id, _)| value(*id, field)).collect())
        .collect();

    // Unless asked otherwise, time runs across; else the field with more values does.
    let mut preferred: Vec<_> = (0..fields.len()).collect();
    preferred.sort_by_key(|field| {
        let is_temporal = fields[*field].kind.is_temporal();
        Reverse((is_temporal, distinct_values[*field].len()))
    });
    let field_named = |name: &Option<String>| {
        fields
            .iter()
            .position(|field| Some(&field.name) == name.as_ref())
    };
    let other_than = |taken: Option<usize>| {
        preferred
            .iter()
            .copied()
            .find(|field| Some(*field) != taken)
    };
    let across =
        field_named(&question.across).or_else(|| other_than(field_named(&question.down)))?;
    let down = field_named(&question.down)
        .filter(|down| *down != across)
        .or_else(|| other_than(Some(across)))?;

    let columns = BinnedAxis::new(&fields[across], &distinct_values[across], MAX_COLUMNS);
    let rows = BinnedAxis::new(&fields[down], &distinct_values[down], MAX_ROWS);
    let mut cells = BTreeMap::new();
    for (id, amount) in members {
        let column = *columns.bin_by_value.get(&value(*id, across))?;
        let row = *rows.bin_by_value.get(&value(*id, down))?;
        let cell = cells.entry((column, row)).or_insert(HeatCell {
            column,
            row,
            ..HeatCell::default()
        });
        saturating_add_to(&mut cell.value, *amount);
        cell.partitions += 1;
        cell.is_selected |= is_selected(*id);
    }
    Some(HeatMap {
        across: columns.axis,
        down: rows.axis,
        cells: cells.into_values().collect(),
    })
}

/// An axis, with the bin in which each partition value falls.
struct BinnedAxis<'a> {
    axis: HeatAxis,
    bin_by_value: BTreeMap<Option<&'a Datum>, u16>,
}

impl<'a> BinnedAxis<'a> {
    /// Groups neighbouring values into at most `limit` bins. Null gets one more of its own.
    fn new(field: &LayoutField, values: &BTreeSet<Option<&'a Datum>>, limit: usize) -> Self {
        let mut bins = Vec::new();
        let mut bin_by_value = BTreeMap::new();
        if values.contains(&None) {
            bin_by_value.insert(None, 0);
            bins.push(PartitionCondition::Null);
        }

        let present: Vec<_> = values.iter().flatten().copied().collect();
        let values_per_bin = present.len().div_ceil(limit).max(1);
        for group in present.chunks(values_per_bin) {
            bin_by_value.extend(group.iter().map(|value| (Some(*value), bins.len() as u16)));
            bins.push(match group {
                [first, .., last] => {
                    PartitionCondition::Between(field.kind.text(first), field.kind.text(last))
                }
                single => field.condition(single.first().copied()),
            });
        }

        let axis = HeatAxis {
            field: field.name.clone(),
            bins,
            values_per_bin: values_per_bin as u32,
        };
        Self { axis, bin_by_value }
    }
}
