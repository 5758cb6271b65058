//! Which snapshots `expire_snapshots` keeps, and why, by the rules of Iceberg's Java library.

use crate::metadata::{MAIN_BRANCH, TableMetadata};
use crate::snapshot::{RefType, SnapshotRef};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RetentionPolicy {
    pub now_ms: i64,
    /// These two are the defaults, which a branch's own settings beat.
    pub older_than_ms: i64,
    pub retain_last: u64,
    /// The default, which a ref's own setting beats.
    pub max_ref_age_ms: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RetentionReason {
    /// A ref points to it.
    Head,
    /// It is among a branch's last so many. `is_own` says that the branch sets the number.
    Count {
        least: u64,
        is_own: bool,
    },
    Age {
        is_own: bool,
    },
}

/// What keeps one snapshot. With nothing, it expires.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SnapshotRetention {
    pub by_main: Option<RetentionReason>,
    /// The first other ref that does.
    pub by_ref: Option<(String, RetentionReason)>,
    /// No kept ref leads to it, but it is too young to go.
    pub is_young_stray: bool,
    /// A streaming job needs it to find its last checkpoint. [`RetentionPolicy::apply`] never sets this, as Java does not.
    pub by_checkpoint: bool,
}

pub struct Retention {
    /// Like [`TableMetadata::snapshots`].
    pub fates: Vec<SnapshotRetention>,
    pub expired_refs: Vec<String>,
}

impl SnapshotRetention {
    pub fn is_retained(&self) -> bool {
        *self != Self::default()
    }
}

impl RetentionPolicy {
    fn keeps_ref(&self, metadata: &TableMetadata, name: &str, snapshot_ref: &SnapshotRef) -> bool {
        let is_young = |time_ms: i64| {
            snapshot_ref
                .max_ref_age_ms
                .or(self.max_ref_age_ms)
                .is_none_or(|max_age_ms| self.now_ms.saturating_sub(time_ms) <= max_age_ms)
        };
        name == MAIN_BRANCH
            || metadata
                .snapshot(snapshot_ref.snapshot_id)
                .is_some_and(|head| is_young(head.timestamp_ms))
    }

    /// `new_commits` are taken to have just been made on `main`.
    pub fn apply(&self, metadata: &TableMetadata, new_commits: u64) -> Retention {
        let mut fates = vec![SnapshotRetention::default(); metadata.snapshots().len()];
        let (mut is_reached, mut expired_refs) = (vec![false; fates.len()], Vec::new());
        for (name, snapshot_ref) in &metadata.refs {
            if !self.keeps_ref(metadata, name, snapshot_ref) {
                expired_refs.push(name.clone());
                continue;
            }
            let least = snapshot_ref
                .min_snapshots_to_keep
                .map_or(self.retain_last, |least| least.max(1).unsigned_abs());
            let cutoff = snapshot_ref
                .max_snapshot_age_ms
                .map_or(self.older_than_ms, |age| self.now_ms.saturating_sub(age));
            let length = if snapshot_ref.ref_type == RefType::Branch {
                usize::MAX
            } else {
                1
            };
            let (first, mut is_holding) = (if name == MAIN_BRANCH { new_commits } else { 0 }, true);
            for (snapshot, newer) in metadata
                .ancestry(snapshot_ref.snapshot_id)
                .take(length)
                .zip(first..)
            {
                let Some(position) = metadata.snapshot_position(snapshot.snapshot_id) else {
                    break;
                };
                let hold = match newer {
                    _ if !is_holding => None,
                    0 => Some(RetentionReason::Head),
                    _ if newer < least => Some(RetentionReason::Count {
                        least,
                        is_own: snapshot_ref.min_snapshots_to_keep.is_some(),
                    }),
                    _ => (snapshot.timestamp_ms >= cutoff).then_some(RetentionReason::Age {
                        is_own: snapshot_ref.max_snapshot_age_ms.is_some(),
                    }),
                };
                (is_holding, is_reached[position]) = (hold.is_some(), true);
                match (&mut fates[position], hold) {
                    (fate, _) if name == MAIN_BRANCH => fate.by_main = hold,
                    (
                        SnapshotRetention {
                            by_ref: free @ None,
                            ..
                        },
                        Some(hold),
                    ) => *free = Some((name.clone(), hold)),
                    _ => {}
                }
            }
        }
        for ((fate, snapshot), is_reached) in
            fates.iter_mut().zip(metadata.snapshots()).zip(is_reached)
        {
            fate.is_young_stray = !is_reached && snapshot.timestamp_ms >= self.older_than_ms;
        }
        Retention {
            fates,
            expired_refs,
        }
    }
}
