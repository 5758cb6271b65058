//! Parses JSON objects, one to a line or all in one array, into typed columns.
//!
//! Numbers are read from their text, so that they keep every digit.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use icesonde_core::{Problem, Result};
use icesonde_reader::arrays::nested_array;
use icesonde_spec::datum::Datum;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use indexmap::IndexMap;
use serde::de;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::inference::numbers::{DecimalMark, parse_numbers};
use crate::inference::typed_column::{InferredColumn, TypedColumn};
use crate::limits::check_size;
use crate::target_types::{is_text, type_by_name};
use crate::text_part::TextPart;

/// Deeper values stay JSON text.
const MAX_DEPTH: usize = 16;

const ONE_OBJECT_PER_LINE: &str = "Put one JSON object on each line.";

// A value's first byte tells its kind.
const OBJECT: &[u8] = b"{";
const ARRAY: &[u8] = b"[";
const STRING: &[u8] = b"\"";
const BOOLEAN: &[u8] = b"tf";
const NUMBER: &[u8] = b"-0123456789";

/// A value as its text, or `None` for a null or an absent member.
type JsonCell<'a> = Option<&'a RawValue>;

/// The rows of one part of a JSON file.
pub(crate) struct JsonColumns {
    /// A column for each member that any row has, in the order in which they were met.
    pub columns: Vec<InferredColumn>,
    pub rows: usize,
}

/// Parses a part's rows. `wanted` says which columns are to be text, and which objects are maps.
///
/// Other rows may widen the types, so a column of nulls is of type unknown, and a decimal has no
/// digits to spare.
pub(crate) fn read_json_columns(part: &TextPart, wanted: &[NestedField]) -> Result<JsonColumns> {
    let refuse = |detail: String| {
        Problem::bad_input(detail)
            .in_file(part.location)
            .with_remedy(ONE_OBJECT_PER_LINE)
    };

    let mut rows = Vec::new();
    for value in serde_json::Deserializer::from_str(part.text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| {
            let reason = with_line_in_file(&error, part.lines_before);
            refuse(format!("the file is not valid JSON ({reason})"))
        })?;
        if starts_with_any(value, ARRAY) {
            rows.extend(array_elements(Some(value)));
        } else {
            rows.push(Some(value));
        }
    }

    let is_object = |row: &JsonCell| row.is_some_and(|value| starts_with_any(value, OBJECT));
    if let Some(index) = rows.iter().position(|row| !is_object(row)) {
        let row_number = part.rows_before + index + 1;
        return Err(refuse(format!("row {row_number} is not a JSON object")));
    }

    let mut builder = JsonColumnBuilder { cell_count: 0 };
    Ok(JsonColumns {
        columns: builder.member_columns(&rows, 0, wanted)?,
        rows: rows.len(),
    })
}

/// Returns the error's text, with its line counted from the start of the file and not of the part.
fn with_line_in_file(error: &serde_json::Error, lines_before: usize) -> String {
    let in_part = format!("at line {} ", error.line());
    let in_file = format!("at line {} ", lines_before + error.line());
    error.to_string().replace(&in_part, &in_file)
}

/// Reports text in which no row has any column.
pub(crate) fn no_columns() -> Problem {
    Problem::bad_input("the file has no columns").with_remedy(ONE_OBJECT_PER_LINE)
}

/// Returns the length of `text` without a last value that goes on. A fault is left in, so that
/// parsing names it.
pub(crate) fn whole_rows_length(text: &str) -> usize {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut length = 0;
    loop {
        match values.next() {
            Some(Ok(_)) => length = values.byte_offset(),
            // An error in the last line may be no fault, as a number that is cut after its sign,
            // point or exponent is called invalid.
            Some(Err(error)) if !error.is_eof() && error.line() <= text.matches('\n').count() => {
                return text.len();
            }
            _ => return length,
        }
    }
}

fn starts_with_any(value: &RawValue, first_bytes: &[u8]) -> bool {
    value
        .get()
        .bytes()
        .next()
        .is_some_and(|first| first_bytes.contains(&first))
}

fn array_elements(array: JsonCell<'_>) -> Vec<JsonCell<'_>> {
    array
        .and_then(|array| serde_json::from_str(array.get()).ok())
        .unwrap_or_default()
}

fn object_members(object: &RawValue) -> Result<IndexMap<String, JsonCell<'_>>> {
    serde_json::Deserializer::from_str(object.get())
        .deserialize_map(DistinctMembers)
        .map_err(|error| {
            Problem::bad_input(format!("an object cannot be read ({error})")).caused_by(error)
        })
}

/// Refuses an object with two values for one name. Readers differ on which of them counts, and the
/// other would be lost.
struct DistinctMembers;

impl<'a> Visitor<'a> for DistinctMembers {
    type Value = IndexMap<String, JsonCell<'a>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(
        self,
        mut object: A,
    ) -> std::result::Result<Self::Value, A::Error> {
        let mut members = Self::Value::new();
        while let Some((name, value)) = object.next_entry::<String, JsonCell>()? {
            let (index, earlier) = members.insert_full(name, value);
            if let Some(earlier) = earlier
                && earlier.map(RawValue::get) != value.map(RawValue::get)
            {
                let name = members.get_index(index).map_or("", |(name, _)| name);
                return Err(de::Error::custom(format!("it has two values for {name}")));
            }
        }
        Ok(members)
    }
}

/// Builds columns at every depth, and keeps their total size within the limit.
struct JsonColumnBuilder {
    /// The number of cells in the members' columns so far, nested ones too.
    cell_count: usize,
}

impl JsonColumnBuilder {
    /// Returns a column for each member that any of `objects`, which are at `depth`, has.
    fn member_columns(
        &mut self,
        objects: &[JsonCell],
        depth: usize,
        wanted: &[NestedField],
    ) -> Result<Vec<InferredColumn>> {
        let mut cells_by_name = IndexMap::<String, Vec<JsonCell>>::new();
        for (row, object) in objects.iter().enumerate() {
            let Some(object) = object else { continue };
            let members = object_members(object)?;
            check_size(cells_by_name.len().max(members.len()), objects.len())?;
            for (name, value) in members {
                let cells = cells_by_name
                    .entry(name)
                    .or_insert_with(|| vec![None; objects.len()]);
                cells[row] = value;
            }
        }

        self.cell_count += cells_by_name.len() * objects.len();
        check_size(1, self.cell_count)?;
        cells_by_name
            .iter()
            .map(|(name, cells)| self.column(name, cells, depth + 1, type_by_name(wanted, name)))
            .collect()
    }

    /// Gives cells the type of their one kind of value. A column of several kinds is text.
    fn column(
        &mut self,
        name: &str,
        cells: &[JsonCell],
        depth: usize,
        wanted: Option<&Type>,
    ) -> Result<InferredColumn> {
        if cells.iter().all(Option::is_none) {
            return Ok(InferredColumn {
                field: NestedField::optional(0, name, PrimitiveType::Unknown),
                array: Arc::new(NullArray::new(cells.len())),
            });
        }
        if is_text(wanted) || depth >= MAX_DEPTH {
            return text_column(name, cells);
        }

        let values = || cells.iter().flatten();
        let are_all = |kind: &[u8]| values().all(|value| starts_with_any(value, kind));
        let has_value = cells.iter().map(Option::is_some);
        let wanted_children = wanted.map_or(&[][..], Type::children);
        if are_all(OBJECT) {
            match wanted {
                Some(Type::Map(pair)) => self.map_column(name, cells, depth, &pair[1].field_type),
                _ => self.struct_column(name, cells, depth, wanted_children),
            }
        } else if are_all(ARRAY) {
            self.list_column(name, cells, depth, type_by_name(wanted_children, "element"))
        } else if are_all(BOOLEAN) {
            let booleans = TypedColumn {
                primitive: PrimitiveType::Boolean,
                values: values()
                    .map(|value| Datum::Boolean(starts_with_any(value, b"t")))
                    .collect(),
            };
            booleans.into_column(name, has_value)
        } else if are_all(NUMBER)
            && let Some(numbers) = parse_json_numbers(cells)
        {
            numbers.into_column(name, has_value)
        } else {
            text_column(name, cells)
        }
    }

    fn struct_column(
        &mut self,
        name: &str,
        objects: &[JsonCell],
        depth: usize,
        wanted_members: &[NestedField],
    ) -> Result<InferredColumn> {
        let mut fields = Vec::new();
        let mut arrays = Vec::new();
        for member in self.member_columns(objects, depth, wanted_members)? {
            fields.push(member.field);
            arrays.push(member.array);
        }
        nested_column(
            name,
            objects,
            Type::Struct(fields),
            arrays,
            OffsetBuffer::new_empty(),
        )
    }

    fn map_column(
        &mut self,
        name: &str,
        objects: &[JsonCell],
        depth: usize,
        wanted_value: &Type,
    ) -> Result<InferredColumn> {
        let maps = objects
            .iter()
            .map(|object| match object {
                Some(object) => object_members(object),
                None => Ok(IndexMap::new()),
            })
            .collect::<Result<Vec<_>>>()?;
        let keys: Vec<_> = maps
            .iter()
            .flat_map(IndexMap::keys)
            .map(String::as_str)
            .collect();
        let values: Vec<_> = maps.iter().flat_map(IndexMap::values).copied().collect();

        let key_field = NestedField {
            required: true,
            ..NestedField::optional(0, "key", PrimitiveType::String)
        };
        let values = self.column("value", &values, depth + 1, Some(wanted_value))?;
        nested_column(
            name,
            objects,
            Type::Map(Box::new([key_field, values.field])),
            vec![Arc::new(StringArray::from(keys)), values.array],
            OffsetBuffer::from_lengths(maps.iter().map(IndexMap::len)),
        )
    }

    fn list_column(
        &mut self,
        name: &str,
        arrays: &[JsonCell],
        depth: usize,
        wanted_element: Option<&Type>,
    ) -> Result<InferredColumn> {
        let lists: Vec<_> = arrays.iter().copied().map(array_elements).collect();
        let elements = self.column("element", &lists.concat(), depth + 1, wanted_element)?;
        nested_column(
            name,
            arrays,
            Type::List(Box::new(elements.field)),
            vec![elements.array],
            OffsetBuffer::from_lengths(lists.iter().map(Vec::len)),
        )
    }
}

/// Builds a struct, a list or a map that is null where `cells` are.
fn nested_column(
    name: &str,
    cells: &[JsonCell],
    field_type: Type,
    children: Vec<ArrayRef>,
    offsets: OffsetBuffer<i32>,
) -> Result<InferredColumn> {
    let nulls = NullBuffer::from_iter(cells.iter().map(Option::is_some));
    let array = nested_array(&field_type, children, offsets, Some(nulls), cells.len())?;
    Ok(InferredColumn {
        field: NestedField::optional(0, name, field_type),
        array,
    })
}

/// Parses the cells that are not null. A decimal gets just the precision that they need.
fn parse_json_numbers(cells: &[JsonCell]) -> Option<TypedColumn> {
    let texts: Vec<_> = cells.iter().flatten().map(|value| value.get()).collect();
    let mut numbers = parse_numbers(&texts, DecimalMark::Point)?;

    let whole_digits = |text: &&str| {
        text.trim_start_matches('-')
            .split('.')
            .next()
            .map_or(0, str::len)
    };
    if let PrimitiveType::Decimal { precision, scale } = &mut numbers.primitive
        && let Some(digits) = texts.iter().map(whole_digits).max()
    {
        *precision = digits as u8 + *scale;
    }
    Some(numbers)
}

/// A string loses its quotes and escapes, and any other value stays its JSON.
fn text_column(name: &str, cells: &[JsonCell]) -> Result<InferredColumn> {
    let value_text = |value: &RawValue| {
        let json = value.get();
        if !starts_with_any(value, STRING) {
            return Ok(json.to_owned());
        }
        serde_json::from_str(json).map_err(|error| {
            let start = json.get(..json.floor_char_boundary(60)).unwrap_or_default();
            let detail =
                format!("in the column {name}, the string {start} contains half of a character");
            Problem::bad_input(detail)
                .with_remedy("Remove the lone \\ud… escape.")
                .caused_by(error)
        })
    };
    let texts = cells
        .iter()
        .map(|cell| cell.map(value_text).transpose())
        .collect::<Result<StringArray>>()?;
    Ok(InferredColumn {
        field: NestedField::optional(0, name, PrimitiveType::String),
        array: Arc::new(texts),
    })
}
