//! What a column's metrics mode does to its bounds.

use icesonde_spec::metrics_config::{COLUMN_PREFIX, DEFAULT_PROPERTY, MetricsMode};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

/// As the table states it for the column, or else by default.
pub fn stated(table: &Table, column: i32) -> Option<&str> {
    let properties = &table.metadata.properties;
    let own = properties.get(&format!(
        "{COLUMN_PREFIX}{}",
        table.columns.names(&[column])
    ));
    own.or(properties.get(DEFAULT_PROPERTY)).map(String::as_str)
}

/// Whether both were cut, and differ only in the last place, which a writer raises in an upper bound.
pub fn blurs(mode: MetricsMode, kind: ValueKind, lower: &[u8], upper: &[u8]) -> bool {
    let MetricsMode::Truncate(length) = mode else {
        return false;
    };
    let units = |bytes: &[u8]| match kind {
        ValueKind::String => String::from_utf8_lossy(bytes)
            .chars()
            .map(u32::from)
            .collect(),
        _ => Vec::from_iter(bytes.iter().map(|byte| u32::from(*byte))),
    };
    matches!(
        (units(lower).split_last(), units(upper).split_last()),
        (Some((low, stem)), Some((high, same))) if stem.len() + 1 == length && stem == same && low + 1 == *high
    )
}
