//! Iceberg's types and values as Arrow's.
//!
//! A uuid, a variant and a geometry are text: canonical, JSON and WKT. Only a map's keys are not
//! nullable.

mod build;
mod types;

pub use self::build::{array_from_values, nested_array, record_batch};
pub use self::types::{UTC, arrow_schema, arrow_type, check_readable};
pub(crate) use self::types::{element_field, map_type};
