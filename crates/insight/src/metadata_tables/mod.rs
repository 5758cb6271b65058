//! A table's metadata as tables, under Spark's names and columns.

mod entries;
mod logs;
mod manifests;
mod partitions;

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::Result;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::scan::{MetadataTable, Reads};
use icesonde_reader::arrays::{array_of, arrow_schema, batch_of};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;

use crate::scanning::{Batches, Planned};
use crate::table::Table;

/// Values take far more room than columns, so only this many rows of them are made at a time.
const BATCH_ROWS: usize = 1024;

/// Columns, each with its function of a row.
struct Columns<Row>(Vec<(NestedField, ValueOf<Row>)>);
type ValueOf<Row> = Box<dyn Fn(&Row) -> Value>;

impl<Row: 'static> Columns<Row> {
    fn new() -> Self {
        Self(Vec::new())
    }

    fn with<V: Into<Value>>(
        mut self,
        name: &str,
        field_type: impl Into<Type>,
        value: impl Fn(&Row) -> V + 'static,
    ) -> Self {
        self.0.push((field(name, field_type), Box::new(move |row| value(row).into())));
        self
    }

    /// Adds `inner` as one struct, unless it has no columns.
    fn with_struct(self, name: &str, inner: Self) -> Self {
        match inner.fields() {
            fields if fields.is_empty() => self,
            fields => self.with(name, Type::Struct(fields), move |row| {
                Value::Struct(inner.0.iter().map(|(_, value)| value(row)).collect())
            }),
        }
    }

    fn fields(&self) -> Vec<NestedField> {
        self.0.iter().map(|(field, _)| field.clone()).collect()
    }

    fn batch(&self, wanted: &[NestedField], rows: &[Row]) -> Result<RecordBatch> {
        let chosen = wanted.iter().filter_map(|wanted| self.0.iter().find(|(field, _)| field.name == wanted.name));
        let arrays =
            chosen.map(|(field, value)| array_of(field, &Vec::from_iter(&Vec::from_iter(rows.iter().map(value)))));
        batch_of(arrow_schema(wanted), arrays.collect::<Result<_>>()?, rows.len())
    }

    fn batches(
        self,
        wanted: Vec<NestedField>,
        rows: impl futures::Stream<Item = Result<Vec<Row>>> + 'static,
    ) -> Batches {
        let shared = Rc::new((self, wanted));
        let of_rows = move |rows: Vec<Row>| {
            let shared = shared.clone();
            stream::iter((0..rows.len()).step_by(BATCH_ROWS))
                .map(move |start| shared.0.batch(&shared.1, &rows[start..rows.len().min(start + BATCH_ROWS)]))
        };
        rows.map_ok(of_rows).try_flatten().boxed_local()
    }

    fn of(self, wanted: Vec<NestedField>, rows: impl Future<Output = Result<Vec<Row>>> + 'static) -> Batches {
        self.batches(wanted, stream::once(rows))
    }
}

fn field(name: &str, field_type: impl Into<Type>) -> NestedField {
    NestedField::optional(0, name, field_type)
}

fn list_of(element: impl Into<Type>) -> Type {
    Type::List(Box::new(field("element", element)))
}

fn map_of(key: PrimitiveType, value: PrimitiveType) -> Type {
    Type::Map(Box::new([field("key", key), field("value", value)]))
}

/// A long, unless the table has an id that no long holds.
fn snapshot_id_type(table: &Table) -> PrimitiveType {
    let metadata = &table.metadata;
    let ids = metadata.snapshots().iter().flat_map(|one| [Some(one.snapshot_id), one.parent_snapshot_id]).flatten();
    match ids.chain(metadata.snapshot_log.iter().map(|entry| entry.snapshot_id)).all(|id| i64::try_from(id).is_ok()) {
        true => PrimitiveType::Long,
        false => PrimitiveType::Decimal { precision: 38, scale: 0 },
    }
}

fn instant(ms: i64) -> Value {
    ms.checked_mul(1000).into()
}

pub(crate) fn fields(table: &Arc<Table>, part: MetadataTable) -> Result<Vec<NestedField>> {
    Ok(match part {
        MetadataTable::Snapshots => logs::snapshots(table).fields(),
        MetadataTable::History => logs::history(table).fields(),
        MetadataTable::Refs => logs::refs(table).fields(),
        MetadataTable::MetadataLogEntries => logs::metadata_log(table).fields(),
        MetadataTable::Properties => logs::properties().fields(),
        MetadataTable::Manifests => manifests::columns(table).fields(),
        MetadataTable::Partitions => partitions::columns(table).fields(),
        _ => entries::columns(table, part).fields(),
    })
}

pub(crate) fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    part: MetadataTable,
    wanted: Vec<NestedField>,
) -> Planned {
    let table = table.clone();
    let start = move |storage| {
        let (table, wanted, metadata) = (table.clone(), wanted.clone(), &table.metadata);
        fn ready<T>(rows: Vec<T>) -> futures::future::Ready<Result<Vec<T>>> {
            futures::future::ok(rows)
        }
        match part {
            MetadataTable::Snapshots => logs::snapshots(&table).of(wanted, ready(metadata.snapshots().to_vec())),
            MetadataTable::History => logs::history(&table).of(wanted, ready(metadata.snapshot_log.clone())),
            MetadataTable::Refs => logs::refs(&table).of(wanted, ready(metadata.refs.clone().into_iter().collect())),
            MetadataTable::MetadataLogEntries => {
                logs::metadata_log(&table).of(wanted, ready(logs::metadata_files(&table)))
            }
            MetadataTable::Properties => {
                logs::properties().of(wanted, ready(Vec::from_iter(metadata.properties.clone())))
            }
            MetadataTable::Manifests => manifests::columns(&table).of(wanted, manifests::rows(table.clone(), snapshot)),
            MetadataTable::Partitions => {
                partitions::columns(&table).of(wanted, partitions::rows(table.clone(), snapshot))
            }
            _ => {
                let rows = entries::rows(table.clone(), storage, snapshot, part, &wanted);
                entries::columns(&table, part).batches(wanted, rows)
            }
        }
    };
    Planned { start: Box::new(start), reads: Reads::default(), rows: None, is_exact: false, notes: Vec::new() }
}
