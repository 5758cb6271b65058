//! Reads a variant column as JSON.
//!
//! `shredding` puts a value together from its columns, and `encoding` decodes the binary form.

mod encoding;
mod shredding;

pub(crate) use self::shredding::variant_json;
