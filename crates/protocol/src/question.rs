//! What the engine, the scanner and the writer can be asked, each with the type of its answer.
//!
//! Questions about a snapshot's files are answered at once from the manifests read so far, and say how many that
//! is. Those that need a whole answer, such as `Load`, `Summary` and `Plan`, wait for the rest.

use icesonde_core::catalog::Target;
use icesonde_core::coverage::LoadReport;
use icesonde_core::relation::{Narrowing, Reads, Relation, ScanPlan, Version};
use icesonde_core::selection::{FileKind, RowFilter, Scope};
use icesonde_core::totals::Totals;
use icesonde_core::{Paths, SnapshotId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::cell::Fact;
use crate::change::{Draft, Form, Stage, Step};
use crate::diagnosis::{Checkup, Expired, Inquiry, ReportFormat, Section, Work};
use crate::grid::{GridPage, GridQuery, ResultQuery, Sort, Source, TableGrid, TextFormat};
use crate::report::{
    CommitReport, Figures, FileReport, History, Measure, Pinned, Reached, SchemaReport, SizeReport, SkewReport,
    TableInfo,
};
use crate::scan::{Described, Filled, Ipc};

pub trait Question: Into<Request> + Clone + PartialEq + Send + Sync + 'static {
    type Answer: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static;
}

/// A question, with the one worker that can answer it.
#[derive(Debug, Clone, PartialEq)]
pub enum Request {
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

            impl From<$name> for Request {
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

    /// Every question but `File` and a file's grids needs this first. Asked again, it moves the session on to that
    /// version, and keeps the manifests that have been read.
    OpenTable { location: String, paths: Paths } -> TableInfo;
    /// `at` is a snapshot id, a ref or a time. None means the current snapshot. `filter` is bound to that
    /// snapshot's schema.
    Pin { at: Option<String>, filter: Option<String> } -> Pinned;
    /// Reads a snapshot's manifests, with progress. Files that cannot be read are listed in the answer.
    /// `allows_sample` matters only past the limit.
    Load { snapshot: Option<SnapshotId>, filter: Option<RowFilter>, allows_sample: bool } -> LoadReport;
    /// Whole totals with the warnings that `Load` gives, or an error.
    Summary { snapshot: Option<SnapshotId> } -> (Totals, Vec<String>);
    /// The data files that a filter leaves, or an error. It reads only the manifests that can match.
    Plan { snapshot: Option<SnapshotId>, filter: RowFilter } -> Totals;
    /// The files of one snapshot, or of all history, besides the metadata file. More than `limit` is an error.
    Reach { snapshot: Option<SnapshotId>, with_data: bool, limit: u32 } -> Reached;
    /// Where the table keeps its files.
    Folders {} -> icesonde_core::catalog::Footprint;
    Headline { scope: Scope } -> Figures;
    Sizes { scope: Scope, kind: FileKind } -> SizeReport;
    /// `across` and `down` name the heat map's fields.
    Skew { scope: Scope, measure: Measure, spec_id: Option<i32>, across: Option<String>, down: Option<String> } -> SkewReport;
    Timeline {} -> History;
    Commit { snapshot: SnapshotId } -> CommitReport;
    Evolution {} -> SchemaReport;
    ManifestFacts { snapshot: SnapshotId, manifest: String } -> Vec<Fact>;
    EntryFacts { snapshot: SnapshotId, manifest: String, entry: u32 } -> Vec<Fact>;
    /// `path` is as the table records it.
    File { snapshot: Option<SnapshotId>, path: String } -> FileReport;
    /// From what has been read, with offers for the rest.
    Diagnose { inquiry: Inquiry } -> Vec<Section>;
    /// Does an offer's work, with progress. What it has read of footers is kept if it is cancelled.
    Survey { inquiry: Inquiry, work: Work } -> ();
    /// The findings alone.
    Examine { inquiry: Inquiry } -> Checkup;
    HealthReport { inquiry: Inquiry, format: ReportFormat, is_redacted: bool } -> String;
    /// Whole, or an error. It reads all history if any snapshot would expire.
    Expiry { older_than: String, retain_last: u64, now_ms: i64 } -> Expired;
    TableRows { query: GridQuery<TableGrid>, offset: u32, limit: u32 } -> GridPage;
    /// Every row.
    TableExport { query: GridQuery<TableGrid>, format: TextFormat } -> String;
    /// From the scanner, for some of the table's metadata. Only the two workers read either part.
    Lend { wanted: Vec<u8> } -> ByteBuf;
}

questions! {
    /// What the scanner can be asked.
    Scanner(ScannerRequest);

    /// Some rows of a result's grid.
    ResultRows { query: ResultQuery, offset: u32, limit: u32 } -> GridPage;
    /// Every row of a result's grid.
    ResultExport { query: ResultQuery, format: TextFormat } -> String;
    Describe { run: u32, relation: Relation } -> Described;
    /// Reads the manifests that the scan needs, and no data. `columns` are places in the relation's schema, and
    /// none means all that are not hidden.
    PlanScan { run: u32, relation: u32, columns: Option<Vec<u32>>, narrowing: Narrowing, limit: Option<u64> } -> ScanPlan;
    /// One step of a plan, or none at its end, with all that the run has read. A new `pass` starts from the beginning.
    /// Rows that fail the condition `cutoff` may be left out from then on.
    NextBatch { run: u32, plan: u32, pass: u32, cutoff: Option<String> } -> (Option<Ipc>, Reads);
    /// One step of a plan, whose rows go into the run's result.
    Preview { run: u32, plan: u32 } -> Filled;
    /// As `Preview`, but the result is only the first `limit` rows in this order, and has none until the last step.
    PreviewSorted { run: u32, plan: u32, sort: Sort, limit: u64 } -> Filled;
    /// Adds rows to the run's result.
    Append { run: u32, rows: Ipc, is_last: bool } -> ();
    /// Some of a result's rows from `offset` on, as its grid arranges them.
    ResultBatch { query: ResultQuery, offset: u32 } -> Ipc;
    /// The whole result as the scripting interface gives it.
    ResultJson { run: u32 } -> String;
    /// The result's only value, or an error if it has more or none.
    ResultValue { run: u32 } -> Option<String>;
    /// How many of the result's rows have each `_change_type`.
    ChangeCounts { run: u32 } -> Vec<(String, u64)>;
    /// A filter that finds one of a result's rows in the table.
    RowCondition { query: ResultQuery, row: u32, version: Version } -> String;
    /// Stops a run's scans, and unless `keeps_result` lets go of its result too.
    EndRun { run: u32, keeps_result: bool } -> ();
}

questions! {
    /// What the writer can be asked. Its session holds one change at a time.
    Writer(WriterRequest);

    Forms { target: Target } -> Vec<Form>;
    /// Writes nothing.
    Propose { target: Target, draft: Draft } -> Stage;
    /// Of the proposed change. After an error it is not known how far the step got.
    Advance { step: Step } -> Stage;
    /// The unneeded files, as CSV.
    FileList {} -> String;
}

/// Asks for some rows of any grid, from the worker that holds them.
#[derive(Debug, Clone, PartialEq)]
pub struct Rows {
    /// The grid, and how it is arranged.
    pub query: GridQuery,
    /// The first row that is wanted.
    pub offset: u32,
    /// The most rows that are wanted.
    pub limit: u32,
}

impl Question for Rows {
    type Answer = GridPage;
}

impl From<Rows> for Request {
    fn from(Rows { query, offset, limit }: Rows) -> Self {
        match query.source.clone() {
            Source::Table(grid) => TableRows { query: query.of(grid), offset, limit }.into(),
            Source::Result { run } => ResultRows { query: query.of(run), offset, limit }.into(),
        }
    }
}

/// Asks for every row of any grid as text, from the worker that holds them.
#[derive(Debug, Clone, PartialEq)]
pub struct Export {
    /// The grid, and how it is arranged.
    pub query: GridQuery,
    /// The format of the text.
    pub format: TextFormat,
}

impl Question for Export {
    type Answer = String;
}

impl From<Export> for Request {
    fn from(Export { query, format }: Export) -> Self {
        match query.source.clone() {
            Source::Table(grid) => TableExport { query: query.of(grid), format }.into(),
            Source::Result { run } => ResultExport { query: query.of(run), format }.into(),
        }
    }
}
