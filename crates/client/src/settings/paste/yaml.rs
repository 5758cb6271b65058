//! Finds keys and values in YAML or JSON.

use saphyr_parser::{Event, Parser};

use super::pairs::{Pairs, VARIABLE};

pub(crate) const MAX_DEPTH: usize = 16;

/// Each scalar, under its path with dots. A list's items go by their `name`. JSON is YAML too.
pub(crate) fn yaml_pairs(text: &str) -> Option<Pairs> {
    // For each open collection: whether it is a list, and the key or name that it is at.
    let (mut open, mut pairs) = (Vec::<(bool, Option<String>)>::new(), Pairs::new());
    for event in Parser::new_from_str(text) {
        let value = match event.ok()?.0 {
            Event::MappingStart(..) | Event::SequenceStart(..) if open.len() == MAX_DEPTH => {
                return None;
            }
            start @ (Event::MappingStart(..) | Event::SequenceStart(..)) => {
                open.push((matches!(start, Event::SequenceStart(..)), None));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => open.pop().and(None),
            Event::Scalar(text, ..) => Some(text.into_owned()),
            Event::Alias(_) => Some(VARIABLE.to_owned()),
            _ => continue,
        };
        let path = open
            .iter()
            .filter_map(|(_, key)| key.as_deref())
            .collect::<Vec<_>>()
            .join(".");
        match (&mut open[..], value) {
            ([.., (false, key @ None)], value) => *key = value,
            ([.., (true, name), (false, key)], Some(value)) if key.as_deref() == Some("name") => {
                (*name, *key) = (Some(value), None);
            }
            ([.., (false, key)], value) => {
                pairs.extend(
                    value
                        .filter(|value| !matches!(&**value, "~" | "null"))
                        .map(|value| (path, value)),
                );
                *key = None;
            }
            _ => {}
        }
    }
    Some(pairs)
}
