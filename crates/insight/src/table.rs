//! An open table: its metadata, and the reading of its snapshots.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_format::manifest::Manifest;
use icesonde_format::manifest_list::{ManifestContent, ManifestFile, read_manifest_list};
use icesonde_format::metadata::TableMetadata;
use icesonde_format::relocation::{is_moved, relocate};
use icesonde_format::schema::Schema;
use icesonde_format::snapshot::Snapshot;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::cell::{Cell, Link};
use icesonde_protocol::report::{Coverage, LoadReport, Totals};
use icesonde_scan::problem;
use icesonde_storage::{Cause, Problem, Result, Storage, file_name, parent};

use crate::columns::Columns;
use crate::history::stated;
use crate::live::{Filter, LiveFiles};
use crate::lock;
use crate::partitions::PartitionIndex;
use crate::pruning::Pruner;
use crate::store::{ManifestDecoder, ManifestStore};

/// Enough to keep every connection and helper busy, and few enough to bound the bytes that wait.
const MANIFESTS_IN_FLIGHT: usize = 16;
const LISTS_KEPT: usize = 64;
const PROBLEMS_LISTED: usize = 20;

pub(crate) type ManifestList = Arc<[ManifestFile]>;

pub(crate) struct Table {
    pub storage: Arc<dyn Storage>,
    /// Of the metadata file.
    pub location: String,
    pub file: Bytes,
    pub metadata: TableMetadata,
    pub columns: Columns,
    pub is_moved: bool,
    pub store: ManifestStore,
    /// Most recently used first.
    lists: Mutex<VecDeque<(SnapshotId, ManifestList)>>,
}

impl Table {
    pub async fn open(storage: Arc<dyn Storage>, decoder: Arc<dyn ManifestDecoder>, location: &str) -> Result<Self> {
        let file = storage.read(location).await?;
        let metadata = TableMetadata::read(&file).map_err(|error| match problem(location, error) {
            damaged @ Problem { cause: Cause::Cut | Cause::Corrupt, .. } => {
                damaged.remedy("Check the path, or open an earlier metadata file from the same folder.")
            }
            other => other,
        })?;
        let columns = Columns::new(&metadata);
        Ok(Self {
            store: ManifestStore::new(decoder, PartitionIndex::new(&metadata, &columns)),
            is_moved: is_moved(&metadata, location),
            location: location.to_owned(),
            lists: Mutex::default(),
            storage,
            file,
            metadata,
            columns,
        })
    }

    pub fn snapshot(&self, id: SnapshotId) -> Result<&Snapshot> {
        self.metadata.snapshot(id).ok_or_else(|| {
            Problem::new(Cause::NotFound, format!("the table has no snapshot {id}"))
                .in_file(&self.location)
                .remedy("It may have expired. Pick another snapshot in History.")
        })
    }

    pub fn schema(&self, id: i32) -> Result<&Schema> {
        self.metadata.schema(id).ok_or_else(|| {
            Problem::new(Cause::NotFound, format!("the table has no schema {id}"))
                .in_file(&self.location)
                .remedy("Pick another schema.")
        })
    }

    /// A link if the snapshot is still there, and else just its id.
    pub fn snapshot_cell(&self, id: Option<SnapshotId>) -> Cell {
        Cell::or_missing(id, |id| match self.metadata.snapshot(id) {
            Some(_) => Cell::Link(id.to_string(), Link::Snapshot(id)),
            None => Cell::Expired(id),
        })
    }

    /// Where a path that this snapshot, or the table, records can be read.
    pub fn resolve(&self, snapshot: Option<SnapshotId>, recorded: &str) -> Result<String> {
        if !self.is_moved {
            return Ok(recorded.to_owned());
        }
        let anchor = snapshot.or(self.metadata.current_snapshot_id).and_then(|id| self.metadata.snapshot(id)?.anchor());
        let usual = format!("{}/metadata/{}", self.metadata.location, file_name(&self.location));
        relocate(recorded, anchor.unwrap_or(&usual), parent(&self.location)).ok_or_else(|| {
            Problem::new(Cause::NotFound, "the table has moved, and this file lies outside what was opened")
                .in_file(recorded)
                .remedy("Open a folder that holds both the table and this file.")
        })
    }

    pub fn cached_list(&self, snapshot: SnapshotId) -> Option<ManifestList> {
        let mut lists = lock(&self.lists);
        let place = lists.iter().position(|(id, _)| *id == snapshot)?;
        let found = lists.remove(place)?;
        lists.push_front(found.clone());
        Some(found.1)
    }

    pub async fn manifest_list(&self, snapshot: SnapshotId) -> Result<ManifestList> {
        if let Some(list) = self.cached_list(snapshot) {
            return Ok(list);
        }
        let list: ManifestList = self.read_list(self.snapshot(snapshot)?).await?.into();
        let mut lists = lock(&self.lists);
        lists.push_front((snapshot, list.clone()));
        lists.truncate(LISTS_KEPT);
        Ok(list)
    }

    async fn read_list(&self, snapshot: &Snapshot) -> Result<Vec<ManifestFile>> {
        let id = snapshot.snapshot_id;
        let Some(recorded) = &snapshot.manifest_list else {
            let neither =
                || Problem::new(Cause::Corrupt, format!("snapshot {id} names no manifests")).in_file(&self.location);
            return Ok(snapshot
                .manifests
                .as_ref()
                .ok_or_else(neither)?
                .iter()
                .map(|p| ManifestFile::from_path(p))
                .collect());
        };
        if snapshot.key_id.is_some() {
            return Err(Problem::new(Cause::Unsupported, "the manifest list is encrypted").in_file(recorded));
        }
        let location = self.resolve(Some(id), recorded)?;
        let list =
            read_manifest_list(&self.storage.read(&location).await?).map_err(|error| problem(&location, error))?;
        // Nothing records a list's length, so only the summary can show that it was cut after its header.
        match stated(snapshot).data_files {
            Some(files @ 1..) if list.is_empty() => {
                let detail = format!("it lists no manifests, though the commit counts {files} data files");
                Err(Problem::new(Cause::Cut, detail).in_file(&location))
            }
            _ => Ok(list),
        }
    }

    fn has(&self, file: &ManifestFile, pruner: Option<&Pruner>) -> bool {
        self.store.ready(file, Pruner::metrics_for(pruner, file)).is_some()
    }

    pub fn coverage(&self, snapshot: Option<SnapshotId>, pruner: Option<&Pruner>) -> Coverage {
        let list = snapshot.map_or(Some(ManifestList::default()), |id| self.cached_list(id));
        let read = list.iter().flat_map(|list| list.iter()).filter(|file| self.has(file, pruner)).count();
        Coverage { manifests: list.map(|list| list.len() as u32), read: read as u32 }
    }

    pub async fn manifest(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        pruner: Option<&Pruner>,
    ) -> Result<Arc<Manifest>> {
        self.store.get(file, self.resolve(Some(snapshot), &file.manifest_path), Pruner::metrics_for(pruner, file)).await
    }

    /// Reads all of a snapshot that can be read. What cannot is in the report.
    pub async fn load(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: Option<&Pruner>,
        progress: &dyn Fn(Coverage),
    ) -> LoadReport {
        let mut report = LoadReport { coverage: Coverage::default(), problems: Vec::new(), warnings: Vec::new() };
        let Some(snapshot) = snapshot else {
            report.coverage.manifests = Some(0);
            return report;
        };
        let list = match self.manifest_list(snapshot).await {
            Ok(list) => list,
            Err(problem) => return LoadReport { problems: vec![problem], ..report },
        };
        let missing: Vec<_> = list.iter().filter(|file| !self.has(file, pruner)).collect();
        report.coverage = Coverage { manifests: Some(list.len() as u32), read: (list.len() - missing.len()) as u32 };
        progress(report.coverage);

        let mut reads = stream::iter(missing)
            .map(|file| self.manifest(snapshot, file, pruner))
            .buffer_unordered(MANIFESTS_IN_FLIGHT);
        while let Some(result) = reads.next().await {
            match result {
                Ok(_) => report.coverage.read += 1,
                Err(problem) if report.problems.len() < PROBLEMS_LISTED => report.problems.push(problem),
                Err(_) => {}
            }
            progress(report.coverage);
        }
        report.warnings = self.warnings(snapshot, &list);
        self.store.trim(list.iter().chain(lock(&self.lists).iter().take(2).flat_map(|(_, list)| list.iter())));
        report
    }

    /// The manifests that are `wanted` and might match, in the list's order. Any that cannot be read is an error.
    pub async fn read_whole(
        &self,
        snapshot: Option<SnapshotId>,
        pruner: &Pruner,
        wanted: impl Fn(&ManifestFile) -> bool,
    ) -> Result<(Vec<ManifestFile>, LiveFiles)> {
        let Some(snapshot) = snapshot else { return Ok((Vec::new(), LiveFiles::of(self, Vec::new()))) };
        let list = self.manifest_list(snapshot).await?;
        let needed: Vec<_> = list.iter().filter(|file| wanted(file) && pruner.keeps_manifest(file)).cloned().collect();
        let reads = stream::iter(&needed)
            .map(async |file| Ok((file.manifest_path.clone(), self.manifest(snapshot, file, Some(pruner)).await?)));
        let manifests = reads.buffered(MANIFESTS_IN_FLIGHT).try_collect().await?;
        self.store.trim(list.iter());
        Ok((needed, LiveFiles::of(self, manifests)))
    }

    /// The data files that might hold a matching row.
    pub async fn plan(&self, snapshot: Option<SnapshotId>, pruner: &Pruner) -> Result<Totals> {
        let (_, mut live) = self.read_whole(snapshot, pruner, |file| file.content == ManifestContent::Data).await?;
        live.prune(pruner, |_| true);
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
