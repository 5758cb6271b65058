//! Grids: the engine sorts and searches, and the page gets the rows in sight.

use icesonde_core::SnapshotId;
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FileKind, FileScope};

use crate::cell::Cell;
use crate::diagnosis::AnalysisRequest;

crate::wire! {
    /// Where a grid's rows come from.
    #[derive(Eq, Hash)]
    pub enum GridSource {
        /// The engine makes them from a table's metadata.
        Table(TableGrid),
        /// The scanner holds them: what a preview or a query has given so far.
        Result { run: u32 },
    }

    /// A grid that the engine makes.
    #[derive(Eq, Hash)]
    pub enum TableGrid {
        Files { scope: FileScope, kind: FileKind },
        Partitions { scope: FileScope },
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
        Diagnosis { inquiry: Box<AnalysisRequest>, index: u8 },
    }

    #[derive(Copy, Eq, Hash)]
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

    #[derive(Copy, Eq, Hash)]
    pub struct GridSort {
        pub column: u16,
        pub descending: bool,
    }

    #[derive(Eq, Hash)]
    pub struct GridQuery<S = GridSource> {
        pub source: S,
        pub sort: Option<GridSort>,
        /// Keeps the rows that hold this text, in any letter case.
        pub search: String,
    }

    pub struct GridColumn {
        pub title: String,
        /// Numbers are set to the right, and their columns do not stretch.
        pub is_numeric: bool,
        pub is_sortable: bool,
    }

    pub struct GridPage {
        pub columns: Vec<GridColumn>,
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

/// The grid of a result, whose source is its run.
pub type ResultQuery = GridQuery<u32>;

impl<S> GridQuery<S> {
    /// Every row of a source, in its own order.
    pub fn all(source: S) -> Self {
        Self {
            source,
            sort: None,
            search: String::new(),
        }
    }

    /// The same sort and search, of another source.
    pub(crate) fn of<Other>(self, source: Other) -> GridQuery<Other> {
        GridQuery {
            source,
            sort: self.sort,
            search: self.search,
        }
    }
}

impl GridQuery {
    /// The same query for the scanner, if it is of a result.
    pub fn of_result(self) -> Option<ResultQuery> {
        match self.source {
            GridSource::Result { run } => Some(self.of(run)),
            GridSource::Table(_) => None,
        }
    }
}

impl TableGrid {
    /// Whether its rows change as manifests arrive.
    pub fn follows_loading(&self) -> bool {
        matches!(
            self,
            Self::Files { .. }
                | Self::Partitions { .. }
                | Self::Manifests { .. }
                | Self::Diagnosis { .. }
        )
    }
}
