//! What a column's metrics mode does to its bounds.

use icesonde_spec::metrics_config::{COLUMN_PREFIX, DEFAULT_PROPERTY, MetricsMode};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

/// Returns the text of the property that sets the metrics mode of the column with this field id,
/// or else the table's default one. It is `None` if the table sets neither.
pub fn configured_mode(table: &Table, column: i32) -> Option<&str> {
    let properties = &table.metadata.properties;
    let column_property = format!("{COLUMN_PREFIX}{}", table.columns.names(&[column]));
    let mode = properties
        .get(&column_property)
        .or(properties.get(DEFAULT_PROPERTY));
    mode.map(String::as_str)
}

/// Tells whether two bounds may be truncations of one prefix: both have the mode's length, and
/// they differ only in the last character or byte, which a writer raises by one in an upper bound.
pub fn may_share_truncated_prefix(
    mode: MetricsMode,
    kind: ValueKind,
    lower: &[u8],
    upper: &[u8],
) -> bool {
    let MetricsMode::Truncate(length) = mode else {
        return false;
    };
    let lower = truncation_units(kind, lower);
    let upper = truncation_units(kind, upper);
    let Some((lower_last, lower_stem)) = lower.split_last() else {
        return false;
    };
    let Some((upper_last, upper_stem)) = upper.split_last() else {
        return false;
    };
    lower.len() == length && lower_stem == upper_stem && lower_last + 1 == *upper_last
}

/// A string is truncated by code points, and anything else by bytes.
fn truncation_units(kind: ValueKind, bound: &[u8]) -> Vec<u32> {
    match kind {
        ValueKind::String => String::from_utf8_lossy(bound)
            .chars()
            .map(u32::from)
            .collect(),
        _ => bound.iter().map(|byte| u32::from(*byte)).collect(),
    }
}
