//! A live data file, as the planners see it.

use icesonde_table::live_files::EntryId;

/// A data file that is live in a snapshot.
#[derive(Clone, Copy)]
pub struct LiveDataFile {
    /// The manifest entry that lists the file.
    pub entry_id: EntryId,
    /// The file's size in bytes, as its entry records it.
    pub size: u64,
    /// The file's record count before deletes, or 0 if its entry gives none.
    pub rows: u64,
}
