//! What the name and the location of a metadata file tell.

use icesonde_core::{file_name, parent};
use icesonde_table::table::Table;

/// Tells whether the name is that of a table metadata file, compressed or not.
pub(crate) fn is_metadata_file(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

/// Returns the number that a metadata file's name starts with, as in `v3.` or `00003-`.
pub(crate) fn metadata_version(path: &str) -> Option<u64> {
    let name = file_name(path).trim_start_matches('v');
    name.split(['.', '-']).next()?.parse().ok()
}

/// Returns the folder that the table's files are read from: its recorded location or, if it has
/// been moved, the one in which its metadata was found.
pub fn table_root(table: &Table) -> &str {
    if table.is_moved {
        let folder = parent(&table.metadata_location);
        folder.strip_suffix("/metadata").unwrap_or(folder)
    } else {
        table.metadata.location.trim_end_matches('/')
    }
}
