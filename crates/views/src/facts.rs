//! Builds the lists of labelled values that describe one thing.

use icesonde_protocol::cell::{Cell, Fact};

/// Turns pairs of a label and a value into facts, and leaves out those whose value is missing.
pub(crate) fn facts<L: Into<String>>(pairs: impl IntoIterator<Item = (L, Cell)>) -> Vec<Fact> {
    pairs
        .into_iter()
        .filter(|(_, value)| *value != Cell::Missing)
        .map(|(label, value)| Fact {
            label: label.into(),
            value,
        })
        .collect()
}
