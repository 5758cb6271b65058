//! What the engine, the scanner and the writer can be asked, each with the type of its answer.
//!
//! Questions about a snapshot's files are answered at once from the manifests read so far, and say how many that
//! is. Those that need a whole answer, such as `LoadSnapshot`, `CountTotals` and `PlanFiles`, wait for the rest.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::coverage::LoadReport;
use icesonde_core::relation::{ReadTotals, Relation, ScanFilter, ScanPlan, TableVersionRef};
use icesonde_core::selection::{FileKind, FileScope, FilterText};
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{PathResolution, SnapshotId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::cell::Fact;
use crate::change::{ActionForm, ChangeStage, ChangeStep, Draft};
use crate::diagnosis::{
    AnalysisRequest, Collection, ExpiryTotals, HealthReport, ReportFormat, Section,
};
use crate::grid::{GridPage, GridQuery, GridSort, GridSource, ResultQuery, TableGrid, TextFormat};
use crate::report::{
    CommitReport, FileReport, History, Measure, Pinned, ReachableFiles, SchemaReport, SizeReport,
    SkewReport, SnapshotFigures, TableInfo,
};
use crate::scan::{Ipc, RelationDescription, ResultProgress};

pub trait Question: Into<WorkerRequest> + Clone + PartialEq + Send + Sync + 'static {
    type Answer: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static;
}

/// A question, with the one worker that can answer it.
#[derive(Debug, Clone, PartialEq)]
pub enum WorkerRequest {
    /// It is about a table's metadata.
    Engine(EngineRequest),
    /// It is about rows.
    Scanner(ScannerRequest),
    /// It is about a change.
    Writer(WriterRequest),
}

/// Defines one worker's request enum, and a struct for each of its questions.
macro_rules! questions {
    (
        $(#[$worker_doc:meta])* $worker:ident($request:ident);
        $($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $answer:ty;)*
    ) => {
        crate::wire! {
            $(#[$worker_doc])* pub enum $request { $($name($name)),* }
            $($(#[$doc])* pub struct $name { $(pub $field: $type),* })*
        }
        $(
            impl Question for $name {
                type Answer = $answer;
            }

            impl From<$name> for $request {
                fn from(question: $name) -> Self {
                    Self::$name(question)
                }
            }

            impl From<$name> for WorkerRequest {
                fn from(question: $name) -> Self {
                    Self::$worker(question.into())
                }
            }
        )*
    };
}

questions! {
    /// What the engine can be asked.
    Engine(EngineRequest);

    /// Every question but `InspectFile` and a file's grids needs this first. Asked again, it moves the session on to that
    /// version, and keeps the manifests that have been read.
    OpenTable { location: String, paths: PathResolution } -> TableInfo;
    /// `at` is a snapshot id, a ref or a time. None means the current snapshot. `filter` is bound to that
    /// snapshot's schema.
    PinSnapshot { at: Option<String>, filter: Option<String> } -> Pinned;
    /// Reads a snapshot's manifests, with progress. Files that cannot be read are listed in the answer.
    /// `allows_sample` matters only past the limit.
    LoadSnapshot { snapshot: Option<SnapshotId>, filter: Option<FilterText>, allows_sample: bool } -> LoadReport;
    /// Whole totals with the warnings that `LoadSnapshot` gives, or an error.
    CountTotals { snapshot: Option<SnapshotId> } -> (SnapshotTotals, Vec<String>);
    /// The data files that a filter leaves, or an error. It reads only the manifests that can match.
    PlanFiles { snapshot: Option<SnapshotId>, filter: FilterText } -> SnapshotTotals;
    /// The files of one snapshot, or of all history, besides the metadata file. More than `limit` is an error.
    ListReachableFiles { snapshot: Option<SnapshotId>, with_data: bool, limit: u32 } -> ReachableFiles;
    /// Where the table keeps its files.
    Folders {} -> icesonde_core::catalog::TableFolders;
    Headline { scope: FileScope } -> SnapshotFigures;
    Sizes { scope: FileScope, kind: FileKind } -> SizeReport;
    /// `across` and `down` name the heat map's fields.
    Skew { scope: FileScope, measure: Measure, spec_id: Option<i32>, across: Option<String>, down: Option<String> } -> SkewReport;
    Timeline {} -> History;
    InspectCommit { snapshot: SnapshotId } -> CommitReport;
    Evolution {} -> SchemaReport;
    ManifestFacts { snapshot: SnapshotId, manifest: String } -> Vec<Fact>;
    EntryFacts { snapshot: SnapshotId, manifest: String, entry: u32 } -> Vec<Fact>;
    /// `path` is as the table records it.
    InspectFile { snapshot: Option<SnapshotId>, path: String } -> FileReport;
    /// From what has been read, with offers for the rest.
    Analyze { inquiry: AnalysisRequest } -> Vec<Section>;
    /// Does an offer's work, with progress. What it has read of footers is kept if it is cancelled.
    Collect { inquiry: AnalysisRequest, work: Collection } -> ();
    /// The findings alone.
    CheckHealth { inquiry: AnalysisRequest } -> HealthReport;
    ExportHealthReport { inquiry: AnalysisRequest, format: ReportFormat, is_redacted: bool } -> String;
    /// Whole, or an error. It reads all history if any snapshot would expire.
    SimulateExpiry { older_than: String, retain_last: u64, now_ms: i64 } -> ExpiryTotals;
    TableRows { query: GridQuery<TableGrid>, offset: u32, limit: u32 } -> GridPage;
    /// Every row.
    TableExport { query: GridQuery<TableGrid>, format: TextFormat } -> String;
    /// From the scanner, for some of the table's metadata. Only the two workers read either part.
    ShareMetadata { wanted: Vec<u8> } -> ByteBuf;
}

questions! {
    /// What the scanner can be asked.
    Scanner(ScannerRequest);

    /// Some rows of a result's grid.
    ResultRows { query: ResultQuery, offset: u32, limit: u32 } -> GridPage;
    /// Every row of a result's grid.
    ResultExport { query: ResultQuery, format: TextFormat } -> String;
    Describe { run: u32, relation: Relation } -> RelationDescription;
    /// Reads the manifests that the scan needs, and no data. `columns` are places in the relation's schema, and
    /// none means all that are not hidden.
    PlanScan { run: u32, relation: u32, columns: Option<Vec<u32>>, narrowing: ScanFilter, limit: Option<u64> } -> ScanPlan;
    /// One step of a plan, or none at its end, with all that the run has read. A new `pass` starts from the beginning.
    /// Rows that fail the condition `cutoff` may be left out from then on.
    NextBatch { run: u32, plan: u32, pass: u32, cutoff: Option<String> } -> (Option<Ipc>, ReadTotals);
    /// One step of a plan, whose rows go into the run's result.
    PreviewRows { run: u32, plan: u32 } -> ResultProgress;
    /// As `PreviewRows`, but the result is only the first `limit` rows in this order, and has none until the last step.
    PreviewSorted { run: u32, plan: u32, sort: GridSort, limit: u64 } -> ResultProgress;
    /// Adds rows to the run's result.
    AppendResultRows { run: u32, rows: Ipc, is_last: bool } -> ();
    /// Some of a result's rows from `offset` on, as its grid arranges them.
    ResultBatch { query: ResultQuery, offset: u32 } -> Ipc;
    /// The whole result as the scripting interface gives it.
    ResultJson { run: u32 } -> String;
    /// The result's only value, or an error if it has more or none.
    ResultValue { run: u32 } -> Option<String>;
    /// How many of the result's rows have each `_change_type`.
    ChangeCounts { run: u32 } -> Vec<(String, u64)>;
    /// A filter that finds one of a result's rows in the table.
    FindRowCondition { query: ResultQuery, row: u32, version: TableVersionRef } -> String;
    /// Stops a run's scans, and unless `keeps_result` lets go of its result too.
    EndRun { run: u32, keeps_result: bool } -> ();
}

questions! {
    /// What the writer can be asked. Its session holds one change at a time.
    Writer(WriterRequest);

    Forms { target: ChangeTarget } -> Vec<ActionForm>;
    /// Writes nothing.
    Propose { target: ChangeTarget, draft: Draft } -> ChangeStage;
    /// Of the proposed change. After an error it is not known how far the step got.
    Advance { step: ChangeStep } -> ChangeStage;
    /// The unneeded files, as CSV.
    FileList {} -> String;
}

/// Asks for some rows of any grid, from the worker that holds them.
#[derive(Debug, Clone, PartialEq)]
pub struct GridRows {
    /// The grid, and how it is arranged.
    pub query: GridQuery,
    /// The first row that is wanted.
    pub offset: u32,
    /// The most rows that are wanted.
    pub limit: u32,
}

impl Question for GridRows {
    type Answer = GridPage;
}

impl From<GridRows> for WorkerRequest {
    fn from(
        GridRows {
            query,
            offset,
            limit,
        }: GridRows,
    ) -> Self {
        match query.source.clone() {
            GridSource::Table(grid) => TableRows {
                query: query.of(grid),
                offset,
                limit,
            }
            .into(),
            GridSource::Result { run } => ResultRows {
                query: query.of(run),
                offset,
                limit,
            }
            .into(),
        }
    }
}

/// Asks for every row of any grid as text, from the worker that holds them.
#[derive(Debug, Clone, PartialEq)]
pub struct GridExport {
    /// The grid, and how it is arranged.
    pub query: GridQuery,
    /// The format of the text.
    pub format: TextFormat,
}

impl Question for GridExport {
    type Answer = String;
}

impl From<GridExport> for WorkerRequest {
    fn from(GridExport { query, format }: GridExport) -> Self {
        match query.source.clone() {
            GridSource::Table(grid) => TableExport {
                query: query.of(grid),
                format,
            }
            .into(),
            GridSource::Result { run } => ResultExport {
                query: query.of(run),
                format,
            }
            .into(),
        }
    }
}
