//! Pairs a delete and an insert of one key as an update, and names the columns that it changed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ListBuilder, RecordBatch, StringArray, StringBuilder};
use arrow::datatypes::DataType;
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::relation::UpdateKey;
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::arrays::arrow_schema;
use icesonde_reader::row_difference::{DifferenceSide, fingerprints};
use icesonde_spec::schema::{NestedField, Schema};
use indexmap::IndexMap;

use crate::change_columns::label;
use crate::row_buffer::{EXPORT_STEP, RowBuffer};

/// Each column of the key, as a top-level field that is narrowed to it.
pub(crate) fn key(schema: &Schema, pairing: &UpdateKey) -> Result<Vec<NestedField>> {
    let named = |name: &String| {
        let all = schema.flatten();
        let fitting = Vec::from_iter(
            all.iter()
                .filter(|one| one.path.to_lowercase() == name.to_lowercase()),
        );
        let found = fitting
            .iter()
            .find(|one| one.path == *name || fitting.len() == 1);
        found
            .and_then(|one| schema.path_to(one.field.id))
            .ok_or_else(|| {
                Problem::new(
                    Cause::BadInput,
                    format!("the key names \"{name}\", which is no column of this snapshot"),
                )
                .remedy("See Schema for the names.")
            })
    };
    match pairing {
        UpdateKey::None => Ok(Vec::new()),
        UpdateKey::Identifiers => Ok(schema
            .identifier_field_ids
            .iter()
            .filter_map(|id| schema.path_to(*id))
            .collect()),
        UpdateKey::Named(names) => names.iter().map(named).collect(),
    }
}

/// Equal for rows with the same key.
pub(crate) fn key_hashes(batch: &RecordBatch, key: &[NestedField]) -> Vec<u128> {
    fn narrowed(column: &ArrayRef, field: &NestedField) -> Option<ArrayRef> {
        match (column.data_type(), field.field_type.children()) {
            (DataType::Struct(_), [only]) => {
                narrowed(column.as_struct().column_by_name(&only.name)?, only)
            }
            _ => Some(column.clone()),
        }
    }
    let columns = key
        .iter()
        .filter_map(|field| narrowed(batch.column_by_name(&field.name)?, field));
    fingerprints(&Vec::from_iter(columns), batch.num_rows())
}

/// For each row of `batch`, the columns in which it differs from its partner, or null if it has none.
pub(crate) fn changed_columns(batch: &RecordBatch, partners: &[Option<usize>]) -> ArrayRef {
    let values = Vec::from_iter(
        batch
            .columns()
            .chunks(1)
            .map(|column| fingerprints(column, batch.num_rows())),
    );
    let mut lists = ListBuilder::new(StringBuilder::new());
    for (row, partner) in partners.iter().enumerate() {
        let columns = batch.schema_ref().fields().iter().zip(&values);
        let changed = |other: usize| {
            columns
                .filter(move |(_, all)| all[row] != all[other])
                .map(|(one, _)| Some(one.name()))
        };
        lists.append_option(partner.map(changed));
    }
    Arc::new(lists.finish())
}

/// The columns of `fields`, then the kind of change and the changed columns. All rows are held until the last has come.
pub(crate) fn pair_updates(
    rows: LocalBoxStream<'static, Result<(DifferenceSide, RecordBatch)>>,
    fields: Vec<NestedField>,
    key: Vec<NestedField>,
) -> LocalBoxStream<'static, Result<Vec<ArrayRef>>> {
    let pairs = Rc::new(RefCell::new(UpdatePairs::default()));
    let (filling, nothing) = (pairs.clone(), RecordBatch::new_empty(arrow_schema(&fields)));
    let gather = rows.map(move |step| {
        let (side, batch) = step?;
        filling.borrow_mut().add(side, batch, &key)?;
        Ok(columns(&nothing, &[]))
    });
    let give = stream::once(async move {
        let UpdatePairs { held, by_key } = pairs.take();
        let all = Vec::from_iter(by_key.into_values());
        Result::Ok(stream::iter(all).chunks(EXPORT_STEP).map(move |groups| {
            let (rows, kinds): (Vec<_>, Vec<_>) =
                groups.iter().flat_map(|group| changes(group)).unzip();
            Ok(columns(&held.gathered(&rows)?, &kinds))
        }))
    });
    gather.chain(give.try_flatten()).boxed_local()
}

#[derive(Default)]
struct UpdatePairs {
    held: RowBuffer,
    by_key: IndexMap<u128, Vec<(DifferenceSide, u32)>, hashbrown::DefaultHashBuilder>,
}

impl UpdatePairs {
    fn add(&mut self, side: DifferenceSide, batch: RecordBatch, key: &[NestedField]) -> Result<()> {
        for (key, row) in key_hashes(&batch, key)
            .into_iter()
            .zip(self.held.rows() as u32..)
        {
            self.by_key.entry(key).or_default().push((side, row));
        }
        self.held.append(batch)
    }
}

const BEFORE: &str = "UPDATE_BEFORE";
const AFTER: &str = "UPDATE_AFTER";

/// A key with several rows on one side is no key, so those stay as they are.
fn changes(group: &[(DifferenceSide, u32)]) -> Vec<(u32, &'static str)> {
    match group[..] {
        [(DifferenceSide::Gone, old), (DifferenceSide::Come, new)]
        | [(DifferenceSide::Come, new), (DifferenceSide::Gone, old)] => {
            vec![(old, BEFORE), (new, AFTER)]
        }
        _ => group
            .iter()
            .map(|(side, row)| (*row, label(*side)))
            .collect(),
    }
}

fn columns(batch: &RecordBatch, kinds: &[&str]) -> Vec<ArrayRef> {
    let partner = |(row, kind): (usize, &&str)| match *kind {
        BEFORE => Some(row + 1),
        AFTER => Some(row - 1),
        _ => None,
    };
    let changed = changed_columns(
        batch,
        &Vec::from_iter(kinds.iter().enumerate().map(partner)),
    );
    batch
        .columns()
        .iter()
        .cloned()
        .chain([
            Arc::new(StringArray::from(kinds.to_vec())) as ArrayRef,
            changed,
        ])
        .collect()
}

/// The table's own columns, in a relation that adds others.
#[derive(Clone)]
pub struct StoredColumns {
    pub fields: Vec<NestedField>,
    pub key: Vec<NestedField>,
}
