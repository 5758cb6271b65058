//! A live data file, as the planners see it.

use icesonde_table::live_files::EntryId;

/// A live data file. An unknown row count is 0.
#[derive(Clone, Copy)]
pub struct LiveDataFile {
    pub place: EntryId,
    pub size: u64,
    pub rows: u64,
}
