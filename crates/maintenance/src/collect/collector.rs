//! Reading beyond a snapshot's manifests. It is done on request, and kept for as long as the table is open.

use std::sync::{Arc, Mutex};

use icesonde_core::coverage::Progress;
use icesonde_core::{Result, SnapshotId, lock};
use icesonde_table::difference::SnapshotDifference;
use icesonde_table::parallel_reads::{each, lasting};
use icesonde_table::reachability::Reachability;
use icesonde_table::table::Table;

use super::collected::{ByFile, Collected, CollectedBounds, FooterSummary};
use super::inventory::ObjectListing;
use super::{bounds, footers, owners};
use crate::context::SnapshotContext;

#[derive(Default)]
pub struct Collector(Mutex<Collected>);

impl Collector {
    pub fn surveys(&self) -> Collected {
        lock(&self.0).clone()
    }

    fn keep(&self, change: impl FnOnce(&mut Collected)) {
        let mut surveys = lock(&self.0);
        surveys.revision += 1;
        change(&mut surveys);
    }

    pub fn with_only_difference(&self) -> Self {
        Self(Mutex::new(Collected {
            difference: self.surveys().difference,
            ..Collected::default()
        }))
    }

    pub async fn difference(&self, table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<()> {
        let difference = Arc::new(SnapshotDifference::read(table, ids).await?);
        self.keep(|surveys| surveys.difference = Some(difference));
        Ok(())
    }

    /// Read again if it has holes.
    pub async fn history(
        &self,
        table: &Table,
        progress: Progress<'_>,
    ) -> Result<Arc<Reachability>> {
        if let Some(whole) = self.surveys().whole_history() {
            return Ok(whole.clone());
        }
        let reachable = Arc::new(Reachability::read(table, progress).await?);
        self.keep(|surveys| {
            (surveys.reachable, surveys.inventory) = (Some(reachable.clone()), None)
        });
        Ok(reachable)
    }

    pub async fn listing(&self, table: &Table, progress: Progress<'_>) -> Result<()> {
        let reachable = match self.surveys().reachable {
            Some(known) => known,
            None => self.history(table, progress).await?,
        };
        let inventory =
            lasting(ObjectListing::read(table, reachable, owners::OwnerCheck::Sample).await)?
                .map(Arc::new);
        self.keep(|surveys| surveys.inventory = Some(inventory));
        Ok(())
    }

    pub async fn bounds(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<Arc<CollectedBounds>> {
        let bounds = Arc::new(
            context
                .surveys
                .bounds
                .read_missing(context, progress)
                .await?,
        );
        self.keep(|surveys| surveys.bounds = bounds.clone());
        Ok(bounds)
    }

    pub async fn footers(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let (bounds, ids) = (bounds::of(context), context.table.field_ids());
        let read =
            async |place| lasting(FooterSummary::read(context, bounds.as_ref(), &ids, place).await);
        each(footers::unread(context), progress, read, |place, footer| {
            let (path, footer) = (context.live.path(place).to_owned(), footer?);
            self.keep(|surveys| drop(Arc::make_mut(&mut surveys.footers).insert(path, footer)));
            Ok(())
        })
        .await
    }

    pub async fn row_groups(
        &self,
        context: &SnapshotContext<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let (filter, ids) = (&context.scope.filter, context.table.field_ids());
        let Some(pruner) = icesonde_table::pruning::Pruner::of(context.table, filter.as_ref())?
        else {
            return Ok(());
        };
        let read = async |place| {
            lasting(footers::prune(context, &ids, &pruner.filter.predicate, place).await)
        };
        each(
            footers::unpruned(context),
            progress,
            read,
            |place, pruned| {
                let (path, pruned) = (context.live.path(place).to_owned(), pruned?);
                self.keep(|surveys| {
                    if surveys.pruned.0 != *filter {
                        surveys.pruned = (filter.clone(), ByFile::default());
                    }
                    Arc::make_mut(&mut surveys.pruned.1).insert(path, pruned);
                });
                Ok(())
            },
        )
        .await
    }
}
