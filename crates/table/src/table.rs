//! An open table: its metadata, and the way to its manifest lists and manifests.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::FutureExt;
use icesonde_core::cache::{Cache, Capacity};
use icesonde_core::{
    Cause, PathResolution, Problem, Result, SnapshotId, Storage, file_name, lock, parent,
};
use icesonde_reader::{FieldIds, problem};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::{ManifestFile, read_manifest_list};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::name_mapping;
use icesonde_spec::relocation::{is_moved, relocate};
use icesonde_spec::schema::Schema;
use icesonde_spec::snapshot::{RefType, Snapshot};

use crate::columns::KnownColumns;
use crate::history::stated;
use crate::manifest_cache::{ManifestCache, ManifestRead, check_not_truncated};
use crate::manifest_decoder::{ManifestDecoder, ManifestTask};
use crate::match_cache::MatchCache;
use crate::partitions::PartitionIndex;

/// Enough to keep every connection and helper busy, and few enough to bound the bytes that wait.
pub const MANIFESTS_IN_FLIGHT: usize = 16;
/// A list weighs as many as its manifests.
const LIST_CACHE_CAPACITY: Capacity = Capacity {
    entries: 64,
    weight: 200_000,
    always_kept: 2,
};

pub const PAST_LIMIT: &str = "Expire old snapshots with Spark or Trino, or open an earlier, smaller metadata file from the same folder.";

pub type ManifestList = Arc<[ManifestFile]>;

/// Where lists and manifests come from.
#[derive(Clone)]
pub enum ManifestSupply {
    Own(Arc<dyn ManifestDecoder>),
    Borrowed(Arc<dyn MetadataSource>),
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

pub struct Table {
    pub storage: Arc<dyn Storage>,
    /// Of the metadata file.
    pub location: String,
    pub file: Bytes,
    pub metadata: TableMetadata,
    pub columns: KnownColumns,
    pub is_moved: bool,
    pub paths: PathResolution,
    pub store: ManifestCache,
    pub match_cache: Mutex<MatchCache>,
    supply: ManifestSupply,
    lists: Mutex<Cache<SnapshotId, ManifestList>>,
    /// Of the last load, if its list could not be read.
    pub last_list_failure: Mutex<Option<(SnapshotId, Problem)>>,
}

impl Table {
    pub fn new(
        storage: Arc<dyn Storage>,
        supply: ManifestSupply,
        location: &str,
        paths: PathResolution,
        file: Bytes,
    ) -> Result<Self> {
        let metadata =
            TableMetadata::read(&file).map_err(|error| match problem(location, error) {
                damaged @ Problem {
                    cause: Cause::Truncated | Cause::Corrupt,
                    ..
                } => damaged.remedy(
                    "Check the path, or open an earlier metadata file from the same folder.",
                ),
                large @ Problem {
                    cause: Cause::TooLarge,
                    ..
                } => large.remedy(PAST_LIMIT),
                other => other,
            })?;
        let columns = KnownColumns::new(&metadata);
        Ok(Self {
            store: ManifestCache::new(PartitionIndex::new(&metadata, &columns)),
            is_moved: matches!(&paths, PathResolution::MayHaveMoved(map) if is_moved(&metadata, location, |path| map.apply(path))),
            paths,
            location: location.to_owned(),
            lists: Mutex::new(Cache::new(LIST_CACHE_CAPACITY)),
            last_list_failure: Mutex::default(),
            match_cache: Mutex::default(),
            supply,
            storage,
            file,
            metadata,
            columns,
        })
    }

    /// Takes over what an earlier version has read. Partitions are numbered by the specs and their columns' types.
    pub fn after(self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        let (old, new) = (&earlier.metadata, &self.metadata);
        let list_of = |metadata: &TableMetadata, id| {
            metadata.snapshot(id).map(|one| one.manifest_list.clone())
        };
        for (id, list) in lock(&earlier.lists).iter() {
            if list_of(old, *id) == list_of(new, *id) {
                lock(&self.lists).put(*id, list.clone(), list.len());
            }
        }
        let is_alike = old.partition_specs == new.partition_specs && old.schemas == new.schemas;
        Self {
            store: if is_alike {
                earlier.store.clone()
            } else {
                self.store
            },
            ..self
        }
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

    pub fn field_ids(&self) -> FieldIds {
        let mapping = self
            .metadata
            .properties
            .get(name_mapping::PROPERTY)
            .map(|json| name_mapping::parse(json));
        FieldIds::Own(
            mapping
                .transpose()
                .map_err(|error| problem(&self.location, error).remedy("Correct the property.")),
        )
    }

    pub fn is_tag(&self, name: &str) -> bool {
        self.metadata
            .refs
            .get(name)
            .is_some_and(|one| one.ref_type == RefType::Tag)
    }

    /// A manifest has only a signed long for an id, so it records one past that range as negative.
    pub fn unwrapped(&self, recorded: SnapshotId) -> SnapshotId {
        recorded
            .checked_add(1 << 64)
            .filter(|id| recorded < 0 && self.metadata.snapshot(*id).is_some())
            .unwrap_or(recorded)
    }

    /// Where a path that this snapshot, or the table, records can be read.
    pub fn resolve(&self, snapshot: Option<SnapshotId>, recorded: &str) -> Result<String> {
        if !self.is_moved
            || matches!(&self.paths, PathResolution::MayHaveMoved(map) if map.mapped(recorded).is_some())
        {
            return Ok(recorded.to_owned());
        }
        let anchor = snapshot
            .or(self.metadata.current_snapshot_id)
            .and_then(|id| self.metadata.snapshot(id)?.anchor());
        let usual = format!(
            "{}/metadata/{}",
            self.metadata.location,
            file_name(&self.location)
        );
        relocate(recorded, anchor.unwrap_or(&usual), parent(&self.location)).ok_or_else(|| {
            Problem::new(
                Cause::NotFound,
                "the table has moved, and this file lies outside what was opened",
            )
            .in_file(recorded)
            .remedy("Open a folder that holds both the table and this file.")
        })
    }

    pub fn cached_list(&self, snapshot: SnapshotId) -> Option<ManifestList> {
        lock(&self.lists).get(&snapshot).cloned()
    }

    pub fn list_problem(&self, snapshot: SnapshotId) -> Option<Problem> {
        lock(&self.last_list_failure)
            .clone()
            .filter(|(own, _)| *own == snapshot)
            .map(|(_, problem)| problem)
    }

    pub async fn manifest_list(&self, snapshot: SnapshotId) -> Result<ManifestList> {
        if let Some(list) = self.cached_list(snapshot) {
            return Ok(list);
        }
        let list = ManifestList::from(match &self.supply {
            ManifestSupply::Own(_) => self.read_list(self.snapshot(snapshot)?).await?.0,
            ManifestSupply::Borrowed(source) => source.manifest_list(snapshot).await?,
        });
        lock(&self.lists).put(snapshot, list.clone(), list.len());
        Ok(list)
    }

    /// With its file's size. It is not kept, so a walk through history displaces nothing.
    pub(crate) async fn read_list(&self, snapshot: &Snapshot) -> Result<(Vec<ManifestFile>, u64)> {
        let id = snapshot.snapshot_id;
        let Some(recorded) = &snapshot.manifest_list else {
            let neither = || {
                Problem::new(Cause::Corrupt, format!("snapshot {id} names no manifests"))
                    .in_file(&self.location)
            };
            let named = snapshot.manifests.as_ref().ok_or_else(neither)?;
            return Ok((
                named
                    .iter()
                    .map(|path| ManifestFile::from_path(path))
                    .collect(),
                0,
            ));
        };
        if snapshot.key_id.is_some() {
            return Err(
                Problem::new(Cause::Unsupported, "the manifest list is encrypted")
                    .in_file(recorded),
            );
        }
        let location = self.resolve(Some(id), recorded)?;
        let file = self.storage.read(&location).await?;
        let list = read_manifest_list(&file).map_err(|error| problem(&location, error))?;
        // Nothing records a list's length, so only the summary can show that it was cut after its header.
        match stated(snapshot).data_files {
            Some(files @ 1..) if list.is_empty() => {
                let detail =
                    format!("it lists no manifests, though the commit counts {files} data files");
                Err(Problem::new(Cause::Truncated, detail).in_file(&location))
            }
            _ => Ok((list, file.len() as u64)),
        }
    }

    pub async fn manifest_with(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
    ) -> Result<Arc<Manifest>> {
        self.store
            .get(file, metrics_for, |is_repeat| {
                self.start_read(snapshot, file, metrics_for, is_repeat)
            })
            .await
    }

    /// Past the store, and so with partition numbers of its own.
    pub async fn unkept_manifest(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
    ) -> Result<Manifest> {
        let is_repeat = self.store.ready(file, &[]).is_some();
        let (location, manifest) = self
            .start_read(snapshot, file, metrics_for, is_repeat)
            .await?;
        check_not_truncated(file, &manifest)
            .map(|()| manifest)
            .map_err(|problem| problem.in_file(&location))
    }

    fn start_read(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
        is_repeat: bool,
    ) -> ManifestRead {
        let (supply, location) = (
            self.supply.clone(),
            self.resolve(Some(snapshot), &file.manifest_path),
        );
        let (file, metrics_for) = (file.clone(), metrics_for.to_vec());
        async move {
            let location = location?;
            let manifest = match supply {
                ManifestSupply::Own(decoder) => {
                    decoder
                        .decode(&location, &ManifestTask::new(&file, metrics_for), is_repeat)
                        .await?
                }
                ManifestSupply::Borrowed(source) => {
                    source.manifest(snapshot, file, metrics_for).await?
                }
            };
            Ok((location, manifest))
        }
        .boxed()
    }
}
