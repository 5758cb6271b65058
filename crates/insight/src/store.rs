//! The manifest store. Manifests never change, so each is decoded once and shared by every snapshot that lists it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};
use icesonde_format::manifest::{Inherited, Manifest};
use icesonde_format::manifest_list::ManifestFile;
use icesonde_storage::{Cause, Problem, Result, Storage};

use crate::lock;
use crate::partitions::{PartitionIndex, Partitions};

/// Past this, manifests that only older snapshots use are let go.
const BUDGET_BYTES: usize = 384 << 20;

/// Fetches and decodes a manifest, possibly on another thread.
#[async_trait]
pub trait ManifestDecoder: Send + Sync {
    async fn decode(&self, location: &str, inherited: Inherited) -> Result<Manifest>;
}

/// Decodes on the caller's thread.
pub struct InlineDecoder(pub Arc<dyn Storage>);

#[async_trait]
impl ManifestDecoder for InlineDecoder {
    async fn decode(&self, location: &str, inherited: Inherited) -> Result<Manifest> {
        decode_manifest(location, &self.0.read(location).await?, inherited)
    }
}

/// The work of a helper.
pub fn decode_manifest(location: &str, file: &[u8], inherited: Inherited) -> Result<Manifest> {
    Manifest::read(file, inherited).map_err(|error| icesonde_scan::problem(location, error))
}

type Loading = BoxFuture<'static, Result<Arc<Manifest>>>;

enum Slot {
    /// Weak, so that the read stops when the last caller gives up.
    Loading(WeakShared<Loading>),
    Ready(Arc<Manifest>),
    Failed(Problem),
}

/// Manifests by recorded path. Their `partition` column holds the ids of [`Self::partitions`].
#[derive(Clone)]
pub(crate) struct ManifestStore {
    decoder: Arc<dyn ManifestDecoder>,
    state: Arc<Mutex<State>>,
}

struct State {
    slots: HashMap<String, Slot>,
    index: PartitionIndex,
    generation: u64,
}

impl ManifestStore {
    pub fn new(decoder: Arc<dyn ManifestDecoder>, index: PartitionIndex) -> Self {
        Self { decoder, state: Arc::new(Mutex::new(State { slots: HashMap::new(), index, generation: 0 })) }
    }

    /// The outcome of the last finished read.
    pub fn peek(&self, path: &str) -> Option<Result<Arc<Manifest>>> {
        match lock(&self.state).slots.get(path)? {
            Slot::Loading(_) => None,
            Slot::Ready(manifest) => Some(Ok(manifest.clone())),
            Slot::Failed(problem) => Some(Err(problem.clone())),
        }
    }

    pub fn has(&self, file: &ManifestFile) -> bool {
        matches!(lock(&self.state).slots.get(&file.manifest_path), Some(Slot::Ready(_)))
    }

    pub fn partitions(&self) -> Partitions {
        lock(&self.state).index.partitions.clone()
    }

    /// Changes whenever a read finishes.
    pub fn generation(&self) -> u64 {
        lock(&self.state).generation
    }

    /// Joins a read that is under way, and tries again one that failed.
    pub async fn get(&self, file: &ManifestFile, location: Result<String>) -> Result<Arc<Manifest>> {
        let loading = {
            let mut state = lock(&self.state);
            let under_way = match state.slots.get(&file.manifest_path) {
                Some(Slot::Ready(manifest)) => return Ok(manifest.clone()),
                Some(Slot::Loading(weak)) => weak.upgrade(),
                _ => None,
            };
            under_way.unwrap_or_else(|| {
                let loading = self.clone().read(file.clone(), location).boxed().shared();
                state.slots.extend(loading.downgrade().map(|weak| (file.manifest_path.clone(), Slot::Loading(weak))));
                loading
            })
        };
        loading.await
    }

    async fn read(self, file: ManifestFile, location: Result<String>) -> Result<Arc<Manifest>> {
        let result = self.decode(&file, location).await;
        let mut state = lock(&self.state);
        state.generation += 1;
        state.slots.insert(file.manifest_path, result.clone().map_or_else(Slot::Failed, Slot::Ready));
        result
    }

    async fn decode(&self, file: &ManifestFile, location: Result<String>) -> Result<Arc<Manifest>> {
        let location = location?;
        let mut manifest = self.decoder.decode(&location, file.into()).await?;
        check_whole(file, &manifest).map_err(|problem| problem.in_file(&location))?;
        let spec_id = file.partition_spec_id.or(manifest.partition_spec_id).unwrap_or(0);
        lock(&self.state).index.adopt(&mut manifest, spec_id).map_err(|problem| problem.in_file(&location))?;
        Ok(Arc::new(manifest))
    }

    /// Over budget, keeps only the manifests in `wanted`.
    pub fn trim<'a>(&self, wanted: impl Iterator<Item = &'a ManifestFile>) {
        let mut state = lock(&self.state);
        let size = |slot: &Slot| if let Slot::Ready(manifest) = slot { manifest.memory_size() } else { 0 };
        if state.slots.values().map(size).sum::<usize>() > BUDGET_BYTES {
            let wanted: HashSet<_> = wanted.map(|file| &file.manifest_path).collect();
            state.slots.retain(|path, slot| wanted.contains(path) || matches!(slot, Slot::Loading(_)));
        }
    }
}

/// An Avro file that was cut between two blocks still decodes. A wrong recorded length alone does no harm.
fn check_whole(file: &ManifestFile, manifest: &Manifest) -> Result<()> {
    let Some(recorded) = file.manifest_length.filter(|recorded| manifest.length < *recorded) else { return Ok(()) };
    let entries = manifest.len() as u64;
    if file.entry_count().map_or(entries == 0, |listed| entries < listed) {
        let detail = format!("it has {} of its {recorded} recorded bytes, and entries are missing", manifest.length);
        return Err(Problem::new(Cause::Cut, detail));
    }
    Ok(())
}
