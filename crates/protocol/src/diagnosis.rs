//! A diagnosis is a document of typed blocks. The engine words it, so the page and the exported reports say the same.

use icesonde_core::amount::Amount;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::FileScope;
use icesonde_core::{Problem, SnapshotId};

use crate::cell::{Cell, Fact};
use crate::draft::Draft;
use crate::report::SizeReport;

crate::wire! {
    #[derive(Copy, Eq, Hash)]
    pub enum Topic {
        Health,
        Pruning,
        Clustering,
        Compaction,
        Deletes,
        Retention,
        Storage,
        Audit,
        Comparison,
        Writers,
    }

    #[derive(Eq, Hash)]
    pub struct AnalysisRequest {
        pub topic: Topic,
        pub scope: FileScope,
        /// The topic's controls that are set, as they were typed.
        pub options: Vec<(String, String)>,
        pub subject: TableIdentity,
    }




    /// Reading that a diagnosis never starts by itself.
    #[derive(Copy)]
    pub enum Collection {
        History,
        Listing,
        Bounds,
        Footers,
        RowGroups,
        Difference,
    }

    pub struct CollectionOffer {
        pub work: Collection,
        /// For its button.
        pub action: String,
        /// What it reads, and what that tells.
        pub cost: String,
        /// Few enough requests to start unasked.
        pub is_cheap: bool,
    }

    pub struct Section {
        pub title: String,
        pub caption: String,
        /// Whether it shares a row with its neighbour.
        pub is_half: bool,
        pub blocks: Vec<Block>,
    }

    pub enum Block {
        Text(String),
        /// A method or an assumption.
        Aside(String),
        Warning(String),
        Problem(Problem),
        Stats(Vec<Stat>),
        Bars(Vec<Bar>),
        Sizes(SizeReport),
        Ranges(ColumnRanges),
        Table(SmallTable),
        /// `index` is for `Source::Diagnosis`.
        Grid { index: u8, noun: Noun },
        Controls(Vec<Control>),
        Offer(CollectionOffer),
        Finding(Box<Finding>),
        Statements(Statements),
        Code { title: String, text: String },
    }

    #[derive(Copy)]
    pub enum Noun {
        File,
        Partition,
        Snapshot,
        Column,
        Flaw,
        Commit,
        Writer,
    }

    pub struct Stat {
        pub label: String,
        pub value: String,
        pub note: String,
    }

    /// Its length is `value`, against the longest of its block.
    pub struct Bar {
        pub label: String,
        pub value: u64,
        pub text: String,
    }

    /// One column's range in each file. Places run from 0 at its least value to 1 at its greatest.
    pub struct ColumnRanges {
        pub column: String,
        /// By lower bound. Of many files, an even sample.
        pub spans: Vec<FileSpan>,
        pub files: u64,
        /// For each of some equal stretches, the most files that share a value in it.
        pub depths: Vec<u64>,
        pub ticks: Vec<(f32, String)>,
    }

    pub struct FileSpan {
        pub from: f32,
        pub to: f32,
        pub path: String,
        pub tip: String,
    }

    #[derive(Default)]
    pub struct SmallTable {
        pub titles: Vec<String>,
        pub rows: Vec<Vec<Cell>>,
    }

    /// Its value is the option of that name, or else `default`.
    pub struct Control {
        pub name: String,
        pub label: String,
        pub default: String,
        pub input: ControlInput,
    }

    /// Choices and stops are (value, text).
    pub enum ControlInput {
        Text,
        Lines,
        /// A location, or a file that is picked or dropped.
        File,
        Date,
        Choice(Vec<(String, String)>),
        Slider(Vec<(String, String)>),
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Severity {
        /// Queries fail, or may give wrong rows.
        Broken,
        Slow,
        Waste,
    }

    /// Only `evidence` and `statements` may hold a path or a column's value.
    pub struct Finding {
        pub id: String,
        pub title: String,
        pub harm: Severity,
        pub cause: String,
        pub inputs: Vec<Fact>,
        pub threshold: String,
        pub gain: String,
        /// Bytes freed, or saved on a full scan with each open of a file counted as some.
        pub effect: u64,
        pub evidence: SmallTable,
        /// Where to look further, and the controls with which that view shows the same fix.
        pub topic: Topic,
        pub options: Vec<(String, String)>,
        /// None for a snapshot that is not the current one.
        pub statements: Option<Statements>,
        /// Whether it is upkeep that needs no decision, and so may go into a script.
        pub is_routine: bool,
        /// Its statements are best run before those of a later turn.
        pub turn: u8,
    }


    pub struct Statements {
        /// By `Engine`.
        pub advice: [EngineStatement; 3],
        /// The same fix, if the page can commit it.
        pub draft: Option<Draft>,
    }

    #[derive(Default)]
    pub struct EngineStatement {
        /// In order, without semicolons. Empty where the engine has none.
        pub sql: Vec<String>,
        pub note: String,
    }

    pub struct HealthReport {
        /// By effect, with what is broken first.
        pub findings: Vec<Finding>,
        /// The titles of the checks that found nothing, and of those that could not be made, with why.
        pub passed: Vec<String>,
        pub unchecked: Vec<(String, String)>,
        pub amoro_score: Option<u8>,
    }

    #[derive(Copy)]
    pub enum ReportFormat {
        Html,
        Json,
    }


    /// What `expire_snapshots` would remove.
    pub struct ExpiryTotals {
        pub snapshots: Vec<SnapshotId>,
        pub data: Amount,
        pub deletes: Amount,
        /// Manifests, their lists, and statistics.
        pub metadata: Amount,
    }
}

impl Topic {
    /// The others are about history.
    pub const DIAGNOSES: [Self; 8] = [
        Self::Health,
        Self::Pruning,
        Self::Clustering,
        Self::Compaction,
        Self::Deletes,
        Self::Retention,
        Self::Storage,
        Self::Audit,
    ];

    pub fn title(self) -> &'static str {
        [
            "Health",
            "Pruning",
            "Clustering",
            "Compaction",
            "Deletes",
            "Retention",
            "Storage",
            "Audit",
            "Compare",
            "Writers",
        ][self as usize]
    }
}

impl Noun {
    pub fn name(self) -> &'static str {
        [
            "file",
            "partition",
            "snapshot",
            "column",
            "flaw",
            "commit",
            "writer",
        ][self as usize]
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["broken", "slow", "waste"][self as usize]
    }
}

impl Statements {
    pub fn of(&self, engine: Engine) -> &EngineStatement {
        &self.advice[engine as usize]
    }

    #[must_use]
    pub fn or_commit(self, draft: Draft) -> Self {
        Self {
            draft: Some(draft),
            ..self
        }
    }
}

impl EngineStatement {
    pub fn text(&self) -> String {
        Vec::from_iter(self.sql.iter().map(|one| format!("{one};"))).join("\n")
    }
}
