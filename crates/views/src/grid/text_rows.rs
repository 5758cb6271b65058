//! Shows plain text as grids: lines of JSON, and keys with values.

use std::collections::BTreeMap;
use std::ops::Range;

use icesonde_protocol::cell::Cell;

use super::sheet::{Sheet, SheetRows};

struct JsonLine {
    number: i64,
    /// The line's bytes within the whole text.
    span: Range<usize>,
}

/// Shows JSON as a grid of its indented lines.
pub(crate) fn json_rows(json: &serde_json::Value) -> Box<dyn SheetRows> {
    let text = format!("{json:#}");
    let mut lines = Vec::new();
    let mut start = 0;
    for (line, number) in text.split('\n').zip(1..) {
        let end = start + line.len();
        lines.push(JsonLine {
            number,
            span: start..end,
        });
        start = end + 1;
    }
    Sheet::new(text, lines)
        .number("Line", |_, line| Cell::Number(line.number))
        .unsorted()
        .text("JSON", |text, line| {
            Cell::Code(text[line.span.clone()].to_owned())
        })
        .unsorted()
        .boxed()
}

/// Shows keys with their values. A key may have none, as in a Parquet footer.
pub(crate) fn key_value_rows(pairs: Vec<(String, Option<String>)>) -> Box<dyn SheetRows> {
    Sheet::new((), pairs)
        .text("Key", |(), (key, _)| Cell::Code(key.clone()))
        .text("Value", |(), (_, value)| {
            Cell::or_missing(value.clone(), Cell::Code)
        })
        .boxed()
}

/// Shows the properties of a table or of a Puffin file.
pub(crate) fn property_rows(properties: &BTreeMap<String, String>) -> Box<dyn SheetRows> {
    let pairs = properties
        .iter()
        .map(|(key, value)| (key.clone(), Some(value.clone())));
    key_value_rows(pairs.collect())
}
