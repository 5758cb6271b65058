//! Typed values, which the page formats and links.

use icesonde_core::SnapshotId;
use icesonde_core::commits::Operation;
use icesonde_core::selection::PartitionSelection;
use icesonde_core::units::shorten;

use crate::draft::Draft;
use crate::topic::Topic;

/// A grid shows this much of a value. The rest is in the cell viewer and the export.
pub const SHOWN_CHARACTERS: usize = 2000;

crate::wire! {
    /// One value of a grid or a fact, typed so that the page can format it.
    pub enum Cell {
        /// The value is unknown or does not apply. It never stands for zero.
        Missing,
        /// SQL's null.
        Null,
        /// Text in the page's usual font.
        Text(String),
        /// Text in a fixed-width font.
        Code(String),
        /// An id or a position, shown without grouping.
        Number(i64),
        /// A snapshot that the table no longer has.
        Expired(SnapshotId),
        /// A number of things, shown with its digits grouped.
        Count(u64),
        /// A size in bytes.
        Bytes(u64),
        /// By how many bytes something has grown.
        BytesChange(i64),
        /// An instant, in milliseconds since 1970.
        Time(i64),
        /// A fraction, where 1 is the whole.
        Share(f64),
        /// How many times one quantity is another.
        Ratio(f64),
        /// Text, and where a click on it leads.
        Link(String, CellLink),
        /// The operation of a snapshot's commit.
        Operation(Operation),
        /// Short labels, such as the refs of a snapshot.
        Badges(Vec<Badge>),
        /// A name in a tree, such as a field of a struct.
        Nested {
            /// How many levels the name is indented by.
            depth: u8,
            /// The name at this level.
            name: String,
        },
        /// One row of the commit graph.
        Graph(GraphRow),
        /// A value that an update changed.
        Changed(Box<Cell>),
        /// A value that is not the whole truth, with the words that say why.
        Partial(Box<Cell>, String),
    }

    /// Where a click on a cell leads.
    pub enum CellLink {
        /// Pins this snapshot.
        Snapshot(SnapshotId),
        /// Pins the branch or tag of this name.
        Ref(String),
        /// Shows the schema with this id.
        Schema(i32),
        /// Selects these partitions, and lists their files.
        Partition(PartitionSelection),
        /// Shows the file with this recorded path.
        File(String),
        /// Shows the manifest with this recorded path.
        Manifest(String),
        /// Shows one entry of a manifest.
        Entry {
            /// The manifest's path, as the table records it.
            manifest: String,
            /// The entry's position in the manifest, from 0.
            entry: u32,
        },
        /// Shows the pinned snapshot's manifest list.
        ManifestList,
        /// Opens another version of the table, by the location that it can be read from.
        Metadata(String),
        /// Opens another table of the same catalog or folder, by its location there.
        Table(String),
        /// Shows the column chunks of the row group at this position.
        RowGroup(u32),
        /// Shows the chunks of the column at this position.
        Column(u32),
        /// Shows the pages of one column chunk.
        Pages {
            /// The row group's position in the file, from 0.
            row_group: u32,
            /// The column's position among the file's leaf columns, from 0.
            column: u32,
        },
        /// Sets one of the view's controls.
        Option {
            /// The control's name.
            name: String,
            /// The control's new value. An empty one clears it.
            value: String,
        },
        /// Opens an action's form under Change, filled in.
        Action(Draft),
        /// Opens a diagnosis of the whole snapshot, under the same filter.
        Diagnosis {
            /// The view to open.
            topic: Topic,
            /// The values of its controls, each after its name.
            options: Vec<(String, String)>,
        },
    }

    /// A short, coloured label.
    pub struct Badge {
        /// What the label stands for, which sets its colour.
        pub kind: BadgeKind,
        /// The words on the label.
        pub text: String,
    }

    /// What a badge stands for.
    #[derive(Copy)]
    pub enum BadgeKind {
        /// The badge names a branch.
        Branch,
        /// The badge names a tag.
        Tag,
        /// The badge marks something that needs attention.
        Warning,
        /// The badge marks something that is as it should be.
        Good,
        /// The badge is neutral.
        Plain,
    }

    /// One row of the commit graph, newest first. The masks have a bit per lane.
    #[derive(Copy, Default)]
    pub struct GraphRow {
        /// The lane in which the commit is drawn, from 0.
        pub lane: u8,
        /// The lanes that come from above and end at this commit: its children.
        pub children: u16,
        /// The lanes that pass the commit by.
        pub passing: u16,
        /// Whether the commit's lane goes on below it.
        pub has_parent: bool,
    }

    /// A labelled value in a list of details.
    pub struct Fact {
        /// The words that say what the value is.
        pub label: String,
        /// The value that is shown beside the label.
        pub value: Cell,
    }
}

impl Cell {
    /// Makes a cell of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// Makes a link to a file, from its recorded path.
    pub fn file(path: &str) -> Self {
        Self::Link(path.to_owned(), CellLink::File(path.to_owned()))
    }

    /// Makes a link that selects these partitions.
    pub fn partition(selection: PartitionSelection) -> Self {
        Self::Link(selection.label(), CellLink::Partition(selection))
    }

    /// Gives `part` as a fraction of `whole`, or `Missing` if `whole` is zero.
    pub fn share(part: u64, whole: u64) -> Self {
        if whole == 0 {
            Self::Missing
        } else {
            Self::Share(part as f64 / whole as f64)
        }
    }

    /// Marks the value as not the whole truth.
    #[must_use]
    pub fn partial(self, reason: String) -> Self {
        Self::Partial(self.into(), reason)
    }

    /// Cuts a text to what a grid shows of it.
    pub fn shortened(self) -> Self {
        match self {
            Self::Text(text) => Self::Text(shorten(&text, SHOWN_CHARACTERS)),
            Self::Code(text) => Self::Code(shorten(&text, SHOWN_CHARACTERS)),
            Self::Changed(cell) => Self::Changed(cell.shortened().into()),
            Self::Partial(cell, reason) => cell.shortened().partial(reason),
            other => other,
        }
    }

    /// Makes a cell of a value, or `Missing` if there is none.
    pub fn or_missing<T>(value: Option<T>, cell: impl FnOnce(T) -> Self) -> Self {
        value.map_or(Self::Missing, cell)
    }
}

impl Badge {
    /// Makes a badge from any kind of string.
    pub fn new(kind: BadgeKind, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
        }
    }
}
