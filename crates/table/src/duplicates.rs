//! Files that a snapshot lists more than once.

use std::collections::HashSet;
use std::hash::BuildHasher;

use crate::live_files::{EntryFilter, EntryId, LiveFiles};

/// The entries that list a file again. A bit for each hash finds the few paths that might be repeats, which are then
/// compared.
pub fn repeated(live: &LiveFiles) -> Vec<EntryId> {
    let hasher = hashbrown::DefaultHashBuilder::default();
    // The vectors of one Puffin file share its path.
    let key = |entry_id: EntryId| {
        let (manifest, entry) = live.entry(entry_id);
        (
            live.path(entry_id),
            manifest
                .delete_details(entry)
                .and_then(|details| details.content_offset),
        )
    };
    let places = live.places(&EntryFilter::default());
    let bits = (places.len() * 16).next_power_of_two().max(64);
    let slots = Vec::from_iter(
        places
            .iter()
            .map(|entry_id| hasher.hash_one(key(*entry_id)) as usize % bits),
    );
    let (mut once, mut twice) = (vec![0_u64; bits / 64], vec![0_u64; bits / 64]);
    for slot in &slots {
        twice[slot / 64] |= once[slot / 64] & 1 << (slot % 64);
        once[slot / 64] |= 1 << (slot % 64);
    }
    let mut seen = HashSet::with_hasher(hasher.clone());
    let suspects = places
        .into_iter()
        .zip(slots)
        .filter(|(_, slot)| twice[slot / 64] >> (slot % 64) & 1 == 1);
    suspects
        .map(|(entry_id, _)| entry_id)
        .filter(|entry_id| !seen.insert(key(*entry_id)))
        .collect()
}
