//! What the name of a metadata file tells.

use icesonde_core::parent;
use icesonde_table::table::Table;

pub(crate) fn is_metadata_file(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

/// The number that a metadata file's name starts with.
pub(crate) fn version(path: &str) -> Option<u64> {
    icesonde_core::file_name(path)
        .trim_start_matches('v')
        .split(['.', '-'])
        .next()?
        .parse()
        .ok()
}

/// Where the table's files are read from.
pub fn root(table: &Table) -> &str {
    let folder = parent(&table.location);
    if table.is_moved {
        folder.strip_suffix("/metadata").unwrap_or(folder)
    } else {
        table.metadata.location.trim_end_matches('/')
    }
}
