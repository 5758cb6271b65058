//! The files that expiring snapshots frees, by reachability.

use icesonde_core::Result;
use icesonde_core::amount::Amount;
use icesonde_spec::retention::SnapshotRetention;
use icesonde_table::reachability::{Reachability, ReachableKind, UnreadFile};

/// The files that no retained snapshot needs.
#[derive(Default)]
pub struct FreedFiles {
    /// The index of each such file among those of the [`Reachability`].
    pub file_indices: Vec<u32>,
    /// The data files among them.
    pub data: Amount,
    /// The delete files among them.
    pub deletes: Amount,
    /// The manifests, manifest lists and statistics files among them.
    pub metadata: Amount,
}

impl FreedFiles {
    /// Returns the number and the size of the files of every kind.
    pub fn total(&self) -> Amount {
        [self.data, self.deletes, self.metadata].into_iter().sum()
    }
}

/// Finds the files that only expired snapshots need. `retentions` has an item for each snapshot.
///
/// If an expired snapshot's list or manifest is unread, the answer is only the least that is freed.
/// If a retained snapshot's is, nothing is known, and that is an error.
pub fn find_freed_files(
    reachable: &Reachability,
    retentions: &[SnapshotRetention],
) -> Result<FreedFiles> {
    let holders = reachable
        .newest_referencing_snapshots(retentions.iter().map(SnapshotRetention::is_retained));
    let is_needed = |object: u32| holders[object as usize].is_some();

    if let Some(UnreadFile { problem, .. }) = reachable
        .unread
        .iter()
        .find(|unread| is_needed(unread.object))
    {
        let remedy = "A retained snapshot needs this file, so Icesonde cannot tell which files are \
            safe to delete.";
        return Err(problem.clone().with_remedy(remedy));
    }

    let mut unneeded = FreedFiles::default();
    for (file, object) in reachable.objects.values().zip(0..) {
        if is_needed(object) {
            continue;
        }
        let amount = match file.kind {
            ReachableKind::Data => &mut unneeded.data,
            ReachableKind::Deletes => &mut unneeded.deletes,
            _ => &mut unneeded.metadata,
        };
        amount.add_file(file.size.unwrap_or(0));
        unneeded.file_indices.push(object);
    }
    Ok(unneeded)
}
