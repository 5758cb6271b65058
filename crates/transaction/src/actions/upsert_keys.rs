//! Matches an upsert's keys with the table's rows.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt};
use icesonde_core::{Problem, Result};
use icesonde_external::convert::place_of;
use icesonde_reader::arrays::{arrow_schema, batch_of};
use icesonde_reader::row_difference::fingerprints;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{FieldTest, Op, Predicate};
use icesonde_spec::reserved::{lineage_fields, row_index_fields};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use crate::base::BaseVersion;
use crate::context::{ActionContext, missing};
use crate::data::progress::ProgressMeter;
use crate::data::row_positions;
use crate::data::source::{InputBatch, InputSource};
use crate::data::terms::BoundTerm;
use crate::errors::source_changed;

/// By the fingerprint of each new row's key. Once a row of the table has matched it, that row's id if it has one.
pub(crate) type UpsertKeys = HashMap<u128, Option<Option<i64>>>;

/// Places among the table's columns.
pub(crate) fn key_of(named: Option<&[String]>, base: &BaseVersion) -> Result<Vec<usize>> {
    let schema = base.schema()?;
    let names = match named {
        Some(names) => names.to_vec(),
        None => schema
            .identifier_field_ids
            .iter()
            .map(|id| base.version.column_name(*id))
            .collect(),
    };
    let place = |name: &String| {
        let place =
            place_of(schema.fields.iter().map(|field| &field.name), name).ok_or_else(|| {
                Problem::bad_input(format!("the table has no top-level column {name}"))
            })?;
        match &schema.fields[place].field_type {
            Type::Primitive(primitive) if !primitive.value_kind().is_floating() => Ok(place),
            other => Err(Problem::bad_input(format!(
                "{name} cannot be a key, as it is of type {other}"
            ))),
        }
    };
    if names.is_empty() {
        Err(missing("the key"))
    } else {
        names.iter().map(place).collect()
    }
}

fn of_key(columns: &[ArrayRef], key: &[usize]) -> Vec<ArrayRef> {
    key.iter().map(|place| columns[*place].clone()).collect()
}

/// With a predicate that every key passes.
pub(crate) async fn read_keys(
    context: ActionContext<'_>,
    source: &InputSource,
    key: &[usize],
) -> Result<(UpsertKeys, Predicate)> {
    let fields = Vec::from_iter(key.iter().map(|place| &source.fields[*place]));
    let terms = fields
        .iter()
        .map(|field| BoundTerm::of_column(field.id, &source.fields))
        .collect::<Result<Vec<_>>>()?;
    let (mut keys, mut ends, mut pieces) = (
        UpsertKeys::new(),
        vec![None::<[Datum; 2]>; key.len()],
        (source.read)(),
    );
    let (meter, names) = (
        ProgressMeter::new(context.lake, context.progress, source.rows),
        Vec::from_iter(fields.iter().map(|field| &*field.name)).join(", "),
    );
    while let Some(InputBatch { batch, position }) = pieces.try_next().await? {
        for ((term, field), ends) in terms.iter().zip(&fields).zip(&mut ends) {
            let reader = term.reader(batch.columns());
            for row in 0..batch.num_rows() {
                let value = reader.get(row)?.ok_or_else(|| {
                    position.problem(row, &field.name, "it is null, but is part of the key")
                })?;
                let [least, most] = ends.get_or_insert_with(|| [value.clone(), value.clone()]);
                if value < *least {
                    *least = value;
                } else if value > *most {
                    *most = value;
                }
            }
        }
        let prints = fingerprints(&of_key(batch.columns(), key), batch.num_rows());
        if let Some(row) = prints
            .into_iter()
            .position(|print| keys.insert(print, None).is_some())
        {
            return Err(position
                .problem(row, &names, "an earlier row has the same key")
                .remedy("Keep one row for each key."));
        }
        meter.advance(batch.num_rows()).await?;
    }
    let tests = fields.iter().zip(ends).filter_map(|(field, ends)| {
        let [least, most] = ends?;
        Some([Op::GtEq(least), Op::LtEq(most)].map(|op| {
            Predicate::Test(FieldTest {
                field_id: field.id,
                kind: field.field_type.value_kind(),
                op,
            })
        }))
    });
    Ok((keys, Predicate::And(tests.flatten().collect())))
}

pub(crate) async fn match_keys(
    context: ActionContext<'_>,
    contents: &SnapshotContents,
    files: &[EntryId],
    key: Vec<NestedField>,
    predicate: &Predicate,
    keys: &mut UpsertKeys,
) -> Result<Vec<RoaringTreemap>> {
    let ([row_id, _], width, meter) = (
        lineage_fields(),
        key.len(),
        ProgressMeter::new(context.lake, context.progress, contents.rows(files)),
    );
    let columns = key
        .into_iter()
        .chain([row_id])
        .chain(row_index_fields())
        .collect();
    let (mut batches, mut all) = (
        contents.scan(files, columns, predicate.clone(), DeleteHandling::Applied)?,
        vec![RoaringTreemap::new(); files.len()],
    );
    while let Some(batch) = batches.try_next().await? {
        let (prints, ids) = (
            fingerprints(&batch.columns()[..width], batch.num_rows()),
            batch.column(width).as_primitive::<Int64Type>(),
        );
        for (row, (file, position)) in row_positions::places(&batch).enumerate() {
            if let Some(matched) = keys.get_mut(&prints[row]) {
                matched.get_or_insert(ids.is_valid(row).then(|| ids.value(row)));
                all[file].insert(position);
            }
        }
        meter.advance(batch.num_rows()).await?;
    }
    Ok(all)
}

/// A row that replaces another takes its id.
pub(crate) fn with_row_ids(source: &InputSource, key: Vec<usize>, keys: UpsertKeys) -> InputSource {
    let fields = Vec::from_iter(
        source
            .fields
            .iter()
            .cloned()
            .chain(lineage_fields().into_iter().take(1)),
    );
    let (read, shared) = (
        source.read.clone(),
        Rc::new((arrow_schema(&fields), key, keys)),
    );
    let read = move || {
        let shared = shared.clone();
        let pieces = read().map(move |piece| {
            let (InputBatch { batch, position }, (schema, key, keys)) = (piece?, &*shared);
            let prints = fingerprints(&of_key(batch.columns(), key), batch.num_rows());
            let ids = prints
                .iter()
                .map(|print| keys.get(print).map(|matched| matched.flatten()))
                .collect::<Option<Int64Array>>();
            let ids: ArrayRef =
                Arc::new(ids.ok_or_else(|| source_changed("it has other keys now"))?);
            Ok(InputBatch {
                batch: batch_of(
                    schema.clone(),
                    [batch.columns(), &[ids]].concat(),
                    batch.num_rows(),
                )?,
                position,
            })
        });
        pieces.boxed_local()
    };
    InputSource {
        fields,
        read: Rc::new(read),
        ..source.clone()
    }
}
