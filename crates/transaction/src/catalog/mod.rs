//! The two catalogs that take commits, ECS and REST, behind [`operations::CatalogOperations`].

mod ecs;
pub(crate) mod folders;
pub(crate) mod load;
pub mod open;
pub mod operations;
mod rest;
mod rest_commit;

pub use load::load_target;
