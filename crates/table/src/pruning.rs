//! Which of a table's manifests and files might hold a row that matches a filter.

use std::collections::HashMap;

use icesonde_core::Result;
use icesonde_core::selection::FilterText;
use icesonde_dialect::filter::{FilterReading, ReadFilter, read_filter};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, Manifest};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::predicate::{BoundFilter, FieldStats, FieldTest, Op, Predicate};
use icesonde_spec::reserved::{FILE, is_reserved};

use crate::partitions::Partitions;
use crate::table::Table;

/// A row filter, made ready to rule out the manifests, partitions and files of one table.
pub struct Pruner {
    /// The filter on the table's columns.
    pub filter: BoundFilter,
    /// The columns whose metrics the filter can use.
    field_ids: Vec<i32>,
    /// Those of `field_ids` that are inside a struct.
    nested_ids: Vec<i32>,
    is_from_delta: bool,
    /// The filter as each spec's partitions see it, by spec id.
    projections: HashMap<i32, SpecProjection>,
    /// Whether a file is dropped by its bounds even if it may hold NaN.
    ignores_nan: bool,
    /// The pruner that Trino has for the same filter, if it may keep other manifests. Their metrics
    /// are decoded too, so that Pruning can explain them.
    weaker: Option<Box<Self>>,
}

/// A partition spec, and the filter as a predicate on its fields.
struct SpecProjection {
    spec: PartitionSpec,
    predicate: Predicate,
}

impl Table {
    /// Binds a filter to the schema that it names, and fails if it is not valid there.
    pub fn read_filter(&self, reading: FilterReading, filter: &FilterText) -> Result<ReadFilter> {
        let schema = self.schema(filter.schema_id)?;
        let specs = &self.metadata.partition_specs;
        Ok(read_filter(reading, &filter.typed, schema, specs)?)
    }
}

impl Pruner {
    /// Parses a filter against the schema that it names, and fails if it is not valid there.
    pub fn new(table: &Table, filter: &FilterText) -> Result<Self> {
        let read = table.read_filter(FilterReading::Trino, filter)?;
        let is_weaker_in_trino = read.trino_predicate() != read.predicate().simplified();
        Ok(Self {
            weaker: is_weaker_in_trino
                .then(|| Self::ignoring_nan(table, read.trino_predicate()).into()),
            ..Self::from_bound_filter(table, read.into_bound())
        })
    }

    /// Makes the pruner that keeps the files which Trino reads. It is not for scans, as in the
    /// page's filter NaN is above every number.
    pub fn as_trino(table: &Table, filter: &FilterText) -> Result<Self> {
        let read = table.read_filter(FilterReading::Trino, filter)?;
        Ok(Self::ignoring_nan(table, read.trino_predicate()))
    }

    /// Makes a pruner that takes no file to hold NaN, as engines do. It is not for scans.
    pub fn ignoring_nan(table: &Table, predicate: Predicate) -> Self {
        let unused = Vec::new();
        Self {
            ignores_nan: true,
            ..Self::from_bound_filter(table, BoundFilter { predicate, unused })
        }
    }

    /// Makes the pruner of a filter that has been parsed already.
    pub fn from_bound_filter(table: &Table, filter: BoundFilter) -> Self {
        let mut projections = HashMap::new();
        for spec in &table.metadata.partition_specs {
            let projection = SpecProjection {
                spec: spec.clone(),
                predicate: filter.predicate.project(spec),
            };
            projections.insert(spec.spec_id, projection);
        }

        // A stored null in a lineage column stands for an inherited value, so its metrics say
        // nothing.
        let mut field_ids = filter.predicate.field_ids();
        field_ids.retain(|id| !is_reserved(*id));
        let is_nested = |id: &i32| {
            table
                .columns
                .get(*id)
                .is_some_and(|column| column.is_nested)
        };
        let nested_ids = field_ids.iter().copied().filter(is_nested).collect();
        Self {
            filter,
            field_ids,
            nested_ids,
            is_from_delta: is_from_delta(&table.metadata),
            projections,
            ignores_nan: false,
            weaker: None,
        }
    }

    /// Has the metrics of one more column decoded, though the filter may not test it.
    pub fn with_metrics_of(mut self, field_id: i32) -> Self {
        if !is_reserved(field_id) && !self.field_ids.contains(&field_id) {
            self.field_ids.push(field_id);
        }
        self
    }

    /// Makes a pruner with no condition. It still rules out a data file that has no rows.
    pub fn unfiltered(table: &Table) -> Self {
        let filter = BoundFilter {
            predicate: Predicate::Unknown,
            unused: Vec::new(),
        };
        Self::from_bound_filter(table, filter)
    }

    /// Does as [`Self::new`] does if there is a filter.
    pub fn for_optional_filter(table: &Table, filter: Option<&FilterText>) -> Result<Option<Self>> {
        filter.map(|filter| Self::new(table, filter)).transpose()
    }

    /// Returns the filter as this spec's partitions see it. For an unknown spec, it rules nothing
    /// out.
    pub fn projected(&self, spec_id: Option<i32>) -> &Predicate {
        match self.projection(spec_id) {
            Some(projection) => &projection.predicate,
            None => &Predicate::Unknown,
        }
    }

    fn projection(&self, spec_id: Option<i32>) -> Option<&SpecProjection> {
        self.projections.get(&spec_id?)
    }

    /// Whether a manifest might list a matching file, by the partition summaries in its row.
    pub fn keeps_manifest(&self, file: &ManifestFile) -> bool {
        self.projected(file.partition_spec_id)
            .ruled_out_by(&|test| self.summary_stats(file, test))
            .is_none()
    }

    /// Returns what a manifest's row tells of the partition field that `test` is on.
    pub fn summary_stats(&self, file: &ManifestFile, test: &FieldTest) -> FieldStats {
        // Summaries go by position, so they are of no use unless each field has one.
        if let Some(SpecProjection { spec, .. }) = self.projection(file.partition_spec_id)
            && spec.fields.len() == file.partitions.len()
            && let Some(position) = spec
                .fields
                .iter()
                .position(|field| field.field_id == test.field_id)
        {
            return FieldStats::from_summary(test.kind, &file.partitions[position]);
        }
        FieldStats::default()
    }

    /// Returns the columns whose metrics must be decoded to prune this manifest's files.
    pub(crate) fn metrics_for<'a>(pruner: Option<&'a Self>, file: &ManifestFile) -> &'a [i32] {
        match pruner {
            Some(pruner)
                if file.content == ManifestContent::Data
                    && pruner
                        .weaker
                        .as_deref()
                        .unwrap_or(pruner)
                        .keeps_manifest(file) =>
            {
                &pruner.field_ids
            }
            _ => &[],
        }
    }

    /// Returns whether each partition might hold a matching row, by partition id.
    pub fn keeps_partitions(&self, partitions: &Partitions) -> Vec<bool> {
        let keeps = |id: u32| {
            let predicate = self.projected(Some(partitions.get(id).spec_id));
            predicate
                .ruled_out_by(&|test| partition_stats(partitions, id, test))
                .is_none()
        };
        (0..partitions.len() as u32).map(keeps).collect()
    }

    /// Whether a file might hold a matching row, by its column metrics. A delete file is always
    /// kept here and pruned by its partition alone, as its bounds are of the rows that it removes.
    pub fn keeps_entry(&self, manifest: &Manifest, entry: usize) -> bool {
        let stats = |test: &FieldTest| self.entry_stats(manifest, entry, test);
        manifest.content[entry] != FileContent::Data
            || (manifest.record_count(entry) != Some(0)
                && self.filter.predicate.ruled_out_by(&stats).is_none())
    }

    /// Returns what an entry tells of the column that `test` is on, which is nothing if its metrics
    /// were not decoded or cannot be trusted.
    pub fn entry_stats(&self, manifest: &Manifest, entry: usize, test: &FieldTest) -> FieldStats {
        if test.field_id == FILE {
            return FieldStats::from_value(Some(&Datum::Bytes(manifest.file_path(entry).into())));
        }
        let Some(metrics) = manifest
            .metrics(test.field_id)
            .map(|column| column.get(entry))
        else {
            return FieldStats::default();
        };
        self.metrics_stats(test, &metrics, manifest.record_count(entry))
    }

    /// Returns what a file's metrics tell of the column that `test` is on, which is nothing if they
    /// cannot be trusted.
    pub fn metrics_stats(
        &self,
        test: &FieldTest,
        metrics: &ColumnMetrics<&[u8]>,
        record_count: Option<u64>,
    ) -> FieldStats {
        let is_unreliable = if self.nested_ids.contains(&test.field_id) {
            // Some writers do not count the nulls that a null parent makes.
            test.op == Op::IsNull
        } else {
            metrics
                .value_count
                .zip(record_count)
                .is_some_and(|(values, rows)| values != rows)
        };
        if is_unreliable {
            return FieldStats::default();
        }
        let mut stats = FieldStats::from_metrics(test.kind, metrics);
        if self.ignores_nan {
            stats = stats.without_nan();
        }
        if self.is_from_delta {
            stats.widen_for_millis(test.kind)
        } else {
            stats
        }
    }
}

/// Whether UniForm or XTable has copied the table's bounds from a Delta log, which keeps timestamps
/// in milliseconds.
fn is_from_delta(metadata: &TableMetadata) -> bool {
    let current = metadata
        .current_snapshot_id
        .and_then(|id| metadata.snapshot(id));
    ["delta-version", "delta-timestamp", "XTABLE_METADATA"]
        .into_iter()
        .any(|key| {
            metadata.properties.contains_key(key)
                || current.is_some_and(|snapshot| snapshot.summary.get(key).is_some())
        })
}

/// Returns what a partition's value tells of the partition field that `test` is on.
pub fn partition_stats(partitions: &Partitions, id: u32, test: &FieldTest) -> FieldStats {
    partitions
        .value(id, test.field_id)
        .map(FieldStats::from_value)
        .unwrap_or_default()
}
