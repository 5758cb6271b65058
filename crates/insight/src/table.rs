//! An open table: its metadata, and the way to its manifest lists and manifests.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::FutureExt;
use icesonde_core::{Cause, Paths, Problem, Result, Storage, file_name, parent};
use icesonde_protocol::SnapshotId;
use icesonde_protocol::cell::{Cell, Link};
use icesonde_reader::{FieldIds, problem};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::{ManifestFile, read_manifest_list};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::name_mapping;
use icesonde_spec::relocation::{is_moved, relocate};
use icesonde_spec::schema::Schema;
use icesonde_spec::snapshot::{RefType, Snapshot};

use crate::columns::Columns;
use crate::history::stated;
use crate::lending::Borrower;
use crate::live::Judged;
use crate::lock;
use crate::partitions::PartitionIndex;
use crate::pruning::Pruner;
use crate::store::{ManifestDecoder, ManifestStore, ManifestTask, Reading, check_whole};

/// Enough to keep every connection and helper busy, and few enough to bound the bytes that wait.
pub(crate) const MANIFESTS_IN_FLIGHT: usize = 16;
/// The last two are kept whatever their length.
const LISTS_KEPT: usize = 64;
const LIST_ROWS_KEPT: usize = 200_000;

pub(crate) const PAST_LIMIT: &str =
    "Expire old snapshots with Spark or Trino, or open an earlier, smaller metadata file from the same folder.";

pub(crate) type ManifestList = Arc<[ManifestFile]>;

/// Where lists and manifests come from.
#[derive(Clone)]
pub(crate) enum Supply {
    Own(Arc<dyn ManifestDecoder>),
    Borrowed(Borrower),
}

pub(crate) struct Table {
    pub storage: Arc<dyn Storage>,
    /// Of the metadata file.
    pub location: String,
    pub file: Bytes,
    pub metadata: TableMetadata,
    pub columns: Columns,
    pub is_moved: bool,
    pub paths: Paths,
    pub store: ManifestStore,
    pub judged: Mutex<Judged>,
    supply: Supply,
    /// Most recently used first.
    lists: Mutex<VecDeque<(SnapshotId, ManifestList)>>,
    /// Of the last load, if its list could not be read.
    pub unread_list: Mutex<Option<(SnapshotId, Problem)>>,
}

impl Table {
    pub fn new(storage: Arc<dyn Storage>, supply: Supply, location: &str, paths: Paths, file: Bytes) -> Result<Self> {
        let metadata = TableMetadata::read(&file).map_err(|error| match problem(location, error) {
            damaged @ Problem { cause: Cause::Cut | Cause::Corrupt, .. } => {
                damaged.remedy("Check the path, or open an earlier metadata file from the same folder.")
            }
            large @ Problem { cause: Cause::TooLarge, .. } => large.remedy(PAST_LIMIT),
            other => other,
        })?;
        let columns = Columns::new(&metadata);
        Ok(Self {
            store: ManifestStore::new(PartitionIndex::new(&metadata, &columns)),
            is_moved: matches!(&paths, Paths::MayHaveMoved(map) if is_moved(&metadata, location, |path| map.apply(path))),
            paths,
            location: location.to_owned(),
            lists: Mutex::default(),
            unread_list: Mutex::default(),
            judged: Mutex::default(),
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
        let list_of = |metadata: &TableMetadata, id| metadata.snapshot(id).map(|one| one.manifest_list.clone());
        let lists =
            lock(&earlier.lists).iter().filter(|(id, _)| list_of(old, *id) == list_of(new, *id)).cloned().collect();
        let is_alike = old.partition_specs == new.partition_specs && old.schemas == new.schemas;
        Self { store: if is_alike { earlier.store.clone() } else { self.store }, lists: Mutex::new(lists), ..self }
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
        let mapping = self.metadata.properties.get(name_mapping::PROPERTY).map(|json| name_mapping::parse(json));
        FieldIds::Own(
            mapping.transpose().map_err(|error| problem(&self.location, error).remedy("Correct the property.")),
        )
    }

    pub fn is_tag(&self, name: &str) -> bool {
        self.metadata.refs.get(name).is_some_and(|one| one.ref_type == RefType::Tag)
    }

    /// A link if the snapshot is still there, and else just its id.
    pub fn snapshot_cell(&self, id: Option<SnapshotId>) -> Cell {
        Cell::or_missing(id.map(|id| self.unwrapped(id)), |id| match self.metadata.snapshot(id) {
            Some(_) => Cell::Link(id.to_string(), Link::Snapshot(id)),
            None => Cell::Expired(id),
        })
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
        if !self.is_moved || matches!(&self.paths, Paths::MayHaveMoved(map) if map.mapped(recorded).is_some()) {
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

    pub fn list_problem(&self, snapshot: SnapshotId) -> Option<Problem> {
        lock(&self.unread_list).clone().filter(|(own, _)| *own == snapshot).map(|(_, problem)| problem)
    }

    pub async fn manifest_list(&self, snapshot: SnapshotId) -> Result<ManifestList> {
        if let Some(list) = self.cached_list(snapshot) {
            return Ok(list);
        }
        let list = ManifestList::from(match &self.supply {
            Supply::Own(_) => self.read_list(self.snapshot(snapshot)?).await?.0,
            Supply::Borrowed(borrower) => borrower.list(snapshot).await?,
        });
        let mut lists = lock(&self.lists);
        lists.push_front((snapshot, list.clone()));
        lists.truncate(LISTS_KEPT);
        while lists.len() > 2 && lists.iter().map(|(_, list)| list.len()).sum::<usize>() > LIST_ROWS_KEPT {
            lists.pop_back();
        }
        Ok(list)
    }

    /// With its file's size. It is not kept, so a walk through history displaces nothing.
    pub async fn read_list(&self, snapshot: &Snapshot) -> Result<(Vec<ManifestFile>, u64)> {
        let id = snapshot.snapshot_id;
        let Some(recorded) = &snapshot.manifest_list else {
            let neither =
                || Problem::new(Cause::Corrupt, format!("snapshot {id} names no manifests")).in_file(&self.location);
            let named = snapshot.manifests.as_ref().ok_or_else(neither)?;
            return Ok((named.iter().map(|path| ManifestFile::from_path(path)).collect(), 0));
        };
        if snapshot.key_id.is_some() {
            return Err(Problem::new(Cause::Unsupported, "the manifest list is encrypted").in_file(recorded));
        }
        let location = self.resolve(Some(id), recorded)?;
        let file = self.storage.read(&location).await?;
        let list = read_manifest_list(&file).map_err(|error| problem(&location, error))?;
        // Nothing records a list's length, so only the summary can show that it was cut after its header.
        match stated(snapshot).data_files {
            Some(files @ 1..) if list.is_empty() => {
                let detail = format!("it lists no manifests, though the commit counts {files} data files");
                Err(Problem::new(Cause::Cut, detail).in_file(&location))
            }
            _ => Ok((list, file.len() as u64)),
        }
    }

    pub async fn manifest(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        pruner: Option<&Pruner>,
    ) -> Result<Arc<Manifest>> {
        self.manifest_with(snapshot, file, Pruner::metrics_for(pruner, file)).await
    }

    pub async fn manifest_with(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
    ) -> Result<Arc<Manifest>> {
        self.store.get(file, metrics_for, |is_repeat| self.reading(snapshot, file, metrics_for, is_repeat)).await
    }

    /// Past the store, and so with partition numbers of its own.
    pub async fn unkept_manifest(
        &self,
        snapshot: SnapshotId,
        file: &ManifestFile,
        metrics_for: &[i32],
    ) -> Result<Manifest> {
        let is_repeat = self.store.ready(file, &[]).is_some();
        let (location, manifest) = self.reading(snapshot, file, metrics_for, is_repeat).await?;
        check_whole(file, &manifest).map(|()| manifest).map_err(|problem| problem.in_file(&location))
    }

    fn reading(&self, snapshot: SnapshotId, file: &ManifestFile, metrics_for: &[i32], is_repeat: bool) -> Reading {
        let (supply, location) = (self.supply.clone(), self.resolve(Some(snapshot), &file.manifest_path));
        let (file, metrics_for) = (file.clone(), metrics_for.to_vec());
        async move {
            let location = location?;
            let manifest = match supply {
                Supply::Own(decoder) => {
                    decoder.decode(&location, &ManifestTask::new(&file, metrics_for), is_repeat).await?
                }
                Supply::Borrowed(borrower) => borrower.manifest(snapshot, file, metrics_for).await?,
            };
            Ok((location, manifest))
        }
        .boxed()
    }
}
