//! The folders in which a table has files, so that no other table's clean-up takes them.

use std::collections::BTreeSet;

use icesonde_core::catalog::TableFolders;
use icesonde_core::parent;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::name_mapping;
use icesonde_spec::relocation::FolderPrefix;
use icesonde_table::reachability::Reachability;
use icesonde_table::table::Table;

use crate::safeguards::FOLDER_PROPERTIES;

/// Spark's `snapshot` turns garbage collection off, and `add_files`, `migrate` and adoption all set a name mapping.
pub fn may_borrow_files(metadata: &TableMetadata) -> bool {
    metadata
        .properties
        .get("gc.enabled")
        .is_some_and(|flag| !flag.trim().eq_ignore_ascii_case("true"))
        || metadata.properties.contains_key(name_mapping::PROPERTY)
}

/// Manifests are read only for a table that may borrow files, and as far as they can be.
pub async fn footprint(table: &Table) -> TableFolders {
    let (metadata, spelled) = (&table.metadata, |folder: &str| {
        FolderPrefix::new(folder).to_string()
    });
    let written = FOLDER_PROPERTIES
        .iter()
        .filter_map(|name| metadata.properties.get(*name))
        .chain([&metadata.location]);
    let reachable = if may_borrow_files(metadata) {
        Reachability::read(table, &|_| ()).await.ok()
    } else {
        None
    };
    let borrowed = BTreeSet::from_iter(
        reachable
            .iter()
            .flat_map(|all| all.objects.keys())
            .map(|path| parent(path)),
    );
    TableFolders {
        written: written.map(|folder| spelled(folder)).collect(),
        borrowed: borrowed.into_iter().map(spelled).collect(),
    }
}
