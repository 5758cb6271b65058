//! Builds the parts of the blocks that diagnoses, findings and previews are made of.

use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Control, ControlInput, SmallTable, Stat};

/// Makes a headline figure. `note` goes with the value, and may be empty.
pub(crate) fn stat(label: &str, value: impl Into<String>, note: impl Into<String>) -> Stat {
    Stat {
        label: label.to_owned(),
        value: value.into(),
        note: note.into(),
    }
}

/// Makes one bar of a chart. `value` sets its length, and `text` is shown with it.
pub(crate) fn bar(label: impl Into<String>, value: u64, text: String) -> Bar {
    Bar {
        label: label.into(),
        value,
        text,
    }
}

/// Makes a control that sets the option `name`, and shows `default` while that is not set.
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

/// Makes a control that offers these pairs of a value and its label.
pub(crate) fn fixed_choice(choices: &[(&str, &str)]) -> ControlInput {
    let choices = choices
        .iter()
        .map(|(value, label)| ((*value).to_owned(), (*label).to_owned()));
    ControlInput::Choice(choices.collect())
}

/// Makes a table that is sent whole, where a grid is sent a page at a time.
pub(crate) fn small_table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [Cell; N]>,
) -> SmallTable {
    SmallTable {
        titles: titles.map(str::to_owned).into(),
        rows: rows.into_iter().map(Vec::from).collect(),
    }
}
