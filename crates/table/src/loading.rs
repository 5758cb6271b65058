//! Reads a snapshot's manifests: as many as can be read for a view, and all or none for a scan.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::coverage::{Coverage, LoadExtent, LoadReport};
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};

use crate::live_files::{EntryFilter, LiveFiles};
use crate::load_limits::{self, SamplePolicy};
use crate::pruning::Pruner;
use crate::table::{MANIFESTS_IN_FLIGHT, Table};

const MAX_LISTED_PROBLEMS: usize = 20;
/// A reply that the browser hides may be a missing file's, but this many in a row are the store's.
const MAX_HIDDEN_REPLIES: u32 = 16;

/// Manifests of one snapshot that have been read, in the list's order.
pub struct ReadManifests {
    /// Their rows in the manifest list.
    pub rows: Vec<ManifestFile>,
    /// The files that they list.
    pub live: LiveFiles,
}

impl Table {
    /// Reads into the cache all of a snapshot that can be read, and reports what cannot. It gives
    /// up when the store itself fails, as each further manifest would use up its retries too.
    ///
    /// If the snapshot is past the limit even under `pruner`, `policy` says whether it reads a
    /// sample or nothing.
    pub async fn load(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: Option<&Pruner>,
        policy: SamplePolicy,
        progress: &dyn Fn(Coverage),
    ) -> LoadReport {
        let Some(id) = snapshot else {
            return LoadReport {
                coverage: self.coverage(None, None),
                ..LoadReport::default()
            };
        };
        let list = match self.manifest_list(id).await {
            Ok(list) => list,
            Err(problem) => {
                self.set_list_problem(id, Some(problem.clone()));
                return LoadReport {
                    problems: vec![problem],
                    failed: 1,
                    ..LoadReport::default()
                };
            }
        };
        self.set_list_problem(id, None);

        let choice = load_limits::choose(&list, pruner, policy);
        // A part of a snapshot must not mix with another, or a sample's figures would depend on
        // what came before.
        match choice.extent {
            LoadExtent::Whole => self.manifest_cache.begin_load(&choice.files),
            _ => self.manifest_cache.begin_partial_load(&choice.files),
        }

        let report = self.read_missing(id, &choice.files, pruner, progress).await;
        self.manifest_cache.trim(&[]);
        LoadReport {
            coverage: self.coverage(snapshot, pruner),
            extent: choice.extent,
            ..report
        }
    }

    /// Reads those of `files` that the cache lacks. The report has only the failures.
    async fn read_missing(
        &self,
        snapshot: SnapshotId,
        files: &[&ManifestFile],
        pruner: Option<&Pruner>,
        progress: &dyn Fn(Coverage),
    ) -> LoadReport {
        let mut missing: Vec<_> = files
            .iter()
            .filter(|file| !self.has_cached(file, pruner))
            .collect();
        // Those that can match come first. The rest only give the totals of the whole table.
        missing.sort_by_key(|file| pruner.is_some_and(|pruner| !pruner.keeps_manifest(file)));
        let mut coverage = Coverage {
            manifests: Some(files.len() as u32),
            read: (files.len() - missing.len()) as u32,
        };
        progress(coverage);

        let mut report = LoadReport::default();
        let mut reads = stream::iter(missing)
            .map(|file| self.manifest(snapshot, file, pruner))
            .buffer_unordered(MANIFESTS_IN_FLIGHT);
        let mut hidden_in_a_row = 0;
        while report.stopped_by.is_none()
            && let Some(result) = reads.next().await
        {
            match result {
                Ok(_) => {
                    coverage.read += 1;
                    hidden_in_a_row = 0;
                }
                Err(problem) => {
                    hidden_in_a_row += u32::from(problem.cause == Cause::Cors);
                    let is_store_failing = hidden_in_a_row >= MAX_HIDDEN_REPLIES
                        || matches!(problem.cause, Cause::Unavailable | Cause::Unreachable);
                    report.failed += 1;
                    // A failure among the last reads need not stop the few others.
                    let untried = files.len() as u32 - coverage.read - report.failed;
                    if is_store_failing && untried as usize >= MANIFESTS_IN_FLIGHT {
                        report.stopped_by = Some(problem.clone());
                    }
                    if report.problems.len() < MAX_LISTED_PROBLEMS {
                        report.problems.push(problem);
                    }
                }
            }
            progress(coverage);
        }
        report
    }

    /// Reads the manifests that are `wanted` and might match. It fails if they are past the limit,
    /// or if one cannot be read.
    ///
    /// A delete that names its data file may be recorded under any partition. So no delete manifest
    /// is ruled out, unless they would pass the limit.
    pub async fn read_manifests(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: &Pruner,
        wanted: impl Fn(&ManifestFile) -> bool,
    ) -> Result<ReadManifests> {
        let Some(snapshot) = snapshot else {
            return Ok(ReadManifests {
                rows: Vec::new(),
                live: LiveFiles::from_manifests(self, Vec::new()),
            });
        };
        let list = self.manifest_list(snapshot).await?;
        let mut needed: Vec<_> = list
            .iter()
            .filter(|file| wanted(file))
            .filter(|file| file.content == ManifestContent::Deletes || pruner.keeps_manifest(file))
            .cloned()
            .collect();
        if !load_limits::is_within_limit(&needed) {
            needed.retain(|file| pruner.keeps_manifest(file));
        }
        self.check_limit(snapshot, &needed)?;

        self.manifest_cache.trim(&needed);
        let reads = stream::iter(&needed).map(async |file| {
            let manifest = self.manifest(snapshot, file, Some(pruner)).await?;
            Ok::<_, Problem>((file.manifest_path.clone(), manifest))
        });
        let manifests = reads.buffered(MANIFESTS_IN_FLIGHT).try_collect().await?;
        Ok(ReadManifests {
            rows: needed,
            live: LiveFiles::from_manifests(self, manifests),
        })
    }

    /// Fails, and names the snapshot's manifest list, if `needed` is too much to load at once.
    pub fn check_limit(&self, snapshot: SnapshotId, needed: &[ManifestFile]) -> Result<()> {
        let file = self
            .snapshot(snapshot)?
            .manifest_list
            .as_ref()
            .unwrap_or(&self.metadata_location);
        load_limits::check(needed).map_err(|problem| problem.in_file(file))
    }

    /// Returns the totals of the data files that might hold a matching row.
    pub async fn matching_data_totals(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: &Pruner,
    ) -> Result<SnapshotTotals> {
        let is_data = |file: &ManifestFile| file.content == ManifestContent::Data;
        let mut live = self.read_manifests(snapshot, pruner, is_data).await?.live;
        live.prune(pruner);
        Ok(live.filtered_totals(&EntryFilter {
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
        self.manifest_with_metrics(snapshot, file, Pruner::metrics_for(pruner, file))
            .await
    }
}
