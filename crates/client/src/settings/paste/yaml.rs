//! Finds keys and values in YAML or JSON.

use saphyr_parser::{Event, Parser};

use super::pairs::{PastedPairs, VARIABLE};

const MAX_DEPTH: usize = 16;

/// A mapping or a list that has started and not yet ended.
struct OpenCollection {
    is_list: bool,
    /// In a mapping, the key whose value comes next. In a list, the `name` of the latest item that
    /// had one.
    key: Option<String>,
}

/// Gives each scalar under its path, with dots between the keys. A list's items go by their `name`.
/// It gives `None` if the text is not valid YAML, which includes JSON, or is nested too deeply.
pub(super) fn yaml_pairs(text: &str) -> Option<PastedPairs> {
    let mut open = Vec::new();
    let mut pairs = PastedPairs::new();
    for event in Parser::new_from_str(text) {
        let (event, _) = event.ok()?;
        match event {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                if open.len() == MAX_DEPTH {
                    return None;
                }
                open.push(OpenCollection {
                    is_list: matches!(event, Event::SequenceStart(..)),
                    key: None,
                });
            }
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                // The collection was the value of its mapping's key, which is now used up.
                if let Some(outer) = open.last_mut()
                    && !outer.is_list
                {
                    outer.key = None;
                }
            }
            Event::Scalar(scalar, ..) => add_scalar(scalar.into_owned(), &mut open, &mut pairs),
            Event::Alias(_) => add_scalar(VARIABLE.to_owned(), &mut open, &mut pairs),
            _ => {}
        }
    }
    Some(pairs)
}

/// Takes a scalar for a key, for the name of a list's item, or for a value. One that is directly in
/// a list is ignored.
fn add_scalar(scalar: String, open: &mut [OpenCollection], pairs: &mut PastedPairs) {
    let keys: Vec<_> = open
        .iter()
        .filter_map(|collection| collection.key.as_deref())
        .collect();
    let path = keys.join(".");

    let [outer @ .., innermost] = open else {
        return;
    };
    if innermost.is_list {
        return;
    }
    let Some(key) = innermost.key.take() else {
        innermost.key = Some(scalar);
        return;
    };

    if key == "name"
        && let Some(list) = outer.last_mut()
        && list.is_list
    {
        list.key = Some(scalar);
    } else if !matches!(scalar.as_str(), "~" | "null") {
        pairs.push((path, scalar));
    }
}
