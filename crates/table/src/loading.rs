//! Reads a snapshot's manifests: as many as can be read for the views, and all or none for a plan or a scan.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::coverage::{Coverage, LoadExtent, LoadReport};
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{Problem, Result, SnapshotId, lock};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};

use crate::live_files::{EntryFilter, LiveFiles};
use crate::load_limits;
use crate::pruning::Pruner;
use crate::table::{MANIFESTS_IN_FLIGHT, Table};

const MAX_LISTED_PROBLEMS: usize = 20;

impl Table {
    /// Reads all of a snapshot that can be read. What cannot is in the report.
    pub async fn load(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: Option<&Pruner>,
        allows_sample: bool,
        progress: &dyn Fn(Coverage),
    ) -> LoadReport {
        let Some(id) = snapshot else {
            return LoadReport {
                coverage: self.coverage(None, None),
                ..LoadReport::default()
            };
        };
        let list = self.manifest_list(id).await;
        *lock(&self.last_list_failure) = list.clone().err().map(|problem| (id, problem));
        let list = match list {
            Ok(list) => list,
            Err(problem) => {
                return LoadReport {
                    problems: vec![problem],
                    failed: 1,
                    ..LoadReport::default()
                };
            }
        };
        let (extent, chosen) = load_limits::choose(&list, pruner, allows_sample);
        // A part of a snapshot must not mix with another, or a sample's figures would depend on what came before.
        match extent {
            LoadExtent::Whole => self.store.begin_load(&chosen),
            _ => self.store.begin_partial_load(&chosen),
        }
        let mut missing: Vec<_> = chosen
            .iter()
            .filter(|file| !self.has_cached(file, pruner))
            .collect();
        // Those that can match come first. The rest only give the totals of the whole table.
        missing.sort_by_key(|file| pruner.is_some_and(|pruner| !pruner.keeps_manifest(file)));
        let mut read = Coverage {
            manifests: Some(chosen.len() as u32),
            read: (chosen.len() - missing.len()) as u32,
        };
        progress(read);

        let mut report = LoadReport {
            extent,
            ..LoadReport::default()
        };
        let mut reads = stream::iter(missing)
            .map(|file| self.manifest(id, file, pruner))
            .buffer_unordered(MANIFESTS_IN_FLIGHT);
        while let Some(result) = reads.next().await {
            match result {
                Ok(_) => read.read += 1,
                Err(problem) => {
                    report.failed += 1;
                    report
                        .problems
                        .extend((report.problems.len() < MAX_LISTED_PROBLEMS).then_some(problem));
                }
            }
            progress(read);
        }
        self.store.trim(&[]);
        LoadReport {
            coverage: self.coverage(snapshot, pruner),
            ..report
        }
    }

    /// The manifests that are `wanted` and might match, in the list's order. Any that cannot be read is an error.
    ///
    /// A delete that names its data file may be recorded under any partition. So no delete manifest is ruled out,
    /// unless they would pass the limit.
    pub async fn read_whole(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: &Pruner,
        wanted: impl Fn(&ManifestFile) -> bool,
    ) -> Result<(Vec<ManifestFile>, LiveFiles)> {
        let Some(snapshot) = snapshot else {
            return Ok((Vec::new(), LiveFiles::from_manifests(self, Vec::new())));
        };
        let list = self.manifest_list(snapshot).await?;
        let choose = |takes_all_deletes: bool| {
            let is_needed = |file: &&ManifestFile| {
                (takes_all_deletes && file.content == ManifestContent::Deletes)
                    || pruner.keeps_manifest(file)
            };
            Vec::from_iter(
                list.iter()
                    .filter(|file| wanted(file))
                    .filter(is_needed)
                    .cloned(),
            )
        };
        let needed = Some(choose(true))
            .filter(|all| load_limits::is_within_limit(all))
            .unwrap_or_else(|| choose(false));
        self.check_limit(snapshot, &needed)?;
        self.store.trim(&needed);
        let reads = stream::iter(&needed).map(async |file| {
            Ok::<_, Problem>((
                file.manifest_path.clone(),
                self.manifest(snapshot, file, Some(pruner)).await?,
            ))
        });
        let manifests = reads.buffered(MANIFESTS_IN_FLIGHT).try_collect().await?;
        Ok((needed, LiveFiles::from_manifests(self, manifests)))
    }

    pub fn check_limit(&self, snapshot: SnapshotId, needed: &[ManifestFile]) -> Result<()> {
        let file = self
            .snapshot(snapshot)?
            .manifest_list
            .as_ref()
            .unwrap_or(&self.location);
        load_limits::check(needed).map_err(|problem| problem.in_file(file))
    }

    /// The data files that might hold a matching row.
    pub async fn plan(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: &Pruner,
    ) -> Result<SnapshotTotals> {
        let (_, mut live) = self
            .read_whole(snapshot, pruner, |file| {
                file.content == ManifestContent::Data
            })
            .await?;
        live.prune(pruner);
        Ok(live.totals_of(&EntryFilter {
            might_match: true,
            ..EntryFilter::default()
        }))
    }

    /// Reads a manifest into the cache, with the metrics that the pruner needs.
    pub async fn manifest(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        pruner: Option<&Pruner>,
    ) -> Result<Arc<Manifest>> {
        self.manifest_with(snapshot, file, Pruner::metrics_for(pruner, file))
            .await
    }
}
