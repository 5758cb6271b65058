//! What every planner and check starts from.

use std::cell::OnceCell;
use std::sync::Arc;

use icesonde_core::catalog::TableIdentity;
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::live_files::{EntryFilter, EntryId, LiveFiles};
use icesonde_table::load_limits;
use icesonde_table::properties::target_size;
use icesonde_table::table::{ManifestList, Table};

use crate::collect::collected::Collected;
use crate::data_file::LiveDataFile;
use crate::delete_costs::DeleteCosts;

/// Which part of a [`FileScope`] narrows a [`SnapshotContext`].
#[derive(Clone, Copy, PartialEq)]
pub enum ScopeUse {
    /// The context is the whole snapshot.
    None,
    /// Its live files know whether they might match the filter.
    ByFilter,
    /// Its partitions are the selected ones.
    ByPartition,
}

/// One snapshot of a table, with all that has been read about it.
pub struct SnapshotContext<'a> {
    pub table: &'a Arc<Table>,
    pub scope: FileScope,
    pub subject: TableIdentity,
    /// Columns whose bounds are wanted, even in a table that has too many to read them all.
    pub named_columns: Vec<i32>,
    pub surveys: Collected,
    pub live: Arc<LiveFiles>,
    pub list: ManifestList,
    /// By partition id.
    selected: Option<Vec<bool>>,
    files: OnceCell<Vec<(u32, Vec<LiveDataFile>)>>,
    burdens: OnceCell<Result<Arc<DeleteCosts>>>,
    repeated: OnceCell<Vec<EntryId>>,
}

impl<'a> SnapshotContext<'a> {
    /// Covers the scope's snapshot. Its filter and its selected partition count only as `narrowing` says.
    pub fn new(
        table: &'a Arc<Table>,
        scope: FileScope,
        narrowing: ScopeUse,
        subject: TableIdentity,
        surveys: Collected,
    ) -> Result<Self> {
        let live = match narrowing {
            ScopeUse::ByFilter => LiveFiles::in_scope(table, &scope)?,
            _ => LiveFiles::new(table, scope.snapshot),
        };
        let partition = scope
            .selection
            .partition
            .as_ref()
            .filter(|_| narrowing == ScopeUse::ByPartition);
        Ok(Self {
            selected: live.matching(partition)?,
            list: scope
                .snapshot
                .and_then(|id| table.cached_list(id))
                .unwrap_or_default(),
            live: Arc::new(live),
            files: OnceCell::new(),
            burdens: OnceCell::new(),
            repeated: OnceCell::new(),
            named_columns: Vec::new(),
            table,
            scope,
            subject,
            surveys,
        })
    }

    /// Covers all of the current snapshot.
    pub fn of_current(
        table: &'a Arc<Table>,
        subject: &TableIdentity,
        surveys: Collected,
    ) -> Result<Self> {
        let scope = FileScope {
            snapshot: table.metadata.current_snapshot_id,
            ..FileScope::default()
        };
        Self::new(table, scope, ScopeUse::None, subject.clone(), surveys)
    }

    /// For figures that a part would get wrong.
    pub fn need_whole(&self) -> Result<()> {
        let detail = match self.live.coverage.manifests {
            _ if self.live.coverage.is_whole() => return Ok(()),
            _ if !load_limits::is_within_limit(&self.list) => {
                return Err(Problem::new(
                    Cause::Unsupported,
                    "this needs every manifest, and the snapshot is too large to read whole",
                )
                .remedy("Pin a smaller snapshot, or ask its metadata tables in Spark or Trino."));
            }
            Some(all) => format!(
                "this needs all {}, and {} could be read",
                counted(all.into(), "manifest"),
                self.live.coverage.read
            ),
            None => "this needs the manifest list, which has not been read".to_owned(),
        };
        Err(Problem::new(Cause::NotCovered, detail)
            .remedy("Read the snapshot whole, or pin another."))
    }

    pub fn snapshot(&self) -> Option<&'a Snapshot> {
        self.table.metadata.snapshot(self.scope.snapshot?)
    }

    pub fn is_current(&self) -> bool {
        self.scope.snapshot == self.table.metadata.current_snapshot_id
    }

    pub fn now_ms(&self) -> i64 {
        self.subject.now_ms
    }

    pub fn target_size(&self) -> u64 {
        target_size(self.table, FileKind::Data).0
    }

    pub fn default_spec(&self) -> Option<&'a PartitionSpec> {
        self.table
            .metadata
            .partition_spec(self.table.metadata.default_spec_id)
    }

    pub fn spec_of(&self, partition: u32) -> Option<&'a PartitionSpec> {
        self.table
            .metadata
            .partition_spec(self.live.partitions.get(partition).spec_id)
    }

    /// Each that holds data, selected or not. They are in the order of their values, as their ids depend on timing.
    pub fn all_partitions(&self) -> impl Iterator<Item = (u32, &[LiveDataFile])> + Clone {
        let files = self.files.get_or_init(|| {
            let mut files = vec![Vec::new(); self.live.partitions.len()];
            self.live.for_each(
                &EntryFilter {
                    kind: FileKind::Data,
                    ..EntryFilter::default()
                },
                |place, manifest, entry| {
                    let (size, rows) = (
                        manifest.file_size_in_bytes[entry],
                        manifest.record_count(entry).unwrap_or(0),
                    );
                    files[manifest.partition[entry] as usize].push(LiveDataFile {
                        place,
                        size,
                        rows,
                    });
                },
            );
            let mut filled =
                Vec::from_iter((0..).zip(files).filter(|(_, files)| !files.is_empty()));
            filled.sort_unstable_by_key(|(id, _)| self.live.partitions.get(*id));
            filled
        });
        files.iter().map(|(id, files)| (*id, &files[..]))
    }

    pub fn is_selected(&self, partition: u32) -> bool {
        self.selected
            .as_ref()
            .is_none_or(|selected| selected[partition as usize])
    }

    pub fn partitions(&self) -> impl Iterator<Item = (u32, &[LiveDataFile])> + Clone {
        self.all_partitions()
            .filter(|(id, _)| self.is_selected(*id))
    }

    pub fn files(&self) -> impl Iterator<Item = &LiveDataFile> + Clone {
        self.partitions().flat_map(|(_, files)| files)
    }

    pub fn burdens(&self) -> Result<Arc<DeleteCosts>> {
        self.burdens
            .get_or_init(|| DeleteCosts::new(self.live.clone()).map(Arc::new))
            .clone()
    }

    /// The entries that list a live file again.
    pub(crate) fn repeated(&self) -> &[EntryId] {
        self.repeated
            .get_or_init(|| icesonde_table::duplicates::repeated(&self.live))
    }

    /// The live equality delete files.
    pub fn equality_deletes(&self) -> Vec<EntryId> {
        let mut places = self.live.places(&EntryFilter {
            kind: FileKind::Deletes,
            ..EntryFilter::default()
        });
        places.retain(|place| {
            self.live.entry(*place).0.content[place.entry as usize] == FileContent::EqualityDeletes
        });
        places
    }

    pub fn data_manifests(&self) -> impl Iterator<Item = &ManifestFile> + Clone {
        self.list
            .iter()
            .filter(|file| file.content == icesonde_spec::manifest_list::ManifestContent::Data)
    }
}
