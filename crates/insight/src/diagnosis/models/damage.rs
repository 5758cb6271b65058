//! What is known to be broken in a snapshot. Expiry and rewrites wait until that is mended.

use std::collections::HashSet;
use std::hash::BuildHasher;

use icesonde_core::{Cause, Problem};

use crate::diagnosis::case::Case;
use crate::live::{Filter, LiveFiles, Place};

/// A file that these keys may not read, or that is in a form that is not read here, may be sound.
pub(crate) fn is_damage(problem: &Problem) -> bool {
    matches!(problem.cause, Cause::NotFound | Cause::Cut | Cause::Corrupt)
}

/// The entries that list a file again. A bit for each hash finds the few paths that might be repeats, which are then
/// compared.
pub(crate) fn repeated(live: &LiveFiles) -> Vec<Place> {
    let hasher = hashbrown::DefaultHashBuilder::default();
    // The vectors of one Puffin file share its path.
    let key = |place: Place| {
        let (manifest, entry) = live.entry(place);
        (live.path(place), manifest.delete_details(entry).and_then(|details| details.content_offset))
    };
    let places = live.places(&Filter::default());
    let bits = (places.len() * 16).next_power_of_two().max(64);
    let slots = Vec::from_iter(places.iter().map(|place| hasher.hash_one(key(*place)) as usize % bits));
    let (mut once, mut twice) = (vec![0_u64; bits / 64], vec![0_u64; bits / 64]);
    for slot in &slots {
        twice[slot / 64] |= once[slot / 64] & 1 << (slot % 64);
        once[slot / 64] |= 1 << (slot % 64);
    }
    let mut seen = HashSet::with_hasher(hasher.clone());
    let suspects = places.into_iter().zip(slots).filter(|(_, slot)| twice[slot / 64] >> (slot % 64) & 1 == 1);
    suspects.map(|(place, _)| place).filter(|place| !seen.insert(key(*place))).collect()
}

/// The first fault that only a restored file or a rollback mends, among all that has been read of the snapshot.
pub(crate) fn first_damage(case: &Case) -> Option<Problem> {
    let broken = |what: &str, file: &str| Problem::new(Cause::Refused, format!("the snapshot {what}")).in_file(file);
    let list = case.inquiry.scope.snapshot.and_then(|id| case.table.list_problem(id));
    let manifests = case.list.iter().filter_map(|file| case.table.store.peek(&file.manifest_path)?.err());
    if let Some(problem) = list.into_iter().chain(manifests).find(is_damage) {
        return Some(broken(
            "has a manifest or a manifest list that cannot be read",
            &problem.file.unwrap_or_default(),
        ));
    }
    if let Some(file) = first_missing(case).or_else(|| first_unopened(case)) {
        return Some(broken("needs a file that is missing or damaged", file));
    }
    case.repeated().first().map(|place| broken("lists a file twice", case.live.path(*place)))
}

fn first_missing<'a>(case: &'a Case) -> Option<&'a str> {
    let inventory = case.surveys.inventory.as_ref()?.as_ref().ok().filter(|inventory| !inventory.missing.is_empty())?;
    let snapshots = case.table.metadata.snapshots().iter();
    let holders =
        inventory.reachable.holders(snapshots.map(|one| Some(one.snapshot_id) == case.inquiry.scope.snapshot));
    let needed = inventory.missing.iter().filter(|object| holders[**object as usize].is_some());
    // Engines read a table whose statistics file is gone.
    needed.map(|object| inventory.reachable.object(*object)).find(|(_, one)| !one.is_statistics()).map(|(path, _)| path)
}

fn first_unopened<'a>(case: &'a Case) -> Option<&'a str> {
    let damaged = case.surveys.footers.iter().filter(|(_, footer)| footer.as_ref().is_err_and(is_damage));
    damaged.map(|(path, _)| path.as_str()).find(|path| case.live.find(path).is_some())
}
