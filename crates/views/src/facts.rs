use icesonde_protocol::cell::{Cell, Fact};

/// Labelled values, less the missing ones.
pub(crate) fn facts<L: Into<String>>(pairs: impl IntoIterator<Item = (L, Cell)>) -> Vec<Fact> {
    let known = pairs
        .into_iter()
        .filter(|(_, value)| *value != Cell::Missing);
    known
        .map(|(label, value)| Fact {
            label: label.into(),
            value,
        })
        .collect()
}
