//! What a commit did, and the pace of commits.

use crate::SnapshotId;

#[derive(Debug, Clone, PartialEq, Copy, serde::Serialize, serde::Deserialize)]
pub enum Operation {
    Append,
    Overwrite,
    Delete,
    Replace,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Copy, serde::Serialize, serde::Deserialize)]
pub struct Rollback {
    pub time_ms: i64,
    pub from: SnapshotId,
    pub to: SnapshotId,
}

impl Operation {
    pub const ALL: [Self; 5] = [
        Self::Append,
        Self::Overwrite,
        Self::Delete,
        Self::Replace,
        Self::Unknown,
    ];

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

pub const RECENT_GAPS: usize = 20;

/// The median of the last gaps between these times, which are in order.
pub fn usual_gap(times_ms: &[i64]) -> Option<i64> {
    let mut gaps = Vec::from_iter(
        times_ms
            .windows(2)
            .rev()
            .take(RECENT_GAPS)
            .map(|pair| pair[1].saturating_sub(pair[0])),
    );
    gaps.sort_unstable();
    Some(
        gaps.get(gaps.len().checked_sub(1)? / 2)?
            .midpoint(gaps[gaps.len() / 2]),
    )
}
