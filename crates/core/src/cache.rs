//! The one cache that everything uses: the least recently used values go first.

use std::hash::Hash;

use lru::LruCache;

/// How much a [`Cache`] keeps.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    /// The most values that are kept.
    pub entries: usize,
    /// The most that the values may weigh together, in a unit of the caller's choosing.
    pub weight: usize,
    /// This many of the most recently used values stay, whatever they weigh.
    pub always_kept: usize,
}

impl Capacity {
    /// Makes room for this many values of any weight.
    pub const fn entries(entries: usize) -> Self {
        Self {
            entries,
            weight: usize::MAX,
            always_kept: 0,
        }
    }

    /// Makes room for any number of values, up to this total weight.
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

/// Holds values by key, within a [`Capacity`].
pub struct Cache<K, V> {
    entries: LruCache<K, Weighted<V>>,
    /// What all the values weigh together.
    weight: usize,
    capacity: Capacity,
}

impl<K: Hash + Eq + Clone, V> Cache<K, V> {
    /// Makes an empty cache.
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

    /// Keeps a value, in place of any that the key had. Unless some values are always kept, one
    /// that could never fit is not kept, and evicts no other.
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
    pub fn remove_where(&mut self, is_outdated: impl Fn(&K) -> bool) {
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

    /// Gives the keys and their values, starting with the least recently used.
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
        if let Some(entry) = self.entries.pop(key) {
            self.weight -= entry.weight;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the keys, starting with the least recently used.
    fn keys(cache: &Cache<char, u32>) -> String {
        cache.iter().map(|(key, _)| key).collect()
    }

    #[test]
    fn past_the_number_of_entries_the_least_recently_used_is_evicted() {
        let mut cache = Cache::new(Capacity::entries(2));
        cache.put('a', 1, 1000);
        cache.put('b', 2, 1000);
        assert_eq!(cache.get(&'a'), Some(&1));

        cache.put('c', 3, 1000);
        assert_eq!(keys(&cache), "ac");
    }

    #[test]
    fn past_the_weight_as_many_are_evicted_as_it_takes() {
        let mut cache = Cache::new(Capacity::weight(10));
        cache.put('a', 1, 3);
        cache.put('b', 2, 3);
        cache.put('c', 3, 4);
        assert_eq!(keys(&cache), "abc");

        cache.put('d', 4, 6);
        assert_eq!(keys(&cache), "cd");
    }

    #[test]
    fn a_value_that_could_never_fit_evicts_only_the_one_that_it_replaces() {
        let mut cache = Cache::new(Capacity::weight(10));
        cache.put('a', 1, 5);
        cache.put('b', 2, 5);

        cache.put('b', 3, 11);
        assert_eq!(keys(&cache), "a");
    }

    #[test]
    fn a_value_that_is_replaced_or_forgotten_gives_back_its_weight() {
        let mut cache = Cache::new(Capacity::weight(10));
        cache.put('a', 1, 5);
        cache.put('b', 2, 5);
        cache.put('b', 3, 5);
        assert_eq!(keys(&cache), "ab");

        cache.remove_where(|key| *key == 'b');
        cache.put('c', 4, 5);
        assert_eq!(keys(&cache), "ac");
    }

    #[test]
    fn the_latest_values_are_always_kept_whatever_they_weigh() {
        let mut cache = Cache::new(Capacity {
            always_kept: 2,
            ..Capacity::weight(10)
        });
        cache.put('a', 1, 20);
        cache.put('b', 2, 20);
        assert_eq!(keys(&cache), "ab");

        cache.put('c', 3, 1);
        assert_eq!(keys(&cache), "bc");

        cache.put('d', 4, 1);
        cache.put('e', 5, 1);
        assert_eq!(keys(&cache), "cde");
    }
}
