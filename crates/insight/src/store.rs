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

/// The most columns whose metrics a manifest keeps from earlier filters.
const EARLIER_METRICS_KEPT: usize = 4;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct ManifestTask {
    inherited: Inherited,
    metrics_for: Vec<i32>,
}

/// Fetches and decodes a manifest, possibly on another thread.
#[async_trait]
pub trait ManifestDecoder: Send + Sync {
    async fn decode(&self, location: &str, task: &ManifestTask) -> Result<Manifest>;
}

/// Decodes on the caller's thread.
pub struct InlineDecoder(pub Arc<dyn Storage>);

#[async_trait]
impl ManifestDecoder for InlineDecoder {
    async fn decode(&self, location: &str, task: &ManifestTask) -> Result<Manifest> {
        decode_manifest(location, &self.0.read(location).await?, task)
    }
}

/// The work of a helper.
pub fn decode_manifest(location: &str, file: &[u8], task: &ManifestTask) -> Result<Manifest> {
    Manifest::read(file, task.inherited, &task.metrics_for).map_err(|error| icesonde_scan::problem(location, error))
}

type Loading = BoxFuture<'static, Result<Arc<Manifest>>>;

/// Manifests by recorded path. Their `partition` column holds the ids of [`Self::partitions`].
#[derive(Clone)]
pub(crate) struct ManifestStore {
    decoder: Arc<dyn ManifestDecoder>,
    state: Arc<Mutex<State>>,
}

struct State {
    /// The outcome of the last read, unless that failed after one that did not.
    done: HashMap<String, Result<Arc<Manifest>>>,
    /// By path and the metrics wanted. Weak, so that a read stops when its last caller gives up.
    under_way: HashMap<(String, Vec<i32>), WeakShared<Loading>>,
    index: PartitionIndex,
    generation: u64,
}

impl ManifestStore {
    pub fn new(decoder: Arc<dyn ManifestDecoder>, index: PartitionIndex) -> Self {
        let state = State { done: HashMap::new(), under_way: HashMap::new(), index, generation: 0 };
        Self { decoder, state: Arc::new(Mutex::new(state)) }
    }

    pub fn peek(&self, path: &str) -> Option<Result<Arc<Manifest>>> {
        lock(&self.state).done.get(path).cloned()
    }

    pub fn ready(&self, file: &ManifestFile, metrics_for: &[i32]) -> Option<Arc<Manifest>> {
        self.peek(&file.manifest_path)?.ok().filter(|manifest| manifest.has_metrics(metrics_for))
    }

    pub fn partitions(&self) -> Partitions {
        lock(&self.state).index.partitions.clone()
    }

    /// Changes whenever a read finishes.
    pub fn generation(&self) -> u64 {
        lock(&self.state).generation
    }

    /// Joins a read that is under way, tries again one that failed, and reads again for metrics that it lacks.
    pub async fn get(
        &self,
        file: &ManifestFile,
        location: Result<String>,
        metrics_for: &[i32],
    ) -> Result<Arc<Manifest>> {
        if let Some(manifest) = self.ready(file, metrics_for) {
            return Ok(manifest);
        }
        let key = (file.manifest_path.clone(), metrics_for.to_vec());
        let under_way = lock(&self.state).under_way.get(&key).and_then(WeakShared::upgrade);
        let loading =
            under_way.unwrap_or_else(|| self.clone().read(file.clone(), location, key.1.clone()).boxed().shared());
        lock(&self.state).under_way.extend(loading.downgrade().map(|weak| (key, weak)));
        loading.await
    }

    async fn read(self, file: ManifestFile, location: Result<String>, metrics_for: Vec<i32>) -> Result<Arc<Manifest>> {
        let task = ManifestTask { inherited: (&file).into(), metrics_for };
        let decoded = self.decode(&file, location, &task).await;
        let earlier = self.ready(&file, &[]);
        let result = decoded.map(|mut manifest| {
            let columns =
                earlier.iter().filter(|earlier| earlier.len() == manifest.len()).flat_map(|earlier| &earlier.metrics);
            let others = columns.filter(|column| !task.metrics_for.contains(&column.field_id));
            manifest.metrics.extend(others.take(EARLIER_METRICS_KEPT).cloned().collect::<Vec<_>>());
            Arc::new(manifest)
        });
        let mut state = lock(&self.state);
        state.generation += 1;
        state.under_way.remove(&(file.manifest_path.clone(), task.metrics_for));
        if result.is_ok() || earlier.is_none() {
            state.done.insert(file.manifest_path, result.clone());
        }
        result
    }

    async fn decode(&self, file: &ManifestFile, location: Result<String>, task: &ManifestTask) -> Result<Manifest> {
        let location = location?;
        let mut manifest = self.decoder.decode(&location, task).await?;
        check_whole(file, &manifest).map_err(|problem| problem.in_file(&location))?;
        let spec_id = file.partition_spec_id.or(manifest.partition_spec_id).unwrap_or(0);
        lock(&self.state).index.adopt(&mut manifest, spec_id).map_err(|problem| problem.in_file(&location))?;
        Ok(manifest)
    }

    /// Over budget, keeps only the manifests in `wanted`.
    pub fn trim<'a>(&self, wanted: impl Iterator<Item = &'a ManifestFile>) {
        let mut state = lock(&self.state);
        if state.done.values().flatten().map(|manifest| manifest.memory_size()).sum::<usize>() > BUDGET_BYTES {
            let wanted: HashSet<_> = wanted.map(|file| &file.manifest_path).collect();
            state.done.retain(|path, _| wanted.contains(path));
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
