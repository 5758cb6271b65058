//! JSON objects, one to a line or all in one array. Numbers are read from their text, so that they keep every digit.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use icesonde_format::datum::Datum;
use icesonde_format::schema::{NestedField, PrimitiveType, Type};
use icesonde_scan::arrays::nested;
use icesonde_storage::{Cause, Problem, Result};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::infer::column;
use crate::numbers::{self, Marks};
use crate::{Parsed, check_size};

/// Deeper values stay JSON text.
const MAX_DEPTH: usize = 16;

type Cell<'a> = Option<&'a RawValue>;
type Column = (NestedField, ArrayRef);

pub(crate) fn parse(texts: &[(&str, &str)]) -> Result<Parsed> {
    let (mut rows, mut rows_per_file) = (Vec::new(), Vec::new());
    for (location, text) in texts {
        let before = rows.len();
        let bad = |detail| {
            Problem::new(Cause::BadInput, detail).in_file(location).remedy("Give one JSON object on each line.")
        };
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            let value = value.map_err(|error| bad(format!("it is not valid JSON ({error})")))?;
            rows.extend(if starts(value, b"[") { elements(Some(value)) } else { vec![Some(value)] });
        }
        if let Some(odd) = rows[before..].iter().position(|row| !row.is_some_and(|row| starts(row, b"{"))) {
            return Err(bad(format!("its row {} is not a JSON object", odd + 1)));
        }
        rows_per_file.push(rows.len() - before);
    }
    match members(&rows, 0)? {
        columns if columns.is_empty() => {
            Err(Problem::new(Cause::BadInput, "it has no columns").remedy("Give one JSON object on each line."))
        }
        columns => Ok(Parsed { columns, rows_per_file, notes: Vec::new() }),
    }
}

fn starts(value: &RawValue, with_any: &[u8]) -> bool {
    value.get().bytes().next().is_some_and(|first| with_any.contains(&first))
}

fn elements(array: Cell<'_>) -> Vec<Cell<'_>> {
    array.and_then(|array| serde_json::from_str(array.get()).ok()).unwrap_or_default()
}

fn members(objects: &[Cell], depth: usize) -> Result<Vec<Column>> {
    let mut columns = IndexMap::<String, Vec<Cell>>::new();
    for (row, object) in objects.iter().enumerate() {
        let Some(object) = object else { continue };
        let pairs: IndexMap<String, Cell> = serde_json::from_str(object.get())
            .map_err(|error| Problem::new(Cause::BadInput, format!("an object is not valid JSON ({error})")))?;
        check_size(columns.len().max(pairs.len()), objects.len())?;
        for (name, value) in pairs {
            columns.entry(name).or_insert_with(|| vec![None; objects.len()])[row] = value;
        }
    }
    columns.iter().map(|(name, cells)| typed(name, cells, depth + 1)).collect()
}

/// A column of values of several kinds is text.
fn typed(name: &str, cells: &[Cell], depth: usize) -> Result<Column> {
    let values = || cells.iter().flatten();
    let all =
        |first: &[u8]| depth < MAX_DEPTH && values().next().is_some() && values().all(|value| starts(value, first));
    let is_filled = || cells.iter().map(Option::is_some);
    let parent = |field_type: Type, children, offsets| {
        let array = nested(&field_type, children, offsets, Some(NullBuffer::from_iter(is_filled())), cells.len())?;
        Ok((NestedField::optional(0, name, field_type), array))
    };
    if all(b"{") {
        let (fields, children): (Vec<_>, _) = members(cells, depth)?.into_iter().unzip();
        if !fields.is_empty() {
            return parent(Type::Struct(fields), children, OffsetBuffer::new_empty());
        }
    } else if all(b"[") {
        let lists: Vec<_> = cells.iter().copied().map(elements).collect();
        let (element, items) = typed("element", &lists.concat(), depth + 1)?;
        return parent(
            Type::List(Box::new(element)),
            vec![items],
            OffsetBuffer::from_lengths(lists.iter().map(Vec::len)),
        );
    } else if all(b"tf") {
        return column(
            name,
            (PrimitiveType::Boolean, values().map(|value| Datum::Boolean(starts(value, b"t"))).collect()),
            is_filled(),
        );
    } else if all(b"-0123456789")
        && let Some(reading) = numbers::read(&Vec::from_iter(values().map(|value| value.get())), Marks::DecimalPoint)
    {
        return column(name, reading, is_filled());
    }
    let text = |value: &RawValue| serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
    let texts: StringArray = cells.iter().map(|cell| cell.map(text)).collect();
    Ok((NestedField::optional(0, name, PrimitiveType::String), Arc::new(texts)))
}
