//! The folders in which a table has files, so that no other table's clean-up takes them.

use std::collections::BTreeSet;

use icesonde_core::catalog::TableFolders;
use icesonde_core::parent;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::name_mapping;
use icesonde_spec::relocation::FolderPrefix;
use icesonde_table::reachability::Reachability;
use icesonde_table::table::Table;

use crate::safeguards::written_folders;

/// Tells whether the table may list files that it has not written.
///
/// Spark's `snapshot` turns garbage collection off. `add_files`, `migrate` and the page's own
/// adding of files all set a name mapping.
pub fn may_borrow_files(metadata: &TableMetadata) -> bool {
    let properties = &metadata.properties;
    let is_gc_disabled = properties
        .get("gc.enabled")
        .is_some_and(|flag| !flag.trim().eq_ignore_ascii_case("true"));
    is_gc_disabled || properties.contains_key(name_mapping::PROPERTY)
}

/// Finds the folders that the table writes to and, if it may borrow files, those that hold any
/// file that it needs. Manifests are read only in that case, and only as far as they can be.
pub async fn find_table_folders(table: &Table) -> TableFolders {
    let normalized = |folder: &str| FolderPrefix::new(folder).to_string();

    let mut borrowed = Vec::new();
    if may_borrow_files(&table.metadata)
        && let Ok(reachable) = Reachability::read(table, &|_| ()).await
    {
        let folders: BTreeSet<_> = reachable.objects.keys().map(|path| parent(path)).collect();
        borrowed = folders.into_iter().map(normalized).collect();
    }

    let written = written_folders(&table.metadata)
        .map(|folder| normalized(folder))
        .collect();
    TableFolders { written, borrowed }
}
