//! A table's properties, as typed values.

use std::str::FromStr;

use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, Problem, Result};

use crate::table::Table;

/// Parses a property in lower case, or returns `None` if the table does not set it. A value that
/// does not parse is an error, as it is for the engines.
pub fn property<T: FromStr>(table: &Table, name: &str) -> Result<Option<T>> {
    let Some(text) = table.metadata.properties.get(name) else {
        return Ok(None);
    };
    match text.trim().to_lowercase().parse() {
        Ok(value) => Ok(Some(value)),
        Err(_) => Err(invalid_property(table, name)),
    }
}

/// Returns the problem that the property `name` has a value that it cannot have.
pub fn invalid_property(table: &Table, name: &str) -> Problem {
    Problem::new(
        Cause::BadInput,
        format!("the table's property {name} has a value that it cannot have"),
    )
    .in_file(&table.metadata_location)
    .with_remedy("Correct or remove the property.")
}

/// A property that sets a size, and the size that holds without it.
struct SizeProperty {
    name: &'static str,
    default_bytes: u64,
}

const DATA_TARGET: SizeProperty = SizeProperty {
    name: "write.target-file-size-bytes",
    default_bytes: 512 << 20,
};

const DELETE_TARGET: SizeProperty = SizeProperty {
    name: "write.delete.target-file-size-bytes",
    default_bytes: 64 << 20,
};

/// Returns the target size in bytes for files of `kind`, and whether the table sets it. A value
/// that is not a positive number counts as not set.
pub fn target_size(table: &Table, kind: FileKind) -> (u64, bool) {
    let property = match kind {
        FileKind::Deletes => DELETE_TARGET,
        FileKind::All | FileKind::Data => DATA_TARGET,
    };
    let text = table.metadata.properties.get(property.name);
    match text.and_then(|text| text.trim().parse::<i64>().ok()) {
        Some(bytes) if bytes > 0 => (bytes.unsigned_abs(), true),
        _ => (property.default_bytes, false),
    }
}
