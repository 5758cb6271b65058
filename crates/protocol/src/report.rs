//! The engine's answers.

use std::ops::Range;

use icesonde_core::commits::{Operation, Rollback};
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FilterText, PartitionCondition, PartitionSelection};
use icesonde_core::totals::{SnapshotTotals, SummaryTotals};
use icesonde_core::units::{bytes, count};
use icesonde_core::{Problem, SnapshotId};

use crate::cell::{Cell, Fact};

crate::wire! {
    pub struct TableInfo {
        pub format_version: u32,
        /// The folders that lead to the table, ending with its own.
        pub name: Vec<String>,
        /// The recorded location, if the table is read from somewhere else.
        pub moved_from: Option<String>,
        /// How it is partitioned and sorted today.
        pub layout: Vec<Fact>,
        /// About the metadata file.
        pub facts: Vec<Fact>,
    }

    pub struct Pinned {
        /// None for a table with no snapshot.
        pub snapshot: Option<SnapshotId>,
        /// The branch or tag that was asked for, or else one that points here.
        pub ref_name: Option<String>,
        pub schema_id: i32,
        pub is_current: bool,
        /// Whether it is the head of a branch, and so goes on to later commits.
        pub moves: bool,
        /// None if there is no filter, or if it has a problem.
        pub filter: Option<FilterText>,
        pub filter_problem: Option<Problem>,
        /// The parts that cannot rule out a file.
        pub unused_in_filter: Vec<String>,
    }





    pub struct ReachableFiles {
        /// Each path as it is recorded, and where it is read.
        pub files: Vec<(String, String)>,
        /// Lists and manifests that are missing or damaged, so that the files they name are unknown.
        pub damaged: Vec<Problem>,
    }



    pub struct SnapshotFigures {
        pub coverage: Coverage,
        pub all: SnapshotTotals,
        /// Under a filter, `coverage` can be whole though `all` is not.
        pub is_all_read: bool,
        pub selected: Option<SnapshotTotals>,
        pub stated: SummaryTotals,
        pub committed_ms: Option<i64>,
        pub writer: Option<String>,
    }

    pub struct SizeReport {
        pub coverage: Coverage,
        /// Even on a log scale, between two powers of two that enclose the target. Empty if there are no files.
        pub buckets: Vec<SizeBucket>,
        pub files: u64,
        pub target: u64,
        /// False if the target is Iceberg's default.
        pub target_is_set: bool,
        /// A file under this is small: an eighth of the target.
        pub small_size: u64,
        pub small_files: u64,
        /// Percent and size, interpolated between ranks.
        pub percentiles: Vec<(u8, u64)>,
    }

    pub struct SizeBucket {
        pub sizes: Range<u64>,
        pub files: u64,
        pub bytes: u64,
    }

    #[derive(Copy, Default)]
    pub enum Measure {
        #[default]
        Bytes,
        Rows,
        Files,
        Deletes,
    }

    /// Compares the partitions of one spec.
    pub struct SkewReport {
        pub coverage: Coverage,
        pub measure: Measure,
        /// Every spec that has live files.
        pub specs: Vec<SpecUse>,
        pub spec_id: i32,
        /// The spec's fields, less void ones.
        pub fields: Vec<String>,
        pub partitions: u64,
        /// Files left out of `Measure::Rows`.
        pub files_without_record_count: u64,
        pub total: u64,
        pub median: f64,
        /// How many partitions the top 1% is, rounded up, and what they hold.
        pub top_count: u64,
        pub top_total: u64,
        /// Largest first.
        pub ranked: Vec<RankedPartition>,
        pub heat_map: Option<HeatMap>,
    }

    pub struct SpecUse {
        pub spec_id: i32,
        pub label: String,
        pub partitions: u64,
        pub data_bytes: u64,
    }

    pub struct RankedPartition {
        pub partition: PartitionSelection,
        pub value: u64,
        pub totals: SnapshotTotals,
        pub is_selected: bool,
    }

    pub struct HeatMap {
        pub across: HeatAxis,
        pub down: HeatAxis,
        /// Only cells that hold a partition.
        pub cells: Vec<HeatCell>,
    }

    pub struct HeatAxis {
        pub field: String,
        pub bins: Vec<PartitionCondition>,
        /// Above 1 where there are too many values to give each a bin.
        pub values_per_bin: u32,
    }

    #[derive(Copy, Default)]
    pub struct HeatCell {
        pub column: u16,
        pub row: u16,
        pub value: u64,
        pub partitions: u32,
        pub is_selected: bool,
    }


    pub struct History {
        /// Oldest first.
        pub commits: Vec<CommitPoint>,
        /// What `main` held from each time until the next, oldest first. It is blank where snapshots have expired.
        pub main: Vec<(i64, SummaryTotals)>,
        pub refs: Vec<RefInfo>,
        pub rollbacks: Vec<Rollback>,
    }

    #[derive(Copy)]
    pub struct CommitPoint {
        pub snapshot: SnapshotId,
        pub parent: Option<SnapshotId>,
        pub time_ms: i64,
        pub operation: Operation,
        /// Whether it leads to the current snapshot.
        pub on_main: bool,
        pub stated: SummaryTotals,
    }

    pub struct RefInfo {
        pub name: String,
        pub is_branch: bool,
        pub snapshot: SnapshotId,
    }


    pub struct CommitReport {
        pub facts: Vec<Fact>,
        pub summary: Vec<Fact>,
    }

    /// Each list is newest first.
    pub struct SchemaReport {
        pub schemas: Vec<EvolutionVersion>,
        pub specs: Vec<EvolutionVersion>,
        pub sort_orders: Vec<EvolutionVersion>,
    }

    pub struct EvolutionVersion {
        pub id: i32,
        pub is_current: bool,
        pub description: String,
        /// The oldest kept snapshot that uses it, where snapshots say.
        pub first_snapshot: Cell,
        /// Since the version with the next lower id.
        pub changes: Vec<EvolutionChange>,
    }

    pub struct EvolutionChange {
        pub kind: ChangeKind,
        pub text: String,
    }

    #[derive(Copy)]
    pub enum ChangeKind {
        Added,
        Dropped,
        Changed,
    }

    pub struct FileReport {
        pub facts: Vec<Fact>,
        /// Where the manifest and the file disagree.
        pub warnings: Vec<String>,
        pub footer: Result<FooterKind, Problem>,
        pub is_live_data: bool,
    }

    pub enum FooterKind {
        Parquet(ByteMap),
        Puffin,
        /// A format whose footer is not shown, by name.
        Other(String),
    }

    /// Compressed bytes by column and row group.
    pub struct ByteMap {
        /// Largest first. The last may stand for all the rest.
        pub columns: Vec<MappedColumn>,
        /// The first few, each with a size per entry of `columns`.
        pub row_groups: Vec<Vec<u64>>,
        pub row_group_count: u32,
    }

    pub struct MappedColumn {
        pub name: String,
        pub index: Option<u32>,
        pub bytes: u64,
    }
}

impl History {
    /// The commit before or after this one on its own line. Gaps that expiry left on `main` are stepped over.
    pub fn neighbour(&self, snapshot: SnapshotId, is_later: bool) -> Option<SnapshotId> {
        let index = self
            .commits
            .iter()
            .position(|commit| commit.snapshot == snapshot)?;
        let (earlier, [own, later @ ..]) = self.commits.split_at(index) else {
            return None;
        };
        let found = match (is_later, own.on_main) {
            (true, true) => later.iter().find(|commit| commit.on_main),
            (true, false) => later.iter().find(|commit| commit.parent == Some(snapshot)),
            (false, true) => earlier.iter().rfind(|commit| commit.on_main),
            (false, false) => earlier
                .iter()
                .rfind(|commit| Some(commit.snapshot) == own.parent),
        };
        found.map(|commit| commit.snapshot)
    }
}

pub fn measure_name(measure: Measure) -> &'static str {
    match measure {
        Measure::Bytes => "data bytes",
        Measure::Rows => "rows before deletes",
        Measure::Files => "data files",
        Measure::Deletes => "delete files",
    }
}

pub fn measured(measure: Measure, value: u64) -> String {
    if measure == Measure::Bytes {
        bytes(value)
    } else {
        count(value)
    }
}

impl Measure {
    /// This measure of some files.
    pub fn of(self, totals: &SnapshotTotals) -> u64 {
        match self {
            Self::Bytes => totals.data_bytes,
            Self::Rows => totals.record_count,
            Self::Files => totals.data_files,
            Self::Deletes => totals.delete_files,
        }
    }
}
