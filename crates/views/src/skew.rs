//! Works out how evenly a snapshot is spread over its partitions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_core::amount::{percentile, saturating_sum};
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_core::totals::SnapshotTotals;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::question::GetSkewReport;
use icesonde_protocol::report::{Measure, RankedPartition, SkewReport, SpecUse};
use icesonde_table::live_files::{EntryFilter, LiveFiles};
use icesonde_table::partitions::Partitions;
use icesonde_table::table::Table;

use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;
use crate::heat_map::heat_map;

/// How many of the largest partitions a report lists.
const RANKED: usize = 20;

/// Compares the partitions of one spec by the measure that is asked for.
///
/// A selected partition is marked, and does not narrow its own chart.
pub(crate) fn skew_report(table: &Table, question: &GetSkewReport) -> Result<SkewReport> {
    let GetSkewReport { scope, measure, .. } = question;
    let live = LiveFiles::in_scope(table, scope)?;
    let partitions = &live.partitions;
    let selected = live.selected_partitions(scope.selection.partition.as_ref())?;
    let is_selected = |id: u32| {
        selected
            .as_ref()
            .is_some_and(|selected| selected[id as usize])
    };
    let totals = live.totals_by_partition(&EntryFilter {
        might_match: true,
        size: scope.selection.size.clone(),
        ..EntryFilter::default()
    });

    // A spec's members are the ids of its partitions, each with its measure.
    let mut members_by_spec = BTreeMap::<i32, Vec<(u32, u64)>>::new();
    for (id, totals) in (0..).zip(&totals) {
        if totals.data_files > 0 || (*measure == Measure::Deletes && totals.delete_files > 0) {
            let members = members_by_spec
                .entry(partitions.get(id).spec_id)
                .or_default();
            members.push((id, measure.value_in(totals)));
        }
    }
    let specs: Vec<_> = members_by_spec
        .iter()
        .map(|(spec_id, members)| spec_use(partitions, *spec_id, members, &totals))
        .collect();
    let spec_id =
        choose_spec(partitions, &specs, question).unwrap_or(table.metadata.default_spec_id);

    let mut members = members_by_spec.remove(&spec_id).unwrap_or_default();
    members.sort_unstable_by_key(|(id, value)| (Reverse(*value), partitions.get(*id)));
    let ascending: Vec<_> = members.iter().rev().map(|(_, value)| *value).collect();
    let top_count = members.len().div_ceil(100);
    let ranked = members
        .iter()
        .take(RANKED)
        .map(|(id, value)| RankedPartition {
            partition: partitions.selection(*id),
            value: *value,
            totals: totals[*id as usize],
            is_selected: is_selected(*id),
        });
    let fields = partitions.fields(spec_id);
    Ok(SkewReport {
        coverage: live.coverage,
        measure: *measure,
        specs,
        spec_id,
        fields: fields.iter().map(|field| field.name.clone()).collect(),
        partitions: members.len() as u64,
        files_without_record_count: members
            .iter()
            .map(|(id, _)| totals[*id as usize].files_without_record_count)
            .sum(),
        total: saturating_sum(ascending.iter().copied()),
        median: percentile(&ascending, 50).unwrap_or(0.0),
        top_count: top_count as u64,
        top_total: saturating_sum(members[..top_count].iter().map(|(_, value)| *value)),
        ranked: ranked.collect(),
        heat_map: heat_map(partitions, spec_id, &members, question, &is_selected),
    })
}

/// Sums up one spec's partitions. `totals` goes by partition id.
fn spec_use(
    partitions: &Partitions,
    spec_id: i32,
    members: &[(u32, u64)],
    totals: &[SnapshotTotals],
) -> SpecUse {
    let label = partitions
        .layout(spec_id)
        .map(|layout| layout.label.clone());
    let sizes = members
        .iter()
        .map(|(id, _)| totals[*id as usize].data_bytes);
    SpecUse {
        spec_id,
        label: label.unwrap_or_default(),
        partitions: members.len() as u64,
        data_bytes: saturating_sum(sizes),
    }
}

/// Chooses among the specs in use: the one that is asked for, or that of the selected partition,
/// or else the one that holds the most data, with the partitioned ones first.
fn choose_spec(
    partitions: &Partitions,
    specs: &[SpecUse],
    question: &GetSkewReport,
) -> Option<i32> {
    let selected = question.scope.selection.partition.as_ref();
    let preferred = [
        question.spec_id,
        selected.map(|partition| partition.spec_id),
    ];
    let fullest = specs.iter().max_by_key(|spec| {
        let is_partitioned = !partitions.fields(spec.spec_id).is_empty();
        (is_partitioned, spec.data_bytes)
    });
    preferred
        .into_iter()
        .flatten()
        .find(|id| specs.iter().any(|spec| spec.spec_id == *id))
        .or(fullest.map(|spec| spec.spec_id))
}

/// What the rows of the grid of partitions share.
struct SkewContext {
    partitions: Partitions,
    /// Each partition's rank in the order of specs and values, by partition id.
    ranks: Vec<u32>,
    /// The size of all the snapshot's data files, once every manifest has been read.
    all_bytes: Option<u64>,
}

/// Lists every partition with a live file in the scope, under every spec, largest first.
pub(crate) fn partition_rows(table: &Table, scope: &FileScope) -> Result<Box<dyn SheetRows>> {
    let live = LiveFiles::in_scope(table, scope)?;
    let totals = live.totals_by_partition(&live.entry_filter(&scope.selection, FileKind::All)?);
    let context = SkewContext {
        all_bytes: live.is_all_read.then(|| live.totals().data_bytes),
        ranks: live.partitions.ranks(),
        partitions: live.partitions,
    };
    let mut rows: Vec<(u32, SnapshotTotals)> = (0..)
        .zip(totals)
        .filter(|(_, totals)| totals.data_files + totals.delete_files > 0)
        .collect();
    rows.sort_unstable_by_key(|(id, totals)| {
        (Reverse(totals.data_bytes), context.ranks[*id as usize])
    });

    Ok(Sheet::new(context, rows)
        .text("Partition", |context, (id, _)| {
            Cell::partition(context.partitions.selection(*id))
        })
        .sorted_by(|context, (id, _)| CellSortKey::Number(context.ranks[*id as usize].into()))
        .number("Spec", |context, (id, _)| {
            Cell::Number(context.partitions.get(*id).spec_id.into())
        })
        .number("Data size", |_, (_, totals)| Cell::Bytes(totals.data_bytes))
        .number("Share of table", |context, (_, totals)| {
            Cell::or_missing(context.all_bytes, |all| Cell::share(totals.data_bytes, all))
        })
        .number("Rows", |_, (_, totals)| {
            if totals.files_without_record_count > 0 {
                Cell::Missing
            } else {
                Cell::Count(totals.record_count)
            }
        })
        .number("Data files", |_, (_, totals)| {
            Cell::Count(totals.data_files)
        })
        .number("Avg file size", |_, (_, totals)| {
            let mean_size = totals.data_bytes.checked_div(totals.data_files);
            Cell::or_missing(mean_size, Cell::Bytes)
        })
        .number("Delete files", |_, (_, totals)| {
            Cell::Count(totals.delete_files)
        })
        .number("Position deletes", |_, (_, totals)| {
            Cell::Count(totals.position_deletes)
        })
        .number("Equality deletes", |_, (_, totals)| {
            Cell::Count(totals.equality_deletes)
        })
        .boxed())
}
