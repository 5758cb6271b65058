//! Keeps the figures, charts and findings of each snapshot and filter that has been read whole.

use std::sync::Mutex;

use icesonde_core::cache::{Cache, Capacity};
use icesonde_core::lock;
use icesonde_protocol::message::encode;
use icesonde_protocol::question::EngineRequest;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

const CAPACITY_BYTES: usize = 8 << 20;

/// All that one of the kept answers depends on, within one version of the table.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SummaryKey {
    encoded_request: Vec<u8>,
    /// How much had been read besides the snapshot's manifests.
    revision: u64,
}

impl SummaryKey {
    /// Gives `None` for another kind of request, and for one whose answer will change as more
    /// manifests are read.
    pub(crate) fn new(table: &Table, request: &EngineRequest, revision: u64) -> Option<Self> {
        let scope = match request {
            EngineRequest::GetSnapshotFigures(question) => &question.scope,
            EngineRequest::GetSizeReport(question) => &question.scope,
            EngineRequest::GetSkewReport(question) => &question.scope,
            EngineRequest::CheckHealth(question) => &question.request.scope,
            EngineRequest::ListFindings(question) => &question.request.scope,
            _ => return None,
        };
        let pruner = Pruner::for_optional_filter(table, scope.filter.as_ref()).ok()?;
        let is_read = |pruner| table.coverage(scope.snapshot, pruner).is_complete();
        (is_read(None) && is_read(pruner.as_ref())).then(|| Self {
            encoded_request: encode(request),
            revision,
        })
    }
}

/// The encoded answers that were used last.
pub(crate) struct SummaryCache(Mutex<Cache<SummaryKey, Vec<u8>>>);

impl SummaryCache {
    /// Creates a cache that holds no answer.
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Cache::new(Capacity::weight(CAPACITY_BYTES))))
    }

    /// Returns the key's answer, if it is still kept.
    pub(crate) fn get(&self, key: &SummaryKey) -> Option<Vec<u8>> {
        lock(&self.0).get(key).cloned()
    }

    /// Keeps a copy of the answer.
    pub(crate) fn put(&self, key: SummaryKey, answer: &[u8]) {
        let weight = key.encoded_request.len() + answer.len();
        lock(&self.0).put(key, answer.to_vec(), weight);
    }
}
