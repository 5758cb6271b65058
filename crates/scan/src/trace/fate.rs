//! What became of a version of a row.

#[derive(Clone, Copy, PartialEq)]
pub enum RowFate {
    Live,
    Rewritten,
    Updated,
    Deleted,
    /// The commit added rows, and nothing tells whether one of them is its new version.
    DeletedOrUpdated,
}

impl RowFate {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Rewritten => "rewritten",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::DeletedOrUpdated => "deleted or updated",
        }
    }
}
