//! Pairs a delete and an insert of one key as an update, and names the columns that it changed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::Result;
use icesonde_reader::arrays::arrow_schema;
use icesonde_reader::row_difference::DifferenceSide;
use icesonde_spec::schema::NestedField;
use indexmap::IndexMap;

use crate::change_columns::{changed_columns, label};
use crate::row_buffer::{EXPORT_STEP, RowBuffer};
use crate::update_key::key_hashes;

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
