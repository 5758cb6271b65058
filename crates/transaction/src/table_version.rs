//! One version of a table, as a change reads it.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::coverage::Progress;
use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, PathResolution, Problem, Result, SnapshotId, Storage};
use icesonde_dialect::filter::parse_filter_for;
use icesonde_maintenance::collect::collector::Collector;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::other_writers;
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest::FileContent;
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::predicate::{BoundFilter, FilterPurpose};
use icesonde_table::live_files::EntryFilter;
use icesonde_table::load_limits::SamplePolicy;
use icesonde_table::manifest_decoder::ManifestDecoder;
use icesonde_table::properties::target_size;
use icesonde_table::pruning::Pruner;
use icesonde_table::reachability::{Reachability, is_list_truncated};
use icesonde_table::table::{ManifestSupply, Table};

/// One version of a table. It keeps what it has read of its history.
pub struct TableVersion {
    table: Arc<Table>,
    collector: Collector,
}

impl TableVersion {
    /// Opens the metadata `file`, and takes over the manifests that an `earlier` version has read.
    pub fn new(
        storage: Arc<dyn Storage>,
        decoder: Arc<dyn ManifestDecoder>,
        location: &str,
        paths: PathResolution,
        file: Bytes,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let table = Table::new(
            storage,
            ManifestSupply::Decoder(decoder),
            location,
            paths,
            file,
        )?;
        Ok(Self {
            table: Arc::new(table.reuse_caches(earlier.map(|earlier| &*earlier.table))),
            collector: Collector::default(),
        })
    }

    /// The parsed metadata of this version.
    pub fn metadata(&self) -> &TableMetadata {
        &self.table.metadata
    }

    /// The location of this version's metadata file.
    pub fn location(&self) -> &str {
        &self.table.metadata_location
    }

    /// The bytes of the metadata file, which may be compressed.
    pub(crate) fn file(&self) -> &[u8] {
        &self.table.metadata_bytes
    }

    /// Whether the table is read elsewhere than at its recorded location, or through a prefix map.
    pub(crate) fn is_moved(&self) -> bool {
        let is_mapped = |path: &str| match &self.table.paths {
            PathResolution::MayHaveMoved(prefixes) => prefixes.mapped(path).is_some(),
            _ => false,
        };
        self.table.is_moved || is_mapped(&self.metadata().location) || is_mapped(self.location())
    }

    /// The snapshot that an id, a ref or a time names, or `None` if the table has none yet.
    pub(crate) fn snapshot_at(&self, at: &str) -> Result<Option<SnapshotId>> {
        Ok(icesonde_table::pin::pin(&self.table, Some(at))?.snapshot)
    }

    /// The name by which the user knows the column with this field id.
    pub fn column_name(&self, id: i32) -> String {
        self.table.columns.names(&[id])
    }

    /// Every live file of the current snapshot. It is an error if any cannot be listed.
    pub async fn read_contents(&self, progress: Progress<'_>) -> Result<SnapshotContents> {
        self.load_current_snapshot(progress).await?;
        SnapshotContents::read(&self.table, self.metadata().current_snapshot_id).await
    }

    /// Reads all manifests of the current snapshot. It is an error if one is unreadable or missing.
    pub(crate) async fn load_current_snapshot(&self, progress: Progress<'_>) -> Result<()> {
        let Some(id) = self.metadata().current_snapshot_id else {
            return Ok(());
        };
        let loaded = self
            .table
            .load(Some(id), None, SamplePolicy::Forbidden, progress)
            .await;
        if let Some(problem) = loaded.problems.first() {
            return Err(problem.clone());
        }

        let snapshot = self.table.snapshot(id)?;
        if is_list_truncated(snapshot, &self.table.manifest_list(id).await?) {
            return Err(Problem::new(
                Cause::Truncated,
                "the manifest list has fewer files than the snapshot summary counts, and a new \
                 snapshot would lose the unlisted files",
            )
            .in_file(snapshot.relocation_anchor().unwrap_or_default()));
        }
        Ok(())
    }

    /// The size in bytes that the table asks of a new data file.
    pub(crate) fn target_file_size(&self) -> u64 {
        target_size(&self.table, FileKind::Data).bytes
    }

    /// The field ids that a snapshot's equality deletes match on.
    ///
    /// Only its delete manifests are read. If they cannot be, a summary that counts none will do.
    pub(crate) async fn equality_ids(&self, snapshot: Option<SnapshotId>) -> Result<BTreeSet<i32>> {
        let pruner = Pruner::unfiltered(&self.table);
        let count_in_summary = snapshot
            .and_then(|id| self.metadata().snapshot(id))
            .and_then(|snapshot| snapshot.summary_count("total-equality-deletes"));
        let reading = self.table.read_manifests(snapshot, &pruner, |manifest| {
            manifest.content == ManifestContent::Deletes
        });
        let delete_files = match reading.await {
            Ok(manifests) => manifests.live,
            Err(_) if count_in_summary == Some(0) => return Ok(BTreeSet::new()),
            Err(problem) => return Err(problem),
        };

        let mut ids = BTreeSet::new();
        delete_files.for_each(&EntryFilter::default(), |_, manifest, entry| {
            if let Some(details) = manifest.delete_details(entry)
                && manifest.content[entry] == FileContent::EqualityDeletes
            {
                ids.extend(&details.equality_ids);
            }
        });
        Ok(ids)
    }

    /// What a job that writes this table would do wrong under another partition spec, as a clause.
    pub(crate) async fn danger_of_new_spec(&self) -> Result<Option<&'static str>> {
        let metadata = self.metadata();
        let equality_ids = self.equality_ids(metadata.current_snapshot_id).await?;
        let has_equality_deletes = !equality_ids.is_empty();
        Ok(other_writers::danger_of_new_spec(
            metadata,
            has_equality_deletes,
        ))
    }

    /// The older specs whose rows must stay in their partitions, where a job's deletes reach them.
    pub(crate) fn specs_to_keep(&self, contents: &SnapshotContents) -> Vec<i32> {
        other_writers::specs_reached_by_deletes(
            self.metadata(),
            contents.spec_of_last_equality_delete(),
        )
    }

    /// Every file that any snapshot needs. It is an error if part of the history cannot be read.
    pub(crate) async fn reachable_files(&self, progress: Progress<'_>) -> Result<Vec<String>> {
        let reachable = Reachability::read(&self.table, progress).await?;
        reachable.check_complete()?;
        Ok(reachable.objects.into_keys().map(String::from).collect())
    }

    /// The paths of the data and delete files of the current snapshot.
    pub(crate) async fn live_files(&self) -> Result<Vec<String>> {
        let pruner = Pruner::unfiltered(&self.table);
        let snapshot = self.metadata().current_snapshot_id;
        let live = self
            .table
            .read_manifests(snapshot, &pruner, |_| true)
            .await?
            .live;
        Ok(live
            .entry_ids(&EntryFilter::default())
            .into_iter()
            .map(|entry| live.path(entry).to_owned())
            .collect())
    }

    /// Binds a SQL condition to the current schema. An error has the same remedy as in the page's
    /// filter.
    pub fn bind_filter(&self, purpose: FilterPurpose, condition: &str) -> Result<BoundFilter> {
        let schema = self.table.schema(self.metadata().current_schema_id)?;
        parse_filter_for(purpose, condition, schema).map_err(Problem::from)
    }

    /// The open table, with its cache of manifests.
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// The collector that reads the table's history and its listing, and keeps them.
    pub(crate) fn collector(&self) -> &Collector {
        &self.collector
    }

    /// The current snapshot, with all that has been read so far, for a maintenance planner.
    pub fn snapshot_context(&self, identity: &TableIdentity) -> Result<SnapshotContext<'_>> {
        SnapshotContext::for_current_snapshot(&self.table, identity, self.collector.collected())
    }
}
