//! The engine's answers about a table's metadata, its snapshots and its files.

use std::ops::{Range, RangeInclusive};

use icesonde_core::commits::{Operation, Rollback};
use icesonde_core::coverage::Coverage;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::{FilterText, PartitionCondition, PartitionSelection};
use icesonde_core::totals::{SnapshotTotals, SummaryTotals};
use icesonde_core::units::{bytes, count};
use icesonde_core::{Problem, SnapshotId};

use crate::cell::{Cell, Fact};

crate::wire! {
    /// What a table's metadata file says of the table as a whole.
    pub struct TableInfo {
        /// The version of the Iceberg specification that the table follows.
        pub format_version: u32,
        /// The folders that lead to the table, ending with its own.
        pub name: Vec<String>,
        /// The recorded location, if the table is read from somewhere else.
        pub moved_from: Option<String>,
        /// The engine that has made most of its latest commits, if that is Spark or Trino.
        pub engine: Option<Engine>,
        /// How it is partitioned and sorted today.
        pub layout: Vec<Fact>,
        /// Details of the metadata file.
        pub facts: Vec<Fact>,
    }

    /// The snapshot and the filter that the views show.
    pub struct PinReport {
        /// The snapshot's id. It is `None` for a table with no snapshot.
        pub snapshot: Option<SnapshotId>,
        /// The branch or tag that was asked for, or else one that points here.
        pub ref_name: Option<String>,
        /// The schema to which the filter is bound.
        pub schema_id: i32,
        /// Whether it is the table's current snapshot.
        pub is_current: bool,
        /// Whether it is the head of a branch, and so goes on to later commits.
        pub follows_branch: bool,
        /// The filter to apply. It is `None` if there is none, or if it has a problem.
        pub filter: Option<FilterText>,
        /// Why the typed filter cannot be applied.
        pub filter_problem: Option<Problem>,
        /// What the user should know of how the filter is read.
        pub filter_summary: FilterSummary,
    }

    /// How a filter is read.
    #[derive(Default)]
    pub struct FilterSummary {
        /// The parts that rule out no file, as SQL.
        pub unused: Vec<String>,
        /// The parts that cannot be judged, as SQL.
        pub unjudged: Vec<String>,
        /// A sentence for each thing that is taken for granted, such as the time.
        pub assumptions: Vec<String>,
        /// A condition for a query, if the typed text could not follow `WHERE` as it is.
        pub plain_condition: Option<String>,
    }

    /// The files that a table's metadata leads to.
    pub struct ReachableFiles {
        /// Each path as it is recorded, and where it is read.
        pub files: Vec<(String, String)>,
        /// The lists and manifests that are missing or damaged, so that the files they name are
        /// unknown.
        pub damaged: Vec<Problem>,
    }

    /// A snapshot's headline figures.
    pub struct SnapshotFigures {
        /// How many of the manifests have been read for this answer.
        pub coverage: Coverage,
        /// The totals of every live file that has been read.
        pub all: SnapshotTotals,
        /// Whether `all` is whole. Under a filter, `coverage` can be whole though `all` is not.
        pub is_all_read: bool,
        /// The totals of what the filter and the selection leave. It is `None` with neither.
        pub selected: Option<SnapshotTotals>,
        /// The fewest and the most rows that are left after deletes, if the manifests tell. It is
        /// `None` under a filter or a selection.
        pub live_rows: Option<RangeInclusive<u64>>,
        /// The totals that the snapshot's summary claims.
        pub stated: SummaryTotals,
        /// When the snapshot was committed, in milliseconds since 1970.
        pub committed_ms: Option<i64>,
        /// The program that committed the snapshot, if its summary tells.
        pub writer: Option<String>,
    }

    /// The distribution of file sizes. Every size is in bytes.
    pub struct SizeReport {
        /// How many of the manifests have been read for this answer.
        pub coverage: Coverage,
        /// The buckets, which are even on a log scale, between two powers of two that enclose the
        /// target. There are none if there are no files.
        pub buckets: Vec<SizeBucket>,
        /// How many files were counted.
        pub files: u64,
        /// The target size of a file.
        pub target: u64,
        /// Whether the table sets the target. If not, it is Iceberg's default.
        pub target_is_set: bool,
        /// A file under this is small: an eighth of the target.
        pub small_size: u64,
        /// How many files are under `small_size`.
        pub small_files: u64,
        /// Each percent with its size, which is interpolated between ranks.
        pub percentiles: Vec<(u8, u64)>,
    }

    /// One bar of the histogram of file sizes.
    pub struct SizeBucket {
        /// The sizes that fall in the bucket, in bytes.
        pub sizes: Range<u64>,
        /// How many files have such a size.
        pub files: u64,
        /// The sum of those files' sizes.
        pub bytes: u64,
    }

    /// What partitions are compared by.
    #[derive(Copy, Default)]
    pub enum Measure {
        /// The size of the data files.
        #[default]
        Bytes,
        /// The number of rows, before deletes.
        Rows,
        /// The number of data files.
        Files,
        /// The number of delete files.
        Deletes,
    }

    /// Compares the partitions of one spec.
    pub struct SkewReport {
        /// How many of the manifests have been read for this answer.
        pub coverage: Coverage,
        /// What the partitions are compared by, and the unit of each value here.
        pub measure: Measure,
        /// Every spec that has live files.
        pub specs: Vec<SpecUse>,
        /// The spec whose partitions are compared.
        pub spec_id: i32,
        /// The spec's fields, less void ones.
        pub fields: Vec<String>,
        /// How many partitions are compared.
        pub partitions: u64,
        /// How many files are left out of `Measure::Rows`.
        pub files_without_record_count: u64,
        /// The sum of the partitions' values.
        pub total: u64,
        /// The median of the partitions' values.
        pub median: f64,
        /// How many partitions the top 1% is, rounded up.
        pub top_count: u64,
        /// The sum of the values of the top 1%.
        pub top_total: u64,
        /// The largest partitions, with the largest first.
        pub ranked: Vec<RankedPartition>,
        /// The values by two fields, if a map can be drawn.
        pub heat_map: Option<HeatMap>,
    }

    /// How much of a snapshot was written under one partition spec.
    pub struct SpecUse {
        /// The spec's id in the table's metadata.
        pub spec_id: i32,
        /// The spec as it is shown.
        pub label: String,
        /// How many of its partitions have live files.
        pub partitions: u64,
        /// The size of its live data files.
        pub data_bytes: u64,
    }

    /// One of the largest partitions.
    pub struct RankedPartition {
        /// The selection that picks just this partition.
        pub partition: PartitionSelection,
        /// The partition's value in the report's measure.
        pub value: u64,
        /// The totals of the partition's files.
        pub totals: SnapshotTotals,
        /// Whether the user's selection includes it.
        pub is_selected: bool,
    }

    /// The partitions' values, laid out by two partition fields.
    pub struct HeatMap {
        /// The field that makes the columns.
        pub across: HeatAxis,
        /// The field that makes the rows.
        pub down: HeatAxis,
        /// The cells that hold a partition. The others are left out.
        pub cells: Vec<HeatCell>,
    }

    /// One side of a heat map.
    pub struct HeatAxis {
        /// The partition field's name.
        pub field: String,
        /// The values of each column or row, in order.
        pub bins: Vec<PartitionCondition>,
        /// How many values share a bin. It is above 1 where there are too many to give each its
        /// own.
        pub values_per_bin: u32,
    }

    /// The partitions that fall in one bin of each axis.
    #[derive(Copy, Default)]
    pub struct HeatCell {
        /// The index of its bin in `across`.
        pub column: u16,
        /// The index of its bin in `down`.
        pub row: u16,
        /// The sum of its partitions' values.
        pub value: u64,
        /// How many partitions it holds.
        pub partitions: u32,
        /// Whether it is part of the user's selection.
        pub is_selected: bool,
    }

    /// A table's commits and refs, for the timeline.
    pub struct History {
        /// The snapshots that the table keeps, oldest first.
        pub commits: Vec<CommitPoint>,
        /// What `main` held from each time until the next, oldest first. It is blank where
        /// snapshots have expired.
        pub main: Vec<(i64, SummaryTotals)>,
        /// The table's branches and tags.
        pub refs: Vec<RefInfo>,
        /// The times when the table was set back to an earlier snapshot.
        pub rollbacks: Vec<Rollback>,
    }

    /// One commit on the timeline.
    #[derive(Copy)]
    pub struct CommitPoint {
        /// The snapshot that the commit made.
        pub snapshot: SnapshotId,
        /// The snapshot that it was based on, which may have expired.
        pub parent: Option<SnapshotId>,
        /// When it was committed, in milliseconds since 1970.
        pub time_ms: i64,
        /// The operation that the snapshot's summary names.
        pub operation: Operation,
        /// Whether it leads to the current snapshot.
        pub on_main: bool,
        /// The totals that the snapshot's summary claims.
        pub stated: SummaryTotals,
    }

    /// A branch or a tag.
    pub struct RefInfo {
        /// The ref's name, such as `main`.
        pub name: String,
        /// Whether it is a branch, and not a tag.
        pub is_branch: bool,
        /// The snapshot that it points to.
        pub snapshot: SnapshotId,
    }

    /// The details of one commit.
    pub struct CommitReport {
        /// The snapshot's own details, such as its id and its refs.
        pub facts: Vec<Fact>,
        /// The entries of the snapshot's summary.
        pub summary: Vec<Fact>,
    }

    /// How a table's schema and layout have evolved.
    pub struct EvolutionReport {
        /// The schemas, newest first.
        pub schemas: Vec<EvolutionVersion>,
        /// The partition specs, newest first.
        pub specs: Vec<EvolutionVersion>,
        /// The sort orders, newest first.
        pub sort_orders: Vec<EvolutionVersion>,
    }

    /// One schema, partition spec or sort order.
    pub struct EvolutionVersion {
        /// Its id in the table's metadata.
        pub id: i32,
        /// Whether new writes use it.
        pub is_current: bool,
        /// What it is, in a line.
        pub description: String,
        /// The oldest kept snapshot that uses it, where snapshots say.
        pub first_snapshot: Cell,
        /// When that snapshot was committed, in milliseconds since 1970.
        pub first_used_ms: Option<i64>,
        /// What has changed since the version with the next lower id.
        pub changes: Vec<EvolutionChange>,
    }

    /// One difference between two versions.
    pub struct EvolutionChange {
        /// Whether something was added, dropped or changed.
        pub kind: EvolutionKind,
        /// The difference in words.
        pub text: String,
    }

    /// What happened to a field between two versions.
    #[derive(Copy)]
    pub enum EvolutionKind {
        /// Only the later version has it.
        Added,
        /// Only the earlier version has it.
        Dropped,
        /// Both versions have it, but differently.
        Changed,
    }

    /// The details of one file.
    pub struct FileReport {
        /// What is known of the file, as labelled values.
        pub facts: Vec<Fact>,
        /// Where the manifest and the file disagree.
        pub warnings: Vec<String>,
        /// What the footer holds, or why it could not be read.
        pub footer: Result<FooterKind, Problem>,
        /// Whether it is a live data file of the snapshot.
        pub is_live_data: bool,
    }

    /// The format of a file's footer.
    pub enum FooterKind {
        /// A Parquet footer, with where the file's bytes go.
        Parquet(ByteMap),
        /// A Puffin footer, which lists blobs.
        Puffin,
        /// A format whose footer is not shown, by name.
        Other(String),
    }

    /// Compressed bytes by column and row group.
    pub struct ByteMap {
        /// The columns, largest first. The last may stand for all the rest.
        pub columns: Vec<MappedColumn>,
        /// The first few row groups, each with a size per entry of `columns`.
        pub row_groups: Vec<Vec<u64>>,
        /// How many row groups the file has in all.
        pub row_group_count: u32,
    }

    /// One column of a [`ByteMap`].
    pub struct MappedColumn {
        /// The column's name, or the words that stand for the rest.
        pub name: String,
        /// The column's position in the file. It is `None` for the rest.
        pub index: Option<u32>,
        /// Its compressed size in all row groups.
        pub bytes: u64,
    }
}

impl History {
    /// Finds the commit before or after this one on its own line. Gaps that expiry left on `main`
    /// are stepped over.
    pub fn neighbour(&self, snapshot: SnapshotId, direction: StepDirection) -> Option<SnapshotId> {
        let index = self
            .commits
            .iter()
            .position(|commit| commit.snapshot == snapshot)?;
        let (earlier, [current, later @ ..]) = self.commits.split_at(index) else {
            return None;
        };
        let found = match (direction, current.on_main) {
            (StepDirection::Later, true) => later.iter().find(|commit| commit.on_main),
            (StepDirection::Later, false) => {
                later.iter().find(|commit| commit.parent == Some(snapshot))
            }
            (StepDirection::Earlier, true) => earlier.iter().rfind(|commit| commit.on_main),
            (StepDirection::Earlier, false) => earlier
                .iter()
                .rfind(|commit| Some(commit.snapshot) == current.parent),
        };
        found.map(|commit| commit.snapshot)
    }
}

/// Gives the plural noun for what a measure counts.
pub fn measure_name(measure: Measure) -> &'static str {
    match measure {
        Measure::Bytes => "data bytes",
        Measure::Rows => "rows before deletes",
        Measure::Files => "data files",
        Measure::Deletes => "delete files",
    }
}

/// Formats a value in the unit of its measure.
pub fn format_measure(measure: Measure, value: u64) -> String {
    if measure == Measure::Bytes {
        bytes(value)
    } else {
        count(value)
    }
}

impl Measure {
    /// Picks this measure out of the totals of some files.
    pub fn value_in(self, totals: &SnapshotTotals) -> u64 {
        match self {
            Self::Bytes => totals.data_bytes,
            Self::Rows => totals.record_count,
            Self::Files => totals.data_files,
            Self::Deletes => totals.delete_files,
        }
    }
}

/// Which way to step through a table's commits.
#[derive(Clone, Copy, PartialEq)]
pub enum StepDirection {
    /// To the commit before this one.
    Earlier,
    /// To the commit after this one.
    Later,
}

crate::wire! {
    /// A snapshot's totals, counted over all of its manifests.
    pub struct CountedTotals {
        /// The counts of its live files, rows and bytes.
        pub totals: SnapshotTotals,
        /// The oddities that did not stop the count.
        pub warnings: Vec<String>,
    }
}
