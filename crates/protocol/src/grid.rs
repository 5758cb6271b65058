//! Grids: the engine sorts and searches, and the page gets the rows in sight.

use crate::SnapshotId;
use crate::cell::Cell;
use crate::diagnosis::Inquiry;
use crate::report::Coverage;
use crate::selection::{FileKind, Scope};

crate::wire! {
    pub enum Source {
        Files { scope: Scope, kind: FileKind },
        Partitions { scope: Scope },
        Commits,
        Refs,
        SnapshotLog,
        Fields { schema_id: i32 },
        Properties,
        MetadataJson,
        MetadataLog,
        Statistics,
        Manifests { snapshot: Option<SnapshotId> },
        Entries { snapshot: SnapshotId, manifest: String },
        EntryMetrics { snapshot: SnapshotId, manifest: String, entry: u32 },
        EntryJson { snapshot: SnapshotId, manifest: String, entry: u32 },
        Footer { snapshot: Option<SnapshotId>, path: String, part: FooterPart },
        Diagnosis { inquiry: Box<Inquiry>, index: u8 },
        /// What a preview or a query has given so far.
        Result { run: u32 },
    }

    #[derive(Copy)]
    pub enum FooterPart {
        Columns,
        RowGroups,
        Chunks { row_group: Option<u32>, column: Option<u32> },
        Pages { row_group: u32, column: u32 },
        KeyValues,
        Blobs,
    }

    #[derive(Copy)]
    pub enum TextFormat {
        Csv,
        /// Which spreadsheets paste into cells.
        Tabs,
        /// Only for a result.
        JsonLines,
    }

    #[derive(Copy)]
    pub struct Sort {
        pub column: u16,
        pub descending: bool,
    }

    pub struct GridQuery {
        pub source: Source,
        pub sort: Option<Sort>,
        /// Keeps the rows that hold this text, in any letter case.
        pub search: String,
    }

    pub struct Column {
        pub title: String,
        /// Numbers are set to the right, and their columns do not stretch.
        pub is_numeric: bool,
        pub is_sortable: bool,
    }

    pub struct GridPage {
        pub columns: Vec<Column>,
        /// After the search.
        pub total: u32,
        pub offset: u32,
        /// For rows that come from a snapshot's manifests.
        pub coverage: Option<Coverage>,
        pub rows: Vec<Vec<Cell>>,
    }
}

impl TextFormat {
    pub fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv => Some(b','),
            Self::Tabs => Some(b'\t'),
            Self::JsonLines => None,
        }
    }
}

impl Source {
    /// Whether its rows change as manifests arrive.
    pub fn follows_loading(&self) -> bool {
        matches!(self, Self::Files { .. } | Self::Partitions { .. } | Self::Manifests { .. } | Self::Diagnosis { .. })
    }
}
