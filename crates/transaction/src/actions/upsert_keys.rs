//! Matches the keys of an upsert's new rows with the rows of the table.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt};
use icesonde_core::{Problem, Result};
use icesonde_reader::arrays::{arrow_schema, record_batch};
use icesonde_reader::row_difference::row_fingerprints;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{FieldTest, Op, Predicate};
use icesonde_spec::reserved::{lineage_fields, row_index_fields};
use icesonde_spec::schema::NestedField;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use crate::context::ActionContext;
use crate::data::row_positions::positions_in_batch;
use crate::data::source::{InputBatch, InputPosition, InputSource};
use crate::data::terms::BoundTerm;
use crate::errors::source_changed;

/// The keys of an upsert's new rows, each of which is there once and has no null.
pub(super) struct UpsertKeys {
    /// The indices of the key's columns among the table's.
    column_indices: Vec<usize>,
    fields: Vec<NestedField>,
    /// What the table has for each key, by the key's fingerprint.
    matches: HashMap<u128, KeyMatch>,
    /// A predicate that every key passes, by the range of each of its columns.
    pub predicate: Predicate,
}

/// Whether a row of the table has a key.
enum KeyMatch {
    NotFound,
    /// `row_id` is that of the first such row, if it has one.
    Found {
        row_id: Option<i64>,
    },
}

/// The least and the greatest value of one of the key's columns.
struct KeyRange {
    min: Datum,
    max: Datum,
}

impl UpsertKeys {
    /// Reads the keys of a source that is fitted to the table. An error names a null or a repeat.
    pub(super) async fn read(
        context: ActionContext<'_>,
        source: &InputSource,
        column_indices: &[usize],
    ) -> Result<Self> {
        let key_field = |index: &usize| source.fields[*index].clone();
        let fields = Vec::from_iter(column_indices.iter().map(key_field));
        let terms = fields
            .iter()
            .map(|field| BoundTerm::identity(field.id, &source.fields))
            .collect::<Result<Vec<_>>>()?;

        let mut matches = HashMap::new();
        let mut ranges = Vec::from_iter(fields.iter().map(|_| None));
        let mut inputs = (source.read)();
        let meter = context.meter(source.rows);
        while let Some(input) = inputs.try_next().await? {
            for ((term, field), range) in terms.iter().zip(&fields).zip(&mut ranges) {
                widen_range(range, term, field, &input)?;
            }
            let keys = key_fingerprints(&input.batch, column_indices);
            for (row, key) in keys.into_iter().enumerate() {
                if matches.insert(key, KeyMatch::NotFound).is_some() {
                    return Err(repeated_key(&input.position, row, &fields));
                }
            }
            meter.advance(input.batch.num_rows()).await?;
        }

        Ok(Self {
            column_indices: column_indices.to_vec(),
            predicate: within_ranges(&fields, ranges),
            fields,
            matches,
        })
    }

    /// Scans `files` for the keys, and gives for each file the positions of the rows that have one.
    pub(super) async fn find_in_table(
        &mut self,
        context: ActionContext<'_>,
        contents: &SnapshotContents,
        files: &[EntryId],
    ) -> Result<Vec<RoaringTreemap>> {
        let meter = context.meter(contents.record_count(files));
        let key_width = self.fields.len();
        let [row_id_field, _] = lineage_fields();
        let columns = [&self.fields[..], &[row_id_field], &row_index_fields()].concat();
        let predicate = self.predicate.clone();
        let mut batches = contents.scan(files, columns, predicate, DeleteHandling::Applied)?;

        let mut positions = vec![RoaringTreemap::new(); files.len()];
        while let Some(batch) = batches.try_next().await? {
            let keys = row_fingerprints(&batch.columns()[..key_width], batch.num_rows());
            let row_ids = batch.column(key_width).as_primitive::<Int64Type>();
            for (index, row) in positions_in_batch(&batch).enumerate() {
                let Some(key_match) = self.matches.get_mut(&keys[index]) else {
                    continue;
                };
                if matches!(key_match, KeyMatch::NotFound) {
                    let row_id = row_ids.is_valid(index).then(|| row_ids.value(index));
                    *key_match = KeyMatch::Found { row_id };
                }
                positions[row.file].insert(row.position);
            }
            meter.advance(batch.num_rows()).await?;
        }
        Ok(positions)
    }

    /// How many of the keys have been found in the table.
    pub(super) fn matched_count(&self) -> u64 {
        let is_found = |key_match: &&KeyMatch| matches!(key_match, KeyMatch::Found { .. });
        self.matches.values().filter(is_found).count() as u64
    }

    /// Adds a `_row_id` column to the source, in which a row that replaces another takes its id.
    pub(super) fn add_row_ids(self, source: &InputSource) -> InputSource {
        let [row_id_field, _] = lineage_fields();
        let fields = [&source.fields[..], &[row_id_field]].concat();
        let schema = arrow_schema(&fields);
        let keys = Rc::new(self);
        let read_without_ids = source.read.clone();

        let read = move || {
            let schema = schema.clone();
            let keys = keys.clone();
            let inputs = read_without_ids().map(move |input| {
                let InputBatch { batch, position } = input?;
                let columns = [batch.columns(), &[keys.row_ids(&batch)?]].concat();
                let batch = record_batch(schema.clone(), columns, batch.num_rows())?;
                Ok(InputBatch { batch, position })
            });
            inputs.boxed_local()
        };
        InputSource {
            fields,
            read: Rc::new(read),
            ..source.clone()
        }
    }

    fn row_ids(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let row_id = |key: &u128| match self.matches.get(key) {
            Some(KeyMatch::Found { row_id }) => Ok(*row_id),
            Some(KeyMatch::NotFound) => Ok(None),
            None => Err(source_changed("it now has different keys")),
        };
        let keys = key_fingerprints(batch, &self.column_indices);
        let row_ids = keys.iter().map(row_id).collect::<Result<Int64Array>>()?;
        Ok(Arc::new(row_ids))
    }
}

fn key_fingerprints(batch: &RecordBatch, column_indices: &[usize]) -> Vec<u128> {
    let columns = column_indices
        .iter()
        .map(|index| batch.column(*index).clone());
    row_fingerprints(&Vec::from_iter(columns), batch.num_rows())
}

/// Makes `range` cover one column's values in a batch, none of which may be null.
fn widen_range(
    range: &mut Option<KeyRange>,
    term: &BoundTerm,
    field: &NestedField,
    input: &InputBatch,
) -> Result<()> {
    let reader = term.reader(input.batch.columns());
    for row in 0..input.batch.num_rows() {
        let Some(value) = reader.get(row)? else {
            let reason = "the value is null, but the column is part of the key";
            return Err(input.position.bad_value(row, &field.name, reason));
        };
        let range = range.get_or_insert_with(|| KeyRange {
            min: value.clone(),
            max: value.clone(),
        });
        if value < range.min {
            range.min = value;
        } else if value > range.max {
            range.max = value;
        }
    }
    Ok(())
}

fn within_ranges(fields: &[NestedField], ranges: Vec<Option<KeyRange>>) -> Predicate {
    let mut tests = Vec::new();
    for (field, range) in fields.iter().zip(ranges) {
        let Some(KeyRange { min, max }) = range else {
            continue;
        };
        for op in [Op::GtEq(min), Op::LtEq(max)] {
            tests.push(Predicate::Test(FieldTest {
                field_id: field.id,
                kind: field.field_type.value_kind(),
                op,
            }));
        }
    }
    Predicate::And(tests)
}

fn repeated_key(position: &InputPosition, row: usize, fields: &[NestedField]) -> Problem {
    let names = Vec::from_iter(fields.iter().map(|field| &*field.name)).join(", ");
    position
        .bad_value(row, &names, "an earlier row has the same key")
        .with_remedy("Keep one row for each key.")
}
