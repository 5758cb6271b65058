//! What the page can ask the engine, each with the type of its answer.
//!
//! Questions about a snapshot's files are answered at once from the manifests read so far, and say how many that
//! is. Only `Load`, `Summary` and `Plan` wait for the rest.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::SnapshotId;
use crate::cell::Fact;
use crate::grid::{GridPage, GridQuery, TextFormat};
use crate::report::{
    CommitReport, Figures, FileReport, History, LoadReport, Measure, Pinned, SchemaReport, SizeReport, SkewReport,
    TableInfo, Totals,
};
use crate::scan::{Described, Filled, Ipc, Narrowing, Reads, Relation, ScanPlan};
use crate::selection::{FileKind, RowFilter, Scope};

pub trait Question: Into<Request> + Clone + PartialEq + Send + Sync + 'static {
    type Answer: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static;
}

macro_rules! questions {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $answer:ty;)*) => {
        crate::wire! {
            pub enum Request { $($name($name)),* }
            $($(#[$doc])* pub struct $name { $(pub $field: $type),* })*
        }
        $(
            impl Question for $name {
                type Answer = $answer;
            }
            impl From<$name> for Request {
                fn from(question: $name) -> Self {
                    Self::$name(question)
                }
            }
        )*
    };
}

questions! {
    /// Every question but `File` and a file's grids needs this first.
    OpenTable { location: String } -> TableInfo;
    /// `at` is a snapshot id, a ref or a time. None means the current snapshot. `filter` is bound to that
    /// snapshot's schema.
    Pin { at: Option<String>, filter: Option<String> } -> Pinned;
    /// Reads a snapshot's manifests, with progress. Files that cannot be read are listed in the answer.
    Load { snapshot: Option<SnapshotId>, filter: Option<RowFilter> } -> LoadReport;
    /// Whole totals with the warnings that `Load` gives, or an error.
    Summary { snapshot: Option<SnapshotId> } -> (Totals, Vec<String>);
    /// The data files that a filter leaves, or an error. It reads only the manifests that can match.
    Plan { snapshot: Option<SnapshotId>, filter: RowFilter } -> Totals;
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
    Rows { query: GridQuery, offset: u32, limit: u32 } -> GridPage;
    /// Every row.
    Export { query: GridQuery, format: TextFormat } -> String;
    Describe { run: u32, relation: Relation } -> Described;
    /// Reads the manifests that the scan needs, and no data. `columns` are places in the relation's schema, and
    /// none means all that are not hidden.
    PlanScan { run: u32, relation: u32, columns: Option<Vec<u32>>, narrowing: Narrowing, limit: Option<u64> } -> ScanPlan;
    /// One step of a plan, or none at its end, with all that the run has read. A new `pass` starts from the beginning.
    NextBatch { run: u32, plan: u32, pass: u32 } -> (Option<Ipc>, Reads);
    /// One step of a plan, whose rows go into the run's result.
    Preview { run: u32, plan: u32 } -> Filled;
    /// Adds rows to the run's result.
    Append { run: u32, rows: Ipc, is_last: bool } -> ();
    /// Some of a result's rows from `offset` on, as its grid arranges them.
    ResultBatch { query: GridQuery, offset: u32 } -> Ipc;
    /// The whole result as the scripting interface gives it.
    ResultJson { run: u32 } -> String;
    /// Stops a run's scans, and unless `keeps_result` lets go of its result too.
    EndRun { run: u32, keeps_result: bool } -> ();
}
