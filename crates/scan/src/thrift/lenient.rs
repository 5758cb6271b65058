//! Takes out of a Parquet footer what the `parquet` crate refuses and other readers overlook. None of it is needed to
//! read the rows. The field numbers are those of `parquet.thrift`.

use super::tree::{Fields, Value};
use super::{I32, SCHEMA, STRUCT};

/// A tree can take a few hundred times the bytes that it is decoded from.
const MAX_BYTES: usize = 2 << 20;
/// The first field of both a schema element and a chunk's metadata.
const PHYSICAL_TYPE: u16 = 1;
const LAST_KNOWN_ENCODING: i64 = 9;
const LAST_KNOWN_LOGICAL_TYPE: u16 = 18;

/// `None` if the footer is too long for this, or is not in Thrift's compact encoding.
pub(crate) fn without_harmless_faults(mut footer: &[u8]) -> Option<Vec<u8>> {
    if footer.len() > MAX_BYTES {
        return None;
    }
    let mut tree = Value::decode(&mut footer, STRUCT, 0)?;
    mend_file(tree.fields()?);
    let mut out = Vec::new();
    tree.encode(&mut out);
    Some(out)
}

/// The elements of a list of type `kind`. Some writers give an empty list no type.
fn list(fields: &mut Fields, number: u16, kind: u8) -> Option<&mut Vec<Value>> {
    let Value::List(own, elements) = fields.get_mut(&number)? else { return None };
    if elements.is_empty() {
        *own = kind;
    }
    Some(elements)
}

fn structs(fields: &mut Fields, number: u16) -> impl Iterator<Item = &mut Fields> {
    list(fields, number, STRUCT).into_iter().flatten().filter_map(Value::fields)
}

fn integer(fields: &Fields, number: u16) -> Option<i64> {
    fields.get(&number)?.integer()
}

fn is_text(value: &Value) -> bool {
    value.bytes().is_some_and(|bytes| str::from_utf8(bytes).is_ok())
}

fn mend_file(file: &mut Fields) {
    const ROW_GROUPS: u16 = 4;
    const KEY_VALUE_METADATA: u16 = 5;
    const CREATED_BY: u16 = 6;
    const COLUMN_ORDERS: u16 = 7;

    let mut leaves = 0;
    for leaf in structs(file, SCHEMA).filter(|element| element.contains_key(&PHYSICAL_TYPE)) {
        mend_annotations(leaf);
        leaves += 1;
    }
    structs(file, ROW_GROUPS).for_each(mend_row_group);
    if let Some(pairs) = list(file, KEY_VALUE_METADATA, STRUCT) {
        pairs.retain_mut(|pair| pair.fields().is_some_and(|pair| pair.values().all(is_text)));
    }
    file.retain(|number, value| *number != CREATED_BY || is_text(value));
    if structs(file, COLUMN_ORDERS).count() != leaves {
        file.remove(&COLUMN_ORDERS);
    }
}

/// A logical type overrules the older annotations. One that is not known leaves the physical type.
fn mend_annotations(leaf: &mut Fields) {
    const CONVERTED_TYPE: u16 = 6;
    const SCALE: u16 = 7;
    const PRECISION: u16 = 8;
    const LOGICAL_TYPE: u16 = 10;
    /// Its number both as a logical and as a converted type.
    const DECIMAL: u16 = 5;

    match leaf.get_mut(&LOGICAL_TYPE).and_then(Value::fields).and_then(|union| union.iter_mut().next()) {
        Some((id, _)) if *id > LAST_KNOWN_LOGICAL_TYPE => drop(leaf.remove(&LOGICAL_TYPE)),
        Some((id, parameters)) => {
            let decimal = parameters.fields().filter(|_| *id == DECIMAL);
            if let Some((scale, precision)) = decimal.and_then(|own| integer(own, 1).zip(integer(own, 2))) {
                leaf.extend([(SCALE, Value::Integer(I32, scale)), (PRECISION, Value::Integer(I32, precision))]);
            }
            leaf.remove(&CONVERTED_TYPE);
        }
        None => {}
    }
    if integer(leaf, CONVERTED_TYPE) == Some(DECIMAL.into()) {
        leaf.entry(SCALE).or_insert(Value::Integer(I32, 0));
    }
}

fn mend_row_group(group: &mut Fields) {
    const COLUMNS: u16 = 1;
    const SORTING_COLUMNS: u16 = 4;
    const ORDINAL: u16 = 7;
    const META_DATA: u16 = 3;

    // A writer that counts from 0 and leaves out defaults gives only some of its row groups an ordinal.
    group.remove(&ORDINAL);
    list(group, SORTING_COLUMNS, STRUCT);
    structs(group, COLUMNS).filter_map(|chunk| chunk.get_mut(&META_DATA)?.fields()).for_each(mend_chunk);
}

/// A page in an encoding that is not known still fails when it is read.
fn mend_chunk(chunk: &mut Fields) {
    const ENCODINGS: u16 = 2;
    const STATISTICS: u16 = 12;
    const ENCODING_STATS: u16 = 13;

    let is_known = |encoding: Option<i64>| matches!(encoding, Some(0 | 2..=LAST_KNOWN_ENCODING));
    if let Some(encodings) = list(chunk, ENCODINGS, I32) {
        encodings.retain(|encoding| is_known(encoding.integer()));
    }
    if !structs(chunk, ENCODING_STATS).all(|pages| is_known(integer(pages, 2))) {
        chunk.remove(&ENCODING_STATS);
    }
    let physical_type = integer(chunk, PHYSICAL_TYPE);
    if chunk.get_mut(&STATISTICS).and_then(Value::fields).is_some_and(|own| !are_possible(own, physical_type)) {
        chunk.remove(&STATISTICS);
    }
}

fn are_possible(statistics: &Fields, physical_type: Option<i64>) -> bool {
    const NULL_COUNT: u16 = 3;
    /// Of BOOLEAN, INT32, INT64, INT96, FLOAT and DOUBLE.
    const WIDTHS: [usize; 6] = [1, 4, 8, 12, 4, 8];

    let width = physical_type.and_then(|id| WIDTHS.get(usize::try_from(id).ok()?));
    let mut bounds = statistics.values().filter_map(Value::bytes);
    integer(statistics, NULL_COUNT).is_none_or(|nulls| nulls >= 0)
        && width.is_none_or(|width| bounds.all(|bound| bound.len() == *width))
}
