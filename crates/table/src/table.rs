//! An open table: its metadata, and access to its manifest lists and manifests.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::FutureExt;
use icesonde_core::cache::{Cache, Capacity};
use icesonde_core::{
    Cause, PathResolution, Problem, Result, SnapshotId, Storage, file_name, lock, parent,
};
use icesonde_reader::{FieldIds, format_problem};
use icesonde_spec::column_totals::TotalsByColumn;
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::{ManifestFile, read_manifest_list};
use icesonde_spec::metadata::{DRAFT_FORMAT_VERSION, TableMetadata};
use icesonde_spec::name_mapping;
use icesonde_spec::relocation::{is_moved, relocate};
use icesonde_spec::schema::Schema;
use icesonde_spec::snapshot::{RefType, Snapshot};
use icesonde_spec::value_kind::ValueKind;

use crate::columns::KnownColumns;
use crate::history::summary_totals;
use crate::manifest_cache::{FetchedManifest, ManifestCache, ManifestRead, check_not_truncated};
use crate::manifest_decoder::{ManifestDecoder, ManifestFetch, ManifestTask};
use crate::match_cache::MatchCache;
use crate::partitions::PartitionIndex;

/// How many files are read at once: enough to keep every connection and decoder busy, and few enough
/// to bound the bytes that wait.
pub const MANIFESTS_IN_FLIGHT: usize = 24;
/// How many manifest lists are cached. A list's weight is its number of manifests.
const LIST_CACHE_CAPACITY: Capacity = Capacity {
    entries: 64,
    weight: 200_000,
    always_kept: 2,
};

/// The remedy for a metadata file that is too large to open.
pub const METADATA_TOO_LARGE_REMEDY: &str = "Expire old snapshots with Spark or Trino, \
    or open an earlier, smaller metadata file from the same folder.";

/// The rows of a snapshot's manifest list, shared with the cache.
pub type ManifestList = Arc<[ManifestFile]>;

/// A manifest list as it was read from storage.
pub(crate) struct StoredList {
    pub rows: Vec<ManifestFile>,
    /// The file's size in bytes, or 0 for a version 1 snapshot that names its manifests itself.
    pub file_size: u64,
}

/// Why a snapshot's manifest list could not be read.
struct ListFailure {
    snapshot: SnapshotId,
    problem: Problem,
}

/// Where lists and manifests come from.
#[derive(Clone)]
pub enum ManifestSupply {
    /// The table reads its lists from storage, and has this decode its manifests.
    Decoder(Arc<dyn ManifestDecoder>),
    /// The table asks another worker for both.
    Shared(Arc<dyn MetadataSource>),
}

/// Another worker's copy of the same table, whose lists and manifests need not be fetched twice.
#[async_trait::async_trait]
pub trait MetadataSource: Send + Sync {
    /// Gives a snapshot's manifest list.
    async fn manifest_list(&self, snapshot: SnapshotId) -> Result<Vec<ManifestFile>>;

    /// Gives a manifest with the metrics of these columns, and with partition numbers of its own.
    async fn manifest(
        &self,
        snapshot: SnapshotId,
        file: ManifestFile,
        metrics_for: Vec<i32>,
    ) -> Result<Manifest>;
}

/// One version of a table's metadata, with the caches of what has been read for it.
pub struct Table {
    /// Where the table's files are read from.
    pub storage: Arc<dyn Storage>,
    /// Where the metadata file was opened, which is not the table's base folder.
    pub metadata_location: String,
    /// The metadata file's bytes as they were read, which may be gzip.
    pub metadata_bytes: Bytes,
    /// The parsed content of `file`.
    pub metadata: TableMetadata,
    /// The name and type of every field that the table has had.
    pub columns: KnownColumns,
    /// Whether the table was opened outside the folders that it records, so that [`Self::resolve`]
    /// relocates its paths.
    pub is_moved: bool,
    /// How the paths in the metadata are to be taken.
    pub paths: PathResolution,
    /// The manifests that have been read.
    pub manifest_cache: ManifestCache,
    /// Which entries the last row filter kept.
    pub(crate) match_cache: Mutex<MatchCache>,
    supply: ManifestSupply,
    lists: Mutex<Cache<SnapshotId, ManifestList>>,
    /// The failure of the last load, if its list could not be read.
    last_list_failure: Mutex<Option<ListFailure>>,
}

impl Table {
    /// Opens a table from the bytes of its metadata file at `location`, and reads nothing else.
    pub fn new(
        storage: Arc<dyn Storage>,
        supply: ManifestSupply,
        location: &str,
        paths: PathResolution,
        file: Bytes,
    ) -> Result<Self> {
        let mut metadata =
            TableMetadata::read(&file).map_err(|error| metadata_problem(location, error))?;
        metadata.resolve_relative_paths(parent(parent(location)));
        let columns = KnownColumns::new(&metadata);
        let is_moved = match &paths {
            PathResolution::MayHaveMoved(map) => {
                is_moved(&metadata, location, |path| map.apply(path))
            }
            PathResolution::Recorded | PathResolution::FromCatalog => false,
        };
        Ok(Self {
            manifest_cache: ManifestCache::new(PartitionIndex::new(&metadata, &columns)),
            is_moved,
            paths,
            metadata_location: location.to_owned(),
            lists: Mutex::new(Cache::new(LIST_CACHE_CAPACITY)),
            last_list_failure: Mutex::default(),
            match_cache: Mutex::default(),
            supply,
            storage,
            metadata_bytes: file,
            metadata,
            columns,
        })
    }

    /// Takes over the lists and the manifests that an earlier version of the table has read.
    pub fn reuse_caches(mut self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        let old = &earlier.metadata;
        let new = &self.metadata;
        let list_path = |metadata: &TableMetadata, id| {
            metadata
                .snapshot(id)
                .map(|snapshot| snapshot.manifest_list.clone())
        };
        for (id, list) in lock(&earlier.lists).iter() {
            if list_path(old, *id) == list_path(new, *id) {
                lock(&self.lists).put(*id, list.clone(), list.len());
            }
        }

        // Partitions are numbered by the specs and their columns' types, so those must not differ.
        if old.partition_specs == new.partition_specs && old.schemas == new.schemas {
            self.manifest_cache = earlier.manifest_cache.clone();
        }
        self
    }

    /// Returns the snapshot with this id, and fails if the table lacks it.
    pub fn snapshot(&self, id: SnapshotId) -> Result<&Snapshot> {
        self.metadata.snapshot(id).ok_or_else(|| {
            Problem::new(Cause::NotFound, format!("the table has no snapshot {id}"))
                .in_file(&self.metadata_location)
                .with_remedy("The snapshot may have expired. Pick another snapshot in History.")
        })
    }

    /// Returns the schema with this id, and fails if the table lacks it.
    pub fn schema(&self, id: i32) -> Result<&Schema> {
        self.metadata.schema(id).ok_or_else(|| {
            Problem::new(Cause::NotFound, format!("the table has no schema {id}"))
                .in_file(&self.metadata_location)
                .with_remedy("Pick another schema.")
        })
    }

    /// Returns how the columns of the table's data files get their ids. A name mapping that does
    /// not parse becomes a problem only for a file that needs it.
    pub fn field_ids(&self) -> FieldIds {
        let mapping = match self.metadata.properties.get(name_mapping::PROPERTY) {
            Some(json) => name_mapping::parse(json).map(Some),
            None => Ok(None),
        };
        let to_problem = |error| {
            format_problem(&self.metadata_location, error).with_remedy("Correct the property.")
        };
        FieldIds::Stored(mapping.map_err(to_problem))
    }

    /// Whether the table has a ref of this name that is not a branch.
    pub fn is_tag(&self, name: &str) -> bool {
        self.metadata
            .refs
            .get(name)
            .is_some_and(|snapshot_ref| snapshot_ref.ref_type == RefType::Tag)
    }

    /// Returns the snapshot id that a manifest means by `recorded`. A manifest has only a signed
    /// long for an id, so it records one past that range as negative.
    pub fn unsigned_snapshot_id(&self, recorded: SnapshotId) -> SnapshotId {
        if recorded >= 0 {
            return recorded;
        }
        let unsigned = recorded + (1 << 64);
        match self.metadata.snapshot(unsigned) {
            Some(_) => unsigned,
            None => recorded,
        }
    }

    /// Returns where a path that this snapshot, or the table, records can be read. It fails if the
    /// table has moved, and the path lies outside what was opened.
    pub fn resolve(&self, snapshot: Option<SnapshotId>, recorded: &str) -> Result<String> {
        if !self.is_moved {
            return Ok(recorded.to_owned());
        }
        // A path that the prefix map matches is left for the connection to map.
        if let PathResolution::MayHaveMoved(map) = &self.paths
            && map.mapped(recorded).is_some()
        {
            return Ok(recorded.to_owned());
        }

        let usual_metadata_path = format!(
            "{}/metadata/{}",
            self.metadata.location,
            file_name(&self.metadata_location)
        );
        let anchor = snapshot
            .or(self.metadata.current_snapshot_id)
            .and_then(|id| self.metadata.snapshot(id)?.relocation_anchor())
            .unwrap_or(&usual_metadata_path);
        relocate(recorded, anchor, parent(&self.metadata_location)).ok_or_else(|| {
            Problem::new(
                Cause::NotFound,
                "the table has moved, and this file is outside the folder that was opened",
            )
            .in_file(recorded)
            .with_remedy("Open a folder that contains both the table and this file.")
        })
    }

    /// Returns a snapshot's manifest list if it is in the cache, and reads nothing.
    pub fn cached_list(&self, snapshot: SnapshotId) -> Option<ManifestList> {
        lock(&self.lists).get(&snapshot).cloned()
    }

    /// Returns why the snapshot's list could not be read, if that is how the last load ended.
    pub fn list_problem(&self, snapshot: SnapshotId) -> Option<Problem> {
        match &*lock(&self.last_list_failure) {
            Some(failure) if failure.snapshot == snapshot => Some(failure.problem.clone()),
            _ => None,
        }
    }

    /// Records how a load's read of its list ended, in place of any earlier load's.
    pub(crate) fn set_list_problem(&self, snapshot: SnapshotId, problem: Option<Problem>) {
        *lock(&self.last_list_failure) = problem.map(|problem| ListFailure { snapshot, problem });
    }

    /// Returns a snapshot's manifest list, and reads it into the cache if it is not there.
    pub async fn manifest_list(&self, snapshot: SnapshotId) -> Result<ManifestList> {
        if let Some(list) = self.cached_list(snapshot) {
            return Ok(list);
        }
        let list = ManifestList::from(match &self.supply {
            ManifestSupply::Decoder(_) => self.read_list(self.snapshot(snapshot)?).await?.rows,
            ManifestSupply::Shared(source) => source.manifest_list(snapshot).await?,
        });
        lock(&self.lists).put(snapshot, list.clone(), list.len());
        Ok(list)
    }

    /// Reads a list from storage. It is not cached, so a walk through history displaces nothing.
    pub(crate) async fn read_list(&self, snapshot: &Snapshot) -> Result<StoredList> {
        if self.metadata.format_version >= DRAFT_FORMAT_VERSION {
            let detail =
                "the table has format version 4, which is a draft, so its manifests are not read";
            return Err(Problem::new(Cause::Unsupported, detail)
                .in_file(
                    snapshot
                        .manifest_list
                        .as_ref()
                        .unwrap_or(&self.metadata_location),
                )
                .with_remedy(
                    "History, schemas and snapshot summaries are still shown. For files, \
                     partitions and rows, use an engine that reads this version.",
                ));
        }

        let id = snapshot.snapshot_id;
        let Some(recorded) = &snapshot.manifest_list else {
            let Some(paths) = &snapshot.manifests else {
                let detail = format!("snapshot {id} lists no manifests");
                return Err(Problem::new(Cause::Corrupt, detail).in_file(&self.metadata_location));
            };
            let rows = paths.iter().map(|path| ManifestFile::from_path(path));
            return Ok(StoredList {
                rows: rows.collect(),
                file_size: 0,
            });
        };
        if snapshot.key_id.is_some() {
            let detail = "the manifest list is encrypted";
            return Err(Problem::new(Cause::Unsupported, detail).in_file(recorded));
        }

        let location = self.resolve(Some(id), recorded)?;
        let file = self.storage.read(&location).await?;
        let rows = read_manifest_list(&file).map_err(|error| format_problem(&location, error))?;

        // Nothing records a list's length, so only the summary can show that it was cut after its
        // header.
        if rows.is_empty()
            && let Some(files @ 1..) = summary_totals(snapshot).data_files
        {
            let detail = format!(
                "the manifest list is empty, although the snapshot summary counts {files} data \
                 files"
            );
            return Err(Problem::new(Cause::Truncated, detail).in_file(&location));
        }
        Ok(StoredList {
            rows,
            file_size: file.len() as u64,
        })
    }

    /// Returns a manifest with the metrics of these columns, and reads it into the cache if need
    /// be.
    pub async fn manifest_with_metrics(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
    ) -> Result<Arc<Manifest>> {
        let start_read = || self.start_read(snapshot, file, metrics_for);
        self.manifest_cache.get(file, metrics_for, start_read).await
    }

    /// Reads a manifest without the cache, and so with partition numbers of its own.
    pub async fn read_uncached_manifest(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
    ) -> Result<Manifest> {
        let FetchedManifest { location, manifest } =
            self.start_read(snapshot, file, metrics_for).await?;
        check_not_truncated(file, &manifest).map_err(|problem| problem.in_file(&location))?;
        Ok(manifest)
    }

    /// Has a decoder add up these columns' metrics over a manifest. Nothing is cached.
    pub(crate) async fn read_manifest_totals(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        fields: &[(i32, ValueKind)],
    ) -> Result<TotalsByColumn> {
        let ManifestSupply::Decoder(decoder) = &self.supply else {
            let detail = "only the worker that opened the table adds up its columns";
            return Err(Problem::new(Cause::Unsupported, detail));
        };
        let location = self.resolve(Some(snapshot), &file.manifest_path)?;
        let task = ManifestTask::for_totals(file, fields.to_vec());
        let manifest = decoder
            .decode(&location, &task, self.fetch_kind(file))
            .await?;
        check_not_truncated(file, &manifest).map_err(|problem| problem.in_file(&location))?;
        Ok(manifest.column_totals)
    }

    fn fetch_kind(&self, file: &ManifestFile) -> ManifestFetch {
        match self.manifest_cache.cached(file, &[]) {
            Some(_) => ManifestFetch::Repeat,
            None => ManifestFetch::First,
        }
    }

    /// Returns a read that borrows nothing, so that callers can share it.
    fn start_read(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
    ) -> ManifestRead {
        let fetch = self.fetch_kind(file);
        let supply = self.supply.clone();
        let location = self.resolve(Some(snapshot), &file.manifest_path);
        let file = file.clone();
        let metrics_for = metrics_for.to_vec();
        async move {
            let location = location?;
            let manifest = match supply {
                ManifestSupply::Decoder(decoder) => {
                    let task = ManifestTask::new(&file, metrics_for);
                    decoder.decode(&location, &task, fetch).await?
                }
                ManifestSupply::Shared(source) => {
                    source.manifest(snapshot, file, metrics_for).await?
                }
            };
            Ok(FetchedManifest { location, manifest })
        }
        .boxed()
    }
}

/// Returns the problem of a metadata file that does not open, with what the user can do about it.
fn metadata_problem(location: &str, error: icesonde_spec::Error) -> Problem {
    let problem = format_problem(location, error);
    match problem.cause {
        Cause::Truncated | Cause::Corrupt => problem
            .with_remedy("Check the path, or open an earlier metadata file from the same folder."),
        Cause::TooLarge => problem.with_remedy(METADATA_TOO_LARGE_REMEDY),
        _ => problem,
    }
}
