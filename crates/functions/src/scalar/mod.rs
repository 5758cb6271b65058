//! The scalar functions. Each family lists its definitions, and a call takes the first whose
//! signature fits.

mod arrays;
mod binary;
mod datetimes;
mod definition;
mod format;
mod iceberg;
mod json;
mod like;
mod maps;
mod math;
mod regexp;
mod registry;
mod spark;
mod strings;
mod urls;

pub use self::registry::{canonical_name, function_names, parameter_lists};
