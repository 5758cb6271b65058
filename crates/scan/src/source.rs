//! What a relation's rows come from, and which columns it has.

use std::rc::Rc;
use std::sync::Arc;

use icesonde_core::relation::{ChangesSince, MetadataTable, Relation, ScanFilter};
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_dialect::ddl;
use icesonde_external::{CsvOptions, ExternalTable};
use icesonde_spec::schema::{NestedField, Schema, Type};
use icesonde_table::table::Table;
use icesonde_table::{lineage, pin};

use crate::planned_scan::lost;
use crate::update_key::StoredColumns;
use crate::{external_scan, metadata_tables, table_scan, trace, update_key};

pub enum RowOrigin {
    Table(Arc<Table>, Option<SnapshotId>),
    Metadata(Arc<Table>, Option<SnapshotId>, MetadataTable),
    Files(Rc<ExternalTable>),
    Changes(Arc<Table>, [Option<SnapshotId>; 2], StoredColumns),
    Appends(Arc<Table>, [Option<SnapshotId>; 2]),
    /// With how many commits it covers.
    Trace(Arc<Table>, Option<SnapshotId>, usize, StoredColumns),
}

pub struct ScanSource {
    pub rows: RowOrigin,
    /// With the hidden columns last.
    pub schema: Rc<Schema>,
    pub hidden: usize,
}

pub struct OpenedSource {
    pub rows: RowOrigin,
    pub fields: Vec<NestedField>,
    pub reserved: Vec<NestedField>,
    pub notes: Vec<String>,
    /// Set if it is not the current snapshot.
    pub earlier: Option<SnapshotId>,
}

pub(crate) fn open_files(files: ExternalTable) -> OpenedSource {
    let (fields, notes) = (files.fields.clone(), files.notes.clone());
    OpenedSource {
        rows: RowOrigin::Files(Rc::new(files)),
        fields,
        reserved: external_scan::reserved_fields(),
        notes,
        earlier: None,
    }
}

/// `settings` are the arguments of `read_csv`.
pub(crate) async fn open_csv(
    storage: Arc<dyn Storage>,
    location: &str,
    settings: &[(String, String)],
) -> Result<OpenedSource> {
    let all = settings.iter().map(|(name, value)| (&**name, &**value));
    let (types, others): (Vec<_>, Vec<_>) = all.partition(|(name, _)| *name == "types");
    let types = match &types[..] {
        [] => Vec::new(),
        _ => ddl::columns(&Vec::from_iter(types.iter().map(|(_, text)| *text)).join(", "))?,
    };
    Ok(open_files(
        ExternalTable::open_csv(storage, location, CsvOptions::parse(others)?, &types).await?,
    ))
}

pub(crate) fn open_table(table: &Arc<Table>, relation: Relation) -> Result<OpenedSource> {
    let version = match &relation {
        Relation::Table { version, .. } | Relation::Trace { version, .. } => version,
        Relation::Changes { to, .. } | Relation::Appends { to, .. } => to,
        Relation::Files { .. } | Relation::Csv { .. } => return Err(lost()),
    };
    let pinned = pin::version(table, version)?;
    let (snapshot, table) = (pinned.snapshot, table.clone());
    let schema = || table.schema(pinned.schema_id);
    let stored = |pairing| {
        Result::Ok(StoredColumns {
            fields: schema()?.fields.clone(),
            key: update_key::key(schema()?, pairing)?,
        })
    };
    let (fields, reserved, rows) = match &relation {
        Relation::Table {
            part: Some(part), ..
        } => (
            metadata_tables::fields(&table, *part)?,
            Vec::new(),
            RowOrigin::Metadata(table.clone(), snapshot, *part),
        ),
        Relation::Changes { from, pairing, .. } => {
            let (own, from) = (stored(pairing)?, lineage::start(&table, from, snapshot)?);
            let added = [crate::change_columns::type_field()].into_iter().chain(
                own.key
                    .first()
                    .map(|_| crate::change_columns::changed_field()),
            );
            (
                own.fields.iter().cloned().chain(added).collect(),
                Vec::new(),
                RowOrigin::Changes(table.clone(), [from, snapshot], own),
            )
        }
        Relation::Appends { from, .. } => {
            // Only the commits after it are read, so it may itself have expired.
            let is_parent = |id: &SnapshotId| {
                table
                    .metadata
                    .snapshots()
                    .iter()
                    .any(|one| one.parent_snapshot_id == Some(*id))
            };
            let parent = if let ChangesSince::At(at) = from {
                at.trim().parse().ok().filter(is_parent)
            } else {
                None
            };
            let from =
                parent.map_or_else(|| lineage::start(&table, from, snapshot), |id| Ok(Some(id)))?;
            (
                schema()?.fields.clone(),
                table_scan::reserved_fields(),
                RowOrigin::Appends(table.clone(), [from, snapshot]),
            )
        }
        Relation::Trace {
            commits, pairing, ..
        } => {
            let own = stored(pairing)?;
            (
                trace::fields(&own.fields),
                Vec::new(),
                RowOrigin::Trace(table.clone(), snapshot, *commits as usize, own),
            )
        }
        _ => (
            schema()?.fields.clone(),
            table_scan::reserved_fields(),
            RowOrigin::Table(table.clone(), snapshot),
        ),
    };
    Ok(OpenedSource {
        rows,
        fields,
        reserved,
        notes: Vec::new(),
        earlier: snapshot.filter(|_| !pinned.is_current),
    })
}

impl ScanSource {
    /// The columns that a filter may name: those that files hold, or that follow from a row's place.
    pub(crate) fn filtered_schema(&self) -> Rc<Schema> {
        match &self.rows {
            RowOrigin::Changes(.., own) => Rc::new(Schema::of(own.fields.clone())),
            RowOrigin::Trace(.., own) => Rc::new(Schema::of(
                [own.fields.clone(), external_scan::reserved_fields()].concat(),
            )),
            _ => self.schema.clone(),
        }
    }
}

impl RowOrigin {
    /// The columns by which row changes are paired. A struct's field follows its parent and a dot.
    pub(crate) fn key_names(&self) -> Vec<String> {
        let Self::Changes(.., own) = self else {
            return Vec::new();
        };
        let path = |top| {
            let levels =
                std::iter::successors(Some(top), |field: &&NestedField| match &field.field_type {
                    Type::Struct(fields) if fields.len() == 1 => fields.first(),
                    _ => None,
                });
            Vec::from_iter(levels.map(|field| &*field.name)).join(".")
        };
        own.key.iter().map(path).collect()
    }

    /// A query's hint could drop one half of an update, and so make the other look like an insert or a delete.
    pub(crate) fn narrowing(&self, asked: ScanFilter) -> ScanFilter {
        match (self, asked) {
            (Self::Changes(.., own), ScanFilter::Hints(_)) if !own.key.is_empty() => {
                ScanFilter::Hints(Vec::new())
            }
            (_, asked) => asked,
        }
    }
}

pub(crate) fn unsupported_trace_condition(parts: &[String]) -> Problem {
    Problem::new(
        Cause::BadInput,
        format!("a trace cannot apply {}", parts.join("; ")),
    )
    .remedy("Compare bare columns with values, such as id = 42.")
}
