//! Scans on behalf of the Data view and the SQL worker: describe a relation, plan a scan of it, and pull its batches.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use icesonde_core::relation::{ReadTotals, Relation, ScanFilter, ScanPlan};
use icesonde_core::{Problem, Result, SnapshotId, Storage};
use icesonde_dialect::filter::{parse_filter, parse_filter_for};
use icesonde_external::ExternalTable;
use icesonde_reader::arrays::{arrow_schema, check_readable};
use icesonde_reader::{Cutoff, FieldIds, Scan};
use icesonde_spec::predicate::{BoundFilter, FilterPurpose, Predicate};
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_table::table::Table;

use crate::counting_storage::CountingStorage;
use crate::planned_scan::{BatchStream, PlannedScan, lost};
use crate::source::{OpenedSource, RowOrigin, ScanSource};
use crate::{appends, changes, external_scan, metadata_tables, source, table_scan, trace};

/// A relation that a [`ScanRun`] has opened.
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
    pub narrowing: ScanFilter,
    /// The most rows that are wanted.
    pub limit: Option<u64>,
}

struct StoredPlan {
    planned: PlannedScan,
    output: SchemaRef,
    /// With the columns that it may name. None where one row can depend on another.
    cutoff: Option<(Cutoff, Rc<Schema>)>,
}

pub struct ScanRun {
    storage: Arc<CountingStorage>,
    table: OnceCell<Arc<Table>>,
    sources: RefCell<Vec<Rc<ScanSource>>>,
    plans: RefCell<Vec<StoredPlan>>,
    /// By pass. One is taken out while its next batch is awaited.
    streams: RefCell<HashMap<u32, Option<BatchStream>>>,
}

impl ScanRun {
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self {
            storage: Arc::new(CountingStorage::new(storage)),
            table: OnceCell::new(),
            sources: RefCell::default(),
            plans: RefCell::default(),
            streams: RefCell::default(),
        }
    }

    pub fn reads(&self) -> ReadTotals {
        self.storage.reads()
    }

    pub async fn describe(
        &self,
        table: impl Future<Output = Result<Arc<Table>>>,
        relation: Relation,
    ) -> Result<OpenRelation> {
        let is_of_own_rows = matches!(relation, Relation::Table { part: None, .. });
        let OpenedSource {
            rows,
            mut fields,
            reserved,
            notes,
            earlier: snapshot,
        } = match relation {
            Relation::Files { location } => {
                source::open_files(ExternalTable::open(self.storage.clone(), &location).await?)
            }
            Relation::Csv { location, settings } => {
                source::open_csv(self.storage.clone(), &location, &settings).await?
            }
            other => {
                // All of a run sees one version, though the table is followed meanwhile.
                let table = match self.table.get() {
                    Some(known) => known.clone(),
                    None => table.await?,
                };
                source::open_table(self.table.get_or_init(|| table), other)?
            }
        };
        let hidden: Vec<_> = reserved
            .into_iter()
            .filter(|one| fields.iter().all(|field| field.name != one.name))
            .collect();
        fields.extend(hidden.iter().cloned());
        let schema = Rc::new(Schema::of(fields));
        let key = rows.key_names();
        let mut sources = self.sources.borrow_mut();
        sources.push(Rc::new(ScanSource {
            rows,
            schema: schema.clone(),
            hidden: hidden.len(),
        }));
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
        let ScanRequest {
            relation,
            columns,
            narrowing,
            limit,
        } = request;
        let source = self
            .sources
            .borrow()
            .get(relation as usize)
            .cloned()
            .ok_or_else(lost)?;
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
            RowOrigin::Table(table, snapshot) => {
                table_scan::plan(table, *snapshot, scan(table.field_ids()).into(), &narrowing)
                    .await?
            }
            RowOrigin::Metadata(table, snapshot, part) => {
                metadata_tables::plan(table, *snapshot, *part, columns.clone())
            }
            RowOrigin::Files(files) => {
                external_scan::plan(files, scan(external_scan::field_ids(files)).into())
            }
            RowOrigin::Changes(table, ids, own) => {
                changes::plan(
                    table,
                    *ids,
                    scan(table.field_ids()),
                    &own.fields,
                    own.key.clone(),
                )
                .await?
            }
            RowOrigin::Appends(table, ids) => {
                appends::plan(table, *ids, scan(table.field_ids()).into()).await?
            }
            RowOrigin::Trace(_, _, _, _) if !rows.unused.is_empty() => {
                return Err(source::unsupported_trace_condition(&rows.unused));
            }
            RowOrigin::Trace(table, snapshot, commits, own) => {
                trace::plan(table, *snapshot, *commits, scan(table.field_ids()), own).await?
            }
        };
        let PlannedScan {
            reads, is_exact, ..
        } = planned;
        let mut plans = self.plans.borrow_mut();
        let plan = ScanPlan {
            plan: plans.len() as u32,
            reads,
            rows: planned.rows,
            is_exact,
            unapplied: rows.unused,
            notes: planned.notes.clone(),
        };
        let is_plain = limit.is_none()
            && matches!(
                source.rows,
                RowOrigin::Table(..) | RowOrigin::Files(_) | RowOrigin::Appends(..)
            );
        plans.push(StoredPlan {
            planned,
            output: arrow_schema(&columns),
            cutoff: is_plain.then_some((cutoff, schema)),
        });
        Ok(plan)
    }

    /// A condition that does not bind is ignored.
    pub fn cut_off(&self, plan: u32, condition: &str) {
        if let Some(StoredPlan {
            cutoff: Some((cutoff, schema)),
            ..
        }) = self.plans.borrow().get(plan as usize)
        {
            cutoff.replace(
                parse_filter(condition, schema)
                    .ok()
                    .map(|filter| filter.predicate),
            );
        }
    }

    /// Just the plan's columns.
    pub fn no_rows(&self, plan: u32) -> Result<RecordBatch> {
        Ok(RecordBatch::new_empty(
            self.plans
                .borrow()
                .get(plan as usize)
                .ok_or_else(lost)?
                .output
                .clone(),
        ))
    }

    /// A new `pass` starts the plan from its beginning. A pass that failed or was cancelled cannot go on.
    pub async fn next_batch(&self, plan: u32, pass: u32) -> Result<Option<RecordBatch>> {
        let start = || {
            Some((self.plans.borrow().get(plan as usize)?.planned.start)(
                self.storage.clone(),
            ))
        };
        let mut stream = self
            .streams
            .borrow_mut()
            .entry(pass)
            .or_insert_with(start)
            .take()
            .ok_or_else(lost)?;
        let batch = stream.try_next().await?;
        self.streams
            .borrow_mut()
            .insert(pass, batch.is_some().then_some(stream));
        Ok(batch)
    }
}

/// For pruning, and for rows.
fn predicates(narrowing: &ScanFilter, schema: &Schema) -> Result<(Predicate, BoundFilter)> {
    match narrowing {
        ScanFilter::Hints(conditions) => {
            let parts: Vec<_> = conditions
                .iter()
                .filter_map(|sql| Some(parse_filter(sql, schema).ok()?.predicate))
                .collect();
            let predicate = if parts.is_empty() {
                Predicate::Unknown
            } else {
                Predicate::And(parts)
            };
            Ok((
                predicate.clone(),
                BoundFilter {
                    predicate,
                    unused: Vec::new(),
                },
            ))
        }
        ScanFilter::Page { filter, .. } => {
            let parse = |purpose| {
                parse_filter_for(purpose, filter.as_deref().unwrap_or_default(), schema)
                    .map_err(Problem::from)
            };
            Ok((
                parse(FilterPurpose::Pruning)?.predicate,
                parse(FilterPurpose::Rows)?,
            ))
        }
    }
}
