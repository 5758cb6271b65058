//! Whether two tables share a folder.

use futures::{StreamExt, stream};
use icesonde_client::ecs::with_scheme;
use icesonde_client::listing::AT_ONCE;
use icesonde_core::{Result, parent};
use icesonde_spec::relocation::FolderPrefix;

use super::operations::CatalogOperations;

/// Whether `inner` is the folder `outer`, or lies in it.
pub(crate) fn holds(outer: &str, inner: &str) -> bool {
    FolderPrefix::new(outer)
        .name_of(inner)
        .is_some_and(|(_, is_same_store)| is_same_store)
}

/// Whether the table of this metadata file lies in the folder `root`, or around it.
pub(crate) fn shares_folder(root: &str, metadata_file: &str) -> bool {
    holds(root, metadata_file)
        || parent(metadata_file)
            .strip_suffix("/metadata")
            .is_some_and(|outer| holds(outer, root))
}

/// The first of `tables` that lies in the folder `root` or around it, with its metadata file.
pub(crate) async fn find_table_sharing_folder(
    catalog: &dyn CatalogOperations,
    tables: impl IntoIterator<Item = Vec<String>>,
    root: &str,
) -> Result<Option<(Vec<String>, String)>> {
    let mut heads = stream::iter(tables)
        .map(async |table| (catalog.table_pointer(&table, false).await, table))
        .buffered(AT_ONCE);
    while let Some((head, table)) = heads.next().await {
        let Some(file) = head?.map(|head| with_scheme(&head.location)) else {
            continue;
        };
        if shares_folder(root, &file) {
            return Ok(Some((table, file)));
        }
    }
    Ok(None)
}
