//! The manifest store. Manifests never change, so each is decoded once and shared by every snapshot that lists it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};
use icesonde_core::{Cause, Problem, Result, lock};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::ManifestFile;

pub use crate::manifest_decoder::{InlineDecoder, ManifestDecoder, ManifestTask, decode_manifest};
use crate::partitions::{PartitionIndex, Partitions};

/// Past this, manifests that the last two loads did not want are let go.
const BUDGET_BYTES: usize = 384 << 20;

/// The most columns whose metrics a manifest keeps from earlier filters.
const MAX_EARLIER_METRICS: usize = 4;

/// A manifest as it was decoded, and from where.
pub type ManifestRead = BoxFuture<'static, Result<(String, Manifest)>>;
type SharedRead = BoxFuture<'static, Result<Arc<Manifest>>>;

/// Manifests by recorded path. Their `partition` column holds the ids of [`Self::partitions`].
#[derive(Clone)]
pub struct ManifestCache {
    state: Arc<Mutex<CacheState>>,
}

struct CacheState {
    /// The outcome of the last read, unless that failed after one that did not.
    finished: HashMap<String, Result<Arc<Manifest>>>,
    /// By path and the metrics wanted. Weak, so that a read stops when its last caller gives up.
    in_flight: HashMap<(String, Vec<i32>), WeakShared<SharedRead>>,
    /// The paths of the last two loads, the later one first.
    recent_loads: [HashSet<String>; 2],
    index: PartitionIndex,
    generation: u64,
}

impl ManifestCache {
    pub(crate) fn new(index: PartitionIndex) -> Self {
        let state = CacheState {
            finished: HashMap::new(),
            in_flight: HashMap::new(),
            recent_loads: Default::default(),
            index,
            generation: 0,
        };
        Self {
            state: Arc::new(Mutex::new(state)),
        }
    }

    pub fn peek(&self, path: &str) -> Option<Result<Arc<Manifest>>> {
        lock(&self.state).finished.get(path).cloned()
    }

    pub fn ready(&self, file: &ManifestFile, metrics_for: &[i32]) -> Option<Arc<Manifest>> {
        self.peek(&file.manifest_path)?
            .ok()
            .filter(|manifest| manifest.has_metrics(metrics_for))
    }

    pub fn partitions(&self) -> Partitions {
        lock(&self.state).index.partitions.clone()
    }

    /// Changes whenever a read finishes, or manifests are let go.
    pub fn generation(&self) -> u64 {
        lock(&self.state).generation
    }

    /// Joins a read that is under way, tries again one that failed, and reads again for metrics that it lacks.
    /// `read` is told whether it is that last kind.
    pub(crate) async fn get(
        &self,
        file: &ManifestFile,
        metrics_for: &[i32],
        read: impl FnOnce(bool) -> ManifestRead,
    ) -> Result<Arc<Manifest>> {
        if let Some(manifest) = self.ready(file, metrics_for) {
            return Ok(manifest);
        }
        let key = (file.manifest_path.clone(), metrics_for.to_vec());
        let in_flight = lock(&self.state)
            .in_flight
            .get(&key)
            .and_then(WeakShared::upgrade);
        let start = || {
            self.clone().finish_read(
                file.clone(),
                key.1.clone(),
                read(self.ready(file, &[]).is_some()),
            )
        };
        let loading = in_flight.unwrap_or_else(|| start().boxed().shared());
        lock(&self.state)
            .in_flight
            .extend(loading.downgrade().map(|weak| (key, weak)));
        loading.await
    }

    async fn finish_read(
        self,
        file: ManifestFile,
        metrics_for: Vec<i32>,
        reading: ManifestRead,
    ) -> Result<Arc<Manifest>> {
        let decoded = reading.await.and_then(|(location, mut manifest)| {
            self.register_partitions(&file, &mut manifest)
                .map(|()| manifest)
                .map_err(|problem| problem.in_file(&location))
        });
        let earlier = self.ready(&file, &[]);
        let result = decoded.map(|mut manifest| {
            let columns = earlier
                .iter()
                .filter(|earlier| earlier.len() == manifest.len())
                .flat_map(|earlier| &earlier.metrics);
            let others = columns.filter(|column| !metrics_for.contains(&column.field_id));
            manifest.metrics.extend(
                others
                    .take(MAX_EARLIER_METRICS)
                    .cloned()
                    .collect::<Vec<_>>(),
            );
            Arc::new(manifest)
        });
        let mut state = lock(&self.state);
        state.generation += 1;
        state
            .in_flight
            .remove(&(file.manifest_path.clone(), metrics_for));
        if result.is_ok() || earlier.is_none() {
            state.finished.insert(file.manifest_path, result.clone());
        }
        result
    }

    fn register_partitions(&self, file: &ManifestFile, manifest: &mut Manifest) -> Result<()> {
        check_not_truncated(file, manifest)?;
        let spec_id = file
            .partition_spec_id
            .or(manifest.partition_spec_id)
            .unwrap_or(0);
        lock(&self.state).index.register(manifest, spec_id)
    }

    /// For the start of a load.
    pub(crate) fn begin_load(&self, files: &[&ManifestFile]) {
        let mut state = lock(&self.state);
        state.recent_loads.swap(0, 1);
        state.recent_loads[0] = files
            .iter()
            .map(|file| file.manifest_path.clone())
            .collect();
        drop(state);
        self.trim(&[]);
    }

    /// Like [`Self::begin_load`], and lets all others go.
    pub(crate) fn begin_partial_load(&self, files: &[&ManifestFile]) {
        self.begin_load(files);
        let mut state = lock(&self.state);
        state.recent_loads[1].clear();
        state.evict(&[]);
    }

    /// Over budget, keeps only the manifests that are held or `wanted`.
    pub fn trim(&self, wanted: &[ManifestFile]) {
        let mut state = lock(&self.state);
        if state
            .finished
            .values()
            .flatten()
            .map(|manifest| manifest.memory_size())
            .sum::<usize>()
            > BUDGET_BYTES
        {
            state.evict(wanted);
        }
    }
}

impl CacheState {
    fn evict(&mut self, wanted: &[ManifestFile]) {
        let (wanted, before): (HashSet<_>, _) = (
            wanted.iter().map(|file| &file.manifest_path).collect(),
            self.finished.len(),
        );
        self.finished.retain(|path, _| {
            wanted.contains(path)
                || self
                    .recent_loads
                    .iter()
                    .any(|recent_loads| recent_loads.contains(path))
        });
        self.generation += u64::from(self.finished.len() < before);
    }
}

/// An Avro file that was cut between two blocks still decodes. A wrong recorded length alone does no harm.
pub(crate) fn check_not_truncated(file: &ManifestFile, manifest: &Manifest) -> Result<()> {
    let Some(recorded) = file
        .manifest_length
        .filter(|recorded| manifest.length < *recorded)
    else {
        return Ok(());
    };
    let entries = manifest.len() as u64;
    if file
        .entry_count()
        .map_or(entries == 0, |listed| entries < listed)
    {
        let detail = format!(
            "it has {} of its {recorded} recorded bytes, and entries are missing",
            manifest.length
        );
        return Err(Problem::new(Cause::Truncated, detail));
    }
    Ok(())
}
