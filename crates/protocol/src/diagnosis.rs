//! A diagnosis is a document of typed blocks. The engine words it, so the page and the exported
//! reports say the same.

use icesonde_core::amount::Amount;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::FileScope;
use icesonde_core::{Problem, SnapshotId};

use crate::cell::{Cell, Fact};
use crate::draft::Draft;
use crate::plot::{NodeTree, Plot};
use crate::prediction::Prediction;
use crate::report::SizeReport;
pub use crate::topic::Topic;

crate::wire! {
    /// All that an analysis depends on besides the table.
    #[derive(Eq, Hash)]
    pub struct AnalysisRequest {
        /// What to analyze.
        pub topic: Topic,
        /// The snapshot, filter and selection that choose the files.
        pub scope: FileScope,
        /// The topic's controls that are set, as they were typed.
        pub options: Vec<(String, String)>,
        /// How statements for an engine name the table.
        pub identity: TableIdentity,
    }

    /// Reading that a diagnosis never starts by itself.
    #[derive(Copy)]
    pub enum ExtraReading {
        /// Reads the manifests of every snapshot.
        History,
        /// Lists the table's files on the store.
        Listing,
        /// Reads the files' column bounds from the manifests.
        Bounds,
        /// Reads the footers of data files.
        Footers,
        /// Reads the statistics of row groups.
        RowGroups,
        /// Reads the manifests of two snapshots, to compare them.
        Difference,
        /// Adds up every column's metrics from the manifests.
        ColumnTotals,
        /// Reads the table's earlier metadata files.
        MetadataLog,
        /// Reads a sample of rows. The scanner does that, so it is not asked for with `Collect`.
        RowSample,
    }

    /// An offer to read more, so that a diagnosis can say more.
    pub struct CollectionOffer {
        /// The reading that is offered.
        pub collection: ExtraReading,
        /// The words on the offer's button.
        pub label: String,
        /// What it reads, and what that tells.
        pub cost: String,
        /// Whether it takes few enough requests to start unasked.
        pub is_cheap: bool,
    }

    /// A titled part of a diagnosis.
    pub struct Section {
        /// The section's heading.
        pub title: String,
        /// The words beside the heading.
        pub caption: String,
        /// Whether it shares a row with its neighbour.
        pub is_half_width: bool,
        /// The section's content, in order.
        pub blocks: Vec<Block>,
    }

    /// One piece of a section, or of a change's stage.
    pub enum Block {
        /// A paragraph.
        Text(String),
        /// A note on a method, which a diagnosis folds away.
        Aside(String),
        /// A paragraph that needs attention.
        Warning(String),
        /// An error, with its cause and remedy.
        Problem(Problem),
        /// A row of headline figures.
        Stats(Vec<Stat>),
        /// A bar chart.
        Bars(Vec<Bar>),
        /// A histogram of file sizes.
        Sizes(SizeReport),
        /// A chart of one column's range in each file.
        Ranges(ColumnRanges),
        /// A chart with two axes.
        Plot(Plot),
        /// A drawing of a tree.
        Tree(NodeTree),
        /// A table whose rows are all sent at once.
        Table(SmallTable),
        /// A grid whose rows the page asks for as they come into sight.
        Grid {
            /// The grid's number, for `TableGrid::Diagnosis`.
            index: u8,
            /// What each row stands for.
            noun: RowNoun,
        },
        /// Inputs that set the topic's options.
        Controls(Vec<Control>),
        /// Inputs that few users need, which are folded away until one of them is set.
        FoldedControls(Vec<Control>),
        /// A button that reads more.
        Offer(CollectionOffer),
        /// One thing that is wrong with the table.
        Finding(Box<Finding>),
        /// A fix, as statements for each engine.
        Statements(Statements),
        /// Text in a fixed-width font.
        Code {
            /// The heading above the text.
            title: String,
            /// The text, with its line breaks.
            text: String,
        },
    }

    /// What each row of a diagnosis's grid stands for.
    #[derive(Copy)]
    pub enum RowNoun {
        /// Each row is a file.
        File,
        /// Each row is a partition.
        Partition,
        /// Each row is a snapshot.
        Snapshot,
        /// Each row is a column.
        Column,
        /// Each row is a flaw that the audit found.
        Flaw,
        /// Each row is a commit.
        Commit,
        /// Each row is a program that has committed.
        Writer,
        /// Each row is a day.
        Day,
        /// Each row is a metadata file.
        Version,
        /// Each row is a change of the table's definition.
        Change,
        /// The rows are of several kinds.
        Row,
    }

    /// A headline figure.
    pub struct Stat {
        /// The words that say what the figure is.
        pub label: String,
        /// The figure, already formatted.
        pub value: String,
        /// A remark on the figure, which may be empty.
        pub note: String,
    }

    /// One bar of a bar chart.
    pub struct Bar {
        /// The words that say what the bar stands for.
        pub label: String,
        /// The bar's length, which is drawn against the longest of its block.
        pub value: u64,
        /// The value as it is shown.
        pub text: String,
    }

    /// One column's range in each file. Positions run from 0 at its least value to 1 at its
    /// greatest.
    pub struct ColumnRanges {
        /// The column's name.
        pub column: String,
        /// The files' ranges, by lower bound. Of many files, they are an even sample.
        pub spans: Vec<FileSpan>,
        /// How many files there are, before any sample is taken.
        pub files: u64,
        /// For each of some equal stretches, the most files that share a value in it.
        pub depths: Vec<u64>,
        /// The position and label of each mark on the axis.
        pub ticks: Vec<(f32, String)>,
    }

    /// One file's range of a column, on the scale of [`ColumnRanges`].
    pub struct FileSpan {
        /// The position of the file's lower bound.
        pub from: f32,
        /// The position of the file's upper bound.
        pub to: f32,
        /// The file's path, as the table records it.
        pub path: String,
        /// The text of the range's tooltip.
        pub tooltip: String,
    }

    /// A table that is short enough to send whole.
    #[derive(Default)]
    pub struct SmallTable {
        /// The heading of each column.
        pub titles: Vec<String>,
        /// The rows, each with a cell for every column.
        pub rows: Vec<Vec<Cell>>,
    }

    /// An input. Its value is the option of its name, or else `default`.
    pub struct Control {
        /// The name of the option that it sets.
        pub name: String,
        /// The words beside the input.
        pub label: String,
        /// The value while the option is not set.
        pub default: String,
        /// How the value is entered.
        pub input: ControlInput,
    }

    /// How a control's value is entered.
    pub enum ControlInput {
        /// One line of text.
        Text,
        /// Several lines of text.
        Lines,
        /// A location, or a file that is picked or dropped.
        File,
        /// A date that is picked or typed.
        Date,
        /// A list of choices, each a value and its text.
        Choice(Vec<(String, String)>),
        /// A slider's stops, each a value and its text.
        Slider(Vec<(String, String)>),
    }

    /// What harm a finding does, from the worst to the least.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Severity {
        /// Queries fail, or may give wrong rows.
        Broken,
        /// Queries take longer than they need to.
        Slow,
        /// The table keeps more than it needs.
        Waste,
        /// Rows may be missing, which only the table's owner can tell.
        Suspect,
    }

    /// One thing that is wrong with a table. Only `evidence` and `statements` may hold a path or a
    /// column's value.
    pub struct Finding {
        /// The name by which a script can tell the check.
        pub id: String,
        /// What is wrong, in a line.
        pub title: String,
        /// What harm it does.
        pub severity: Severity,
        /// Why it happens.
        pub cause: String,
        /// The figures that the check went by.
        pub inputs: Vec<Fact>,
        /// The rule by which the check reports it, in words.
        pub threshold: String,
        /// What the fix would gain, in words.
        pub gain: String,
        /// The bytes freed, or saved on a full scan with each open of a file counted as some.
        pub saved_bytes: u64,
        /// Examples of what the check found.
        pub evidence: SmallTable,
        /// The view in which to look further.
        pub topic: Topic,
        /// The controls with which that view shows the same fix.
        pub options: Vec<(String, String)>,
        /// The fix. It is `None` for a snapshot that is not the current one.
        pub statements: Option<Statements>,
        /// Whether it is upkeep that needs no decision, and so may go into a script.
        pub is_routine: bool,
        /// The fix's rank: its statements are best run before those of a later turn.
        pub run_order: u8,
    }

    /// One fix, as each engine would make it.
    pub struct Statements {
        /// The statements of each engine, indexed by `Engine`.
        pub by_engine: Box<[EngineStatement]>,
        /// The same fix, if the page can commit it.
        pub draft: Option<Draft>,
        /// The table that they change. It is `None` if there is none yet, or they change none.
        pub subject: Option<StatementSubject>,
    }

    /// The table that statements were written for.
    pub struct StatementSubject {
        /// What the statements call the table's catalog.
        pub catalog: String,
        /// What they call the table: its namespace's levels, and then its own name.
        pub name: Vec<String>,
        /// The table's current snapshot when they were written.
        pub snapshot: Option<SnapshotId>,
    }

    /// One engine's SQL for a fix.
    #[derive(Default)]
    pub struct EngineStatement {
        /// The statements in order, without semicolons. It is empty where the engine has none.
        pub sql: Vec<String>,
        /// What to know before running the statements.
        pub note: String,
        /// What the table is expected to hold once this engine has run the statements.
        pub predictions: Vec<Prediction>,
        /// For a compaction, the most bytes of data files that it rewrites.
        pub rewritten_bytes: Option<u64>,
        /// The missing data files that it drops. It must not run once one of them is back.
        pub missing_files: Vec<String>,
    }

    /// The outcome of every health check.
    pub struct HealthReport {
        /// The findings by effect, with what is broken first.
        pub findings: Vec<Finding>,
        /// The titles of the checks that found nothing.
        pub passed: Vec<String>,
        /// The checks that could not be made.
        pub unchecked: Vec<SkippedCheck>,
        /// The table's health score by Apache Amoro's formula, if it could be worked out.
        pub amoro_score: Option<u8>,
    }

    /// The format of an exported health report.
    #[derive(Copy)]
    pub enum ReportFormat {
        /// A page for people to read.
        Html,
        /// A document for programs to read.
        Json,
    }

    /// What `expire_snapshots` would remove.
    pub struct ExpiryTotals {
        /// The snapshots that would expire.
        pub snapshots: Vec<SnapshotId>,
        /// The data files that would be freed.
        pub data: Amount,
        /// The delete files that would be freed.
        pub deletes: Amount,
        /// The manifests, manifest lists and statistics files that would be freed.
        pub metadata: Amount,
    }
}

impl RowNoun {
    /// Gives the noun in the singular, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Partition => "partition",
            Self::Snapshot => "snapshot",
            Self::Column => "column",
            Self::Flaw => "flaw",
            Self::Commit => "commit",
            Self::Writer => "writer",
            Self::Day => "day",
            Self::Version => "version",
            Self::Change => "change",
            Self::Row => "row",
        }
    }
}

impl Severity {
    /// Gives the severity as one word in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Broken => "broken",
            Self::Slow => "slow",
            Self::Waste => "waste",
            Self::Suspect => "suspect",
        }
    }
}

impl Statements {
    /// Gives the statements of one engine.
    pub fn for_engine(&self, engine: Engine) -> &EngineStatement {
        &self.by_engine[engine as usize]
    }

    /// Adds the draft with which the page can commit the same fix.
    #[must_use]
    pub fn with_draft(self, draft: Draft) -> Self {
        Self {
            draft: Some(draft),
            ..self
        }
    }
}

impl StatementSubject {
    /// Names the table of `identity`, whose current snapshot is `snapshot`.
    pub fn new(identity: &TableIdentity, snapshot: Option<SnapshotId>) -> Self {
        Self {
            catalog: identity.catalog.clone(),
            name: identity.name.clone(),
            snapshot,
        }
    }
}

impl EngineStatement {
    /// Adds what the table is expected to hold afterwards.
    #[must_use]
    pub fn predicting(mut self, predictions: impl IntoIterator<Item = Prediction>) -> Self {
        self.predictions.extend(predictions);
        self
    }

    /// Joins the statements, each with a semicolon and on a line of its own.
    pub fn text(&self) -> String {
        Vec::from_iter(self.sql.iter().map(|statement| format!("{statement};"))).join("\n")
    }
}

crate::wire! {
    /// A health check that could not be made.
    pub struct SkippedCheck {
        /// The check's title.
        pub title: String,
        /// Why it could not be made.
        pub reason: String,
    }
}
