//! Values of known size, of which the least recently used go when the sum passes a limit.

use std::hash::Hash;

use lru::LruCache;

pub struct ByteCache<K, V> {
    entries: LruCache<K, (V, usize)>,
    bytes: usize,
    limit: usize,
}

impl<K: Hash + Eq + Clone, V> ByteCache<K, V> {
    pub fn new(limit: usize) -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0, limit }
    }

    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|(value, _)| value)
    }

    /// A value past the limit is not kept, and pushes out no other.
    pub fn put(&mut self, key: K, value: V, bytes: usize) {
        self.remove(&key);
        let Some(room) = self.limit.checked_sub(bytes) else { return };
        while self.bytes > room
            && let Some((_, (_, freed))) = self.entries.pop_lru()
        {
            self.bytes -= freed;
        }
        self.bytes += bytes;
        self.entries.put(key, (value, bytes));
    }

    pub fn forget(&mut self, is_outdated: impl Fn(&K) -> bool) {
        let keys: Vec<_> = self.entries.iter().map(|(key, _)| key).filter(|key| is_outdated(key)).cloned().collect();
        keys.iter().for_each(|key| self.remove(key));
    }

    fn remove(&mut self, key: &K) {
        self.bytes -= self.entries.pop(key).map_or(0, |(_, bytes)| bytes);
    }
}
