//! Scans on behalf of the Data view and the SQL worker: describe a relation, plan a scan of it, and pull its batches.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use icesonde_core::relation::{Narrowing, Reads, Relation, ScanPlan};
use icesonde_core::{Problem, Result, SnapshotId, Storage};
use icesonde_dialect::filter::{parse_filter, parse_filter_for};
use icesonde_external::PlainTable;
use icesonde_reader::arrays::{arrow_schema, check_readable};
use icesonde_reader::{Cutoff, FieldIds, Scan};
use icesonde_spec::predicate::{Filter, Predicate, Purpose};
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_table::table::Table;

use crate::counting::Counting;
use crate::planned::{Batches, Planned, lost};
use crate::source::{Opened, Rows, Source};
use crate::{appends, changes, external_scan, metadata_tables, source, table_scan, trace};

/// A relation that a [`Run`] has opened.
pub struct OpenRelation {
    /// It names the relation within its run.
    pub id: u32,
    /// Its columns, with the hidden ones last.
    pub schema: Rc<Schema>,
    /// How many of the last columns, such as `_file`, are left out of `*`.
    pub hidden: usize,
    /// The table, if these are its own rows.
    pub table: Option<Arc<Table>>,
    /// The snapshot that is read, unless it is the current one.
    pub snapshot: Option<SnapshotId>,
    /// The columns by which row changes are paired as updates.
    pub key: Vec<String>,
    /// Sentences on how its files are read.
    pub notes: Vec<String>,
}

/// What to read of an [`OpenRelation`].
pub struct ScanRequest {
    /// The relation's id.
    pub relation: u32,
    /// Places in its schema, or `None` for all that are not hidden.
    pub columns: Option<Vec<u32>>,
    /// The conditions that files and rows must meet.
    pub narrowing: Narrowing,
    /// The most rows that are wanted.
    pub limit: Option<u64>,
}

struct Plan {
    planned: Planned,
    output: SchemaRef,
    /// With the columns that it may name. None where one row can depend on another.
    cutoff: Option<(Cutoff, Rc<Schema>)>,
}

pub struct Run {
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
    ) -> Result<OpenRelation> {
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
        let schema = Rc::new(Schema::of(fields));
        let key = rows.key_names();
        let mut sources = self.sources.borrow_mut();
        sources.push(Rc::new(Source { rows, schema: schema.clone(), hidden: hidden.len() }));
        Ok(OpenRelation {
            id: sources.len() as u32 - 1,
            schema,
            hidden: hidden.len(),
            table: self.table.get().filter(|_| is_of_own_rows).cloned(),
            snapshot,
            key,
            notes,
        })
    }

    pub async fn plan(&self, request: ScanRequest) -> Result<ScanPlan> {
        let ScanRequest { relation, columns, narrowing, limit } = request;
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
                table_scan::plan(table, *snapshot, scan(table.field_ids()).into(), &narrowing).await?
            }
            Rows::Metadata(table, snapshot, part) => metadata_tables::plan(table, *snapshot, *part, columns.clone()),
            Rows::Files(files) => external_scan::plan(files, scan(external_scan::field_ids(files)).into()),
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
            cutoff.replace(parse_filter(condition, schema).ok().map(|filter| filter.predicate));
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

/// For pruning, and for rows.
fn predicates(narrowing: &Narrowing, schema: &Schema) -> Result<(Predicate, Filter)> {
    match narrowing {
        Narrowing::Hints(conditions) => {
            let parts: Vec<_> =
                conditions.iter().filter_map(|sql| Some(parse_filter(sql, schema).ok()?.predicate)).collect();
            let predicate = if parts.is_empty() { Predicate::Unknown } else { Predicate::And(parts) };
            Ok((predicate.clone(), Filter { predicate, unused: Vec::new() }))
        }
        Narrowing::Page { filter, .. } => {
            let parse = |purpose| {
                parse_filter_for(purpose, filter.as_deref().unwrap_or_default(), schema).map_err(Problem::from)
            };
            Ok((parse(Purpose::Pruning)?.predicate, parse(Purpose::Rows)?))
        }
    }
}
