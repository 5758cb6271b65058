//! Typed values, which the page formats and links.

use icesonde_core::SnapshotId;
use icesonde_core::commits::Operation;
use icesonde_core::selection::PartitionSelection;

crate::wire! {
    pub enum Cell {
        /// Unknown or not applicable; never zero.
        Missing,
        /// SQL's null.
        Null,
        Text(String),
        /// Text in a fixed-width font.
        Code(String),
        /// An id or a position, shown without grouping.
        Number(i64),
        /// A snapshot that the table no longer has.
        Expired(SnapshotId),
        Count(u64),
        Bytes(u64),
        /// Milliseconds since 1970.
        Time(i64),
        /// 1 is the whole.
        Share(f64),
        Ratio(f64),
        Link(String, CellLink),
        Operation(Operation),
        Badges(Vec<Badge>),
        Nested { depth: u8, name: String },
        Graph(GraphRow),
        /// A value that an update changed.
        Changed(Box<Cell>),
    }

    pub enum CellLink {
        Snapshot(SnapshotId),
        Ref(String),
        Schema(i32),
        Partition(PartitionSelection),
        /// By recorded path.
        File(String),
        Manifest(String),
        Entry { manifest: String, entry: u32 },
        ManifestList,
        /// Another version of the table, by the location that it can be read from.
        Metadata(String),
        RowGroup(u32),
        Column(u32),
        Pages { row_group: u32, column: u32 },
        /// Sets one of the view's controls.
        Option { name: String, value: String },
    }

    pub struct Badge {
        pub kind: BadgeKind,
        pub text: String,
    }

    #[derive(Copy)]
    pub enum BadgeKind {
        Branch,
        Tag,
        Warning,
        Good,
        Plain,
    }

    /// One row of the commit graph, newest first. The masks have a bit per lane.
    #[derive(Copy, Default)]
    pub struct GraphRow {
        pub lane: u8,
        /// Lanes that come from above and end at this commit: its children.
        pub children: u16,
        /// Lanes that pass it by.
        pub passing: u16,
        pub has_parent: bool,
    }

    pub struct Fact {
        pub label: String,
        pub value: Cell,
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn file(path: &str) -> Self {
        Self::Link(path.to_owned(), CellLink::File(path.to_owned()))
    }

    pub fn partition(selection: PartitionSelection) -> Self {
        Self::Link(selection.label(), CellLink::Partition(selection))
    }

    pub fn share(part: u64, whole: u64) -> Self {
        if whole == 0 {
            Self::Missing
        } else {
            Self::Share(part as f64 / whole as f64)
        }
    }

    pub fn or_missing<T>(value: Option<T>, cell: impl FnOnce(T) -> Self) -> Self {
        value.map_or(Self::Missing, cell)
    }
}

impl Badge {
    pub fn new(kind: BadgeKind, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
        }
    }
}
