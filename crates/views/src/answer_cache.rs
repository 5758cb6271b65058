//! The last few answers that were costly to make.

use std::hash::Hash;
use std::sync::Mutex;

use icesonde_core::cache::{Cache, Capacity};
use icesonde_core::{Result, lock};

const KEPT: Capacity = Capacity::entries(4);

/// A small [`Cache`] that can be shared. Failures are not kept.
pub(crate) struct AnswerCache<K, V>(Mutex<Cache<K, V>>);

impl<K: Hash + Eq + Clone, V: Clone> AnswerCache<K, V> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Cache::new(KEPT)))
    }

    pub(crate) async fn get(&self, key: K, make: impl Future<Output = Result<V>>) -> Result<V> {
        match self.peek(&key) {
            Some(value) => Ok(value),
            None => Ok(self.put(key, make.await?)),
        }
    }

    pub(crate) fn peek(&self, key: &K) -> Option<V> {
        lock(&self.0).get(key).cloned()
    }

    pub(crate) fn put(&self, key: K, value: V) -> V {
        lock(&self.0).put(key, value.clone(), 0);
        value
    }

    pub(crate) fn forget(&self, is_outdated: impl Fn(&K) -> bool) {
        lock(&self.0).forget(is_outdated);
    }
}
