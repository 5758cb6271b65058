//! Grids of plain text: lines of JSON, and keys with values.

use icesonde_protocol::cell::Cell;

use super::sheet::{Sheet, SheetRows};

/// JSON as a grid of its indented lines.
pub(crate) fn json_rows(json: &serde_json::Value) -> Box<dyn SheetRows> {
    let text = format!("{json:#}");
    let mut start = 0;
    let lines = text.split('\n').zip(1..).map(|(line, number)| {
        let span = start..start + line.len();
        start = span.end + 1;
        (number, span)
    });
    let lines: Vec<(i64, _)> = lines.collect();
    Sheet::new(text, lines)
        .number("Line", |_, (number, _)| Cell::Number(*number))
        .unsorted()
        .text("JSON", |text, (_, span)| {
            Cell::Code(text[span.clone()].to_owned())
        })
        .unsorted()
        .boxed()
}

pub(crate) fn key_value_rows(pairs: Vec<(String, Option<String>)>) -> Box<dyn SheetRows> {
    Sheet::new((), pairs)
        .text("Key", |(), (key, _)| Cell::Code(key.clone()))
        .text("Value", |(), (_, value)| {
            Cell::or_missing(value.clone(), Cell::Code)
        })
        .boxed()
}
