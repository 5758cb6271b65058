//! What expiring snapshots frees, by reachability.

use icesonde_core::Result;
use icesonde_core::amount::Amount;
use icesonde_spec::retention::SnapshotRetention;
use icesonde_table::reachability::{Reachability, ReachableKind};

#[derive(Default)]
pub struct FreedStorage {
    pub objects: Vec<u32>,
    pub data: Amount,
    pub deletes: Amount,
    pub metadata: Amount,
}

impl FreedStorage {
    pub fn all(&self) -> Amount {
        [self.data, self.deletes, self.metadata].into_iter().sum()
    }
}

/// If an expired list or manifest is unread, this is only the least that is freed. If a retained one is, nothing is known.
pub fn freed(reachable: &Reachability, fates: &[SnapshotRetention]) -> Result<FreedStorage> {
    let holders = reachable.holders(fates.iter().map(SnapshotRetention::is_retained));
    if let Some((_, problem)) = reachable
        .unread
        .iter()
        .find(|(object, _)| holders[*object as usize].is_some())
    {
        return Err(problem
            .clone()
            .remedy("A snapshot that stays needs it, so no file can be shown to be unneeded."));
    }
    let mut freed = FreedStorage::default();
    for ((object, id), _) in reachable
        .objects
        .values()
        .zip(0..)
        .zip(holders)
        .filter(|(_, holder)| holder.is_none())
    {
        let amount = match object.kind {
            ReachableKind::Data => &mut freed.data,
            ReachableKind::Deletes => &mut freed.deletes,
            _ => &mut freed.metadata,
        };
        amount.add(object.size.unwrap_or(0));
        freed.objects.push(id);
    }
    Ok(freed)
}
