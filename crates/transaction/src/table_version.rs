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
use icesonde_table::manifest_cache::ManifestDecoder;
use icesonde_table::properties::target_size;
use icesonde_table::pruning::Pruner;
use icesonde_table::reachability::{Reachability, lacks_files};
use icesonde_table::table::{ManifestSupply, Table};

/// One version of a table. What it has read of its history is kept.
pub struct TableVersion {
    table: Arc<Table>,
    collector: Collector,
}

impl TableVersion {
    /// It takes over the manifests that an `earlier` one has read.
    pub fn new(
        storage: Arc<dyn Storage>,
        decoder: Arc<dyn ManifestDecoder>,
        location: &str,
        paths: PathResolution,
        file: Bytes,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let table = Table::new(storage, ManifestSupply::Own(decoder), location, paths, file)?;
        Ok(Self {
            table: Arc::new(table.after(earlier.map(|earlier| &*earlier.table))),
            collector: Collector::default(),
        })
    }

    pub fn metadata(&self) -> &TableMetadata {
        &self.table.metadata
    }

    /// Of the metadata file.
    pub fn location(&self) -> &str {
        &self.table.location
    }

    pub(crate) fn file(&self) -> &[u8] {
        &self.table.file
    }

    /// Also if it is read through a prefix map.
    pub(crate) fn is_moved(&self) -> bool {
        let is_mapped = |path: &str| matches!(&self.table.paths, PathResolution::MayHaveMoved(map) if map.mapped(path).is_some());
        self.table.is_moved || is_mapped(&self.metadata().location) || is_mapped(self.location())
    }

    /// By an id, a ref or a time.
    pub(crate) fn snapshot_at(&self, at: &str) -> Result<Option<SnapshotId>> {
        Ok(icesonde_table::pin::pin(&self.table, Some(at))?.snapshot)
    }

    pub fn column_name(&self, id: i32) -> String {
        self.table.columns.names(&[id])
    }

    /// Of the current snapshot. It is whole, or an error.
    pub async fn contents(&self, progress: Progress<'_>) -> Result<SnapshotContents> {
        self.load_current_snapshot(progress).await?;
        SnapshotContents::read(&self.table, self.metadata().current_snapshot_id).await
    }

    pub(crate) async fn load_current_snapshot(&self, progress: Progress<'_>) -> Result<()> {
        let Some(id) = self.metadata().current_snapshot_id else {
            return Ok(());
        };
        if let Some(problem) = self
            .table
            .load(Some(id), None, false, progress)
            .await
            .problems
            .first()
        {
            return Err(problem.clone());
        }
        let snapshot = self.table.snapshot(id)?;
        match lacks_files(snapshot, &self.table.manifest_list(id).await?) {
            true => Err(Problem::new(
                Cause::Truncated,
                "it has fewer files than its commit counts, and a new snapshot would lose the rest",
            )
            .in_file(snapshot.anchor().unwrap_or_default())),
            false => Ok(()),
        }
    }

    pub(crate) fn target_size(&self) -> u64 {
        target_size(&self.table, FileKind::Data).0
    }

    /// The columns that a snapshot's equality deletes match on. Only its delete manifests are read. If they cannot be,
    /// a summary that counts none will do.
    pub(crate) async fn equality_ids(&self, snapshot: Option<SnapshotId>) -> Result<BTreeSet<i32>> {
        let pruner = Pruner::of_everything(&self.table);
        let stated = snapshot.and_then(|id| {
            self.metadata()
                .snapshot(id)?
                .summary_count("total-equality-deletes")
        });
        let live = match self
            .table
            .read_whole(snapshot, &pruner, |file| {
                file.content == ManifestContent::Deletes
            })
            .await
        {
            Err(_) if stated == Some(0) => return Ok(BTreeSet::new()),
            read => read?.1,
        };
        let mut ids = BTreeSet::new();
        live.for_each(
            &icesonde_table::live_files::EntryFilter::default(),
            |_, manifest, entry| {
                let details = manifest
                    .delete_details(entry)
                    .filter(|_| manifest.content[entry] == FileContent::EqualityDeletes);
                ids.extend(details.iter().flat_map(|details| &details.equality_ids));
            },
        );
        Ok(ids)
    }

    /// What a job that writes this table would do wrong under another partition spec, as a clause.
    pub(crate) async fn danger_of_new_spec(&self) -> Result<Option<&'static str>> {
        let has_equality_deletes = !self
            .equality_ids(self.metadata().current_snapshot_id)
            .await?
            .is_empty();
        Ok(other_writers::danger_of_new_spec(
            self.metadata(),
            has_equality_deletes,
        ))
    }

    /// The older specs whose rows must stay in their partitions, so that a running job's deletes still reach them.
    pub(crate) fn specs_to_keep(&self, contents: &SnapshotContents) -> Vec<i32> {
        other_writers::specs_to_keep(self.metadata(), contents.spec_of_last_equality_delete())
    }

    /// Every file that any snapshot needs.
    pub(crate) async fn all_files(&self, progress: Progress<'_>) -> Result<Vec<String>> {
        let reachable = Reachability::read(&self.table, progress).await?;
        reachable.whole()?;
        Ok(reachable.objects.into_keys().map(String::from).collect())
    }

    /// The data and delete files of the current snapshot.
    pub(crate) async fn live_files(&self) -> Result<Vec<String>> {
        let pruner = Pruner::of_everything(&self.table);
        let (_, live) = self
            .table
            .read_whole(self.metadata().current_snapshot_id, &pruner, |_| true)
            .await?;
        Ok(live
            .places(&icesonde_table::live_files::EntryFilter::default())
            .into_iter()
            .map(|place| live.path(place).to_owned())
            .collect())
    }

    /// With the remedy that the page's filter gives.
    pub fn filter(&self, purpose: FilterPurpose, condition: &str) -> Result<BoundFilter> {
        let schema = self.table.schema(self.metadata().current_schema_id)?;
        parse_filter_for(purpose, condition, schema).map_err(Problem::from)
    }

    /// The open table.
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// What reads its history and its listing, and keeps them.
    pub(crate) fn collector(&self) -> &Collector {
        &self.collector
    }

    /// The current snapshot, with all that has been read so far.
    pub fn context(&self, subject: &TableIdentity) -> Result<SnapshotContext<'_>> {
        SnapshotContext::of_current(&self.table, subject, self.collector.surveys())
    }
}
