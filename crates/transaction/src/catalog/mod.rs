//! The two catalogs that take commits.

pub mod ecs;
pub mod folders;
pub mod load;
pub mod open;
pub mod operations;
pub mod rest;
pub mod rest_commit;

pub use load::load_target;
