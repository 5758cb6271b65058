//! Which bounds a table's writers record, and how they cut them.

use icesonde_format::value_kind::ValueKind;

use crate::table::Table;

pub(crate) const DEFAULT_PROPERTY: &str = "write.metadata.metrics.default";
const USUAL_LENGTH: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum MetricsMode {
    /// `none` or `counts`.
    NoBounds,
    Truncate(usize),
    Full,
}

/// As the table states it for a column or, with none, by default.
pub(crate) fn stated(table: &Table, column: Option<i32>) -> Option<&str> {
    let properties = &table.metadata.properties;
    let own =
        column.and_then(|id| properties.get(&format!("write.metadata.metrics.column.{}", table.columns.names(&[id]))));
    own.or(properties.get(DEFAULT_PROPERTY)).map(String::as_str)
}

impl MetricsMode {
    /// Writers fall back to the usual mode for one that they do not know.
    pub(crate) fn of(table: &Table, column: Option<i32>) -> Self {
        let mode = stated(table, column).unwrap_or_default().trim().to_lowercase();
        let length = || mode.strip_prefix("truncate(")?.strip_suffix(')')?.parse().ok();
        match mode.as_str() {
            "none" | "counts" => Self::NoBounds,
            "full" => Self::Full,
            _ => Self::Truncate(length().unwrap_or(USUAL_LENGTH)),
        }
    }

    /// Whether both were cut, and differ only in the last place, which a writer raises in an upper bound.
    pub fn blurs(self, kind: ValueKind, lower: &[u8], upper: &[u8]) -> bool {
        let Self::Truncate(length) = self else { return false };
        let units = |bytes: &[u8]| match kind {
            ValueKind::String => String::from_utf8_lossy(bytes).chars().map(u32::from).collect(),
            _ => Vec::from_iter(bytes.iter().map(|byte| u32::from(*byte))),
        };
        matches!(
            (units(lower).split_last(), units(upper).split_last()),
            (Some((low, stem)), Some((high, same))) if stem.len() + 1 == length && stem == same && low + 1 == *high
        )
    }
}
