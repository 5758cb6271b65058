//! Reading beyond a snapshot's manifests. It is done on request, and kept for as long as the table is open.

pub(crate) mod bounds;
pub(crate) mod footers;
pub(crate) mod footprint;
pub(crate) mod inventory;
pub(crate) mod owners;
pub(crate) mod reachable;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::{StreamExt, stream};
use icesonde_core::{Cause, Result};
use icesonde_protocol::SnapshotId;
use icesonde_protocol::report::Coverage;
use icesonde_protocol::selection::RowFilter;
use icesonde_reader::Pruned;

use self::bounds::Bounds;
use self::footers::Footer;
use self::inventory::Inventory;
use self::reachable::Reachable;
use super::case::Case;
use crate::difference::Difference;
use crate::lock;
use crate::table::{MANIFESTS_IN_FLIGHT, Table};

pub(crate) type Progress<'a> = &'a dyn Fn(Coverage);
/// By recorded path.
pub(crate) type ByFile<T> = Arc<HashMap<String, Result<T>>>;

#[derive(Clone, Default)]
pub(crate) struct Surveys {
    pub revision: u64,
    pub reachable: Option<Arc<Reachable>>,
    pub inventory: Option<Result<Arc<Inventory>>>,
    pub difference: Option<Arc<Difference>>,
    bounds: Arc<Bounds>,
    pub footers: ByFile<Footer>,
    /// Of the last filter only.
    pruned: (Option<RowFilter>, ByFile<Pruned>),
}

impl Surveys {
    pub fn whole_history(&self) -> Option<&Arc<Reachable>> {
        self.reachable.as_ref().filter(|known| known.unread.is_empty())
    }

    pub fn pruned(&self, filter: Option<&RowFilter>) -> ByFile<Pruned> {
        if self.pruned.0.as_ref() == filter { self.pruned.1.clone() } else { ByFile::default() }
    }
}

#[derive(Default)]
pub(crate) struct Surveyor(Mutex<Surveys>);

impl Surveyor {
    pub fn surveys(&self) -> Surveys {
        lock(&self.0).clone()
    }

    fn keep(&self, change: impl FnOnce(&mut Surveys)) {
        let mut surveys = lock(&self.0);
        surveys.revision += 1;
        change(&mut surveys);
    }

    pub fn with_only_difference(&self) -> Self {
        Self(Mutex::new(Surveys { difference: self.surveys().difference, ..Surveys::default() }))
    }

    pub async fn difference(&self, table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<()> {
        let difference = Arc::new(Difference::read(table, ids).await?);
        self.keep(|surveys| surveys.difference = Some(difference));
        Ok(())
    }

    /// Read again if it has holes.
    pub async fn history(&self, table: &Table, progress: Progress<'_>) -> Result<Arc<Reachable>> {
        if let Some(whole) = self.surveys().whole_history() {
            return Ok(whole.clone());
        }
        let reachable = Arc::new(Reachable::read(table, progress).await?);
        self.keep(|surveys| (surveys.reachable, surveys.inventory) = (Some(reachable.clone()), None));
        Ok(reachable)
    }

    pub async fn listing(&self, table: &Table, progress: Progress<'_>) -> Result<()> {
        let reachable = match self.surveys().reachable {
            Some(known) => known,
            None => self.history(table, progress).await?,
        };
        let inventory = lasting(Inventory::read(table, reachable, owners::Asking::Telltales).await)?.map(Arc::new);
        self.keep(|surveys| surveys.inventory = Some(inventory));
        Ok(())
    }

    pub async fn bounds(&self, case: &Case<'_>, progress: Progress<'_>) -> Result<Arc<Bounds>> {
        let bounds = Arc::new(case.surveys.bounds.completed(case, progress).await?);
        self.keep(|surveys| surveys.bounds = bounds.clone());
        Ok(bounds)
    }

    pub async fn footers(&self, case: &Case<'_>, progress: Progress<'_>) -> Result<()> {
        let (bounds, ids) = (bounds::of(case), case.table.field_ids());
        let read = async |place| lasting(Footer::read(case, bounds.as_ref(), &ids, place).await);
        each(footers::unread(case), progress, read, |place, footer| {
            let (path, footer) = (case.live.path(place).to_owned(), footer?);
            self.keep(|surveys| drop(Arc::make_mut(&mut surveys.footers).insert(path, footer)));
            Ok(())
        })
        .await
    }

    pub async fn row_groups(&self, case: &Case<'_>, progress: Progress<'_>) -> Result<()> {
        let (filter, ids) = (&case.inquiry.scope.filter, case.table.field_ids());
        let Some(pruner) = crate::pruning::Pruner::of(case.table, filter.as_ref())? else { return Ok(()) };
        let read = async |place| lasting(footers::prune(case, &ids, &pruner.filter.predicate, place).await);
        each(footers::unpruned(case), progress, read, |place, pruned| {
            let (path, pruned) = (case.live.path(place).to_owned(), pruned?);
            self.keep(|surveys| {
                if surveys.pruned.0 != *filter {
                    surveys.pruned = (filter.clone(), ByFile::default());
                }
                Arc::make_mut(&mut surveys.pruned.1).insert(path, pruned);
            });
            Ok(())
        })
        .await
    }
}

/// The inner failure is a fact about the file. The outer one may pass, and so must stop the survey.
fn lasting<T>(read: Result<T>) -> Result<Result<T>> {
    use Cause::*;
    match read {
        Err(problem)
            if matches!(problem.cause, Unreachable | Unavailable | Cancelled | Crashed | Expired | KeysExpired) =>
        {
            Err(problem)
        }
        other => Ok(other),
    }
}

/// Reads several at once, and takes them in order.
async fn each<I: Copy, T>(
    items: Vec<I>,
    progress: Progress<'_>,
    read: impl AsyncFn(I) -> T,
    mut take: impl FnMut(I, T) -> Result<()>,
) -> Result<()> {
    let mut done = Coverage { manifests: Some(items.len() as u32), read: 0 };
    let mut reads = stream::iter(items).map(async |item| (item, read(item).await)).buffered(MANIFESTS_IN_FLIGHT);
    progress(done);
    while let Some((item, result)) = reads.next().await {
        take(item, result)?;
        done.read += 1;
        progress(done);
    }
    Ok(())
}
