//! Which of a table's manifests and files might hold a row that matches a filter.

use std::collections::HashMap;

use icesonde_core::Result;
use icesonde_core::selection::FilterText;
use icesonde_dialect::filter::parse_filter;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, Manifest};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::predicate::{BoundFilter, FieldStats, FieldTest, Op, Predicate};
use icesonde_spec::reserved::{FILE, is_reserved};

use crate::partitions::Partitions;
use crate::table::Table;

pub struct Pruner {
    pub filter: BoundFilter,
    field_ids: Vec<i32>,
    /// Those of them that are inside a struct.
    nested_ids: Vec<i32>,
    is_from_delta: bool,
    /// The filter as each spec's partitions see it.
    projected: HashMap<i32, (PartitionSpec, Predicate)>,
}

impl Pruner {
    pub fn new(table: &Table, FilterText { sql, schema_id }: &FilterText) -> Result<Self> {
        Ok(Self::of_filter(
            table,
            parse_filter(sql, table.schema(*schema_id)?)?,
        ))
    }

    pub fn of_filter(table: &Table, filter: BoundFilter) -> Self {
        let specs = table.metadata.partition_specs.iter();
        let projected = specs
            .map(|spec| (spec.spec_id, (spec.clone(), filter.predicate.project(spec))))
            .collect();
        // A stored null in a lineage column stands for an inherited value, so its metrics say nothing.
        let field_ids: Vec<_> = filter
            .predicate
            .field_ids()
            .into_iter()
            .filter(|id| !is_reserved(*id))
            .collect();
        let nested_ids = field_ids
            .iter()
            .copied()
            .filter(|id| {
                table
                    .columns
                    .get(*id)
                    .is_some_and(|column| column.is_nested)
            })
            .collect();
        Self {
            field_ids,
            nested_ids,
            is_from_delta: is_from_delta(&table.metadata),
            filter,
            projected,
        }
    }

    pub fn of_everything(table: &Table) -> Self {
        Self::of_filter(
            table,
            BoundFilter {
                predicate: Predicate::Unknown,
                unused: Vec::new(),
            },
        )
    }

    pub fn of(table: &Table, filter: Option<&FilterText>) -> Result<Option<Self>> {
        filter.map(|filter| Self::new(table, filter)).transpose()
    }

    /// The filter as this spec's partitions see it.
    pub fn projected(&self, spec_id: Option<i32>) -> &Predicate {
        spec_id
            .and_then(|id| self.projected.get(&id))
            .map_or(&Predicate::Unknown, |(_, predicate)| predicate)
    }

    /// By the partition summaries in the manifest list.
    pub fn keeps_manifest(&self, file: &ManifestFile) -> bool {
        self.projected(file.partition_spec_id)
            .ruled_out_by(&|test| self.summary_stats(file, test))
            .is_none()
    }

    pub fn summary_stats(&self, file: &ManifestFile, test: &FieldTest) -> FieldStats {
        let spec = file
            .partition_spec_id
            .and_then(|id| self.projected.get(&id))
            .map(|(spec, _)| spec);
        let fields = spec
            .map(|spec| &spec.fields)
            .filter(|fields| fields.len() == file.partitions.len());
        let position = fields.and_then(|fields| {
            fields
                .iter()
                .position(|field| field.field_id == test.field_id)
        });
        position
            .map(|position| FieldStats::of_summary(test.kind, &file.partitions[position]))
            .unwrap_or_default()
    }

    /// The columns whose metrics must be decoded to judge this manifest's files.
    pub(crate) fn metrics_for<'a>(pruner: Option<&'a Self>, file: &ManifestFile) -> &'a [i32] {
        let judges =
            |pruner: &&Self| file.content == ManifestContent::Data && pruner.keeps_manifest(file);
        pruner
            .filter(judges)
            .map_or(&[], |pruner| &pruner.field_ids)
    }

    /// By partition id.
    pub fn keeps_partitions(&self, partitions: &Partitions) -> Vec<bool> {
        let keeps = |id: u32| {
            let predicate = self.projected(Some(partitions.get(id).spec_id));
            predicate
                .ruled_out_by(&|test| partition_stats(partitions, id, test))
                .is_none()
        };
        (0..partitions.len() as u32).map(keeps).collect()
    }

    /// By column metrics. A delete file is judged by its partition alone, as its bounds are of the rows that it removes.
    pub fn keeps_entry(&self, manifest: &Manifest, entry: usize) -> bool {
        let stats = |test: &FieldTest| self.entry_stats(manifest, entry, test);
        manifest.content[entry] != FileContent::Data
            || (manifest.record_count(entry) != Some(0)
                && self.filter.predicate.ruled_out_by(&stats).is_none())
    }

    pub fn entry_stats(&self, manifest: &Manifest, entry: usize, test: &FieldTest) -> FieldStats {
        if test.field_id == FILE {
            return FieldStats::of_value(Some(&Datum::Bytes(manifest.file_path(entry).into())));
        }
        let Some(metrics) = manifest
            .metrics(test.field_id)
            .map(|column| column.get(entry))
        else {
            return FieldStats::default();
        };
        let is_unreliable = if self.nested_ids.contains(&test.field_id) {
            // Some writers do not count the nulls that a null parent makes.
            test.op == Op::IsNull
        } else {
            metrics
                .value_count
                .zip(manifest.record_count(entry))
                .is_some_and(|(values, rows)| values != rows)
        };
        if is_unreliable {
            return FieldStats::default();
        }
        let stats = FieldStats::of_metrics(test.kind, &metrics);
        if self.is_from_delta {
            stats.cut_to_millis(test.kind)
        } else {
            stats
        }
    }
}

/// Whether UniForm or XTable has copied its bounds from a Delta log, which keeps timestamps in milliseconds.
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

pub fn partition_stats(partitions: &Partitions, id: u32, test: &FieldTest) -> FieldStats {
    partitions
        .value(id, test.field_id)
        .map(FieldStats::of_value)
        .unwrap_or_default()
}
