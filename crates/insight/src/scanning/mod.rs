//! Scans on behalf of the Data view and the SQL worker: describe a relation, plan a scan of it, and pull its batches.

mod appends;
mod changes;
pub(crate) mod contents;
mod counting;
mod definition;
mod deletes;
mod files;
mod source;
mod table;
mod trace;
mod updates;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use futures::stream::LocalBoxStream;
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_external::PlainTable;
use icesonde_protocol::ipc;
use icesonde_protocol::question::PlanScan;
use icesonde_protocol::scan::{ColumnName, Described, Narrowing, Reads, Relation, ScanPlan};
use icesonde_reader::arrays::{arrow_schema, check_readable};
use icesonde_reader::{Cutoff, FieldIds, Scan};
use icesonde_spec::predicate::{Filter, Predicate, Purpose};
use icesonde_spec::schema::{NestedField, Schema, Type};

use self::counting::Counting;
use self::source::{Opened, Rows, Source};
use crate::table::Table;
use crate::{metadata_tables, pruning};

pub type Batches = LocalBoxStream<'static, Result<RecordBatch>>;

/// A scan that can be started any number of times.
pub(crate) struct Planned {
    pub start: Box<dyn Fn(Arc<dyn Storage>) -> Batches>,
    pub reads: Reads,
    pub rows: Option<u64>,
    pub is_exact: bool,
    pub notes: Vec<String>,
}

struct Plan {
    planned: Planned,
    output: SchemaRef,
    /// With the columns that it may name. None where one row can depend on another.
    cutoff: Option<(Cutoff, Rc<Schema>)>,
}

pub(crate) struct Run {
    storage: Arc<Counting>,
    table: OnceCell<Arc<Table>>,
    sources: RefCell<Vec<Rc<Source>>>,
    plans: RefCell<Vec<Plan>>,
    /// By pass. One is taken out while its next batch is awaited.
    streams: RefCell<HashMap<u32, Option<Batches>>>,
}

impl Run {
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self {
            storage: Arc::new(Counting::new(storage)),
            table: OnceCell::new(),
            sources: RefCell::default(),
            plans: RefCell::default(),
            streams: RefCell::default(),
        }
    }

    pub fn reads(&self) -> Reads {
        self.storage.reads()
    }

    pub async fn describe(
        &self,
        table: impl Future<Output = Result<Arc<Table>>>,
        relation: Relation,
    ) -> Result<Described> {
        let is_of_own_rows = matches!(relation, Relation::Table { part: None, .. });
        let Opened { rows, mut fields, reserved, notes, earlier: snapshot } = match relation {
            Relation::Files { location } => source::of_files(PlainTable::open(self.storage.clone(), &location).await?),
            Relation::Csv { location, settings } => source::of_csv(self.storage.clone(), &location, &settings).await?,
            other => {
                // All of a run sees one version, though the table is followed meanwhile.
                let table = match self.table.get() {
                    Some(known) => known.clone(),
                    None => table.await?,
                };
                source::of_table(self.table.get_or_init(|| table), other)?
            }
        };
        let hidden: Vec<_> =
            reserved.into_iter().filter(|one| fields.iter().all(|field| field.name != one.name)).collect();
        fields.extend(hidden.iter().cloned());
        let columns = names(&fields, &[]);
        let schema = ipc::encode(&RecordBatch::new_empty(arrow_schema(&fields)))?;
        let key = rows.key_names();
        let mut sources = self.sources.borrow_mut();
        sources.push(Rc::new(Source { rows, schema: Rc::new(Schema::of(fields)), hidden: hidden.len() }));
        Ok(Described {
            relation: sources.len() as u32 - 1,
            schema,
            hidden: hidden.len() as u32,
            definition: self.table.get().filter(|_| is_of_own_rows).map(|table| definition::of(&table.metadata)),
            columns,
            snapshot,
            key,
            notes,
        })
    }

    pub async fn plan(&self, PlanScan { relation, columns, narrowing, limit, .. }: PlanScan) -> Result<ScanPlan> {
        let source = self.sources.borrow().get(relation as usize).cloned().ok_or_else(lost)?;
        let fields = &source.schema.fields;
        let columns: Vec<NestedField> = match columns {
            Some(places) => places
                .iter()
                .map(|place| fields.get(*place as usize).cloned().ok_or_else(lost))
                .collect::<Result<_>>()?,
            None => fields[..fields.len() - source.hidden].to_vec(),
        };
        columns.iter().try_for_each(check_readable)?;
        let schema = source.filtered_schema();
        let (pruning, rows) = predicates(&source.rows.narrowing(narrowing.clone()), &schema)?;
        let (own, cutoff) = (schema.clone(), Cutoff::default());
        let scan = |ids: FieldIds| {
            let (ids, pruning) = (Rc::new(ids), Rc::new(pruning));
            Scan {
                needs_whole_files: false,
                schema: own,
                columns: columns.clone(),
                ids,
                pruning,
                row_filter: rows.predicate,
                limit,
                cutoff: cutoff.clone(),
            }
        };
        let planned = match &source.rows {
            Rows::Table(table, snapshot) => {
                table::plan(table, *snapshot, scan(table.field_ids()).into(), &narrowing).await?
            }
            Rows::Metadata(table, snapshot, part) => metadata_tables::plan(table, *snapshot, *part, columns.clone()),
            Rows::Files(files) => files::plan(files, scan(files::field_ids(files)).into()),
            Rows::Changes(table, ids, own) => {
                changes::plan(table, *ids, scan(table.field_ids()), &own.fields, own.key.clone()).await?
            }
            Rows::Appends(table, ids) => appends::plan(table, *ids, scan(table.field_ids()).into()).await?,
            Rows::Trace(_, _, _, _) if !rows.unused.is_empty() => return Err(source::inexact(&rows.unused)),
            Rows::Trace(table, snapshot, commits, own) => {
                trace::plan(table, *snapshot, *commits, scan(table.field_ids()), own).await?
            }
        };
        let Planned { reads, is_exact, .. } = planned;
        let mut plans = self.plans.borrow_mut();
        let plan = ScanPlan {
            plan: plans.len() as u32,
            reads,
            rows: planned.rows,
            is_exact,
            unapplied: rows.unused,
            notes: planned.notes.clone(),
        };
        let is_plain = limit.is_none() && matches!(source.rows, Rows::Table(..) | Rows::Files(_) | Rows::Appends(..));
        plans.push(Plan { planned, output: arrow_schema(&columns), cutoff: is_plain.then_some((cutoff, schema)) });
        Ok(plan)
    }

    /// A condition that does not bind is ignored.
    pub fn cut_off(&self, plan: u32, condition: &str) {
        if let Some(Plan { cutoff: Some((cutoff, schema)), .. }) = self.plans.borrow().get(plan as usize) {
            cutoff.replace(Filter::parse(condition, schema).ok().map(|filter| filter.predicate));
        }
    }

    /// Just the plan's columns.
    pub fn no_rows(&self, plan: u32) -> Result<RecordBatch> {
        Ok(RecordBatch::new_empty(self.plans.borrow().get(plan as usize).ok_or_else(lost)?.output.clone()))
    }

    /// A new `pass` starts the plan from its beginning. A pass that failed or was cancelled cannot go on.
    pub async fn next_batch(&self, plan: u32, pass: u32) -> Result<Option<RecordBatch>> {
        let start = || Some((self.plans.borrow().get(plan as usize)?.planned.start)(self.storage.clone()));
        let mut stream = self.streams.borrow_mut().entry(pass).or_insert_with(start).take().ok_or_else(lost)?;
        let batch = stream.try_next().await?;
        self.streams.borrow_mut().insert(pass, batch.is_some().then_some(stream));
        Ok(batch)
    }
}

fn names(fields: &[NestedField], parent: &[String]) -> Vec<ColumnName> {
    let with_children = |field: &NestedField| {
        let path = [parent, std::slice::from_ref(&field.name)].concat();
        let children = if let Type::Struct(children) = &field.field_type { names(children, &path) } else { Vec::new() };
        let own = ColumnName {
            path,
            type_name: field.field_type.to_string(),
            is_required: field.required,
            doc: field.doc.clone(),
        };
        std::iter::once(own).chain(children)
    };
    fields.iter().flat_map(with_children).collect()
}

pub(crate) fn lost() -> Problem {
    Problem::new(Cause::Crashed, "the scanner no longer has these rows").remedy("Run it again.")
}

/// For pruning, and for rows.
fn predicates(narrowing: &Narrowing, schema: &Schema) -> Result<(Predicate, Filter)> {
    match narrowing {
        Narrowing::Hints(conditions) => {
            let parts: Vec<_> =
                conditions.iter().filter_map(|sql| Some(Filter::parse(sql, schema).ok()?.predicate)).collect();
            let predicate = if parts.is_empty() { Predicate::Unknown } else { Predicate::And(parts) };
            Ok((predicate.clone(), Filter { predicate, unused: Vec::new() }))
        }
        Narrowing::Page { filter, .. } => {
            let parse = |purpose| {
                Filter::parse_for(purpose, filter.as_deref().unwrap_or_default(), schema).map_err(pruning::problem)
            };
            Ok((parse(Purpose::Pruning)?.predicate, parse(Purpose::Rows)?))
        }
    }
}
