//! Files that a snapshot lists more than once.

use std::collections::HashSet;
use std::hash::BuildHasher;

use crate::live_files::{EntryFilter, EntryId, LiveFiles};

/// Returns the entries that list a file again. A bit for each hash finds the few paths that might
/// be repeats, which are then compared.
pub fn duplicate_entries(live: &LiveFiles) -> Vec<EntryId> {
    let hasher = hashbrown::DefaultHashBuilder::default();
    // The vectors of one Puffin file share its path.
    let key = |entry_id: EntryId| (live.path(entry_id), live.content_offset(entry_id));
    let entry_ids = live.entry_ids(&EntryFilter::default());
    let bit_count = (entry_ids.len() * 16).next_power_of_two().max(64);
    let slots: Vec<_> = entry_ids
        .iter()
        .map(|entry_id| hasher.hash_one(key(*entry_id)) as usize % bit_count)
        .collect();

    let mut hit_once = vec![0_u64; bit_count / 64];
    let mut hit_twice = vec![0_u64; bit_count / 64];
    for slot in &slots {
        let word = slot / 64;
        let bit = 1 << (slot % 64);
        hit_twice[word] |= hit_once[word] & bit;
        hit_once[word] |= bit;
    }

    let mut seen = HashSet::with_hasher(hasher.clone());
    let mut repeats = Vec::new();
    for (entry_id, slot) in entry_ids.into_iter().zip(slots) {
        let might_repeat = hit_twice[slot / 64] & (1 << (slot % 64)) != 0;
        if might_repeat && !seen.insert(key(entry_id)) {
            repeats.push(entry_id);
        }
    }
    repeats
}
