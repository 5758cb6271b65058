//! Chooses the catalog's implementation.

use icesonde_core::catalog::Venue;

use super::Catalog;
use crate::lake::Lake;

pub fn open_catalog(lake: &Lake, venue: &Venue) -> Option<Box<dyn Catalog>> {
    match venue {
        Venue::Ecs { root } => Some(Box::new(super::ecs::Ecs::new(lake.clone(), root))),
        Venue::Rest { .. } => Some(Box::new(super::rest::Rest(lake.clone()))),
        Venue::Outside { .. } => None,
    }
}
