//! The one cache that everything uses: the least recently used values go first.

use std::hash::Hash;

use lru::LruCache;

/// How much a [`Cache`] keeps.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    /// The most values.
    pub entries: usize,
    /// The most that the values may weigh together, in a unit of the caller's choosing.
    pub weight: usize,
    /// This many of the latest values stay, whatever they weigh.
    pub always_kept: usize,
}

impl Capacity {
    /// Room for this many values of any weight.
    pub const fn entries(entries: usize) -> Self {
        Self {
            entries,
            weight: usize::MAX,
            always_kept: 0,
        }
    }

    /// Room for any number of values, up to this weight.
    pub const fn weight(weight: usize) -> Self {
        Self {
            entries: usize::MAX,
            weight,
            always_kept: 0,
        }
    }
}

struct Weighted<V> {
    value: V,
    weight: usize,
}

/// Values by key, within a [`Capacity`].
pub struct Cache<K, V> {
    entries: LruCache<K, Weighted<V>>,
    weight: usize,
    capacity: Capacity,
}

impl<K: Hash + Eq + Clone, V> Cache<K, V> {
    /// An empty cache.
    pub fn new(capacity: Capacity) -> Self {
        Self {
            entries: LruCache::unbounded(),
            weight: 0,
            capacity,
        }
    }

    /// Gives the key's value, which then counts as the most recently used.
    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|entry| &entry.value)
    }

    /// Keeps a value. One that could never fit is not kept, and pushes out no other.
    pub fn put(&mut self, key: K, value: V, weight: usize) {
        self.remove(&key);
        if weight > self.capacity.weight && self.capacity.always_kept == 0 {
            return;
        }
        self.weight += weight;
        self.entries.put(key, Weighted { value, weight });
        while self.is_over_capacity()
            && let Some((_, oldest)) = self.entries.pop_lru()
        {
            self.weight -= oldest.weight;
        }
    }

    /// Removes the values whose keys are outdated.
    pub fn forget(&mut self, is_outdated: impl Fn(&K) -> bool) {
        let keys: Vec<_> = self
            .iter()
            .map(|(key, _)| key)
            .filter(|key| is_outdated(key))
            .cloned()
            .collect();
        for key in &keys {
            self.remove(key);
        }
    }

    /// The keys and their values, from the least recently used.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.entries
            .iter()
            .rev()
            .map(|(key, entry)| (key, &entry.value))
    }

    fn is_over_capacity(&self) -> bool {
        let Capacity {
            entries,
            weight,
            always_kept,
        } = self.capacity;
        self.entries.len() > entries || (self.weight > weight && self.entries.len() > always_kept)
    }

    fn remove(&mut self, key: &K) {
        self.weight -= self.entries.pop(key).map_or(0, |entry| entry.weight);
    }
}
