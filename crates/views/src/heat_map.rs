//! A measure over two partition fields.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::amount::add_to;
use icesonde_core::selection::PartitionCondition;
use icesonde_protocol::question::Skew;
use icesonde_protocol::report::{HeatAxis, HeatCell, HeatMap};
use icesonde_spec::datum::Datum;
use icesonde_table::partitions::{LayoutField, Partitions};

const MAX_COLUMNS: usize = 64;
const MAX_ROWS: usize = 16;

/// `members` are partition ids with their values. `None` unless the spec has two fields.
pub(crate) fn heat_map(
    partitions: &Partitions,
    spec_id: i32,
    members: &[(u32, u64)],
    question: &Skew,
    is_selected: &dyn Fn(u32) -> bool,
) -> Option<HeatMap> {
    let fields = partitions.fields(spec_id);
    let value = |id: u32, place: usize| partitions.get(id).values[place].as_ref();
    let distinct = |place| {
        members
            .iter()
            .map(|(id, _)| value(*id, place))
            .collect::<BTreeSet<_>>()
    };
    let distinct: Vec<_> = (0..fields.len()).map(distinct).collect();

    // Unless asked otherwise, time runs across; else the field with more values does.
    let mut places: Vec<_> = (0..fields.len()).collect();
    places
        .sort_by_key(|place| Reverse((fields[*place].kind.is_temporal(), distinct[*place].len())));
    let named = |name: &Option<String>| {
        fields
            .iter()
            .position(|field| Some(&field.name) == name.as_ref())
    };
    let other_than =
        |taken: Option<usize>| places.iter().copied().find(|place| Some(*place) != taken);
    let across = named(&question.across).or_else(|| other_than(named(&question.down)))?;
    let down = named(&question.down)
        .filter(|down| *down != across)
        .or_else(|| other_than(Some(across)))?;

    let (across_axis, columns) = axis(&fields[across], &distinct[across], MAX_COLUMNS);
    let (down_axis, rows) = axis(&fields[down], &distinct[down], MAX_ROWS);
    let mut cells = BTreeMap::new();
    for (id, amount) in members {
        let (column, row) = (
            *columns.get(&value(*id, across))?,
            *rows.get(&value(*id, down))?,
        );
        let cell = cells.entry((column, row)).or_insert(HeatCell {
            column,
            row,
            ..HeatCell::default()
        });
        add_to(&mut cell.value, *amount);
        cell.partitions += 1;
        cell.is_selected |= is_selected(*id);
    }
    Some(HeatMap {
        across: across_axis,
        down: down_axis,
        cells: cells.into_values().collect(),
    })
}

type BinByValue<'a> = BTreeMap<Option<&'a Datum>, u16>;

/// Groups neighbouring values into at most `limit` bins. Null gets one more of its own.
fn axis<'a>(
    field: &LayoutField,
    values: &BTreeSet<Option<&'a Datum>>,
    limit: usize,
) -> (HeatAxis, BinByValue<'a>) {
    let (mut bins, mut bin_of) = (Vec::new(), BinByValue::new());
    if values.contains(&None) {
        bin_of.insert(None, 0);
        bins.push(PartitionCondition::Null);
    }
    let present: Vec<_> = values.iter().flatten().copied().collect();
    let values_per_bin = present.len().div_ceil(limit).max(1);
    for group in present.chunks(values_per_bin) {
        bin_of.extend(group.iter().map(|value| (Some(*value), bins.len() as u16)));
        bins.push(match group {
            [first, .., last] => {
                PartitionCondition::Between(field.kind.text(first), field.kind.text(last))
            }
            one => field.term(one.first().copied()),
        });
    }
    (
        HeatAxis {
            field: field.name.clone(),
            bins,
            values_per_bin: values_per_bin as u32,
        },
        bin_of,
    )
}
