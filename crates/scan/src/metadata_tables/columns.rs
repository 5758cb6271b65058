//! A metadata table's columns, each with its function of a row.

use std::rc::Rc;

use arrow::array::RecordBatch;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use icesonde_core::Result;
use icesonde_reader::arrays::{array_from_values, arrow_schema, record_batch};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;
use icesonde_table::table::Table;

use crate::planned_scan::BatchStream;

/// Values take far more room than columns, so only this many rows of them are made at a time.
const BATCH_ROWS: usize = 1024;

/// The columns of a metadata table, or of a struct in one, whose rows are of the type `Row`.
pub(super) struct MetadataColumns<Row> {
    columns: Vec<MetadataColumn<Row>>,
}

struct MetadataColumn<Row> {
    field: NestedField,
    value_of: Box<dyn Fn(&Row) -> Value>,
}

impl<Row: 'static> MetadataColumns<Row> {
    /// Starts with no column.
    pub(super) fn new() -> Self {
        Self {
            columns: Vec::new(),
        }
    }

    /// Adds a column at the end, whose value in each row is what `value_of` gives.
    pub(super) fn with<V: Into<Value>>(
        mut self,
        name: &str,
        field_type: impl Into<Type>,
        value_of: impl Fn(&Row) -> V + 'static,
    ) -> Self {
        self.columns.push(MetadataColumn {
            field: field(name, field_type),
            value_of: Box::new(move |row| value_of(row).into()),
        });
        self
    }

    /// Adds `children` as one struct, unless it has no columns.
    pub(super) fn with_struct(self, name: &str, children: Self) -> Self {
        if children.is_empty() {
            return self;
        }
        self.with(name, Type::Struct(children.fields()), move |row| {
            Value::Struct(
                children
                    .columns
                    .iter()
                    .map(|child| (child.value_of)(row))
                    .collect(),
            )
        })
    }

    /// Tells whether no column has been added.
    pub(super) fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Tells whether a column has exactly this name.
    pub(super) fn contains(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn find(&self, name: &str) -> Option<&MetadataColumn<Row>> {
        self.columns.iter().find(|column| column.field.name == name)
    }

    /// Returns each column's name and type, in order.
    pub(super) fn fields(&self) -> Vec<NestedField> {
        self.columns
            .iter()
            .map(|column| column.field.clone())
            .collect()
    }

    /// Streams the `wanted` columns of rows that come all at once.
    pub(super) fn scan(
        self,
        wanted: Vec<NestedField>,
        rows: impl Future<Output = Result<Vec<Row>>> + 'static,
    ) -> BatchStream {
        self.scan_chunks(wanted, stream::once(rows))
    }

    /// Streams the `wanted` columns of rows that come in chunks.
    pub(super) fn scan_chunks(
        self,
        wanted: Vec<NestedField>,
        chunks: impl Stream<Item = Result<Vec<Row>>> + 'static,
    ) -> BatchStream {
        let to_batch = Rc::new(move |rows: &[Row]| self.to_batch(&wanted, rows));
        let to_batches = move |rows: Vec<Row>| {
            let to_batch = to_batch.clone();
            stream::iter((0..rows.len()).step_by(BATCH_ROWS)).map(move |start| {
                let end = rows.len().min(start + BATCH_ROWS);
                to_batch(&rows[start..end])
            })
        };
        chunks.map_ok(to_batches).try_flatten().boxed_local()
    }

    fn to_batch(&self, wanted: &[NestedField], rows: &[Row]) -> Result<RecordBatch> {
        let to_array = |column: &MetadataColumn<Row>| {
            let values: Vec<_> = rows.iter().map(&column.value_of).collect();
            array_from_values(&column.field, &Vec::from_iter(&values))
        };
        let arrays = wanted
            .iter()
            .filter_map(|field| self.find(&field.name))
            .map(to_array)
            .collect::<Result<_>>()?;
        record_batch(arrow_schema(wanted), arrays, rows.len())
    }
}

/// Makes an optional field. Its id is 0, as the fields of metadata tables go by name.
pub(super) fn field(name: &str, field_type: impl Into<Type>) -> NestedField {
    NestedField::optional(0, name, field_type)
}

/// Makes the type of a list whose elements have this type.
pub(super) fn list_of(element: impl Into<Type>) -> Type {
    Type::List(Box::new(field("element", element)))
}

/// Makes the type of a map whose keys and values have these types.
pub(super) fn map_of(key: PrimitiveType, value: PrimitiveType) -> Type {
    Type::Map(Box::new([field("key", key), field("value", value)]))
}

/// Returns the type of a column of snapshot ids: a long, unless the table has an id that no long
/// holds.
pub(super) fn snapshot_id_type(table: &Table) -> PrimitiveType {
    let metadata = &table.metadata;
    let snapshot_ids = metadata
        .snapshots()
        .iter()
        .flat_map(|snapshot| [Some(snapshot.snapshot_id), snapshot.parent_snapshot_id])
        .flatten();
    let logged_ids = metadata.snapshot_log.iter().map(|entry| entry.snapshot_id);

    if snapshot_ids
        .chain(logged_ids)
        .all(|id| i64::try_from(id).is_ok())
    {
        PrimitiveType::Long
    } else {
        PrimitiveType::Decimal {
            precision: 38,
            scale: 0,
        }
    }
}

/// Turns milliseconds since the epoch into a timestamp's value, or into null if they overflow it.
pub(super) fn timestamp(time_ms: i64) -> Value {
    time_ms.checked_mul(1000).into()
}
