//! Takes out of a Parquet footer what the `parquet` crate refuses and other readers overlook.
//!
//! None of it is needed to read the rows.

use super::annotations::repair_annotations;
use super::compact::{I32, LIST, STRUCT};
use super::field_numbers::{COLUMNS, META_DATA, PHYSICAL_TYPE, ROW_GROUPS, SCHEMA};
use super::tree::{ThriftFields, ThriftValue, decode_fields, integer_field};

/// The most that is decoded for each row group, and for all the rest. A tree can take a few hundred
/// times the bytes that it is decoded from.
const MAX_PART_BYTES: usize = 2 << 20;
const LAST_KNOWN_ENCODING: i64 = 9;

/// Returns the footer without its harmless faults. It is `None` if a part of the footer is too long
/// for this, or is not in Thrift's compact encoding.
pub(crate) fn repair_footer(mut footer: &[u8]) -> Option<Vec<u8>> {
    let mut bytes_left = MAX_PART_BYTES;
    let mut file = decode_fields(&mut footer, |rest, number, kind| match (number, kind) {
        (ROW_GROUPS, LIST) => ThriftValue::decode_list(rest, decode_and_repair_row_group),
        _ => decode_within(rest, kind, &mut bytes_left),
    })?;
    repair_file_metadata(&mut file);
    Some(encode(&ThriftValue::Struct(file)))
}

fn encode(value: &ThriftValue) -> Vec<u8> {
    let mut out = Vec::new();
    value.encode(&mut out);
    out
}

/// Takes a value of at most `bytes_left` bytes off the front, and subtracts its length from that.
fn decode_within(rest: &mut &[u8], kind: u8, bytes_left: &mut usize) -> Option<ThriftValue> {
    let window_length = rest.len().min(*bytes_left);
    let mut window = &rest[..window_length];
    let value = ThriftValue::decode(&mut window, kind, 1)?;

    let used = window_length - window.len();
    *bytes_left -= used;
    *rest = &rest[used..];
    Some(value)
}

/// The row group is encoded again at once, so that only one is a tree at a time.
fn decode_and_repair_row_group(rest: &mut &[u8], kind: u8) -> Option<ThriftValue> {
    let mut bytes_left = MAX_PART_BYTES;
    let mut group = decode_within(rest, kind, &mut bytes_left)?;
    let fields = group
        .as_struct_mut()
        .filter(|fields| fields.contains_key(&COLUMNS))?;
    repair_row_group(fields);
    Some(ThriftValue::Encoded {
        kind: STRUCT,
        bytes: encode(&group),
    })
}

/// Returns the elements of a list field. An empty list is given the element type `kind`, as some
/// writers give it none.
fn repair_list(fields: &mut ThriftFields, number: u16, kind: u8) -> Option<&mut Vec<ThriftValue>> {
    let ThriftValue::List {
        element_kind,
        elements,
    } = fields.get_mut(&number)?
    else {
        return None;
    };
    if elements.is_empty() {
        *element_kind = kind;
    }
    Some(elements)
}

/// Returns the structs in a list field, which is repaired as by [`repair_list`].
fn listed_structs(
    fields: &mut ThriftFields,
    number: u16,
) -> impl Iterator<Item = &mut ThriftFields> {
    repair_list(fields, number, STRUCT)
        .into_iter()
        .flatten()
        .filter_map(ThriftValue::as_struct_mut)
}

fn is_utf8(value: &ThriftValue) -> bool {
    value
        .as_bytes()
        .is_some_and(|bytes| str::from_utf8(bytes).is_ok())
}

fn repair_file_metadata(file: &mut ThriftFields) {
    const KEY_VALUE_METADATA: u16 = 5;
    const CREATED_BY: u16 = 6;
    const COLUMN_ORDERS: u16 = 7;

    let mut leaf_count = 0;
    for element in listed_structs(file, SCHEMA) {
        if element.contains_key(&PHYSICAL_TYPE) {
            repair_annotations(element);
            leaf_count += 1;
        }
    }

    repair_list(file, ROW_GROUPS, STRUCT);
    if let Some(pairs) = repair_list(file, KEY_VALUE_METADATA, STRUCT) {
        pairs.retain_mut(|pair| {
            pair.as_struct_mut()
                .is_some_and(|pair| pair.values().all(is_utf8))
        });
    }
    if !file.get(&CREATED_BY).is_none_or(is_utf8) {
        file.remove(&CREATED_BY);
    }
    if listed_structs(file, COLUMN_ORDERS).count() != leaf_count {
        file.remove(&COLUMN_ORDERS);
    }
}

fn repair_row_group(group: &mut ThriftFields) {
    const SORTING_COLUMNS: u16 = 4;
    const ORDINAL: u16 = 7;

    // A writer that counts from 0 and leaves out defaults gives only some row groups an ordinal.
    group.remove(&ORDINAL);
    repair_list(group, SORTING_COLUMNS, STRUCT);
    for chunk in listed_structs(group, COLUMNS) {
        if let Some(ThriftValue::Struct(metadata)) = chunk.get_mut(&META_DATA) {
            repair_column_metadata(metadata);
        }
    }
}

/// A page in an encoding that is not known still fails when it is read.
fn repair_column_metadata(column: &mut ThriftFields) {
    const ENCODINGS: u16 = 2;
    const STATISTICS: u16 = 12;
    const ENCODING_STATS: u16 = 13;
    /// `PageEncodingStats.encoding`.
    const PAGE_ENCODING: u16 = 2;

    let is_known = |encoding: Option<i64>| matches!(encoding, Some(0 | 2..=LAST_KNOWN_ENCODING));
    if let Some(encodings) = repair_list(column, ENCODINGS, I32) {
        encodings.retain(|encoding| is_known(encoding.as_integer()));
    }
    if !listed_structs(column, ENCODING_STATS)
        .all(|pages| is_known(integer_field(pages, PAGE_ENCODING)))
    {
        column.remove(&ENCODING_STATS);
    }

    if let Some(ThriftValue::Struct(statistics)) = column.get(&STATISTICS)
        && !are_statistics_possible(statistics, integer_field(column, PHYSICAL_TYPE))
    {
        column.remove(&STATISTICS);
    }
}

/// The null count must not be negative, and the bounds of a type of fixed width must have it.
fn are_statistics_possible(statistics: &ThriftFields, physical_type: Option<i64>) -> bool {
    const NULL_COUNT: u16 = 3;
    /// The widths in bytes of BOOLEAN, INT32, INT64, INT96, FLOAT and DOUBLE.
    const WIDTHS: [usize; 6] = [1, 4, 8, 12, 4, 8];

    let width = physical_type.and_then(|id| WIDTHS.get(usize::try_from(id).ok()?));
    let mut bounds = statistics.values().filter_map(ThriftValue::as_bytes);
    integer_field(statistics, NULL_COUNT).is_none_or(|nulls| nulls >= 0)
        && width.is_none_or(|width| bounds.all(|bound| bound.len() == *width))
}
