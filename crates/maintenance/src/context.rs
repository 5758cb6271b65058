//! The snapshot that every planner and check starts from.

use std::cell::OnceCell;
use std::sync::Arc;

use icesonde_core::catalog::TableIdentity;
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::identity_pruning::IdentityPartitions;
use icesonde_table::live_files::{EntryFilter, EntryId, EntryRef, LiveFiles};
use icesonde_table::properties::target_size;
use icesonde_table::pruning::Pruner;
use icesonde_table::reachability::Reachability;
use icesonde_table::table::{ManifestList, Table};
use icesonde_table::{duplicates, load_limits};

use crate::collect::collected::Collected;
use crate::data_file::LiveDataFile;
use crate::delete_costs::DeleteCosts;

/// Which part of a [`FileScope`] narrows a [`SnapshotContext`].
#[derive(Clone, Copy, PartialEq)]
pub enum ScopeUse {
    /// The context is the whole snapshot.
    None,
    /// Its live files know whether Trino reads them for the filter.
    ByFilter,
    /// Its partitions are the selected ones.
    ByPartition,
}

/// One snapshot of a table, with all that has been read about it.
pub struct SnapshotContext<'a> {
    /// The version of the table that has the snapshot.
    pub table: &'a Arc<Table>,
    /// The snapshot's id, with the user's filter and selection.
    pub scope: FileScope,
    /// What the table's metadata does not tell, such as its name, its catalog and the time.
    pub identity: TableIdentity,
    /// The field ids of columns whose bounds are wanted, even if the table has too many to read.
    pub named_columns: Vec<i32>,
    /// Whether the findings are to come with statements, which cost more than all the checks.
    pub wants_statements: bool,
    /// What had been read beyond the snapshot's manifests when the context was made.
    pub collected: Collected,
    /// The snapshot's live files, as far as its manifests have been read.
    pub live: Arc<LiveFiles>,
    /// The snapshot's manifest list, which is empty until it has been read.
    pub manifest_list: ManifestList,
    /// Whether each partition is selected, by its id. `None` selects them all.
    selected_partitions: Option<Vec<bool>>,
    files_by_partition: OnceCell<Vec<(u32, Vec<LiveDataFile>)>>,
    delete_costs: OnceCell<Result<Arc<DeleteCosts>>>,
    duplicate_entries: OnceCell<Vec<EntryId>>,
}

impl<'a> SnapshotContext<'a> {
    /// Covers the scope's snapshot. Its filter and its selected partition count only as
    /// `scope_use` says.
    pub fn new(
        table: &'a Arc<Table>,
        scope: FileScope,
        scope_use: ScopeUse,
        identity: TableIdentity,
        collected: Collected,
    ) -> Result<Self> {
        let live = match scope_use {
            ScopeUse::ByFilter => {
                let mut live = LiveFiles::in_scope(table, &scope)?;
                if let Some(filter) = &scope.filter {
                    live.prune(&Pruner::as_trino(table, filter)?);
                }
                live
            }
            _ => LiveFiles::new(table, scope.snapshot),
        };
        let selected_partitions = match scope_use {
            ScopeUse::ByPartition => {
                live.selected_partitions(scope.selection.partition.as_ref())?
            }
            _ => None,
        };
        let list = scope.snapshot.and_then(|id| table.cached_list(id));

        Ok(Self {
            table,
            scope,
            identity,
            named_columns: Vec::new(),
            wants_statements: true,
            collected,
            live: Arc::new(live),
            manifest_list: list.unwrap_or_default(),
            selected_partitions,
            files_by_partition: OnceCell::new(),
            delete_costs: OnceCell::new(),
            duplicate_entries: OnceCell::new(),
        })
    }

    /// Covers all of the current snapshot.
    pub fn for_current_snapshot(
        table: &'a Arc<Table>,
        identity: &TableIdentity,
        collected: Collected,
    ) -> Result<Self> {
        let scope = FileScope {
            snapshot: table.metadata.current_snapshot_id,
            ..FileScope::default()
        };
        Self::new(table, scope, ScopeUse::None, identity.clone(), collected)
    }

    /// Fails unless every manifest has been read. It guards figures that a part would get wrong.
    pub fn require_fully_read(&self) -> Result<()> {
        let coverage = self.live.coverage;
        if coverage.is_complete() {
            return Ok(());
        }
        if !load_limits::is_within_limit(&self.manifest_list) {
            let detail = "every manifest is needed, and the snapshot is too large to read in full";
            return Err(Problem::new(Cause::Unsupported, detail).with_remedy(
                "Select a smaller snapshot, or query the table's metadata tables in Spark or \
                 Trino.",
            ));
        }

        if let Some(problem) = self
            .scope
            .snapshot
            .and_then(|id| self.table.list_problem(id))
            && problem.cause == Cause::Unsupported
        {
            return Err(problem);
        }

        let detail = match coverage.manifests {
            Some(manifest_count) => format!(
                "{} must be read, but only {} could be read",
                counted(manifest_count.into(), "manifest"),
                coverage.read
            ),
            None => "the snapshot's manifest list has not been read".to_owned(),
        };
        Err(Problem::new(Cause::NotCovered, detail)
            .with_remedy("Read all of the snapshot's manifests, or select another snapshot."))
    }

    /// Returns the snapshot, or `None` if the scope names none that the table has.
    pub fn snapshot(&self) -> Option<&'a Snapshot> {
        self.table.metadata.snapshot(self.scope.snapshot?)
    }

    /// Tells whether the snapshot is the table's current one.
    pub fn is_current(&self) -> bool {
        self.scope.snapshot == self.table.metadata.current_snapshot_id
    }

    /// Returns the time that ages count back from, in milliseconds since the epoch.
    pub fn now_ms(&self) -> i64 {
        self.identity.now_ms
    }

    /// Returns the target size of a data file in bytes: the table's own, or else Iceberg's default.
    pub fn target_size(&self) -> u64 {
        target_size(self.table, FileKind::Data).bytes
    }

    /// Returns the partition spec for new files, or `None` if the metadata lacks it.
    pub fn default_spec(&self) -> Option<&'a PartitionSpec> {
        let metadata = &self.table.metadata;
        metadata.partition_spec(metadata.default_spec_id)
    }

    /// Returns the partitions, as seen by the columns that they hold one value of.
    pub fn identity_partitions(&self) -> IdentityPartitions<'_> {
        IdentityPartitions {
            table: self.table,
            partitions: &self.live.partitions,
        }
    }

    /// Returns the spec of the partition with this id, or `None` if the metadata lacks it.
    pub fn spec_of(&self, partition: u32) -> Option<&'a PartitionSpec> {
        let spec_id = self.live.partitions.get(partition).spec_id;
        self.table.metadata.partition_spec(spec_id)
    }

    /// Tells whether the table is in a Nessie catalog. Nessie shows one commit of one branch, and
    /// marks the metadata that it serves or writes.
    pub(crate) fn is_in_nessie(&self) -> bool {
        let mut properties = self.table.metadata.properties.keys();
        self.identity.is_in_nessie || properties.any(|name| name.starts_with("nessie."))
    }

    /// Gives the id and the data files of each partition that holds data, selected or not.
    ///
    /// Partitions come in the order of their values, as their ids depend on timing.
    pub fn all_partitions(&self) -> impl Iterator<Item = (u32, &[LiveDataFile])> + Clone {
        self.files_by_partition
            .get_or_init(|| group_by_partition(&self.live))
            .iter()
            .map(|(partition, files)| (*partition, &files[..]))
    }

    /// Tells whether the partition with this id is selected. With no selection, every one is.
    pub fn is_selected(&self, partition: u32) -> bool {
        self.selected_partitions
            .as_ref()
            .is_none_or(|selected| selected[partition as usize])
    }

    /// Gives the id and the data files of each selected partition that holds data.
    pub fn partitions(&self) -> impl Iterator<Item = (u32, &[LiveDataFile])> + Clone {
        self.all_partitions()
            .filter(|(partition, _)| self.is_selected(*partition))
    }

    /// Gives the live data files of the selected partitions.
    pub fn data_files(&self) -> impl Iterator<Item = &LiveDataFile> + Clone {
        self.partitions().flat_map(|(_, files)| files)
    }

    /// Returns the index of the snapshot's delete files, which is built on first use. It fails if
    /// a delete file's manifest entry is invalid.
    pub fn delete_costs(&self) -> Result<Arc<DeleteCosts>> {
        self.delete_costs
            .get_or_init(|| DeleteCosts::new(self.live.clone()).map(Arc::new))
            .clone()
    }

    /// Returns the entries that list a live file again.
    pub(crate) fn duplicate_entries(&self) -> &[EntryId] {
        self.duplicate_entries
            .get_or_init(|| duplicates::duplicate_entries(&self.live))
    }

    /// Returns the entries of the live equality delete files.
    pub fn equality_deletes(&self) -> Vec<EntryId> {
        let mut delete_files = self.live.entry_ids(&EntryFilter {
            kind: FileKind::Deletes,
            ..EntryFilter::default()
        });
        delete_files.retain(|entry_id| {
            let EntryRef { manifest, entry } = self.live.entry(*entry_id);
            manifest.content[entry] == FileContent::EqualityDeletes
        });
        delete_files
    }

    /// Gives the manifest list's data manifests, whether or not they have been read.
    pub fn data_manifests(&self) -> impl Iterator<Item = &ManifestFile> + Clone {
        self.manifest_list
            .iter()
            .filter(|file| file.content == ManifestContent::Data)
    }

    /// Returns an item for each reachable file, which is `Some` if this snapshot needs that file.
    pub(crate) fn needed_files(&self, reachable: &Reachability) -> Vec<Option<u32>> {
        let snapshots = self.table.metadata.snapshots().iter();
        reachable.newest_referencing_snapshots(
            snapshots.map(|snapshot| Some(snapshot.snapshot_id) == self.scope.snapshot),
        )
    }
}

/// Returns the data files of each partition that has any, in the order of the partitions' values.
#[inline(never)]
fn group_by_partition(live: &LiveFiles) -> Vec<(u32, Vec<LiveDataFile>)> {
    let data_files = EntryFilter {
        kind: FileKind::Data,
        ..EntryFilter::default()
    };
    let mut files_by_id: Vec<_> = live
        .totals_by_partition(&data_files)
        .iter()
        .map(|totals| Vec::with_capacity(totals.data_files as usize))
        .collect();
    live.for_each(&data_files, |entry_id, manifest, entry| {
        files_by_id[manifest.partition[entry] as usize].push(LiveDataFile {
            entry_id,
            size: manifest.file_size_in_bytes[entry],
            rows: manifest.record_count(entry).unwrap_or(0),
        });
    });

    let mut partitions: Vec<_> = (0..)
        .zip(files_by_id)
        .filter(|(_, files)| !files.is_empty())
        .collect();
    partitions.sort_unstable_by_key(|(partition, _)| live.partitions.get(*partition));
    partitions
}
