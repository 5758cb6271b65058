//! JSON objects, one to a line or all in one array. Numbers are read from their text, so that they keep every digit.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::arrays::nested;
use icesonde_spec::datum::Datum;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use indexmap::IndexMap;
use serde::de;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::inference::numbers::DecimalMark;
use crate::inference::readings::column;
use crate::target_types::{is_text, type_of};
use crate::{TextPart, check_size, inference::numbers};

/// Deeper values stay JSON text.
const MAX_DEPTH: usize = 16;

type JsonCell<'a> = Option<&'a RawValue>;
type JsonColumn = (NestedField, ArrayRef);

const ONE_A_LINE: &str = "Give one JSON object on each line.";

pub(crate) struct JsonColumns {
    pub columns: Vec<JsonColumn>,
    pub rows: usize,
}

struct JsonWalk {
    /// The cells of all the columns so far, nested ones too.
    held: usize,
}

/// Other rows may widen the types, so a column of nulls is of type unknown, and a decimal has no digits to spare.
pub(crate) fn parse(part: &TextPart, wanted: &[NestedField]) -> Result<JsonColumns> {
    let mut rows = Vec::new();
    let bad = |detail| {
        Problem::new(Cause::BadInput, detail)
            .in_file(part.location)
            .remedy(ONE_A_LINE)
    };
    for value in serde_json::Deserializer::from_str(part.text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| {
            let [own, real] =
                [0, part.lines_before].map(|before| format!("at line {} ", before + error.line()));
            bad(format!(
                "it is not valid JSON ({})",
                error.to_string().replace(&own, &real)
            ))
        })?;
        rows.extend(if starts(value, b"[") {
            elements(Some(value))
        } else {
            vec![Some(value)]
        });
    }
    if let Some(odd) = rows
        .iter()
        .position(|row| !row.is_some_and(|row| starts(row, b"{")))
    {
        return Err(bad(format!(
            "its row {} is not a JSON object",
            part.rows_before + odd + 1
        )));
    }
    let columns = members(&rows, 0, &mut JsonWalk { held: 0 }, &|name| {
        type_of(wanted, name)
    })?;
    Ok(JsonColumns {
        columns,
        rows: rows.len(),
    })
}

pub(crate) fn no_columns() -> Problem {
    Problem::new(Cause::BadInput, "it has no columns").remedy(ONE_A_LINE)
}

/// The length of `text` without a last value that goes on. A fault is left in, for `parse` to name.
pub(crate) fn whole_rows_length(text: &str) -> usize {
    let (mut values, mut end) = (
        serde_json::Deserializer::from_str(text).into_iter::<&RawValue>(),
        0,
    );
    loop {
        match values.next() {
            Some(Ok(_)) => end = values.byte_offset(),
            // A number that is cut after its sign, point or exponent is called invalid.
            Some(Err(error)) if !error.is_eof() && error.line() <= text.matches('\n').count() => {
                return text.len();
            }
            _ => return end,
        }
    }
}

fn starts(value: &RawValue, with_any: &[u8]) -> bool {
    value
        .get()
        .bytes()
        .next()
        .is_some_and(|first| with_any.contains(&first))
}

fn elements(array: JsonCell<'_>) -> Vec<JsonCell<'_>> {
    array
        .and_then(|array| serde_json::from_str(array.get()).ok())
        .unwrap_or_default()
}

fn pairs(object: &RawValue) -> Result<IndexMap<String, JsonCell<'_>>> {
    let read = serde_json::Deserializer::from_str(object.get()).deserialize_map(DistinctMembers);
    read.map_err(|error| {
        Problem::new(
            Cause::BadInput,
            format!("an object cannot be read ({error})"),
        )
    })
}

/// Readers differ on which value of a repeated name counts, and the other would be lost.
struct DistinctMembers;

impl<'a> Visitor<'a> for DistinctMembers {
    type Value = IndexMap<String, JsonCell<'a>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(
        self,
        mut members: A,
    ) -> std::result::Result<Self::Value, A::Error> {
        let mut all = Self::Value::new();
        while let Some((name, value)) = members.next_entry::<String, JsonCell>()? {
            let (place, earlier) = all.insert_full(name, value);
            if earlier.is_some_and(|earlier| earlier.map(RawValue::get) != value.map(RawValue::get))
            {
                let name = all.get_index(place).map_or("", |(name, _)| name);
                return Err(de::Error::custom(format!("it has two values for {name}")));
            }
        }
        Ok(all)
    }
}

fn members<'a>(
    objects: &[JsonCell],
    depth: usize,
    walk: &mut JsonWalk,
    wanted: &dyn Fn(&str) -> Option<&'a Type>,
) -> Result<Vec<JsonColumn>> {
    let mut columns = IndexMap::<String, Vec<JsonCell>>::new();
    for (row, object) in objects.iter().enumerate() {
        let Some(object) = object else { continue };
        let pairs = pairs(object)?;
        check_size(columns.len().max(pairs.len()), objects.len())?;
        for (name, value) in pairs {
            columns
                .entry(name)
                .or_insert_with(|| vec![None; objects.len()])[row] = value;
        }
    }
    walk.held += columns.len() * objects.len();
    check_size(1, walk.held)?;
    columns
        .iter()
        .map(|(name, cells)| typed(name, cells, depth + 1, walk, wanted(name)))
        .collect()
}

/// A column of values of several kinds is text.
fn typed(
    name: &str,
    cells: &[JsonCell],
    depth: usize,
    walk: &mut JsonWalk,
    wanted: Option<&Type>,
) -> Result<JsonColumn> {
    let values = || cells.iter().flatten();
    let all = |first: &[u8]| {
        !is_text(wanted)
            && depth < MAX_DEPTH
            && values().next().is_some()
            && values().all(|value| starts(value, first))
    };
    let is_filled = || cells.iter().map(Option::is_some);
    let parent = |field_type: Type, children, offsets| {
        let array = nested(
            &field_type,
            children,
            offsets,
            Some(NullBuffer::from_iter(is_filled())),
            cells.len(),
        )?;
        Ok((NestedField::optional(0, name, field_type), array))
    };
    let inner = |name: &str| type_of(wanted?.children(), name);
    if values().next().is_none() {
        return Ok((
            NestedField::optional(0, name, PrimitiveType::Unknown),
            Arc::new(NullArray::new(cells.len())),
        ));
    } else if all(b"{")
        && let Some(Type::Map(pair)) = wanted
    {
        let maps = cells
            .iter()
            .map(|cell| cell.map(pairs).transpose().map(Option::unwrap_or_default))
            .collect::<Result<Vec<_>>>()?;
        let (keys, items): (Vec<_>, Vec<_>) = maps
            .iter()
            .flatten()
            .map(|(key, item)| (&**key, *item))
            .unzip();
        let (value, items) = typed("value", &items, depth + 1, walk, Some(&pair[1].field_type))?;
        let key = NestedField {
            required: true,
            ..NestedField::optional(0, "key", PrimitiveType::String)
        };
        let lengths = OffsetBuffer::from_lengths(maps.iter().map(IndexMap::len));
        return parent(
            Type::Map(Box::new([key, value])),
            vec![Arc::new(StringArray::from(keys)), items],
            lengths,
        );
    } else if all(b"{") {
        let (fields, children): (Vec<_>, _) =
            members(cells, depth, walk, &inner)?.into_iter().unzip();
        return parent(Type::Struct(fields), children, OffsetBuffer::new_empty());
    } else if all(b"[") {
        let lists: Vec<_> = cells.iter().copied().map(elements).collect();
        let (element, items) = typed(
            "element",
            &lists.concat(),
            depth + 1,
            walk,
            inner("element"),
        )?;
        return parent(
            Type::List(Box::new(element)),
            vec![items],
            OffsetBuffer::from_lengths(lists.iter().map(Vec::len)),
        );
    } else if all(b"tf") {
        return column(
            name,
            (
                PrimitiveType::Boolean,
                values()
                    .map(|value| Datum::Boolean(starts(value, b"t")))
                    .collect(),
            ),
            is_filled(),
        );
    } else if all(b"-0123456789")
        && let Some(mut reading) = numbers::read(
            &Vec::from_iter(values().map(|value| value.get())),
            DecimalMark::DecimalPoint,
        )
    {
        if let (PrimitiveType::Decimal { precision, scale }, _) = &mut reading {
            let whole = |value: &&RawValue| {
                value
                    .get()
                    .trim_start_matches('-')
                    .split('.')
                    .next()
                    .map_or(0, str::len)
            };
            *precision = values()
                .map(whole)
                .max()
                .map_or(*precision, |digits| digits as u8 + *scale);
        }
        return column(name, reading, is_filled());
    }
    let text = |value: &RawValue| match starts(value, b"\"") {
        true => serde_json::from_str(value.get()).map_err(|_| {
            let start = value
                .get()
                .get(..value.get().floor_char_boundary(60))
                .unwrap_or_default();
            Problem::new(
                Cause::BadInput,
                format!("in the column {name}, the string {start} holds half of a character"),
            )
            .remedy("Remove the lone \\ud… escape.")
        }),
        false => Ok(value.get().to_owned()),
    };
    let texts = cells
        .iter()
        .map(|cell| cell.map(text).transpose())
        .collect::<Result<StringArray>>()?;
    Ok((
        NestedField::optional(0, name, PrimitiveType::String),
        Arc::new(texts),
    ))
}
