//! Computes a manifest entry's metrics from the footer of a Parquet or ORC file.

use std::collections::BTreeMap;
use std::sync::Arc;

use icesonde_core::{Result, Storage};
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::predicate::{FieldStats, Predicate};
use icesonde_spec::schema::Schema;
use icesonde_spec::value_kind::ValueKind;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::orc::file::OpenOrcFile;
use super::orc::statistics::stripe_stats;
use super::parquet::file::{OpenParquetFile, chunk_offset, non_empty_row_groups, total_rows};
use super::parquet::pruning::RowGroupPruner;
use super::parquet::schema::{file_fields, reader_metadata};
use crate::data_file::{DataFile, FieldIds, FileEncoding};
use crate::file_schema::FileField;

/// What a file's footer gives its manifest entry, before a metrics mode cuts any of it.
pub struct FileMetrics {
    /// The file's number of rows, which is the entry's `record_count`.
    pub rows: u64,
    /// The byte offset of each row group or stripe, or none at all if they are not ascending.
    pub split_offsets: Vec<i64>,
    /// The metrics of each stored primitive, by field id. One inside a list or a map has only its
    /// size. None has a NaN count, as footers do not record it.
    pub columns: BTreeMap<i32, ColumnMetrics<Datum>>,
}

/// The metrics of one column in one row group or stripe.
struct SplitMetrics {
    size: Option<u64>,
    nulls: Option<u64>,
    stats: FieldStats,
}

impl FileMetrics {
    /// Reads the footer of a Parquet or ORC file, and gives the metrics of the fields of `schema`.
    pub async fn read(
        storage: Arc<dyn Storage>,
        file: &DataFile,
        ids: &FieldIds,
        schema: &Schema,
    ) -> Result<Self> {
        let metrics = match file.encoding {
            FileEncoding::Orc => OpenOrcFile::open(storage, file)
                .await
                .and_then(|orc| Self::from_orc_footer(&orc, ids, schema)),
            _ => OpenParquetFile::open(storage, file)
                .await
                .and_then(|parquet| Self::from_parquet_footer(parquet.metadata, ids, schema)),
        };
        metrics.map_err(|problem| problem.or_in_file(&file.location))
    }

    /// Gives the metrics of the fields of `schema` from a Parquet footer that is at hand, such as
    /// that of a file which has just been written.
    pub fn from_parquet_footer(
        metadata: ParquetMetaData,
        ids: &FieldIds,
        schema: &Schema,
    ) -> Result<Self> {
        let footer = reader_metadata(metadata, &[])?;
        let arrow_fields = footer.schema().fields();
        let stored = FileField::assign_ids(file_fields(arrow_fields), ids)?;
        let leaf_by_id = FileField::leaf_by_id(&stored);
        let pruner = RowGroupPruner::for_fields(
            &Predicate::Unknown,
            leaf_by_id.keys().copied(),
            &leaf_by_id,
            arrow_fields,
        );
        let groups = || non_empty_row_groups(footer.metadata());

        let group_metrics = |group: &RowGroupMetaData, id: i32, kind: ValueKind| {
            let chunk = group.columns().get(*leaf_by_id.get(&id)?)?;
            let stats = pruner.row_group_stats(group, id, kind);
            // Statistics that contradict themselves do not give a null count either.
            let statistics = stats.as_ref().and(chunk.statistics());
            Some(SplitMetrics {
                size: chunk.compressed_size().try_into().ok(),
                nulls: statistics.and_then(|statistics| statistics.null_count_opt()),
                stats: stats.unwrap_or_default(),
            })
        };
        let splits_of = |id, kind| {
            groups()
                .map(|group| group_metrics(group, id, kind))
                .collect()
        };
        let split_offsets = groups().filter_map(|group| group.columns().first().map(chunk_offset));
        Ok(Self::from_splits(
            total_rows(groups()),
            split_offsets.collect(),
            schema,
            splits_of,
        ))
    }

    fn from_orc_footer(orc: &OpenOrcFile, ids: &FieldIds, schema: &Schema) -> Result<Self> {
        let footer = &orc.footer;
        let stored = FileField::assign_ids(orc.schema.file_fields.clone(), ids)?;
        let leaf_by_id = FileField::leaf_by_id(&stored);

        let splits_of = |id: i32, kind: ValueKind| {
            let column = *orc.schema.leaf_columns.get(*leaf_by_id.get(&id)?)?;
            let stripe_metrics = |stripe| {
                let stripe = stripe_stats(footer, stripe, column, kind).unwrap_or_default();
                SplitMetrics {
                    size: None,
                    nulls: stripe.nulls,
                    stats: stripe.stats,
                }
            };
            Some((0..footer.stripes.len()).map(stripe_metrics).collect())
        };
        let split_offsets = footer.stripes.iter().map(|stripe| stripe.offset() as i64);
        Ok(Self::from_splits(
            footer.rows(),
            split_offsets.collect(),
            schema,
            splits_of,
        ))
    }

    /// `splits_of` gives a field's metrics in each split, or `None` if the file does not store it.
    fn from_splits(
        rows: u64,
        mut split_offsets: Vec<i64>,
        schema: &Schema,
        splits_of: impl Fn(i32, ValueKind) -> Option<Vec<SplitMetrics>>,
    ) -> Self {
        let mut columns = BTreeMap::new();
        for placed in schema.flatten() {
            let id = placed.field.id;
            let kind = placed.field.field_type.value_kind();
            let Some(splits) = splits_of(id, kind).filter(|splits| !splits.is_empty()) else {
                continue;
            };

            let mut metrics = ColumnMetrics {
                column_size: checked_sum(&splits, |split| split.size),
                value_count: None,
                null_value_count: None,
                nan_value_count: None,
                lower_bound: None,
                upper_bound: None,
            };
            let is_outside_lists_and_maps = schema.narrowed_column(id).is_some();
            if is_outside_lists_and_maps {
                metrics.value_count = Some(rows);
                metrics.null_value_count = checked_sum(&splits, |split| split.nulls);
                if let Some([lower, upper]) = merged_bounds(&splits, kind) {
                    metrics.lower_bound = Some(lower.clone());
                    metrics.upper_bound = Some(upper.clone());
                }
            }
            columns.insert(id, metrics);
        }

        if !split_offsets.is_sorted() {
            split_offsets.clear();
        }
        Self {
            rows,
            split_offsets,
            columns,
        }
    }
}

/// Returns `None` if a split lacks the count, or if the sum overflows.
fn checked_sum(splits: &[SplitMetrics], count: fn(&SplitMetrics) -> Option<u64>) -> Option<u64> {
    splits
        .iter()
        .try_fold(0_u64, |sum, split| sum.checked_add(count(split)?))
}

/// Returns the lower and the upper bound of all the splits, or `None` if one that has values other
/// than null and NaN lacks a bound.
fn merged_bounds(splits: &[SplitMetrics], kind: ValueKind) -> Option<[&Datum; 2]> {
    let bounds: Vec<_> = splits
        .iter()
        .filter(|split| !split.stats.is_all_null_or_nan())
        .flat_map(|split| split.stats.bounds())
        .collect::<Option<_>>()?;
    let lower = *bounds.iter().min()?;
    let upper = *bounds.iter().max()?;
    // Java orders UUIDs by signed halves, and other writers by bytes.
    (kind != ValueKind::Uuid || lower == upper).then_some([lower, upper])
}
