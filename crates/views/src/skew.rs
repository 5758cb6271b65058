//! How evenly a snapshot is spread over its partitions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_core::amount::percentile;
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_core::totals::SnapshotTotals;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::question::Skew;
use icesonde_protocol::report::{Measure, RankedPartition, SkewReport, SpecUse};
use icesonde_table::live_files::{EntryFilter, LiveFiles};
use icesonde_table::partitions::Partitions;
use icesonde_table::table::Table;

use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;
use crate::heat_map::heat_map;

const RANKED: usize = 20;

/// Unless told otherwise, of the partitioned spec that holds the most data.
/// A selected partition is marked, and does not narrow its own chart.
pub(crate) fn skew_report(table: &Table, question: &Skew) -> Result<SkewReport> {
    let Skew { scope, measure, .. } = question;
    let live = LiveFiles::in_scope(table, scope)?;
    let selected = live.matching(scope.selection.partition.as_ref())?;
    let is_selected = |id: u32| {
        selected
            .as_ref()
            .is_some_and(|selected| selected[id as usize])
    };
    let totals = live.by_partition(&EntryFilter {
        might_match: true,
        size: scope.selection.size.clone(),
        ..EntryFilter::default()
    });

    let mut by_spec = BTreeMap::<i32, Vec<(u32, u64)>>::new();
    for (id, totals) in (0..).zip(&totals) {
        if totals.data_files > 0 || (*measure == Measure::Deletes && totals.delete_files > 0) {
            by_spec
                .entry(live.partitions.get(id).spec_id)
                .or_default()
                .push((id, measure.of(totals)));
        }
    }
    let specs = by_spec.iter().map(|(spec_id, members)| SpecUse {
        spec_id: *spec_id,
        label: live
            .partitions
            .layout(*spec_id)
            .map(|layout| layout.label.clone())
            .unwrap_or_default(),
        partitions: members.len() as u64,
        data_bytes: members.iter().fold(0, |sum, (id, _)| {
            totals[*id as usize].data_bytes.saturating_add(sum)
        }),
    });
    let specs: Vec<_> = specs.collect();
    let preferred = [
        question.spec_id,
        scope.selection.partition.as_ref().map(|p| p.spec_id),
    ];
    let fullest = specs
        .iter()
        .max_by_key(|spec| {
            (
                !live.partitions.fields(spec.spec_id).is_empty(),
                spec.data_bytes,
            )
        })
        .map(|spec| spec.spec_id);
    let spec_id = preferred
        .into_iter()
        .flatten()
        .find(|id| by_spec.contains_key(id))
        .or(fullest);
    let spec_id = spec_id.unwrap_or(table.metadata.default_spec_id);

    let mut members = by_spec.remove(&spec_id).unwrap_or_default();
    members.sort_unstable_by_key(|(id, value)| (Reverse(*value), live.partitions.get(*id)));
    let ascending: Vec<_> = members.iter().rev().map(|(_, value)| *value).collect();
    let top_count = members.len().div_ceil(100);
    let sum = |values: &[u64]| {
        values
            .iter()
            .fold(0, |sum, value| u64::saturating_add(sum, *value))
    };
    let ranked = members
        .iter()
        .take(RANKED)
        .map(|(id, value)| RankedPartition {
            partition: live.partitions.selection(*id),
            value: *value,
            totals: totals[*id as usize],
            is_selected: is_selected(*id),
        });
    Ok(SkewReport {
        coverage: live.coverage,
        measure: *measure,
        specs,
        spec_id,
        fields: live
            .partitions
            .fields(spec_id)
            .iter()
            .map(|field| field.name.clone())
            .collect(),
        partitions: members.len() as u64,
        files_without_record_count: members
            .iter()
            .map(|(id, _)| totals[*id as usize].files_without_record_count)
            .sum(),
        total: sum(&ascending),
        median: percentile(&ascending, 50).unwrap_or(0.0),
        top_count: top_count as u64,
        top_total: sum(&ascending[ascending.len() - top_count..]),
        ranked: ranked.collect(),
        heat_map: heat_map(&live.partitions, spec_id, &members, question, &is_selected),
    })
}

struct SkewContext {
    partitions: Partitions,
    ranks: Vec<u32>,
    all_bytes: Option<u64>,
}

/// Every partition with a live file, under every spec, largest first.
pub(crate) fn partition_rows(table: &Table, scope: &FileScope) -> Result<Box<dyn SheetRows>> {
    let live = LiveFiles::in_scope(table, scope)?;
    let totals = live.by_partition(&live.filter(&scope.selection, FileKind::All)?);
    let mut rows: Vec<(u32, SnapshotTotals)> = (0..)
        .zip(totals)
        .filter(|(_, t)| t.data_files + t.delete_files > 0)
        .collect();
    let context = SkewContext {
        all_bytes: live.is_all_read.then(|| live.totals().data_bytes),
        ranks: live.partitions.ranks(),
        partitions: live.partitions,
    };
    rows.sort_unstable_by_key(|(id, totals)| {
        (Reverse(totals.data_bytes), context.ranks[*id as usize])
    });
    Ok(Sheet::new(context, rows)
        .text("Partition", |c, (id, _)| {
            Cell::partition(c.partitions.selection(*id))
        })
        .sorted_by(|c, (id, _)| CellSortKey::Number(c.ranks[*id as usize].into()))
        .number("Spec", |c, (id, _)| {
            Cell::Number(c.partitions.get(*id).spec_id.into())
        })
        .number("Data", |_, (_, t)| Cell::Bytes(t.data_bytes))
        .number("Of table", |c, (_, t)| {
            Cell::or_missing(c.all_bytes, |all| Cell::share(t.data_bytes, all))
        })
        .number("Rows", |_, (_, t)| {
            if t.files_without_record_count > 0 {
                Cell::Missing
            } else {
                Cell::Count(t.record_count)
            }
        })
        .number("Data files", |_, (_, t)| Cell::Count(t.data_files))
        .number("Mean file", |_, (_, t)| {
            Cell::or_missing(t.data_bytes.checked_div(t.data_files), Cell::Bytes)
        })
        .number("Delete files", |_, (_, t)| Cell::Count(t.delete_files))
        .number("Position deletes", |_, (_, t)| {
            Cell::Count(t.position_deletes)
        })
        .number("Equality deletes", |_, (_, t)| {
            Cell::Count(t.equality_deletes)
        })
        .boxed())
}
