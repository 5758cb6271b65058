//! Rows that replace those with the same key, and are otherwise added.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt};
use icesonde_core::{Cause, Problem, Result};
use icesonde_insight::maintenance::{Contents, Deletes, Place};
use icesonde_protocol::diagnosis::{Block, Stat};
use icesonde_protocol::units::{count, counted};
use icesonde_reader::arrays::{arrow_schema, batch_of};
use icesonde_reader::net::fingerprints;
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{Op, Predicate, Test};
use icesonde_spec::reserved::{lineage_fields, row_index_fields};
use icesonde_spec::schema::{NestedField, Type};
use roaring::RoaringTreemap;

use super::condition::candidates;
use super::input::{Input, Trial, column_list, places};
use super::input_statements::{Described, merge, targets};
use super::rows::Way;
use super::{Setting, missing};
use crate::bad_input;
use crate::base::Base;
use crate::data::fit::place_of;
use crate::data::source::{Piece, Source};
use crate::data::terms::Bound;
use crate::data::{Meter, masks};
use crate::plan::Plan;
use crate::tasks::alteration::{Matches, source_changed};
use crate::translation::{Translator, because};

const MAX_ROWS: u64 = 5_000_000;

/// By the fingerprint of each new row's key. Once a row of the table has matched it, that row's id if it has one.
type Keys = HashMap<u128, Option<Option<i64>>>;

/// Places among the table's columns.
fn key_of(setting: Setting, base: &Base) -> Result<Vec<usize>> {
    let schema = base.schema()?;
    let names = match setting.options().text("key") {
        Some(list) => column_list(list)?,
        None => schema.identifier_field_ids.iter().map(|id| base.version.column_name(*id)).collect(),
    };
    let place = |name: &String| {
        let place = place_of(schema.fields.iter().map(|field| &field.name), name)
            .ok_or_else(|| bad_input(format!("the table has no top-level column {name}")))?;
        match &schema.fields[place].field_type {
            Type::Primitive(primitive) if !primitive.value_kind().is_floating() => Ok(place),
            other => Err(bad_input(format!("{name} cannot be a key, as it is of type {other}"))),
        }
    };
    if names.is_empty() { Err(missing("the key")) } else { names.iter().map(place).collect() }
}

pub(super) fn usual_key(base: &Base) -> String {
    let names = base
        .schema()
        .map(|schema| Vec::from_iter(schema.identifier_field_ids.iter().map(|id| base.version.column_name(*id))));
    names.ok().filter(|names| !names.is_empty()).map_or("e.g. id".to_owned(), |names| names.join(", "))
}

fn of_key(columns: &[ArrayRef], key: &[usize]) -> Vec<ArrayRef> {
    key.iter().map(|place| columns[*place].clone()).collect()
}

/// With a predicate that every key passes.
async fn read_keys(setting: Setting<'_>, source: &Source, key: &[usize]) -> Result<(Keys, Predicate)> {
    let fields = Vec::from_iter(key.iter().map(|place| &source.fields[*place]));
    let terms = fields.iter().map(|field| Bound::of_column(field.id, &source.fields)).collect::<Result<Vec<_>>>()?;
    let (mut keys, mut ends, mut pieces) = (Keys::new(), vec![None::<[Datum; 2]>; key.len()], (source.read)());
    let (meter, names) = (
        Meter::new(setting.lake, setting.progress, source.rows),
        Vec::from_iter(fields.iter().map(|field| &*field.name)).join(", "),
    );
    while let Some(Piece { batch, whence }) = pieces.try_next().await? {
        for ((term, field), ends) in terms.iter().zip(&fields).zip(&mut ends) {
            let reader = term.reader(batch.columns());
            for row in 0..batch.num_rows() {
                let value = reader
                    .get(row)?
                    .ok_or_else(|| whence.problem(row, &field.name, "it is null, but is part of the key"))?;
                let [least, most] = ends.get_or_insert_with(|| [value.clone(), value.clone()]);
                if value < *least {
                    *least = value;
                } else if value > *most {
                    *most = value;
                }
            }
        }
        let prints = fingerprints(&of_key(batch.columns(), key), batch.num_rows());
        if let Some(row) = prints.into_iter().position(|print| keys.insert(print, None).is_some()) {
            return Err(whence
                .problem(row, &names, "an earlier row has the same key")
                .remedy("Keep one row for each key."));
        }
        meter.advance(batch.num_rows()).await?;
    }
    let tests = fields.iter().zip(ends).filter_map(|(field, ends)| {
        let [least, most] = ends?;
        Some(
            [Op::GtEq(least), Op::LtEq(most)]
                .map(|op| Predicate::Test(Test { field_id: field.id, kind: field.field_type.value_kind(), op })),
        )
    });
    Ok((keys, Predicate::And(tests.flatten().collect())))
}

async fn match_keys(
    setting: Setting<'_>,
    contents: &Contents,
    files: &[Place],
    key: Vec<NestedField>,
    predicate: &Predicate,
    keys: &mut Keys,
) -> Result<Vec<RoaringTreemap>> {
    let ([row_id, _], width, meter) =
        (lineage_fields(), key.len(), Meter::new(setting.lake, setting.progress, contents.rows(files)));
    let columns = key.into_iter().chain([row_id]).chain(row_index_fields()).collect();
    let (mut batches, mut all) =
        (contents.scan(files, columns, predicate.clone(), Deletes::Applied)?, vec![RoaringTreemap::new(); files.len()]);
    while let Some(batch) = batches.try_next().await? {
        let (prints, ids) = (
            fingerprints(&batch.columns()[..width], batch.num_rows()),
            batch.column(width).as_primitive::<Int64Type>(),
        );
        for (row, (file, position)) in masks::places(&batch).enumerate() {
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
fn with_row_ids(source: &Source, key: Vec<usize>, keys: Keys) -> Source {
    let fields = Vec::from_iter(source.fields.iter().cloned().chain(lineage_fields().into_iter().take(1)));
    let (read, shared) = (source.read.clone(), Rc::new((arrow_schema(&fields), key, keys)));
    let read = move || {
        let shared = shared.clone();
        let pieces = read().map(move |piece| {
            let (Piece { batch, whence }, (schema, key, keys)) = (piece?, &*shared);
            let prints = fingerprints(&of_key(batch.columns(), key), batch.num_rows());
            let ids = prints
                .iter()
                .map(|print| keys.get(print).map(|matched| matched.flatten()))
                .collect::<Option<Int64Array>>();
            let ids: ArrayRef = Arc::new(ids.ok_or_else(|| source_changed("it has other keys now"))?);
            Ok(Piece { batch: batch_of(schema.clone(), [batch.columns(), &[ids]].concat(), batch.num_rows())?, whence })
        });
        pieces.boxed_local()
    };
    Source { fields, read: Rc::new(read), ..source.clone() }
}

pub(super) async fn upsert(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Upsert rows";
    let (input, key, way, schema) =
        (Input::of(setting)?, key_of(setting, base)?, Way::of(setting, base, "merge")?, base.schema()?);
    let has_twins = Cell::new(None);
    let statements = async {
        let note = if has_twins.get().is_none() {
            "A key that is in the table more than once stays so, with the new values."
        } else {
            ""
        };
        let write = |translator: &Translator, table: &str, rows| match has_twins.get() {
            Some(true) => {
                because("MERGE would keep each of the table's rows that share a key, where an upsert leaves one")
            }
            _ => Ok(vec![merge(translator, table, &schema.fields, &key, rows)?]),
        };
        let described = Described::of(setting, &input, &schema.fields).await?;
        Ok(described.statements(setting, &|names| targets(names, &schema.fields, None), note, write).await)
    };
    let planning = async {
        way.check(base, true)?;
        let (source, read) = input.with_exact_values().open(setting, &schema.fields).await?;
        let places = places(&source.names(), &schema.fields, None)?;
        if let Some(place) = places.iter().position(Option::is_none) {
            let detail =
                format!("the rows lack the column {}, and an upsert replaces whole rows", schema.fields[place].name);
            return Err(
                bad_input(detail).remedy("Give every column, or use a query that joins the rows with the table.")
            );
        } else if source.rows == 0 {
            return Ok(Plan::nothing(TITLE, "There are no rows to upsert."));
        } else if source.rows > MAX_ROWS {
            return Err(Problem::new(
                Cause::TooLarge,
                format!("an upsert is limited to {} million rows", MAX_ROWS / 1_000_000),
            )
            .remedy("Run the statement in an engine."));
        }
        let source = source.fitted(&schema.fields, &places);
        let (trial, (mut keys, predicate)) =
            (Trial::of(setting, &source, base.spec()?).await?, read_keys(setting, &source, &key).await?);
        let (contents, files) = candidates(setting, base, &predicate, read).await?;
        let key_fields = key.iter().map(|place| schema.fields[*place].clone()).collect();
        let positions = match_keys(setting, &contents, &files, key_fields, &predicate, &mut keys).await?;
        let (matches, replacing) =
            (Matches::new(contents, predicate, &files, positions), keys.values().flatten().count() as u64);
        has_twins.set(Some(matches.rows() > replacing));
        let twins = (matches.rows() > replacing).then(|| {
            format!(
                "Some keys are in the table more than once, so {} make way for {}.",
                counted(matches.rows(), "row"),
                count(replacing)
            )
        });
        let stat = |label: &str, rows: u64, note: &str| Stat {
            label: label.to_owned(),
            value: count(rows),
            note: note.to_owned(),
        };
        let stats = vec![
            stat("Updated", replacing, "their keys are in the table"),
            stat("Inserted", source.rows - replacing, "their keys are new"),
        ];
        let title = format!("Upsert {} from {}", counted(source.rows, "row"), input.label());
        let mut plan = way.plan(title, matches, Some(with_row_ids(&source, key.clone(), keys)))?;
        plan.blocks.insert(0, Block::Stats(stats));
        let guarded = "The commit fails if another one first adds rows or deletes whose keys may lie in the same range, or removes one of these files.";
        Ok(plan.remark(twins).with(way.aside(guarded)).notes(&source).sample(&trial, 0..schema.fields.len()))
    };
    setting.or_hand_off(Some(base), TITLE, statements, planning).await
}
