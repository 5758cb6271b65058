//! Reads beyond a snapshot's manifests on request, and keeps that for as long as the table is open.

use std::sync::{Arc, Mutex};

use icesonde_core::coverage::Progress;
use icesonde_core::{Result, SnapshotId, lock};
use icesonde_table::column_totals::read_column_totals;
use icesonde_table::difference::SnapshotDifference;
use icesonde_table::metadata_log::read_versions;
use icesonde_table::parallel_reads::{fail_if_transient, read_each};
use icesonde_table::pruning::Pruner;
use icesonde_table::reachability::{HistoryWalk, Reachability};
use icesonde_table::table::Table;

use super::collected::{ByFile, Collected, CollectedBounds, FooterSummary, RowSample};
use super::inventory::ObjectListing;
use super::owners::OwnerCheck;
use super::{bounds, footers};
use crate::context::SnapshotContext;

/// The reader and the owner of a table's [`Collected`].
#[derive(Default)]
pub struct Collector {
    collected: Mutex<Collected>,
    /// What has been read of history by a walk that was interrupted, or is under way.
    walk: futures::lock::Mutex<HistoryWalk>,
}

impl Collector {
    /// Returns what has been read so far. Later reads do not change the copy.
    pub fn collected(&self) -> Collected {
        lock(&self.collected).clone()
    }

    fn update(&self, change: impl FnOnce(&mut Collected)) {
        let mut collected = lock(&self.collected);
        collected.revision += 1;
        change(&mut collected);
    }

    /// Makes the collector for the table's next version. It keeps only the comparison of two
    /// snapshots, which no commit changes.
    pub fn for_next_version(&self) -> Self {
        let collected = Collected {
            difference: self.collected().difference,
            ..Collected::default()
        };
        Self {
            collected: Mutex::new(collected),
            ..Self::default()
        }
    }

    /// Compares the files of two snapshots, the earlier first. `None` is the empty table.
    pub async fn read_difference(&self, table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<()> {
        let difference = Arc::new(SnapshotDifference::read(table, ids).await?);
        self.update(|collected| collected.difference = Some(difference));
        Ok(())
    }

    /// Adds up every column's metrics over a snapshot, in place of any other's.
    pub async fn read_column_totals(
        &self,
        table: &Table,
        snapshot: Option<SnapshotId>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let totals = Arc::new(read_column_totals(table, snapshot, progress).await?);
        self.update(|collected| collected.column_totals = Some((snapshot, totals)));
        Ok(())
    }

    /// Reads the table's earlier metadata files, and finds what each changed.
    pub async fn read_metadata_log(&self, table: &Table, progress: Progress<'_>) -> Result<()> {
        let versions = read_versions(table, progress).await?;
        self.update(|collected| collected.metadata_versions = Some(versions.into()));
        Ok(())
    }

    /// Finds the files that any snapshot needs. History is read again only if a list or a manifest
    /// was unreadable, and that discards the listing. An interrupted read goes on where it was.
    pub async fn read_history(
        &self,
        table: &Table,
        progress: Progress<'_>,
    ) -> Result<Arc<Reachability>> {
        let mut walk = self.walk.lock().await;
        if let Some(reachable) = self.collected().complete_history() {
            return Ok(reachable.clone());
        }

        let reachable = Arc::new(walk.read_all(table, progress).await?);
        self.update(|collected| {
            collected.reachable = Some(reachable.clone());
            collected.listing = None;
        });
        Ok(reachable)
    }

    /// Lists the table's location, after reading history if need be. A failure of the listing that
    /// may pass is returned, and any other is kept as its result.
    pub async fn read_listing(&self, table: &Table, progress: Progress<'_>) -> Result<()> {
        let reachable = match self.collected().reachable {
            Some(reachable) => reachable,
            None => self.read_history(table, progress).await?,
        };
        let listing =
            fail_if_transient(ObjectListing::read(table, reachable, OwnerCheck::Sample).await)?;
        self.update(|collected| collected.listing = Some(listing.map(Arc::new)));
        Ok(())
    }

    /// Reads the metrics of the wanted columns from each data manifest for which they are not yet
    /// known. It fails unless the snapshot has been read whole.
    pub async fn read_bounds(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<Arc<CollectedBounds>> {
        let known = &context.collected.bounds;
        let completed = Arc::new(known.read_missing(context, progress).await?);
        self.update(|collected| collected.bounds = completed.clone());
        Ok(completed)
    }

    /// Reads the footer of each live file for which it is not yet known. A failure that may pass
    /// stops the reading, and any other is kept as that file's result.
    pub async fn read_footers(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let columns = bounds::collected_columns(context).unwrap_or_default();
        let field_ids = context.table.field_ids();
        let read = async |entry_id| {
            fail_if_transient(FooterSummary::read(context, &columns, &field_ids, entry_id).await)
        };
        read_each(
            footers::files_with_unread_footers(context),
            progress,
            read,
            |entry_id, footer| {
                let path = context.live.path(entry_id).to_owned();
                let footer = footer?;
                self.update(|collected| {
                    Arc::make_mut(&mut collected.footers).insert(path, footer);
                });
                Ok(())
            },
        )
        .await
    }

    /// Keeps a sample of rows, in place of any other.
    pub fn keep_row_sample(&self, sample: RowSample) {
        self.update(|collected| collected.row_sample = Some(Arc::new(sample)));
    }

    /// Finds what the scope's filter leaves of the row groups and pages of each Parquet file that
    /// it keeps. With no filter, it does nothing.
    pub async fn prune_row_groups(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let filter = &context.scope.filter;
        let field_ids = context.table.field_ids();
        let Some(pruner) = filter
            .as_ref()
            .map(|filter| Pruner::as_trino(context.table, filter))
            .transpose()?
        else {
            return Ok(());
        };

        let predicate = &pruner.filter.predicate;
        let read = async |entry_id| {
            fail_if_transient(footers::prune(context, &field_ids, predicate, entry_id).await)
        };
        read_each(
            footers::files_to_prune(context),
            progress,
            read,
            |entry_id, pruned| {
                let path = context.live.path(entry_id).to_owned();
                let pruned = pruned?;
                self.update(|collected| {
                    if collected.pruning_filter != *filter {
                        collected.pruning_filter = filter.clone();
                        collected.pruned_files = ByFile::default();
                    }
                    Arc::make_mut(&mut collected.pruned_files).insert(path, pruned);
                });
                Ok(())
            },
        )
        .await
    }
}
