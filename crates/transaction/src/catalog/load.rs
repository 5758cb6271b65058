//! Loads a table's current version.

use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::{PathResolution, Problem, Result};

use super::operations::CatalogOperations;
use crate::base::BaseVersion;
use crate::errors::no_such_table;
use crate::table_pointer::TablePointer;
use crate::write_env::WriteEnv;

/// Loads the version that is current now. It keeps what an `earlier` one has read, where that still holds.
pub(crate) async fn load_table(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    name: &[String],
    paths: &PathResolution,
    earlier: Option<&BaseVersion>,
) -> Result<BaseVersion> {
    let head = catalog
        .table_pointer(name, true)
        .await?
        .filter(|head| !head.is_dropped)
        .ok_or_else(|| no_such_table(name))?;
    BaseVersion::load(env, head, paths, earlier).await
}

/// As [`load_table`], for a target that may also be a metadata file outside any catalog.
pub async fn load_target(
    env: &WriteEnv,
    catalog: Option<&dyn CatalogOperations>,
    target: &ChangeTarget,
    earlier: Option<&BaseVersion>,
) -> Result<BaseVersion> {
    match (&target.venue, catalog.zip(target.table.as_ref())) {
        (CatalogKind::Outside { location, .. }, _) => {
            BaseVersion::load(env, TablePointer::at(location), &target.paths, earlier).await
        }
        (_, Some((catalog, name))) => load_table(env, catalog, name, &target.paths, earlier).await,
        (_, None) => Err(Problem::bad_input("this action needs a table").remedy("Name one.")),
    }
}
