//! What the engine, the scanner and the writer can be asked, each with the type of its answer.
//!
//! Questions about a snapshot's files are answered at once from the manifests read so far, and say
//! how many that is. Those that need a whole answer, such as `LoadSnapshot`, `CountTotals` and
//! `PlanFiles`, wait for the rest.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::coverage::LoadReport;
use icesonde_core::relation::{
    Relation, ScanFilter, ScanOptions, ScanPlan, ScanShare, TableVersionRef,
};
use icesonde_core::selection::{FileKind, FileScope, FilterText, TypedFilter};
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{PathResolution, SnapshotId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::cell::Fact;
use crate::change::{ActionForm, ChangeStage, ChangeStep, Draft};
use crate::column_queries::ColumnQueries;
use crate::diagnosis::{
    AnalysisRequest, ExpiryTotals, ExtraReading, HealthReport, ReportFormat, Section,
};
use crate::grid::{
    CellRange, CellValue, GridPage, GridQuery, GridSort, ResultQuery, SelectedText, TableGrid,
    TextFormat,
};
use crate::inventory::TableFigures;
use crate::plot::{Plot, PlotChoice};
use crate::report::{
    CommitReport, CountedTotals, EvolutionReport, FileReport, History, Measure, PinReport,
    ReachableFiles, SizeReport, SkewReport, SnapshotFigures, TableInfo,
};
use crate::scan::{Ipc, RelationDescription, ResultProgress, ScanStep};

/// A request to a worker, tied to the type of its answer.
pub trait Question: Into<WorkerRequest> + Clone + PartialEq + Send + Sync + 'static {
    /// What the worker gives if it succeeds.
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
///
/// A question is written as `Name { fields } -> Answer;`. Its doc comment goes on both the struct
/// and the variant, and each field takes a doc comment too.
macro_rules! questions {
    (
        $(#[$worker_doc:meta])* $worker:ident($request:ident);
        $(
            $(#[$doc:meta])*
            $name:ident {
                $($(#[$field_doc:meta])* $field:ident: $type:ty),* $(,)?
            } -> $answer:ty;
        )*
    ) => {
        crate::wire! {
            $(#[$worker_doc])*
            pub enum $request {
                $($(#[$doc])* $name($name),)*
            }
            $(
                $(#[$doc])*
                pub struct $name {
                    $($(#[$field_doc])* pub $field: $type,)*
                }
            )*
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

    /// Opens a version of a table. Every question but `InspectFile` and a file's grids needs this
    /// first. Asked again, it moves the session on to that version, and keeps the manifests that
    /// have been read.
    OpenTable {
        /// Where the metadata file is read from.
        location: String,
        /// How recorded paths become locations to read.
        paths: PathResolution,
    } -> TableInfo;

    /// Finds the snapshot to show, and binds a filter to its schema.
    PinSnapshot {
        /// A snapshot id, a ref or a time. `None` means the current snapshot.
        at: Option<String>,
        /// The filter, as it was typed.
        filter: Option<TypedFilter>,
    } -> PinReport;

    /// Reads a snapshot's manifests, with progress. Files that cannot be read are listed in the
    /// answer.
    LoadSnapshot {
        /// The snapshot to read. It is `None` for a table that has none.
        snapshot: Option<SnapshotId>,
        /// The filter that the views apply, if any.
        filter: Option<FilterText>,
        /// Whether a sample of the manifests will do. It matters only past the limit.
        allows_sample: bool,
    } -> LoadReport;

    /// Gives whole totals with the warnings that `LoadSnapshot` gives, or an error.
    CountTotals {
        /// The snapshot to read. It is `None` for a table that has none.
        snapshot: Option<SnapshotId>,
    } -> CountedTotals;

    /// Totals the data files that a filter leaves, or fails. It reads only the manifests that can
    /// match.
    PlanFiles {
        /// The snapshot to read. It is `None` for a table that has none.
        snapshot: Option<SnapshotId>,
        /// The condition by which files are ruled out.
        filter: FilterText,
    } -> SnapshotTotals;

    /// Lists the files of one snapshot, or of all history, besides the metadata file.
    ListReachableFiles {
        /// The snapshot whose files are listed. `None` means all history.
        snapshot: Option<SnapshotId>,
        /// Whether data and delete files are listed too.
        with_data: bool,
        /// The most files to list. More is an error.
        limit: u32,
    } -> ReachableFiles;

    /// Asks where the table keeps its files.
    GetTableFolders {} -> icesonde_core::catalog::TableFolders;

    /// Looks for files again, and fails unless each is missing.
    CheckStillMissing {
        /// The files' recorded paths.
        paths: Vec<String>,
    } -> ();

    /// Asks for a snapshot's headline figures.
    GetSnapshotFigures {
        /// The snapshot, filter and selection that choose the files.
        scope: FileScope,
    } -> SnapshotFigures;

    /// Asks for the distribution of file sizes.
    GetSizeReport {
        /// The snapshot, filter and selection that choose the files.
        scope: FileScope,
        /// Which kinds of file are counted.
        kind: FileKind,
    } -> SizeReport;

    /// Compares the partitions of one spec.
    GetSkewReport {
        /// The snapshot, filter and selection that choose the files.
        scope: FileScope,
        /// What the partitions are compared by.
        measure: Measure,
        /// The partition spec. With `None`, the engine chooses.
        spec_id: Option<i32>,
        /// The field along the heat map's columns. With `None`, the engine chooses.
        across: Option<String>,
        /// The field along the heat map's rows. With `None`, the engine chooses.
        down: Option<String>,
    } -> SkewReport;

    /// Asks for the table's commits and refs.
    GetHistory {} -> History;

    /// Asks for the details of one commit.
    InspectCommit {
        /// The snapshot's id.
        snapshot: SnapshotId,
    } -> CommitReport;

    /// Asks for every schema, partition spec and sort order.
    GetSchemaReport {} -> EvolutionReport;

    /// Asks for the details of one manifest.
    ManifestFacts {
        /// The snapshot's id.
        snapshot: SnapshotId,
        /// The manifest's path, as the table records it.
        manifest: String,
    } -> Vec<Fact>;

    /// Asks for the details of one manifest entry.
    EntryFacts {
        /// The snapshot's id.
        snapshot: SnapshotId,
        /// The manifest's path, as the table records it.
        manifest: String,
        /// The entry's position in the manifest, from 0.
        entry: u32,
    } -> Vec<Fact>;

    /// Reads a file's footer, and compares it with the file's manifest entry.
    InspectFile {
        /// The snapshot in which the file is looked up, if any.
        snapshot: Option<SnapshotId>,
        /// The file's path, as the table records it.
        path: String,
    } -> FileReport;

    /// Writes a diagnosis from what has been read, with offers for the rest.
    Analyze {
        /// The topic, its files and its options.
        request: AnalysisRequest,
    } -> Vec<Section>;

    /// Does an offer's work, with progress. What it has read of footers is kept if it is cancelled.
    Collect {
        /// The topic, its files and its options.
        request: AnalysisRequest,
        /// The reading that was offered.
        collection: ExtraReading,
    } -> ();

    /// Gives the questions by which the scanner reads a sample of rows for a diagnosis.
    PlanRowSample {
        /// The diagnosis that offered the sample.
        request: AnalysisRequest,
    } -> Vec<SampleRows>;

    /// Keeps a sample of rows for later diagnoses.
    KeepRowSample {
        /// The diagnosis that offered the sample.
        request: AnalysisRequest,
        /// The scanner's answer to each of the questions that `PlanRowSample` gave.
        parts: Vec<ByteBuf>,
    } -> ();

    /// Runs the health checks, and gives the findings alone.
    CheckHealth {
        /// The topic, its files and its options.
        request: AnalysisRequest,
    } -> HealthReport;

    /// Does as `CheckHealth`, but leaves out the statements and Amoro's score, which cost the most.
    ListFindings {
        /// The topic, its files and its options.
        request: AnalysisRequest,
    } -> HealthReport;

    /// Gives the table's figures for an inventory, and makes the checks that need no manifest.
    GetTableFigures {
        /// The request for the health of the current snapshot, whose id is filled in.
        request: AnalysisRequest,
    } -> TableFigures;

    /// Asks for the queries that profile a column from its rows.
    GetColumnQueries {
        /// The schema that the rows are read in.
        schema_id: i32,
        /// The Columns view's controls that are set.
        options: Vec<(String, String)>,
        /// The filter, as a condition that can follow `WHERE`.
        condition: Option<String>,
    } -> ColumnQueries;

    /// Runs the health checks, and gives the text of a report.
    ExportHealthReport {
        /// The topic, its files and its options.
        request: AnalysisRequest,
        /// The format of the text.
        format: ReportFormat,
        /// Whether to leave out all that may hold a path or a column's value.
        is_redacted: bool,
    } -> String;

    /// Totals all that expiry would remove, or fails. It reads all history if any snapshot would
    /// expire.
    SimulateExpiry {
        /// The time before which snapshots expire, as it was typed.
        older_than: String,
        /// How many of the latest snapshots are kept whatever their age.
        retain_last: u64,
        /// The present, in milliseconds since 1970.
        now_ms: i64,
    } -> ExpiryTotals;

    /// Asks for some rows of one of the engine's grids.
    TableRows {
        /// The grid, with its sort and search.
        query: GridQuery<TableGrid>,
        /// The position of the first row wanted, from 0.
        offset: u32,
        /// The most rows that are wanted.
        limit: u32,
    } -> GridPage;

    /// Asks for every row of one of the engine's grids, as text.
    TableExport {
        /// The grid, with its sort and search.
        query: GridQuery<TableGrid>,
        /// The format of the text.
        format: TextFormat,
    } -> String;

    /// Asks for the text of some cells of one of the engine's grids.
    TableGridCells {
        /// The grid, with its sort and search.
        query: GridQuery<TableGrid>,
        /// The cells.
        range: CellRange,
        /// What is wanted of them.
        wanted: SelectedText,
    } -> CellValue;

    /// Gives the scanner some of the table's metadata. Only the two workers read the question and
    /// its answer.
    ShareMetadata {
        /// The encoded description of what the scanner needs.
        wanted: Vec<u8>,
    } -> ByteBuf;
}

questions! {
    /// What the scanner can be asked.
    Scanner(ScannerRequest);

    /// Reads some files, and counts their rows by the partitions of a proposed spec.
    SampleRows {
        /// The snapshot that has the files.
        snapshot: Option<SnapshotId>,
        /// The partition fields, as they were typed.
        fields: String,
        /// The files' paths, as the table records them.
        paths: Vec<String>,
    } -> ByteBuf;

    /// Asks for some rows of a result's grid.
    ResultRows {
        /// The grid, with its sort and search.
        query: ResultQuery,
        /// The position of the first row wanted, from 0.
        offset: u32,
        /// The most rows that are wanted.
        limit: u32,
    } -> GridPage;

    /// Asks for every row of a result's grid, as text.
    ResultExport {
        /// The grid, with its sort and search.
        query: ResultQuery,
        /// The format of the text.
        format: TextFormat,
    } -> String;

    /// Asks for the text of some cells of a result's grid.
    ResultCells {
        /// The grid, with its sort and search.
        query: ResultQuery,
        /// The cells.
        range: CellRange,
        /// What is wanted of them.
        wanted: SelectedText,
    } -> CellValue;

    /// Asks for a chart of a complete result.
    PlotResult {
        /// The grid, with its sort and search.
        query: ResultQuery,
        /// The kind of chart, and its columns.
        choice: PlotChoice,
    } -> Plot;

    /// Opens a relation within a run, and gives its columns.
    Describe {
        /// The number of the run, which whoever scans has picked.
        run: u32,
        /// The table, metadata table or files to open.
        relation: Relation,
    } -> RelationDescription;

    /// Plans a scan. It reads the manifests that the scan needs, and no data.
    PlanScan {
        /// The number of the run, which whoever scans has picked.
        run: u32,
        /// The number that `Describe` gave the relation.
        relation: u32,
        /// Positions in the relation's schema. `None` means all columns that are not hidden.
        columns: Option<Vec<u32>>,
        /// What narrows the scan to some files and rows.
        filter: ScanFilter,
        /// The most rows that are wanted. `None` means all.
        limit: Option<u64>,
        /// What the reader prefers.
        options: ScanOptions,
    } -> ScanPlan;

    /// Gives one step of a plan, or none at its end, with all that the run has read. The questions
    /// of one pass may overlap, and get their steps in the order in which they were asked.
    NextBatch {
        /// The number of the run, which whoever scans has picked.
        run: u32,
        /// The number that `PlanScan` gave the plan.
        plan: u32,
        /// The number of this pass over the plan. A new one starts from the beginning.
        pass: u32,
        /// A condition. Rows that fail it may be left out from then on.
        cutoff: Option<String>,
        /// The part of the plan that this pass reads.
        share: ScanShare,
        /// How many of the files that this scanner has read for the run are known to the asker.
        known_files: u32,
    } -> ScanStep;

    /// Takes one step of a plan, whose rows go into the run's result.
    PreviewRows {
        /// The number of the run, which whoever scans has picked.
        run: u32,
        /// The number that `PlanScan` gave the plan.
        plan: u32,
    } -> ResultProgress;

    /// Works as `PreviewRows`, but the result is only the first `limit` rows in this order, and has
    /// none until the last step.
    PreviewSorted {
        /// The number of the run, which whoever scans has picked.
        run: u32,
        /// The number that `PlanScan` gave the plan.
        plan: u32,
        /// The order in which the first rows are chosen.
        sort: GridSort,
        /// The most rows that are wanted.
        limit: u64,
    } -> ResultProgress;

    /// Adds rows to the run's result.
    AppendResultRows {
        /// The number of the run, which whoever scans has picked.
        run: u32,
        /// The batch to add.
        rows: Ipc,
        /// Whether the batch completes the result.
        is_last: bool,
    } -> ();

    /// Adds rows that Trino has sent to the run's result.
    AppendTrinoRows {
        /// The number of the run, which the page has picked.
        run: u32,
        /// Each column's name, and its type as Trino writes it.
        columns: Vec<(String, String)>,
        /// The rows to add, with each value as text or null.
        rows: Vec<Vec<Option<String>>>,
        /// Whether these rows complete the result.
        is_last: bool,
    } -> ();

    /// Asks for some of a result's rows from `offset` on, as its grid arranges them.
    ResultBatch {
        /// The grid, with its sort and search.
        query: ResultQuery,
        /// The position of the first row wanted, from 0.
        offset: u32,
    } -> Ipc;

    /// Asks for the whole result as the scripting interface gives it.
    ResultJson {
        /// The number of the run, which whoever scans has picked.
        run: u32,
    } -> String;

    /// Gives the result's only value, or an error if it has more or none.
    ResultValue {
        /// The number of the run, which whoever scans has picked.
        run: u32,
    } -> Option<String>;

    /// Counts the result's rows by `_change_type`.
    ChangeCounts {
        /// The number of the run, which whoever scans has picked.
        run: u32,
    } -> Vec<(String, u64)>;

    /// Writes a filter that finds one of a result's rows in the table.
    FindRowCondition {
        /// The grid, with its sort and search.
        query: ResultQuery,
        /// The row's position in the grid, from 0.
        row: u32,
        /// The version of the table that the filter is for.
        version: TableVersionRef,
    } -> String;

    /// Stops a run's scans.
    EndRun {
        /// The number of the run, which whoever scans has picked.
        run: u32,
        /// Whether the run's result stays. If not, it goes too.
        keeps_result: bool,
    } -> ();
}

questions! {
    /// What the writer can be asked. Its session holds one change at a time.
    Writer(WriterRequest);

    /// Asks for the form of each action that the target allows.
    ListActionForms {
        /// The catalog, and the table if there is one, to change.
        target: ChangeTarget,
    } -> Vec<ActionForm>;

    /// Plans and previews a change. It writes nothing.
    Propose {
        /// The catalog, and the table if there is one, to change.
        target: ChangeTarget,
        /// The action and its values.
        draft: Draft,
    } -> ChangeStage;

    /// Takes a step of the proposed change. After an error it is not known how far the step got.
    Advance {
        /// The step that the user has chosen.
        step: ChangeStep,
    } -> ChangeStage;

    /// Lists the unneeded files, as CSV.
    ExportUnneededFiles {} -> String;
}
