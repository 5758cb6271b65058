//! Reads settings as users have them at hand: PyIceberg's YAML, the properties of Spark, Flink or
//! Trino, or shell variables.

mod catalogs;
mod lines;
mod pairs;
mod yaml;

pub use self::catalogs::{PastedCatalog, is_settings, parse};
