//! Says at which stage a filter drops a data file, and why.

use std::sync::Arc;

use icesonde_maintenance::collect::collected::ByFile;
use icesonde_reader::PrunedFile;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::partition::Transform;
use icesonde_spec::predicate::{FieldStats, FieldTest, Predicate};
use icesonde_table::live_files::{EntryId, LiveFiles};
use icesonde_table::pruning::{Pruner, partition_stats};
use icesonde_table::table::Table;

const REASONS_SHOWN: usize = 3;

/// How far a file gets.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum PruningStage {
    Manifest,
    Partition,
    Bounds,
    Kept,
}

pub(super) struct PruningExplainer {
    pub table: Arc<Table>,
    pub live: Arc<LiveFiles>,
    pub pruner: Pruner,
    /// Like the live manifests.
    pub listed: Vec<ManifestFile>,
    pub pruned: ByFile<PrunedFile>,
}

impl PruningExplainer {
    pub(super) fn pruned(&self, place: EntryId) -> Option<&PrunedFile> {
        self.pruned.get(self.live.path(place))?.as_ref().ok()
    }

    pub(super) fn reason(&self, place: EntryId, stage: PruningStage) -> String {
        let ((manifest, entry), partition) = (self.live.entry(place), self.live.partition(place));
        let (file, spec_id) = (
            &self.listed[place.manifest as usize],
            self.live.partitions.get(partition).spec_id,
        );
        let field = |id: i32| {
            self.live
                .partitions
                .fields(spec_id)
                .iter()
                .find(|field| field.id == Some(id))
                .map(|field| field.name.clone())
        };
        let explain = |predicate: &Predicate, stats: &dyn Fn(&FieldTest) -> FieldStats| {
            let name = |id| {
                field(id)
                    .filter(|_| stage < PruningStage::Bounds)
                    .unwrap_or_else(|| self.table.columns.names(&[id]))
            };
            let mut reasons: Vec<_> = predicate
                .deciding(stats)
                .iter()
                .map(|test| {
                    format!(
                        "{}: {}",
                        test.text(&name(test.field_id)),
                        test.evidence(&stats(test))
                    )
                })
                .collect();
            reasons.dedup();
            let more = reasons.split_off(reasons.len().min(REASONS_SHOWN)).len();
            reasons.extend((more > 0).then(|| format!("and {more} more")));
            match (reasons.is_empty(), stage) {
                (true, PruningStage::Kept) => {
                    "no part of the filter can be tested against statistics".to_owned()
                }
                (true, _) => "no value can meet the filter".to_owned(),
                _ => reasons.join("; "),
            }
        };
        match stage {
            PruningStage::Manifest => {
                explain(self.pruner.projected(file.partition_spec_id), &|test| {
                    self.pruner.summary_stats(file, test)
                })
            }
            PruningStage::Partition => explain(self.pruner.projected(Some(spec_id)), &|test| {
                partition_stats(&self.live.partitions, partition, test)
            }),
            _ if manifest.record_count(entry) == Some(0) => "it has no rows".to_owned(),
            PruningStage::Bounds => explain(&self.pruner.filter.predicate, &|test| {
                self.pruner.entry_stats(manifest, entry, test)
            }),
            PruningStage::Kept => explain(&self.pruner.filter.predicate, &|test| {
                let fields = self
                    .table
                    .metadata
                    .partition_spec(spec_id)
                    .into_iter()
                    .flat_map(|spec| &spec.fields);
                let identity = fields
                    .filter(|field| field.term.transform == Transform::Identity)
                    .find(|field| field.term.source_ids == [test.field_id]);
                let value = identity
                    .and_then(|field| self.live.partitions.value(partition, field.field_id));
                value.map_or_else(
                    || self.pruner.entry_stats(manifest, entry, test),
                    FieldStats::of_value,
                )
            }),
        }
    }

    pub(super) fn rows(&self, place: EntryId) -> u64 {
        self.live
            .entry(place)
            .0
            .record_count(place.entry as usize)
            .unwrap_or(0)
    }

    pub(super) fn size(&self, place: EntryId) -> u64 {
        self.live.entry(place).0.file_size_in_bytes[place.entry as usize]
    }
}
