//! The metrics of many columns, for every data file of a snapshot.

use std::collections::HashMap;

use icesonde_core::Result;
use icesonde_core::coverage::Progress;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics::{ColumnMetrics, MetricsColumn};
use icesonde_spec::partition::Transform;
use icesonde_spec::predicate::FieldStats;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::live_files::EntryId;
use icesonde_table::parallel_reads::each;

use super::collected::CollectedBounds;
use crate::context::SnapshotContext;
use crate::sort_order::comparable;

const MAX_COLUMNS: usize = 64;
/// Files times columns. Each takes about 64 bytes.
const MAX_CELLS: usize = 2_000_000;

/// One column over a case's files.
pub struct ColumnBounds<'a> {
    context: &'a SnapshotContext<'a>,
    pub field_id: i32,
    pub kind: ValueKind,
    /// Like the case's manifests.
    metrics: Vec<Option<&'a MetricsColumn>>,
}

/// Of one column in one file.
pub enum ValueRange {
    Between([Datum; 2]),
    Unknown,
    /// Every value is null or NaN.
    Empty,
}

/// The columns that the context and the sort order name, and then the first in the schema that there is room for.
pub fn wanted(context: &SnapshotContext) -> Vec<i32> {
    let all = comparable(context.table);
    let sorted = crate::sort_order::leading_field(context).map(|(id, _)| id);
    let named: Vec<_> = sorted
        .into_iter()
        .chain(context.named_columns.iter().copied())
        .collect();
    let entries: usize = context
        .live
        .manifests
        .iter()
        .map(|(_, manifest)| manifest.len())
        .sum();
    let room = (MAX_CELLS / entries.max(1)).clamp(1, MAX_COLUMNS);
    all.into_iter()
        .enumerate()
        .filter(|(place, id)| *place < room || named.contains(id))
        .map(|(_, id)| id)
        .collect()
}

/// The wanted columns, if they have been read.
pub fn of<'a>(context: &'a SnapshotContext<'a>) -> Option<Vec<ColumnBounds<'a>>> {
    let CollectedBounds {
        field_ids,
        manifests,
    } = &*context.surveys.bounds;
    if !context.live.coverage.is_whole()
        || !context
            .data_manifests()
            .all(|file| manifests.contains_key(&file.manifest_path))
    {
        return None;
    }
    let column = |field_id: i32| {
        let place = field_ids.iter().position(|id| *id == field_id)?;
        let metrics = context
            .live
            .manifests
            .iter()
            .map(|(path, _)| manifests.get(path)?.get(place))
            .collect();
        Some(ColumnBounds {
            context,
            field_id,
            kind: context.table.columns.kind(field_id),
            metrics,
        })
    };
    wanted(context).into_iter().map(column).collect()
}

impl CollectedBounds {
    /// With what the case wants and it lacks, and without other snapshots' manifests.
    pub(crate) async fn read_missing(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        context.need_whole()?;
        let wanted = wanted(context);
        let is_of_use = wanted.iter().all(|id| self.field_ids.contains(id));
        let field_ids = if is_of_use {
            self.field_ids.clone()
        } else {
            wanted
        };
        let known = |path: &String| {
            Some((
                path.clone(),
                self.manifests.get(path).filter(|_| is_of_use)?.clone(),
            ))
        };
        let mut manifests: HashMap<_, _> = context
            .data_manifests()
            .filter_map(|file| known(&file.manifest_path))
            .collect();
        let missing = context
            .data_manifests()
            .filter(|file| !manifests.contains_key(&file.manifest_path))
            .collect();
        let snapshot = context.scope.snapshot.unwrap_or_default();
        let read = async |file| {
            context
                .table
                .unkept_manifest(snapshot, file, &field_ids)
                .await
        };
        each(missing, progress, read, |file, manifest| {
            let (manifest, kept) = (manifest?, context.table.store.ready(file, &[]));
            if kept.is_some_and(|kept| kept.len() != manifest.len()) {
                return Err(icesonde_core::Problem::new(
                    icesonde_core::Cause::Corrupt,
                    "it has changed since it was first read",
                )
                .in_file(&file.manifest_path)
                .remedy("Open the table again."));
            }
            manifests.insert(file.manifest_path.clone(), manifest.metrics.into());
            Ok(())
        })
        .await?;
        Ok(Self {
            field_ids,
            manifests,
        })
    }
}

impl ColumnBounds<'_> {
    pub fn name(&self) -> String {
        self.context.table.columns.names(&[self.field_id])
    }

    pub(crate) fn metrics(&self, place: EntryId) -> ColumnMetrics<&[u8]> {
        self.metrics[place.manifest as usize]
            .map(|column| column.get(place.entry as usize))
            .unwrap_or_default()
    }

    /// From its bounds, or else from an identity partition.
    pub fn extent(&self, place: EntryId) -> ValueRange {
        let stats = FieldStats::of_metrics(self.kind, &self.metrics(place));
        match stats.bounds() {
            [Some(lower), Some(upper)] => ValueRange::Between([lower.clone(), upper.clone()]),
            _ if stats.has_no_ordinary() => ValueRange::Empty,
            _ => match self.partition_value(self.context.live.partition(place), |one| {
                *one == Transform::Identity
            }) {
                Some((_, Some(value))) => ValueRange::Between([value.clone(), value.clone()]),
                Some((_, None)) => ValueRange::Empty,
                None => ValueRange::Unknown,
            },
        }
    }

    /// Of the partition's field that is made from this column by such a transform.
    pub fn partition_value(
        &self,
        partition: u32,
        is_such: fn(&Transform) -> bool,
    ) -> Option<(&Transform, Option<&Datum>)> {
        let (partitions, spec) = (
            &self.context.live.partitions,
            self.context.spec_of(partition)?,
        );
        let field = spec
            .fields
            .iter()
            .find(|one| one.term.source_ids == [self.field_id] && is_such(&one.term.transform))?;
        Some((
            &field.term.transform,
            partitions.value(partition, field.field_id)?,
        ))
    }
}
