//! A metadata table's columns, each with its function of a row.

use std::rc::Rc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::Result;
use icesonde_reader::arrays::{array_of, arrow_schema, batch_of};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;
use icesonde_table::table::Table;

use crate::planned_scan::BatchStream;

/// Values take far more room than columns, so only this many rows of them are made at a time.
const BATCH_ROWS: usize = 1024;

/// Columns, each with its function of a row.
pub struct MetadataColumns<Row>(pub Vec<(NestedField, ValueOf<Row>)>);

pub type ValueOf<Row> = Box<dyn Fn(&Row) -> Value>;

impl<Row: 'static> MetadataColumns<Row> {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn with<V: Into<Value>>(
        mut self,
        name: &str,
        field_type: impl Into<Type>,
        value: impl Fn(&Row) -> V + 'static,
    ) -> Self {
        self.0.push((
            field(name, field_type),
            Box::new(move |row| value(row).into()),
        ));
        self
    }

    /// Adds `inner` as one struct, unless it has no columns.
    pub(crate) fn with_struct(self, name: &str, inner: Self) -> Self {
        match inner.fields() {
            fields if fields.is_empty() => self,
            fields => self.with(name, Type::Struct(fields), move |row| {
                Value::Struct(inner.0.iter().map(|(_, value)| value(row)).collect())
            }),
        }
    }

    pub(crate) fn fields(&self) -> Vec<NestedField> {
        self.0.iter().map(|(field, _)| field.clone()).collect()
    }

    pub(crate) fn batch(&self, wanted: &[NestedField], rows: &[Row]) -> Result<RecordBatch> {
        let chosen = wanted
            .iter()
            .filter_map(|wanted| self.0.iter().find(|(field, _)| field.name == wanted.name));
        let arrays = chosen.map(|(field, value)| {
            array_of(
                field,
                &Vec::from_iter(&Vec::from_iter(rows.iter().map(value))),
            )
        });
        batch_of(
            arrow_schema(wanted),
            arrays.collect::<Result<_>>()?,
            rows.len(),
        )
    }

    pub(crate) fn batches(
        self,
        wanted: Vec<NestedField>,
        rows: impl futures::Stream<Item = Result<Vec<Row>>> + 'static,
    ) -> BatchStream {
        let shared = Rc::new((self, wanted));
        let of_rows = move |rows: Vec<Row>| {
            let shared = shared.clone();
            stream::iter((0..rows.len()).step_by(BATCH_ROWS)).map(move |start| {
                shared
                    .0
                    .batch(&shared.1, &rows[start..rows.len().min(start + BATCH_ROWS)])
            })
        };
        rows.map_ok(of_rows).try_flatten().boxed_local()
    }

    pub(crate) fn of(
        self,
        wanted: Vec<NestedField>,
        rows: impl Future<Output = Result<Vec<Row>>> + 'static,
    ) -> BatchStream {
        self.batches(wanted, stream::once(rows))
    }
}

pub(crate) fn field(name: &str, field_type: impl Into<Type>) -> NestedField {
    NestedField::optional(0, name, field_type)
}

pub(crate) fn list_of(element: impl Into<Type>) -> Type {
    Type::List(Box::new(field("element", element)))
}

pub(crate) fn map_of(key: PrimitiveType, value: PrimitiveType) -> Type {
    Type::Map(Box::new([field("key", key), field("value", value)]))
}

/// A long, unless the table has an id that no long holds.
pub(crate) fn snapshot_id_type(table: &Table) -> PrimitiveType {
    let metadata = &table.metadata;
    let ids = metadata
        .snapshots()
        .iter()
        .flat_map(|one| [Some(one.snapshot_id), one.parent_snapshot_id])
        .flatten();
    match ids
        .chain(metadata.snapshot_log.iter().map(|entry| entry.snapshot_id))
        .all(|id| i64::try_from(id).is_ok())
    {
        true => PrimitiveType::Long,
        false => PrimitiveType::Decimal {
            precision: 38,
            scale: 0,
        },
    }
}

pub(crate) fn timestamp(ms: i64) -> Value {
    ms.checked_mul(1000).into()
}
