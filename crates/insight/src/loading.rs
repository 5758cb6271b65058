//! Reads a snapshot's manifests: as many as can be read for the views, and all or none for a plan or a scan.

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Result, file_name};
use icesonde_protocol::SnapshotId;
use icesonde_protocol::report::{Coverage, Extent, LoadReport, Totals};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};

use crate::extent;
use crate::history::stated;
use crate::live::{Filter, LiveFiles};
use crate::lock;
use crate::pruning::Pruner;
use crate::table::{MANIFESTS_IN_FLIGHT, ManifestList, Table};

const PROBLEMS_LISTED: usize = 20;

impl Table {
    fn has(&self, file: &ManifestFile, pruner: Option<&Pruner>) -> bool {
        self.store.ready(file, Pruner::metrics_for(pruner, file)).is_some()
    }

    pub fn coverage(&self, snapshot: Option<SnapshotId>, pruner: Option<&Pruner>) -> Coverage {
        let Some(list) = snapshot.map_or(Some(ManifestList::default()), |id| self.cached_list(id)) else {
            return Coverage::default();
        };
        let needed = match extent::choose(&list, pruner, false) {
            (Extent::Filtered { .. }, matching) => matching,
            _ => list.iter().collect(),
        };
        let read = needed.iter().filter(|file| self.has(file, pruner)).count();
        Coverage { manifests: Some(needed.len() as u32), read: read as u32 }
    }

    /// Reads all of a snapshot that can be read. What cannot is in the report.
    pub async fn load(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: Option<&Pruner>,
        allows_sample: bool,
        progress: &dyn Fn(Coverage),
    ) -> LoadReport {
        let Some(id) = snapshot else {
            return LoadReport { coverage: self.coverage(None, None), ..LoadReport::default() };
        };
        let list = self.manifest_list(id).await;
        *lock(&self.unread_list) = list.clone().err().map(|problem| (id, problem));
        let list = match list {
            Ok(list) => list,
            Err(problem) => return LoadReport { problems: vec![problem], failed: 1, ..LoadReport::default() },
        };
        let (extent, chosen) = extent::choose(&list, pruner, allows_sample);
        // A part of a snapshot must not mix with another, or a sample's figures would depend on what came before.
        match extent {
            Extent::Whole => self.store.hold(&chosen),
            _ => self.store.hold_only(&chosen),
        }
        let mut missing: Vec<_> = chosen.iter().filter(|file| !self.has(file, pruner)).collect();
        // Those that can match come first. The rest only give the totals of the whole table.
        missing.sort_by_key(|file| pruner.is_some_and(|pruner| !pruner.keeps_manifest(file)));
        let mut read = Coverage { manifests: Some(chosen.len() as u32), read: (chosen.len() - missing.len()) as u32 };
        progress(read);

        let mut report = LoadReport { extent, ..LoadReport::default() };
        let mut reads =
            stream::iter(missing).map(|file| self.manifest(id, file, pruner)).buffer_unordered(MANIFESTS_IN_FLIGHT);
        while let Some(result) = reads.next().await {
            match result {
                Ok(_) => read.read += 1,
                Err(problem) => {
                    report.failed += 1;
                    report.problems.extend((report.problems.len() < PROBLEMS_LISTED).then_some(problem));
                }
            }
            progress(read);
        }
        self.store.trim(&[]);
        LoadReport { coverage: self.coverage(snapshot, pruner), warnings: self.warnings(id, &list), ..report }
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
        let Some(snapshot) = snapshot else { return Ok((Vec::new(), LiveFiles::of(self, Vec::new()))) };
        let list = self.manifest_list(snapshot).await?;
        let choose = |takes_all_deletes: bool| {
            let is_needed = |file: &&ManifestFile| {
                (takes_all_deletes && file.content == ManifestContent::Deletes) || pruner.keeps_manifest(file)
            };
            Vec::from_iter(list.iter().filter(|file| wanted(file)).filter(is_needed).cloned())
        };
        let needed = Some(choose(true)).filter(|all| extent::is_within_limit(all)).unwrap_or_else(|| choose(false));
        self.check_limit(snapshot, &needed)?;
        self.store.trim(&needed);
        let reads = stream::iter(&needed)
            .map(async |file| Ok((file.manifest_path.clone(), self.manifest(snapshot, file, Some(pruner)).await?)));
        let manifests = reads.buffered(MANIFESTS_IN_FLIGHT).try_collect().await?;
        Ok((needed, LiveFiles::of(self, manifests)))
    }

    pub fn check_limit(&self, snapshot: SnapshotId, needed: &[ManifestFile]) -> Result<()> {
        let file = self.snapshot(snapshot)?.manifest_list.as_ref().unwrap_or(&self.location);
        extent::check(needed).map_err(|problem| problem.in_file(file))
    }

    /// The data files that might hold a matching row.
    pub async fn plan(&self, snapshot: Option<SnapshotId>, pruner: &Pruner) -> Result<Totals> {
        let (_, mut live) = self.read_whole(snapshot, pruner, |file| file.content == ManifestContent::Data).await?;
        live.prune(pruner);
        Ok(live.totals_of(&Filter { might_match: true, ..Filter::default() }))
    }

    fn warnings(&self, id: SnapshotId, list: &[ManifestFile]) -> Vec<String> {
        let Some(snapshot) = self.metadata.snapshot(id) else { return Vec::new() };
        let mut warnings = Vec::new();
        if snapshot.manifest_list.is_some() && snapshot.manifests.is_some() {
            warnings.push(
                "The snapshot has both manifests and a manifest list, which the spec forbids. The list was read."
                    .into(),
            );
        }
        let differs = |file: &&ManifestFile| match (self.store.peek(&file.manifest_path), file.entry_count()) {
            (Some(Ok(manifest)), Some(listed)) => manifest.len() as u64 != listed,
            _ => false,
        };
        if let Some(file) = list.iter().find(differs) {
            let name = file_name(&file.manifest_path);
            warnings.push(format!(
                "The manifest list miscounts the entries of {name}. The entries themselves were counted."
            ));
        }
        let live = LiveFiles::from_list(self, list);
        if live.coverage.is_whole() {
            let (counted, stated) = (live.totals(), stated(snapshot));
            let rows = stated.record_count.filter(|_| counted.files_without_record_count == 0);
            let pairs = [
                ("data files", counted.data_files, stated.data_files),
                ("delete files", counted.delete_files, stated.delete_files),
                ("rows", counted.record_count, rows),
            ];
            let differences = pairs.iter().filter_map(|(what, counted, stated)| {
                let stated = stated.filter(|stated| stated != counted)?;
                Some(format!("{stated} {what}, but its manifests hold {counted}"))
            });
            let differences = differences.collect::<Vec<_>>().join("; ");
            // A list that was cut between two blocks looks just like this.
            let lacks_files = pairs[..2].iter().any(|(_, counted, stated)| Some(*counted) < *stated);
            let doubt = match snapshot.manifest_list.as_deref().filter(|_| lacks_files) {
                Some(list) => format!("If the summary is right, {} is cut short.", file_name(list)),
                None => "Only the history charts use the summary.".to_owned(),
            };
            warnings
                .extend((!differences.is_empty()).then(|| format!("The commit's summary says {differences}. {doubt}")));
        }
        warnings
    }
}
