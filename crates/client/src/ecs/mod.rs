//! The Dell ECS catalog, which is only small objects in a bucket.
//!
//! `objects` has their format. [`EcsCatalog`] reads and swaps them with conditional writes.

pub mod catalog;
pub mod objects;
mod probe;

pub use self::catalog::{EcsCatalog, EcsPointer};
pub use self::objects::{EcsFormat, MAX_OBJECT_BYTES, NAMESPACE_SUFFIX, TABLE_SUFFIX, with_scheme};
pub(crate) use self::objects::{read_pointer, without_table_suffix};
