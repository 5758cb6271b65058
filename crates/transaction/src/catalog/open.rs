//! Chooses the catalog's implementation.

use icesonde_core::catalog::CatalogKind;

use super::CatalogOperations;
use crate::write_env::WriteEnv;

pub fn open_catalog(lake: &WriteEnv, venue: &CatalogKind) -> Option<Box<dyn CatalogOperations>> {
    match venue {
        CatalogKind::Ecs { root } => {
            Some(Box::new(super::ecs::EcsOperations::new(lake.clone(), root)))
        }
        CatalogKind::Rest { .. } => Some(Box::new(super::rest::RestOperations(lake.clone()))),
        CatalogKind::Outside { .. } => None,
    }
}
