//! A table's properties, as typed values.

use std::str::FromStr;

use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, Problem, Result};

use crate::table::Table;

/// A value that does not parse is an error, as it is for the engines.
pub fn property<T: FromStr>(table: &Table, name: &str) -> Result<Option<T>> {
    let parse = |text: &String| {
        text.trim()
            .to_lowercase()
            .parse()
            .map_err(|_| unfit_property(table, name))
    };
    table.metadata.properties.get(name).map(parse).transpose()
}

pub fn unfit_property(table: &Table, name: &str) -> Problem {
    Problem::new(
        Cause::BadInput,
        format!("the table's property {name} has a value that it cannot have"),
    )
    .in_file(&table.location)
    .remedy("Correct or remove the property.")
}

const DATA_TARGET: (&str, u64) = ("write.target-file-size-bytes", 512 << 20);

const DELETE_TARGET: (&str, u64) = ("write.delete.target-file-size-bytes", 64 << 20);

/// With whether the table sets it.
pub fn target_size(table: &Table, kind: FileKind) -> (u64, bool) {
    let (property, default) = if kind == FileKind::Deletes {
        DELETE_TARGET
    } else {
        DATA_TARGET
    };
    let set = table
        .metadata
        .properties
        .get(property)
        .and_then(|text| text.trim().parse::<i64>().ok());
    set.filter(|target| *target > 0)
        .map_or((default, false), |target| (target.unsigned_abs(), true))
}
