//! What became of a version of a row.

/// What became of a version of a row, by the end of the trace.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowFate {
    /// It is in the last snapshot.
    Live,
    /// A commit replaced it with a row of the same values, as a compaction does.
    Rewritten,
    /// A commit replaced it with a row of the same key and other values.
    Updated,
    /// A commit removed it, and added no new version of it.
    Deleted,
    /// The commit added rows, and nothing tells whether one of them is its new version.
    DeletedOrUpdated,
}

impl RowFate {
    /// Returns the words that the `Fate` column shows.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Rewritten => "rewritten",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::DeletedOrUpdated => "deleted or updated",
        }
    }
}
