//! Scans for the Data view and the SQL worker: open a relation, plan a scan, and pull its batches.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use futures::channel::oneshot;
use icesonde_core::relation::{ReadTotals, Relation, ScanFilter, ScanOptions, ScanPlan, ScanShare};
use icesonde_core::selection::TypedFilter;
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_dialect::filter::{FilterReading, parse_filter, read_filter};
use icesonde_external::ExternalTable;
use icesonde_reader::arrays::{arrow_schema, check_readable};
use icesonde_reader::{Cutoff, FieldIds, Scan};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::predicate::{BoundFilter, Predicate};
use icesonde_spec::schema::Schema;
use icesonde_table::table::Table;

use crate::counting_storage::CountingStorage;
use crate::file_order::FileOrder;
use crate::planned_scan::{BatchStream, PlannedScan, rows_lost_problem};
use crate::source::{RowOrigin, ScanSource};
use crate::{appends, changes, external_scan, metadata_tables, source, table_scan, trace};

/// A relation that a [`ScanRun`] has opened.
pub struct OpenRelation {
    /// The number that names the relation within its run.
    pub id: u32,
    /// The relation's columns, with the hidden ones last.
    pub schema: Rc<Schema>,
    /// How many of the last columns, such as `_file`, are left out of `*`.
    pub hidden_columns: usize,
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
    /// The id that the run gave the relation when it opened it.
    pub relation: u32,
    /// The columns' indices in the relation's schema, or `None` for all that are not hidden.
    pub columns: Option<Vec<u32>>,
    /// The conditions that files and rows must meet.
    pub filter: ScanFilter,
    /// The most rows that are wanted, or `None` for all.
    pub limit: Option<u64>,
    /// What the reader prefers. Only a scan of a table's own rows heeds it.
    pub options: ScanOptions,
}

/// The relations, plans and running scans of one query. All of them see one version of the table.
pub struct ScanRun {
    storage: Arc<CountingStorage>,
    /// The version of the table that the run first used.
    table: OnceCell<Arc<Table>>,
    /// The opened relations, and the plans, each by its id.
    sources: RefCell<Vec<Rc<ScanSource>>>,
    plans: RefCell<Vec<StoredPlan>>,
    /// For each pass, the stream as the latest request for a batch will hand it on.
    streams: RefCell<HashMap<u32, oneshot::Receiver<BatchStream>>>,
}

struct StoredPlan {
    planned: PlannedScan,
    output: SchemaRef,
    /// This is `None` where one row can depend on another, as under a limit.
    cutoff: Option<PlanCutoff>,
}

/// A plan's condition that may tighten while it runs, with the columns that it may name.
struct PlanCutoff {
    condition: Cutoff,
    schema: Rc<Schema>,
}

/// A scan's filter, bound to its relation's columns.
struct ScanPredicates {
    /// This rules out manifests, files, row groups and pages.
    pruning: Predicate,
    /// This is tested on each row. Its unused parts are left for SQL to apply.
    rows: BoundFilter,
}

impl ScanRun {
    /// Starts a run whose scans read through this storage.
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self {
            storage: Arc::new(CountingStorage::new(storage)),
            table: OnceCell::new(),
            sources: RefCell::default(),
            plans: RefCell::default(),
            streams: RefCell::default(),
        }
    }

    /// Returns how many distinct files, and how many bytes, the run has read through its storage.
    pub fn reads(&self) -> ReadTotals {
        self.storage.reads()
    }

    /// Returns a hash of each file that the run has read, after the first `known`.
    pub fn file_hashes_after(&self, known: usize) -> Vec<u64> {
        self.storage.file_hashes_after(known)
    }

    /// Opens a relation, and tells its columns. `table` is awaited only if the relation is of the
    /// table, and the run has not used the table yet.
    pub async fn open(
        &self,
        table: impl Future<Output = Result<Arc<Table>>>,
        relation: Relation,
    ) -> Result<OpenRelation> {
        let is_table_rows = matches!(
            relation,
            Relation::Table {
                metadata_table: None,
                ..
            }
        );
        let opened = match relation {
            Relation::Files { location } => {
                source::open_files(ExternalTable::open(self.storage.clone(), &location).await?)
            }
            Relation::Csv { location, settings } => {
                source::open_csv(self.storage.clone(), &location, &settings).await?
            }
            table_relation => {
                // All of a run sees one version, though the table is followed meanwhile.
                let table = match self.table.get() {
                    Some(known) => known.clone(),
                    None => table.await?,
                };
                source::open_table(self.table.get_or_init(|| table), table_relation)?
            }
        };

        let mut fields = opened.fields;
        let mut hidden_fields = opened.reserved;
        hidden_fields.retain(|reserved| fields.iter().all(|field| field.name != reserved.name));
        let hidden = hidden_fields.len();
        fields.append(&mut hidden_fields);
        let schema = Rc::new(Schema::from_fields(fields));

        let mut sources = self.sources.borrow_mut();
        let description = OpenRelation {
            id: sources.len() as u32,
            schema: schema.clone(),
            hidden_columns: hidden,
            table: if is_table_rows {
                self.table.get().cloned()
            } else {
                None
            },
            snapshot: opened.earlier_snapshot,
            key: opened.origin.key_names(),
            notes: opened.notes,
        };
        sources.push(Rc::new(ScanSource {
            origin: opened.origin,
            schema,
            hidden,
        }));
        Ok(description)
    }

    /// Plans a scan of an opened relation, and keeps the plan. It may read manifests, but no rows.
    pub async fn plan(&self, request: ScanRequest) -> Result<ScanPlan> {
        let source = self.source(request.relation)?;
        let columns = source.select_columns(request.columns)?;
        columns.iter().try_for_each(check_readable)?;
        let output = arrow_schema(&columns);

        let schema = source.filterable_schema();
        let filter = source.origin.applicable_filter(request.filter);
        let ScanPredicates { pruning, rows } =
            bind_filter(&filter, &schema, source.origin.partition_specs())?;
        if matches!(source.origin, RowOrigin::Trace { .. }) && !rows.unused.is_empty() {
            return Err(unsupported_trace_condition(&rows.unused));
        }

        let cutoff = Cutoff::default();
        let scan_with = |field_ids: FieldIds| Scan {
            refuses_unmapped_columns: false,
            keeps_dictionaries: false,
            schema: schema.clone(),
            columns: columns.clone(),
            field_ids: Rc::new(field_ids),
            pruning_filter: Rc::new(pruning),
            row_filter: rows.predicate,
            limit: request.limit,
            cutoff: cutoff.clone(),
        };
        let planned = match &source.origin {
            RowOrigin::Table { table, snapshot } => {
                let scan = Rc::new(Scan {
                    keeps_dictionaries: request.options.keeps_dictionaries,
                    ..scan_with(table.field_ids())
                });
                let order = request.options.order.and_then(|order| {
                    Some(FileOrder {
                        field: schema.fields.get(order.column as usize)?.clone(),
                        is_descending: order.is_descending,
                    })
                });
                table_scan::plan(table, *snapshot, scan, &filter, order).await?
            }
            RowOrigin::Metadata {
                table,
                snapshot,
                metadata_table,
            } => {
                let scan = Rc::new(scan_with(table.field_ids()));
                metadata_tables::plan(table, *snapshot, *metadata_table, scan)
            }
            RowOrigin::Files(files) => {
                let scan = Rc::new(scan_with(external_scan::field_ids(files)));
                external_scan::plan(files, scan)
            }
            RowOrigin::Changes {
                table,
                snapshots,
                stored,
            } => {
                let scan = scan_with(table.field_ids());
                changes::plan(table, *snapshots, scan, &stored.fields, stored.key.clone()).await?
            }
            RowOrigin::Appends { table, snapshots } => {
                let scan = Rc::new(scan_with(table.field_ids()));
                appends::plan(table, *snapshots, scan).await?
            }
            RowOrigin::Trace {
                table,
                snapshot,
                commits,
                stored,
            } => {
                let scan = scan_with(table.field_ids());
                trace::plan(table, *snapshot, *commits, scan, stored).await?
            }
        };

        let allows_cutoff = request.limit.is_none()
            && !matches!(
                source.origin,
                RowOrigin::Changes { .. } | RowOrigin::Trace { .. }
            );
        let mut plans = self.plans.borrow_mut();
        let summary = ScanPlan {
            id: plans.len() as u32,
            reads: planned.reads,
            rows: planned.rows,
            is_exact: planned.is_exact,
            shareable_version: planned
                .sharing
                .as_ref()
                .map(|sharing| sharing.version.clone()),
            unapplied_filters: rows.unused,
            notes: planned.notes.clone(),
        };
        plans.push(StoredPlan {
            planned,
            output,
            cutoff: allows_cutoff.then_some(PlanCutoff {
                condition: cutoff,
                schema,
            }),
        });
        Ok(summary)
    }

    fn source(&self, relation: u32) -> Result<Rc<ScanSource>> {
        let sources = self.sources.borrow();
        sources
            .get(relation as usize)
            .cloned()
            .ok_or_else(rows_lost_problem)
    }

    /// Lets a plan skip the files and row groups that cannot meet an SQL condition, in place of any
    /// earlier such condition. One that does not bind skips nothing.
    pub fn set_cutoff(&self, plan: u32, condition: &str) {
        let plans = self.plans.borrow();
        if let Some(stored) = plans.get(plan as usize)
            && let Some(cutoff) = &stored.cutoff
        {
            let filter = parse_filter(condition, &cutoff.schema).ok();
            cutoff
                .condition
                .replace(filter.map(|filter| filter.predicate));
        }
    }

    /// Returns a batch that has the plan's columns and no rows.
    pub fn empty_batch(&self, plan: u32) -> Result<RecordBatch> {
        let plans = self.plans.borrow();
        let stored = plans.get(plan as usize).ok_or_else(rows_lost_problem)?;
        Ok(RecordBatch::new_empty(stored.output.clone()))
    }

    /// Returns the next batch of a pass over a plan, which may have no rows, or `None` at its end.
    ///
    /// A new `pass` starts its share of the plan from the beginning. Calls that overlap get their
    /// batches in the order in which they began. A pass that has ended, failed or been cancelled
    /// cannot go on.
    pub async fn next_batch(
        &self,
        plan: u32,
        pass: u32,
        share: ScanShare,
    ) -> Result<Option<RecordBatch>> {
        let (hand_on, next_turn) = oneshot::channel();
        let turn = self.streams.borrow_mut().insert(pass, next_turn);
        let stream = match turn {
            Some(turn) => turn.await.ok(),
            None => self.start_pass(plan, share),
        };
        let mut stream = stream.ok_or_else(rows_lost_problem)?;

        let batch = stream.try_next().await?;
        if batch.is_some() {
            drop(hand_on.send(stream));
        }
        Ok(batch)
    }

    fn start_pass(&self, plan: u32, share: ScanShare) -> Option<BatchStream> {
        let plans = self.plans.borrow();
        let planned = &plans.get(plan as usize)?.planned;
        let storage = self.storage.clone();
        if share == ScanShare::WHOLE {
            return Some((planned.start)(storage));
        }
        Some((planned.sharing.as_ref()?.start)(storage, share))
    }
}

/// Parses a filter. A hint that does not bind is ignored, but the page's filter must bind.
fn bind_filter(
    filter: &ScanFilter,
    schema: &Schema,
    specs: &[PartitionSpec],
) -> Result<ScanPredicates> {
    match filter {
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
            Ok(ScanPredicates {
                pruning: predicate.clone(),
                rows: BoundFilter {
                    predicate,
                    unused: Vec::new(),
                },
            })
        }
        ScanFilter::Page { filter, .. } => {
            let empty = TypedFilter::from("");
            let read =
                |reading| read_filter(reading, filter.as_ref().unwrap_or(&empty), schema, specs);
            Ok(ScanPredicates {
                pruning: read(FilterReading::Pruning)?.predicate(),
                rows: read(FilterReading::Rows)?.into_bound(),
            })
        }
    }
}

/// A trace has no SQL after it, so it must apply all of its condition itself.
fn unsupported_trace_condition(unused_parts: &[String]) -> Problem {
    let detail = format!("Trace a row cannot apply {}", unused_parts.join("; "));
    Problem::new(Cause::BadInput, detail)
        .with_remedy("Compare columns directly with values, such as id = 42.")
}
