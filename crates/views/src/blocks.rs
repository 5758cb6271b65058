//! Builds the parts of the blocks that diagnoses, findings and previews are made of.

use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Control, ControlInput, SmallTable};

pub(crate) fn bar(label: impl Into<String>, value: u64, text: String) -> Bar {
    Bar {
        label: label.into(),
        value,
        text,
    }
}

pub(crate) fn control(
    name: &str,
    label: &str,
    default: impl Into<String>,
    input: ControlInput,
) -> Control {
    Control {
        name: name.to_owned(),
        label: label.to_owned(),
        default: default.into(),
        input,
    }
}

pub(crate) fn small_table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [Cell; N]>,
) -> SmallTable {
    SmallTable {
        titles: titles.map(str::to_owned).into(),
        rows: rows.into_iter().map(Vec::from).collect(),
    }
}
