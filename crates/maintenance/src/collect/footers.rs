//! What files' own footers say: beside their manifest entries, and under a filter.

use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_core::selection::FileKind;
use icesonde_reader::{DataFile, FieldIds, FileEncoding, ParquetStatistics, PrunedFile};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::FileFormat;
use icesonde_spec::predicate::{FieldStats, Predicate};
use icesonde_table::live_files::{EntryFilter, EntryId};

use super::bounds::ColumnBounds;
use super::collected::FooterSummary;
use crate::context::SnapshotContext;
use crate::sort_overlap;

fn is_parquet(context: &SnapshotContext, place: EntryId) -> bool {
    let (manifest, entry) = context.live.entry(place);
    manifest.file_format[entry] == FileFormat::Parquet && !manifest.is_encrypted(entry)
}

fn location(context: &SnapshotContext, place: EntryId) -> Result<String> {
    context
        .table
        .resolve(context.scope.snapshot, context.live.path(place))
}

async fn statistics(
    context: &SnapshotContext<'_>,
    ids: &FieldIds,
    place: EntryId,
) -> Result<ParquetStatistics> {
    let (manifest, entry) = context.live.entry(place);
    let size = Some(manifest.file_size_in_bytes[entry]);
    let file = DataFile {
        location: location(context, place)?,
        encoding: FileEncoding::Parquet,
        size,
        record_count: None,
    };
    ParquetStatistics::read(context.table.storage.clone(), &file, ids).await
}

/// A refusal may be lifted, and so is worth another try.
fn is_settled<T>(read: &Result<T>) -> bool {
    use icesonde_core::Cause::{ClockSkew, Cors, Denied, WrongKey};
    !read
        .as_ref()
        .is_err_and(|problem| matches!(problem.cause, ClockSkew | Cors | Denied | WrongKey))
}

/// Live data and delete files, each path once.
pub fn unread(context: &SnapshotContext) -> Vec<EntryId> {
    let (mut places, mut puffins) = (Vec::new(), HashSet::new());
    context
        .live
        .for_each(&EntryFilter::default(), |place, manifest, entry| {
            let is_repeat = manifest.file_format[entry] == FileFormat::Puffin
                && !puffins.insert(context.live.path(place));
            let is_known = context
                .surveys
                .footers
                .get(manifest.file_path(entry))
                .is_some_and(is_settled);
            places.extend((!is_repeat && !is_known).then_some(place));
        });
    places
}

/// The Parquet data files that the filter keeps.
pub fn unpruned(context: &SnapshotContext) -> Vec<EntryId> {
    let known = context.surveys.pruned(context.scope.filter.as_ref());
    let mut kept = context.live.places(&EntryFilter {
        kind: FileKind::Data,
        might_match: true,
        ..EntryFilter::default()
    });
    kept.retain(|place| {
        is_parquet(context, *place) && !known.contains_key(context.live.path(*place))
    });
    kept
}

pub(crate) async fn prune(
    context: &SnapshotContext<'_>,
    ids: &FieldIds,
    predicate: &Predicate,
    place: EntryId,
) -> Result<PrunedFile> {
    statistics(context, ids, place)
        .await?
        .prune(predicate)
        .await
}

impl FooterSummary {
    pub(crate) async fn read(
        context: &SnapshotContext<'_>,
        columns: Option<&Vec<ColumnBounds<'_>>>,
        ids: &FieldIds,
        place: EntryId,
    ) -> Result<Self> {
        if !is_parquet(context, place) {
            return Ok(Self {
                size: context
                    .table
                    .storage
                    .size(&location(context, place)?)
                    .await?,
                ..Self::default()
            });
        }
        let statistics = statistics(context, ids, place).await?;
        let mut footer = Self {
            size: statistics.file_size(),
            rows: Some(statistics.rows()),
            ..Self::default()
        };
        let is_data = context
            .live
            .entry(place)
            .0
            .delete_details(place.entry as usize)
            .is_none();
        if is_data {
            footer.unmapped = statistics.first_unmapped(
                context
                    .table
                    .schema(context.table.metadata.current_schema_id)?,
            );
        }
        let columns = columns.filter(|_| is_data).map_or(&[][..], Vec::as_slice);
        let fields: Vec<_> = columns
            .iter()
            .map(|column| (column.field_id, column.kind))
            .collect();
        for (column, groups) in columns.iter().zip(statistics.bounds(&fields)) {
            let recorded = FieldStats::of_metrics(column.kind, &column.metrics(place));
            let real = [
                groups.iter().map(|[lower, _]| lower).min(),
                groups.iter().map(|[_, upper]| upper).max(),
            ];
            let beyond = [std::cmp::Ordering::Less, std::cmp::Ordering::Greater];
            for ((recorded, real), beyond) in recorded.bounds().into_iter().zip(real).zip(beyond) {
                let passed = recorded.zip(real).filter(|(recorded, real)| {
                    real.sql_cmp(recorded) == Some(beyond) && !may_be_cut_from(real, recorded)
                });
                footer.exceeded_bounds.extend(
                    passed
                        .map(|(recorded, real)| (column.field_id, recorded.clone(), real.clone())),
                );
            }
            if let Some((_, field)) =
                crate::sort_order::leading_field(context).filter(|(id, _)| *id == column.field_id)
            {
                footer.is_in_order = sort_overlap::are_in_order(field, column.kind, groups);
            }
        }
        Ok(footer)
    }
}

/// A footer's bound may be a value's start, with its last character raised. No writer cuts below 16 bytes.
fn may_be_cut_from(bound: &Datum, value: &Datum) -> bool {
    let (Datum::Bytes(bound), Datum::Bytes(value)) = (bound, value) else {
        return false;
    };
    bound.len() >= 16 && value.len() > bound.len() && value.starts_with(&bound[..bound.len() - 4])
}
