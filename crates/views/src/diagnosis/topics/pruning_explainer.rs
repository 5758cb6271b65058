//! Says at which stage a filter drops a data file, and why.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::Problem;
use icesonde_core::selection::FileKind;
use icesonde_maintenance::collect::collected::ByFile;
use icesonde_reader::PrunedFile;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::predicate::{FieldStats, FieldTest, Predicate};
use icesonde_table::identity_pruning::IdentityPartitions;
use icesonde_table::live_files::{EntryFilter, EntryId, EntryRef, LiveFiles};
use icesonde_table::pruning::{Pruner, partition_stats};
use icesonde_table::table::Table;

use crate::diagnosis::analysis::Analysis;

const REASONS_SHOWN: usize = 3;

/// The stage that drops a file, in the order in which a scan applies them, or else `Kept`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum PruningStage {
    Manifest,
    Partition,
    /// Trino works the whole filter out for the values of the identity partition fields.
    PartitionValues,
    Bounds,
    Kept,
}

impl PruningStage {
    /// Says what becomes of a file that gets this far.
    pub(super) fn outcome(self) -> &'static str {
        match self {
            Self::Manifest => "pruned by manifest",
            Self::Partition | Self::PartitionValues => "pruned by partition",
            Self::Bounds => "pruned by bounds",
            Self::Kept => "scanned",
        }
    }
}

/// A data file, with how far it gets.
pub(super) struct PruningRow {
    pub file: EntryId,
    pub stage: PruningStage,
}

/// A filter, with all that has been read of the snapshot that it is applied to.
pub(super) struct PruningExplainer {
    table: Arc<Table>,
    pub live: Arc<LiveFiles>,
    pub pruner: Pruner,
    /// What the manifest list records of each of `live`'s manifests, in the same order.
    manifest_files: Vec<ManifestFile>,
    /// What the filter leaves of each file whose footer has been tried, by path.
    pruned_files: ByFile<PrunedFile>,
}

impl PruningExplainer {
    /// Prepares to explain `pruner`, which must be made from the analysis's own filter.
    pub(super) fn new(analysis: &Analysis, pruner: Pruner) -> Self {
        let by_path: HashMap<_, _> = analysis
            .manifest_list
            .iter()
            .map(|file| (&file.manifest_path, file))
            .collect();
        let manifest_files = analysis
            .live
            .manifests
            .iter()
            .map(|(path, _)| by_path.get(path).copied().cloned().unwrap_or_default())
            .collect();
        let filter = analysis.request.scope.filter.as_ref();
        Self {
            table: analysis.table.clone(),
            live: analysis.live.clone(),
            pruner,
            manifest_files,
            pruned_files: analysis.collected.pruned_by(filter),
        }
    }

    /// Finds how far each data file gets, and lists those that get furthest first.
    pub(super) fn rows(&self, passes_on_identities: &[bool]) -> Vec<PruningRow> {
        let is_manifest_kept: Vec<_> = self
            .manifest_files
            .iter()
            .map(|file| self.pruner.keeps_manifest(file))
            .collect();
        let is_partition_kept = self.pruner.keeps_partitions(&self.live.partitions);
        let data_files = EntryFilter {
            kind: FileKind::Data,
            ..EntryFilter::default()
        };

        let mut rows = Vec::new();
        self.live.for_each(&data_files, |file, manifest, entry| {
            let stage = if !is_manifest_kept[file.manifest as usize] {
                PruningStage::Manifest
            } else if !is_partition_kept[manifest.partition[entry] as usize] {
                PruningStage::Partition
            } else if !passes_on_identities[manifest.partition[entry] as usize] {
                PruningStage::PartitionValues
            } else if !self.pruner.keeps_entry(manifest, entry) {
                PruningStage::Bounds
            } else {
                PruningStage::Kept
            };
            rows.push(PruningRow { file, stage });
        });
        rows.sort_by_key(|row| Reverse(row.stage as u8));
        rows
    }

    /// Returns what the filter leaves inside a file, or `None` if its footer has not been read.
    pub(super) fn pruned_file(&self, file: EntryId) -> Option<&PrunedFile> {
        self.pruned_files.get(self.live.path(file))?.as_ref().ok()
    }

    /// Returns why a file's footer could not be read, if it was tried and failed.
    pub(super) fn footer_problem(&self, file: EntryId) -> Option<&Problem> {
        self.pruned_files.get(self.live.path(file))?.as_ref().err()
    }

    /// Returns a file's rows, or `None` if its manifest entry records no count.
    pub(super) fn record_count(&self, file: EntryId) -> Option<u64> {
        let EntryRef { manifest, entry } = self.live.entry(file);
        manifest.record_count(entry)
    }

    /// Returns a file's size in bytes, as its manifest entry records it.
    pub(super) fn file_size(&self, file: EntryId) -> u64 {
        let EntryRef { manifest, entry } = self.live.entry(file);
        manifest.file_size_in_bytes[entry]
    }

    /// Says which tests drop a file or let it through, with the statistics that decide each.
    pub(super) fn reason(&self, row: &PruningRow) -> String {
        let EntryRef { manifest, entry } = self.live.entry(row.file);
        let partition = self.live.partition(row.file);
        let pruner = &self.pruner;
        match row.stage {
            PruningStage::Manifest => {
                let listed = &self.manifest_files[row.file.manifest as usize];
                let predicate = pruner.projected(listed.partition_spec_id);
                self.explain(row, predicate, &|test| pruner.summary_stats(listed, test))
            }
            PruningStage::Partition => {
                let predicate = pruner.projected(Some(self.spec_id(row.file)));
                self.explain(row, predicate, &|test| {
                    partition_stats(&self.live.partitions, partition, test)
                })
            }
            PruningStage::PartitionValues => format!(
                "the filter does not match the partition {}",
                self.live.partitions.selection(partition).label()
            ),
            _ if manifest.record_count(entry) == Some(0) => "the file has no rows".to_owned(),
            PruningStage::Bounds => self.explain(row, &pruner.filter.predicate, &|test| {
                pruner.entry_stats(manifest, entry, test)
            }),
            PruningStage::Kept => self.explain(row, &pruner.filter.predicate, &|test| match self
                .identity_value(row.file, test.field_id)
            {
                Some(value) => FieldStats::from_value(value),
                None => pruner.entry_stats(manifest, entry, test),
            }),
        }
    }

    fn spec_id(&self, file: EntryId) -> i32 {
        self.live.partitions.get(self.live.partition(file)).spec_id
    }

    /// Returns the one value, maybe null, that a column has in a file which is partitioned by it.
    fn identity_value(&self, file: EntryId, field_id: i32) -> Option<Option<&Datum>> {
        let identities = IdentityPartitions {
            table: &self.table,
            partitions: &self.live.partitions,
        };
        identities.value(self.live.partition(file), field_id)
    }

    /// Names what a test is of: a partition field in the first two stages, and then a column.
    fn field_name(&self, row: &PruningRow, field_id: i32) -> String {
        let partition_fields = self.live.partitions.fields(self.spec_id(row.file));
        if row.stage < PruningStage::Bounds
            && let Some(field) = partition_fields
                .iter()
                .find(|field| field.id == Some(field_id))
        {
            return field.name.clone();
        }
        self.table.columns.names(&[field_id])
    }

    /// Lists the first few tests of `predicate` that decide on a file, with their evidence.
    fn explain(
        &self,
        row: &PruningRow,
        predicate: &Predicate,
        stats: &dyn Fn(&FieldTest) -> FieldStats,
    ) -> String {
        let describe = |test: &FieldTest| {
            let condition = test.text(&self.field_name(row, test.field_id));
            format!("{condition}: {}", test.evidence(&stats(test)))
        };
        let mut reasons: Vec<_> = predicate
            .deciding_tests(stats)
            .into_iter()
            .map(describe)
            .collect();
        if reasons.is_empty() {
            let reason = match row.stage {
                PruningStage::Kept => "no part of the filter can be tested against statistics",
                _ => "no value can match the filter",
            };
            return reason.to_owned();
        }

        reasons.dedup();
        if reasons.len() > REASONS_SHOWN {
            let more = reasons.len() - REASONS_SHOWN;
            reasons.truncate(REASONS_SHOWN);
            reasons.push(format!("and {more} more"));
        }
        reasons.join("; ")
    }
}
