//! Chooses the catalog's implementation.

use icesonde_core::catalog::CatalogKind;

use super::ecs::EcsOperations;
use super::operations::CatalogOperations;
use super::rest::RestOperations;
use crate::write_env::WriteEnv;

/// Gives the operations of a catalog, or `None` for a metadata file outside any. It sends nothing.
pub fn open_catalog(env: &WriteEnv, kind: &CatalogKind) -> Option<Box<dyn CatalogOperations>> {
    match kind {
        CatalogKind::Ecs { root } => Some(Box::new(EcsOperations::new(env.clone(), root))),
        CatalogKind::Rest { .. } => Some(Box::new(RestOperations { env: env.clone() })),
        CatalogKind::Outside { .. } => None,
    }
}
