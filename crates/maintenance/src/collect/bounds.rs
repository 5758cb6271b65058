//! The metrics of many columns, for every data file of a snapshot.

use std::collections::HashMap;

use icesonde_core::coverage::Progress;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics::{ColumnMetrics, MetricsColumn};
use icesonde_spec::partition::Transform;
use icesonde_spec::predicate::FieldStats;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::live_files::EntryId;
use icesonde_table::parallel_reads::read_each;

use super::collected::CollectedBounds;
use crate::context::SnapshotContext;
use crate::sort_order::{comparable_columns, leading_sort_field};

const MAX_COLUMNS: usize = 64;
/// The limit on files times columns. Each such cell takes about 64 bytes.
const MAX_CELLS: usize = 2_000_000;

/// One column's metrics, for every data file of a snapshot.
pub struct ColumnBounds<'a> {
    context: &'a SnapshotContext<'a>,
    /// The column's id in the table's schema.
    pub field_id: i32,
    /// How the column's bounds are decoded and compared.
    pub kind: ValueKind,
    /// The metrics in each of the context's manifests. A delete manifest has `None`.
    metrics: Vec<Option<&'a MetricsColumn>>,
}

/// The values that one column has in one file.
#[derive(Clone)]
pub enum ValueRange {
    /// They lie between this lower and this upper bound, both included.
    Between([Datum; 2]),
    /// The file's entry has no usable bounds for the column.
    Unknown,
    /// Every value is null or NaN.
    Empty,
}

impl ValueRange {
    /// Widens it to hold the values of another range too.
    pub(crate) fn widen(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Unknown, _) | (_, Self::Empty) => {}
            (Self::Between([lower, upper]), Self::Between([other_lower, other_upper])) => {
                if other_lower < lower {
                    lower.clone_from(other_lower);
                }
                if other_upper > upper {
                    upper.clone_from(other_upper);
                }
            }
            _ => *self = other.clone(),
        }
    }

    pub(crate) fn into_bounds(self) -> Option<[Datum; 2]> {
        match self {
            Self::Between(bounds) => Some(bounds),
            Self::Unknown | Self::Empty => None,
        }
    }
}

/// Returns the field ids of the columns whose bounds are read, in the schema's order: those that
/// the context and the sort order name, and as many of the first as there is room for.
pub fn wanted_columns(context: &SnapshotContext) -> Vec<i32> {
    let sort_column = leading_sort_field(context).map(|leading| leading.field_id);
    let is_named =
        |field_id: i32| sort_column == Some(field_id) || context.named_columns.contains(&field_id);
    let manifests = context.live.manifests.iter();
    let entry_count: usize = manifests.map(|(_, manifest)| manifest.len()).sum();
    let max_columns = (MAX_CELLS / entry_count.max(1)).clamp(1, MAX_COLUMNS);

    comparable_columns(context.table)
        .into_iter()
        .enumerate()
        .filter(|(index, field_id)| *index < max_columns || is_named(*field_id))
        .map(|(_, field_id)| field_id)
        .collect()
}

/// Returns the bounds of the wanted columns, or `None` unless all of them have been read.
pub fn collected_columns<'a>(context: &'a SnapshotContext<'a>) -> Option<Vec<ColumnBounds<'a>>> {
    let known = &*context.collected.bounds;
    let is_complete = context.live.coverage.is_complete()
        && context
            .data_manifests()
            .all(|file| known.manifests.contains_key(&file.manifest_path));
    if !is_complete {
        return None;
    }

    let column = |field_id: i32| {
        let index = known.field_ids.iter().position(|id| *id == field_id)?;
        let manifests = context.live.manifests.iter();
        let metrics = manifests.map(|(path, _)| known.manifests.get(path)?.get(index));
        Some(ColumnBounds {
            context,
            field_id,
            kind: context.table.columns.kind(field_id),
            metrics: metrics.collect(),
        })
    };
    wanted_columns(context).into_iter().map(column).collect()
}

impl CollectedBounds {
    /// Returns the bounds that the context wants, and reads those that `self` lacks. Other
    /// snapshots' manifests are left out.
    pub(crate) async fn read_missing(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        context.require_fully_read()?;

        let mut field_ids = wanted_columns(context);
        let mut manifests = HashMap::new();
        let is_reusable = field_ids.iter().all(|id| self.field_ids.contains(id));
        if is_reusable {
            field_ids = self.field_ids.clone();
            for file in context.data_manifests() {
                if let Some(metrics) = self.manifests.get(&file.manifest_path) {
                    manifests.insert(file.manifest_path.clone(), metrics.clone());
                }
            }
        }

        let missing = context
            .data_manifests()
            .filter(|file| !manifests.contains_key(&file.manifest_path))
            .collect();
        let table = context.table;
        let snapshot = context.scope.snapshot.unwrap_or_default();
        let read = async |file| {
            table
                .read_uncached_manifest(snapshot, file, &field_ids)
                .await
        };
        read_each(missing, progress, read, |file, manifest| {
            let manifest = manifest?;
            let cached = table.manifest_cache.cached(file, &[]);
            if cached.is_some_and(|cached| cached.len() != manifest.len()) {
                return Err(Problem::new(
                    Cause::Corrupt,
                    "the manifest has changed since it was first read",
                )
                .in_file(&file.manifest_path)
                .with_remedy("Open the table again."));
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

/// A partition field's value, and the transform that made it from a column.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TransformedValue<'a> {
    /// The partition field's transform.
    pub transform: &'a Transform,
    /// The partition's value, or `None` for a null.
    pub value: Option<&'a Datum>,
}

impl ColumnBounds<'_> {
    /// Returns the name by which the table knows the column.
    pub fn name(&self) -> String {
        self.context.table.columns.names(&[self.field_id])
    }

    /// Returns the column's metrics in one entry, with its bounds still encoded.
    pub(crate) fn metrics(&self, entry_id: EntryId) -> ColumnMetrics<&[u8]> {
        self.metrics[entry_id.manifest as usize]
            .map(|column| column.get(entry_id.entry as usize))
            .unwrap_or_default()
    }

    /// Returns the column's range in one file, from its bounds or else from an identity partition.
    pub fn value_range(&self, entry_id: EntryId) -> ValueRange {
        let stats = FieldStats::from_metrics(self.kind, &self.metrics(entry_id));
        if let [Some(lower), Some(upper)] = stats.bounds() {
            return ValueRange::Between([lower.clone(), upper.clone()]);
        }
        if stats.is_all_null_or_nan() {
            return ValueRange::Empty;
        }

        let partition = self.context.live.partition(entry_id);
        let identity =
            self.partition_value(partition, |transform| *transform == Transform::Identity);
        match identity.map(|identity| identity.value) {
            Some(Some(value)) => ValueRange::Between([value.clone(), value.clone()]),
            Some(None) => ValueRange::Empty,
            None => ValueRange::Unknown,
        }
    }

    /// Finds the partition's first field that is made from this column by a transform that
    /// `is_wanted`.
    pub fn partition_value(
        &self,
        partition: u32,
        is_wanted: fn(&Transform) -> bool,
    ) -> Option<TransformedValue<'_>> {
        let spec = self.context.spec_of(partition)?;
        let field = spec.fields.iter().find(|field| {
            field.term.source_ids == [self.field_id] && is_wanted(&field.term.transform)
        })?;
        let value = self
            .context
            .live
            .partitions
            .value(partition, field.field_id)?;
        Some(TransformedValue {
            transform: &field.term.transform,
            value,
        })
    }
}
