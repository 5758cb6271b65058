//! Loads the version of a table that is current now.

use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::{PathResolution, Result};

use super::operations::{CatalogOperations, PointerDetail};
use crate::base::BaseVersion;
use crate::errors::{no_such_table, table_required};
use crate::table_pointer::TablePointer;
use crate::write_env::WriteEnv;

/// Loads a table from its catalog. It keeps what an `earlier` version has read, where that holds.
pub(crate) async fn load_table(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    name: &[String],
    paths: &PathResolution,
    earlier: Option<&BaseVersion>,
) -> Result<BaseVersion> {
    let pointer = catalog
        .table_pointer(name, PointerDetail::WithMetadata)
        .await?
        .filter(|pointer| !pointer.is_dropped)
        .ok_or_else(|| no_such_table(name))?;
    BaseVersion::load(env, pointer, paths, earlier).await
}

/// Loads the target's table from its catalog, or from its metadata file if it is outside any.
///
/// It keeps what an `earlier` version has read. A target that names no table is an error.
pub async fn load_target(
    env: &WriteEnv,
    catalog: Option<&dyn CatalogOperations>,
    target: &ChangeTarget,
    earlier: Option<&BaseVersion>,
) -> Result<BaseVersion> {
    if let CatalogKind::Outside { location, .. } = &target.catalog_kind {
        let pointer = TablePointer::to_file(location);
        return BaseVersion::load(env, pointer, &target.paths, earlier).await;
    }
    match (catalog, &target.table) {
        (Some(catalog), Some(name)) => load_table(env, catalog, name, &target.paths, earlier).await,
        _ => Err(table_required().with_remedy("Enter a table's name.")),
    }
}
