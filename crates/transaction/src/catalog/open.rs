//! Chooses the catalog's implementation.

use icesonde_core::catalog::CatalogKind;

use super::operations::CatalogOperations;
use crate::write_env::WriteEnv;

pub fn open_catalog(env: &WriteEnv, kind: &CatalogKind) -> Option<Box<dyn CatalogOperations>> {
    match kind {
        CatalogKind::Ecs { root } => {
            Some(Box::new(super::ecs::EcsOperations::new(env.clone(), root)))
        }
        CatalogKind::Rest { .. } => Some(Box::new(super::rest::RestOperations(env.clone()))),
        CatalogKind::Outside { .. } => None,
    }
}
