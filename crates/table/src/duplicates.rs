//! Files that a snapshot lists more than once.

use hashbrown::HashSet;

use crate::live_files::{EntryFilter, EntryId, LiveFiles};

/// Returns the entries that list a file again. A bit for each hash finds the few paths that might
/// be repeats, which are then compared.
#[inline(never)]
pub fn duplicate_entries(live: &LiveFiles) -> Vec<EntryId> {
    let entries: usize = live
        .manifests
        .iter()
        .map(|(_, manifest)| manifest.len())
        .sum();
    let words = (entries / 4).next_power_of_two();
    let word_and_bit = |hash: u32| (hash as usize / 64 % words, 1_u64 << (hash % 64));

    let mut hit_once = vec![0; words];
    let mut hit_twice = vec![0; words];
    live.for_each(&EntryFilter::default(), |_, manifest, entry| {
        let (word, bit) = word_and_bit(manifest.file_hash(entry));
        hit_twice[word] |= hit_once[word] & bit;
        hit_once[word] |= bit;
    });

    let mut seen = HashSet::new();
    let mut repeats = Vec::new();
    live.for_each(&EntryFilter::default(), |entry_id, manifest, entry| {
        let (word, bit) = word_and_bit(manifest.file_hash(entry));
        // The vectors of one Puffin file share its path.
        if hit_twice[word] & bit != 0
            && !seen.insert((live.path(entry_id), live.content_offset(entry_id)))
        {
            repeats.push(entry_id);
        }
    });
    repeats
}
