use std::collections::VecDeque;
use std::sync::Mutex;

use icesonde_core::Result;

use crate::lock;

const KEPT: usize = 4;

/// The last few values that were made. Failures are not kept.
pub(crate) struct Recent<K, V>(Mutex<VecDeque<(K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub async fn get(&self, key: K, make: impl Future<Output = Result<V>>) -> Result<V> {
        match self.peek(&key) {
            Some(value) => Ok(value),
            None => Ok(self.put(key, make.await?)),
        }
    }

    pub fn peek(&self, key: &K) -> Option<V> {
        lock(&self.0).iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    pub fn put(&self, key: K, value: V) -> V {
        let mut kept = lock(&self.0);
        kept.push_front((key, value.clone()));
        kept.truncate(KEPT);
        value
    }

    pub fn forget(&self, is_outdated: impl Fn(&K) -> bool) {
        lock(&self.0).retain(|(key, _)| !is_outdated(key));
    }
}
