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
        format!("the table property {name} has an invalid value"),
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

/// The size that new files of one kind should have.
pub struct TargetSize {
    /// The size in bytes.
    pub bytes: u64,
    /// Whether a table property sets it, so that it is not the default.
    pub is_set_by_table: bool,
}

/// Returns the target size for files of `kind`. A value that is not a positive number counts as not
/// set.
pub fn target_size(table: &Table, kind: FileKind) -> TargetSize {
    let property = match kind {
        FileKind::Deletes => DELETE_TARGET,
        FileKind::All | FileKind::Data => DATA_TARGET,
    };
    let text = table.metadata.properties.get(property.name);
    match text.and_then(|text| text.trim().parse::<i64>().ok()) {
        Some(bytes) if bytes > 0 => TargetSize {
            bytes: bytes.unsigned_abs(),
            is_set_by_table: true,
        },
        _ => TargetSize {
            bytes: property.default_bytes,
            is_set_by_table: false,
        },
    }
}
