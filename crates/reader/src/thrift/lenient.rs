//! Takes out of a Parquet footer what the `parquet` crate refuses and other readers overlook. None of it is needed to
//! read the rows. The field numbers are those of `parquet.thrift`.

use super::annotations::repair_annotations;
use super::tree::{ThriftFields, ThriftValue, decode_fields, integer_field};
use super::{I32, LIST, PHYSICAL_TYPE, SCHEMA, STRUCT};

/// For each row group, and for all the rest. A tree can take a few hundred times the bytes that it is decoded from.
const MAX_PART_BYTES: usize = 2 << 20;
const ROW_GROUPS: u16 = 4;
const COLUMNS: u16 = 1;
const LAST_KNOWN_ENCODING: i64 = 9;

/// `None` if a part of the footer is too long for this, or is not in Thrift's compact encoding.
pub(crate) fn repair_footer(mut footer: &[u8]) -> Option<Vec<u8>> {
    let mut allowance = MAX_PART_BYTES;
    let mut file = decode_fields(&mut footer, |rest, number, kind| match (number, kind) {
        (ROW_GROUPS, LIST) => ThriftValue::decode_list(rest, mended_row_group),
        _ => decode_within(rest, kind, &mut allowance),
    })?;
    mend_file(&mut file);
    Some(encoded(&ThriftValue::Struct(file)))
}

fn encoded(value: &ThriftValue) -> Vec<u8> {
    let mut out = Vec::new();
    value.encode(&mut out);
    out
}

/// Takes a value of at most `allowance` bytes off the front, and takes its length off the allowance.
fn decode_within(rest: &mut &[u8], kind: u8, allowance: &mut usize) -> Option<ThriftValue> {
    let offered = rest.len().min(*allowance);
    let mut window = &rest[..offered];
    let value = ThriftValue::decode(&mut window, kind, 1)?;
    let used = offered - window.len();
    *allowance -= used;
    *rest = &rest[used..];
    Some(value)
}

/// It is encoded again at once, so that only one row group is a tree at a time.
fn mended_row_group(rest: &mut &[u8], kind: u8) -> Option<ThriftValue> {
    let mut allowance = MAX_PART_BYTES;
    let mut group = decode_within(rest, kind, &mut allowance)?;
    let fields = group
        .fields()
        .filter(|fields| fields.contains_key(&COLUMNS))?;
    mend_row_group(fields);
    Some(ThriftValue::Other(STRUCT, encoded(&group)))
}

/// The elements of a list of type `kind`. Some writers give an empty list no type.
fn list(fields: &mut ThriftFields, number: u16, kind: u8) -> Option<&mut Vec<ThriftValue>> {
    let ThriftValue::List(own, elements) = fields.get_mut(&number)? else {
        return None;
    };
    if elements.is_empty() {
        *own = kind;
    }
    Some(elements)
}

fn structs(fields: &mut ThriftFields, number: u16) -> impl Iterator<Item = &mut ThriftFields> {
    list(fields, number, STRUCT)
        .into_iter()
        .flatten()
        .filter_map(ThriftValue::fields)
}

fn is_text(value: &ThriftValue) -> bool {
    value
        .bytes()
        .is_some_and(|bytes| str::from_utf8(bytes).is_ok())
}

fn mend_file(file: &mut ThriftFields) {
    const KEY_VALUE_METADATA: u16 = 5;
    const CREATED_BY: u16 = 6;
    const COLUMN_ORDERS: u16 = 7;

    let mut leaves = 0;
    for leaf in structs(file, SCHEMA).filter(|element| element.contains_key(&PHYSICAL_TYPE)) {
        repair_annotations(leaf);
        leaves += 1;
    }
    list(file, ROW_GROUPS, STRUCT);
    if let Some(pairs) = list(file, KEY_VALUE_METADATA, STRUCT) {
        pairs.retain_mut(|pair| pair.fields().is_some_and(|pair| pair.values().all(is_text)));
    }
    file.retain(|number, value| *number != CREATED_BY || is_text(value));
    if structs(file, COLUMN_ORDERS).count() != leaves {
        file.remove(&COLUMN_ORDERS);
    }
}

fn mend_row_group(group: &mut ThriftFields) {
    const SORTING_COLUMNS: u16 = 4;
    const ORDINAL: u16 = 7;
    const META_DATA: u16 = 3;

    // A writer that counts from 0 and leaves out defaults gives only some of its row groups an ordinal.
    group.remove(&ORDINAL);
    list(group, SORTING_COLUMNS, STRUCT);
    structs(group, COLUMNS)
        .filter_map(|chunk| chunk.get_mut(&META_DATA)?.fields())
        .for_each(mend_chunk);
}

/// A page in an encoding that is not known still fails when it is read.
fn mend_chunk(chunk: &mut ThriftFields) {
    const ENCODINGS: u16 = 2;
    const STATISTICS: u16 = 12;
    const ENCODING_STATS: u16 = 13;

    let is_known = |encoding: Option<i64>| matches!(encoding, Some(0 | 2..=LAST_KNOWN_ENCODING));
    if let Some(encodings) = list(chunk, ENCODINGS, I32) {
        encodings.retain(|encoding| is_known(encoding.integer()));
    }
    if !structs(chunk, ENCODING_STATS).all(|pages| is_known(integer_field(pages, 2))) {
        chunk.remove(&ENCODING_STATS);
    }
    let physical_type = integer_field(chunk, PHYSICAL_TYPE);
    if chunk
        .get_mut(&STATISTICS)
        .and_then(ThriftValue::fields)
        .is_some_and(|own| !are_possible(own, physical_type))
    {
        chunk.remove(&STATISTICS);
    }
}

fn are_possible(statistics: &ThriftFields, physical_type: Option<i64>) -> bool {
    const NULL_COUNT: u16 = 3;
    /// Of BOOLEAN, INT32, INT64, INT96, FLOAT and DOUBLE.
    const WIDTHS: [usize; 6] = [1, 4, 8, 12, 4, 8];

    let width = physical_type.and_then(|id| WIDTHS.get(usize::try_from(id).ok()?));
    let mut bounds = statistics.values().filter_map(ThriftValue::bytes);
    integer_field(statistics, NULL_COUNT).is_none_or(|nulls| nulls >= 0)
        && width.is_none_or(|width| bounds.all(|bound| bound.len() == *width))
}
