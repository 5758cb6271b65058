//! Keeps the last few answers that were costly to make.

use std::hash::Hash;
use std::sync::Mutex;

use icesonde_core::cache::{Cache, Capacity};
use icesonde_core::{Result, lock};

const CAPACITY: Capacity = Capacity::entries(4);

/// A small [`Cache`] that can be shared. Failures are not kept.
pub(crate) struct AnswerCache<K, V>(Mutex<Cache<K, V>>);

impl<K: Hash + Eq + Clone, V: Clone> AnswerCache<K, V> {
    /// Creates a cache that holds no answer.
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Cache::new(CAPACITY)))
    }

    /// Returns the key's answer. It awaits `make` only if none is kept.
    pub(crate) async fn get_or_make(
        &self,
        key: K,
        make: impl Future<Output = Result<V>>,
    ) -> Result<V> {
        match self.get(&key) {
            Some(value) => Ok(value),
            None => Ok(self.put(key, make.await?)),
        }
    }

    /// Returns the key's answer, if it is still kept.
    pub(crate) fn get(&self, key: &K) -> Option<V> {
        lock(&self.0).get(key).cloned()
    }

    /// Keeps a copy of the answer, and hands the answer back.
    pub(crate) fn put(&self, key: K, value: V) -> V {
        lock(&self.0).put(key, value.clone(), 0);
        value
    }

    /// Drops every answer whose key is outdated.
    pub(crate) fn forget(&self, is_outdated: impl Fn(&K) -> bool) {
        lock(&self.0).remove_where(is_outdated);
    }
}
