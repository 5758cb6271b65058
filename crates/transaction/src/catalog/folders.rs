//! Finds out whether two tables share a folder.

use futures::{StreamExt, stream};
use icesonde_client::ecs::with_scheme;
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_core::{Result, parent};
use icesonde_spec::relocation::FolderPrefix;

use super::operations::{CatalogOperations, PointerDetail};

/// Whether `inner` is the folder `outer`, or lies in it.
pub(crate) fn folder_contains(outer: &str, inner: &str) -> bool {
    FolderPrefix::new(outer)
        .relative_path(inner)
        .is_some_and(|relative| relative.is_same_store)
}

/// Whether the table of this metadata file lies in the folder `root`, or around it.
pub(crate) fn shares_folder(root: &str, metadata_file: &str) -> bool {
    folder_contains(root, metadata_file)
        || parent(metadata_file)
            .strip_suffix("/metadata")
            .is_some_and(|table_folder| folder_contains(table_folder, root))
}

/// The name of the first of `tables` that lies in the folder `root`, or around it.
pub(crate) async fn find_table_sharing_folder(
    catalog: &dyn CatalogOperations,
    tables: impl IntoIterator<Item = Vec<String>>,
    root: &str,
) -> Result<Option<Vec<String>>> {
    let mut pointers = stream::iter(tables)
        .map(async |table| {
            let pointer = catalog.table_pointer(&table, PointerDetail::LocationOnly);
            (pointer.await, table)
        })
        .buffered(CONCURRENT_REQUESTS);
    while let Some((pointer, table)) = pointers.next().await {
        if let Some(pointer) = pointer?
            && shares_folder(root, &with_scheme(&pointer.location))
        {
            return Ok(Some(table));
        }
    }
    Ok(None)
}
