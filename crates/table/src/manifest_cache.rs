//! The cache of decoded manifests.
//!
//! Manifests never change, so each is decoded once and shared by every snapshot that lists it.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};
use hashbrown::{HashMap, HashSet};
use icesonde_core::{Cause, Problem, Result, lock};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::ManifestFile;

use crate::partitions::{PartitionIndex, Partitions};

/// Past this much memory, manifests that the last two loads did not want are evicted.
const BUDGET_BYTES: usize = 384 << 20;

/// The most columns whose metrics a manifest keeps from earlier filters.
const MAX_EARLIER_METRICS: usize = 4;

/// A manifest as its decoder gave it, with partition numbers of its own.
pub(crate) struct FetchedManifest {
    /// Where it was read, which for a moved table is not its recorded path.
    pub location: String,
    pub manifest: Manifest,
}

/// A read of one manifest, which starts when it is first polled.
pub(crate) type ManifestRead = BoxFuture<'static, Result<FetchedManifest>>;
type SharedRead = BoxFuture<'static, Result<Arc<Manifest>>>;

/// What makes two reads the same, so that the second can join the first.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ManifestReadKey {
    path: String,
    metrics_for: Vec<i32>,
}

/// Decoded manifests by recorded path. Their `partition` column holds the ids of
/// [`Self::partitions`]. A clone shares its content.
#[derive(Clone)]
pub struct ManifestCache {
    state: Arc<Mutex<CacheState>>,
}

struct CacheState {
    /// The outcome of each path's last read, unless that failed after one that did not.
    finished: HashMap<String, Result<Arc<Manifest>>>,
    /// The reads that have not finished. They are weak, so that one stops when its last caller
    /// gives up.
    in_flight: HashMap<ManifestReadKey, WeakShared<SharedRead>>,
    /// The paths of the last two loads, the later one first.
    recent_loads: [HashSet<String>; 2],
    index: PartitionIndex,
    generation: u64,
}

impl ManifestCache {
    /// Makes an empty cache, whose manifests' partitions `index` will number.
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

    /// Returns the outcome of reading this path, or `None` if no read has finished or it was
    /// evicted.
    pub fn peek(&self, path: &str) -> Option<Result<Arc<Manifest>>> {
        lock(&self.state).finished.get(path).cloned()
    }

    /// Returns the manifest if it is cached with the metrics of all these columns.
    pub fn cached(&self, file: &ManifestFile, metrics_for: &[i32]) -> Option<Arc<Manifest>> {
        self.peek(&file.manifest_path)?
            .ok()
            .filter(|manifest| manifest.has_metrics(metrics_for))
    }

    /// Returns the partitions of every manifest that has been read so far.
    pub fn partitions(&self) -> Partitions {
        lock(&self.state).index.partitions.clone()
    }

    /// Returns a number that grows whenever a read finishes, or manifests are evicted.
    pub fn generation(&self) -> u64 {
        lock(&self.state).generation
    }

    /// Returns a manifest with these metrics, and calls `start_read` unless it is cached or on its
    /// way. So a read that failed is tried again, and so is one that lacked some of the metrics.
    pub(crate) async fn get(
        &self,
        file: &ManifestFile,
        metrics_for: &[i32],
        start_read: impl FnOnce() -> ManifestRead,
    ) -> Result<Arc<Manifest>> {
        if let Some(manifest) = self.cached(file, metrics_for) {
            return Ok(manifest);
        }

        let key = ManifestReadKey {
            path: file.manifest_path.clone(),
            metrics_for: metrics_for.to_vec(),
        };
        let in_flight = lock(&self.state)
            .in_flight
            .get(&key)
            .and_then(WeakShared::upgrade);
        let read = match in_flight {
            Some(read) => read,
            None => {
                let read = self
                    .clone()
                    .finish_read(file.clone(), key.clone(), start_read());
                read.boxed().shared()
            }
        };
        if let Some(weak) = read.downgrade() {
            lock(&self.state).in_flight.insert(key, weak);
        }
        read.await
    }

    /// Waits for a read, and stores its outcome.
    async fn finish_read(
        self,
        file: ManifestFile,
        key: ManifestReadKey,
        read: ManifestRead,
    ) -> Result<Arc<Manifest>> {
        let registered = read
            .await
            .and_then(|fetched| self.register_partitions(&file, fetched));
        let earlier = self.cached(&file, &[]);
        let result = registered.map(|mut manifest| {
            if let Some(earlier) = &earlier {
                keep_earlier_metrics(&mut manifest, earlier, &key.metrics_for);
            }
            Arc::new(manifest)
        });

        let mut state = lock(&self.state);
        state.generation += 1;
        state.in_flight.remove(&key);
        if result.is_ok() || earlier.is_none() {
            state.finished.insert(key.path, result.clone());
        }
        result
    }

    /// Checks that the manifest is whole, and gives its partitions the table's ids.
    fn register_partitions(
        &self,
        file: &ManifestFile,
        fetched: FetchedManifest,
    ) -> Result<Manifest> {
        let FetchedManifest {
            location,
            mut manifest,
        } = fetched;
        let in_file = |problem: Problem| problem.in_file(&location);
        check_not_truncated(file, &manifest).map_err(in_file)?;
        let spec_id = file
            .partition_spec_id
            .or(manifest.partition_spec_id)
            .unwrap_or(0);
        lock(&self.state)
            .index
            .register(&mut manifest, spec_id)
            .map_err(in_file)?;
        Ok(manifest)
    }

    /// Protects `files` from eviction during this load and the next, and trims the cache.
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

    /// Does as [`Self::begin_load`] does, and evicts every other manifest.
    pub(crate) fn begin_partial_load(&self, files: &[&ManifestFile]) {
        self.begin_load(files);
        let mut state = lock(&self.state);
        state.recent_loads[1].clear();
        state.evict(&[]);
    }

    /// If the cache is over its budget, keeps only `wanted` and the manifests of the last two
    /// loads.
    pub fn trim(&self, wanted: &[ManifestFile]) {
        let mut state = lock(&self.state);
        let manifests = state.finished.values().flatten();
        let memory_size: usize = manifests.map(|manifest| manifest.memory_size()).sum();
        if memory_size > BUDGET_BYTES {
            state.evict(wanted);
        }
    }
}

impl CacheState {
    /// Removes every manifest but `wanted` and those of the recent loads.
    fn evict(&mut self, wanted: &[ManifestFile]) {
        let wanted: HashSet<_> = wanted.iter().map(|file| &file.manifest_path).collect();
        let count_before = self.finished.len();
        self.finished.retain(|path, _| {
            wanted.contains(path) || self.recent_loads.iter().any(|load| load.contains(path))
        });
        if self.finished.len() < count_before {
            self.generation += 1;
        }
    }
}

/// Copies the metrics of a few columns besides `metrics_for` from an earlier read of the same file.
fn keep_earlier_metrics(manifest: &mut Manifest, earlier: &Manifest, metrics_for: &[i32]) {
    if earlier.len() != manifest.len() {
        return;
    }
    let others = earlier
        .metrics
        .iter()
        .filter(|column| !metrics_for.contains(&column.field_id));
    manifest
        .metrics
        .extend(others.take(MAX_EARLIER_METRICS).cloned());
}

/// Fails if the manifest is shorter than its row says, and also lacks entries.
///
/// An Avro file that was cut between two blocks still decodes. A wrong recorded length alone does
/// no harm.
pub(crate) fn check_not_truncated(file: &ManifestFile, manifest: &Manifest) -> Result<()> {
    let Some(recorded) = file.manifest_length else {
        return Ok(());
    };
    let lacks_entries = match file.entry_count() {
        Some(listed) => (manifest.len() as u64) < listed,
        None => manifest.is_empty(),
    };
    if manifest.length < recorded && lacks_entries {
        let detail = format!(
            "the manifest has only {} of its {recorded} recorded bytes, and entries are missing",
            manifest.length
        );
        return Err(Problem::new(Cause::Truncated, detail));
    }
    Ok(())
}
