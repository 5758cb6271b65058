//! What a commit did, and the pace of commits.

use crate::SnapshotId;

/// The `operation` in a snapshot's summary.
#[derive(Debug, Clone, PartialEq, Copy, serde::Serialize, serde::Deserialize)]
pub enum Operation {
    /// Data files were added, and no file was removed.
    Append,
    /// Files were added and removed, which changed the table's rows.
    Overwrite,
    /// Rows were deleted, by removing data files or by adding delete files.
    Delete,
    /// Files were rewritten without a change to the table's rows, as by a compaction.
    Replace,
    /// The summary names no operation, or one that the spec does not have.
    Unknown,
}

/// A step in the snapshot log that goes back to an older snapshot.
#[derive(Debug, Clone, PartialEq, Copy, serde::Serialize, serde::Deserialize)]
pub struct Rollback {
    /// When the step was made, in milliseconds since 1970.
    pub time_ms: i64,
    /// The snapshot that was current before.
    pub from: SnapshotId,
    /// The older snapshot that became current.
    pub to: SnapshotId,
}

impl Operation {
    /// Every operation, in the order of the variants.
    pub const ALL: [Self; 5] = [
        Self::Append,
        Self::Overwrite,
        Self::Delete,
        Self::Replace,
        Self::Unknown,
    ];

    /// Gives the operation's name in lower case, as a summary has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Append => "append",
            Self::Overwrite => "overwrite",
            Self::Delete => "delete",
            Self::Replace => "replace",
            Self::Unknown => "unknown",
        }
    }
}

/// How many of the latest gaps between commits [`median_gap_ms`] takes into account.
pub const RECENT_GAPS: usize = 20;

/// Gives the median, in milliseconds, of the latest gaps between these times, which must be in
/// order. Fewer than two times give `None`.
pub fn median_gap_ms(times_ms: &[i64]) -> Option<i64> {
    let mut gaps: Vec<i64> = times_ms
        .windows(2)
        .rev()
        .take(RECENT_GAPS)
        .map(|pair| pair[1].saturating_sub(pair[0]))
        .collect();
    gaps.sort_unstable();

    let lower_middle = gaps[gaps.len().checked_sub(1)? / 2];
    let upper_middle = gaps[gaps.len() / 2];
    Some(lower_middle.midpoint(upper_middle))
}
