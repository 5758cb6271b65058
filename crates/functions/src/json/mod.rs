//! JSON as Trino reads and writes it. A value of the type `json` is its text.

mod casts;
mod document;
mod path;
mod write;

pub(crate) use self::casts::{from_value, is_representable, to_value};
pub(crate) use self::document::Json;
pub(crate) use self::path::find;
pub(crate) use self::write::{canonical, compact};
