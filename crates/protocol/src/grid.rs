//! Grids: the engine sorts and searches, and the page gets the rows in sight.

use std::ops::Range;

use icesonde_core::SnapshotId;
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FileKind, FileScope};

use crate::cell::Cell;
use crate::diagnosis::AnalysisRequest;
use crate::inventory::InventoryRow;

crate::wire! {
    /// Where a grid's rows come from.
    #[derive(Eq, Hash)]
    pub enum GridSource {
        /// The engine makes them from a table's metadata.
        Table(TableGrid),
        /// The scanner holds them: what a preview or a query has given so far.
        Result {
            /// The run whose result it is.
            run: u32,
        },
    }

    /// A grid that the engine makes.
    #[derive(Eq, Hash)]
    pub enum TableGrid {
        /// A snapshot's live files.
        Files {
            /// The snapshot, filter and selection that choose the files.
            scope: FileScope,
            /// Which kinds of file are listed.
            kind: FileKind,
        },
        /// A snapshot's partitions, with the totals of each.
        Partitions {
            /// The snapshot, filter and selection that choose the files.
            scope: FileScope,
        },
        /// The snapshots that the table keeps.
        Commits,
        /// The table's branches and tags.
        Refs,
        /// The log of which snapshot was current when.
        SnapshotLog,
        /// The fields of one schema.
        Fields {
            /// The schema's id in the table's metadata.
            schema_id: i32,
        },
        /// The table's properties.
        Properties,
        /// The metadata file's JSON.
        MetadataJson,
        /// The table's statistics files.
        Statistics,
        /// The entries of a snapshot's manifest list.
        Manifests {
            /// The snapshot to read. It is `None` for a table that has none.
            snapshot: Option<SnapshotId>,
        },
        /// The entries of one manifest.
        Entries {
            /// The snapshot's id.
            snapshot: SnapshotId,
            /// The manifest's path, as the table records it.
            manifest: String,
        },
        /// The column metrics of one manifest entry.
        EntryMetrics {
            /// The snapshot's id.
            snapshot: SnapshotId,
            /// The manifest's path, as the table records it.
            manifest: String,
            /// The entry's position in the manifest, from 0.
            entry: u32,
        },
        /// One manifest entry as JSON.
        EntryJson {
            /// The snapshot's id.
            snapshot: SnapshotId,
            /// The manifest's path, as the table records it.
            manifest: String,
            /// The entry's position in the manifest, from 0.
            entry: u32,
        },
        /// One part of a file's footer.
        Footer {
            /// The snapshot in which the file is looked up, if any.
            snapshot: Option<SnapshotId>,
            /// The file's path, as the table records it.
            path: String,
            /// The part of the footer that is listed.
            part: FooterPart,
        },
        /// These tables of a catalog. It needs no open table.
        Inventory(Vec<InventoryRow>),
        /// A grid within a diagnosis.
        Diagnosis {
            /// The topic, its files and its options.
            request: Box<AnalysisRequest>,
            /// The number that its `Block::Grid` has.
            index: u8,
        },
    }

    /// A part of a Parquet or Puffin footer that can be listed.
    #[derive(Copy, Eq, Hash)]
    pub enum FooterPart {
        /// A Parquet file's columns.
        Columns,
        /// A Parquet file's row groups.
        RowGroups,
        /// A Parquet file's column chunks.
        Chunks {
            /// If set, only the chunks of the row group at this position are listed.
            row_group: Option<u32>,
            /// If set, only the chunks of the column at this position are listed.
            column: Option<u32>,
        },
        /// The pages of one column chunk, from the page index.
        Pages {
            /// The row group's position in the file, from 0.
            row_group: u32,
            /// The column's position among the file's leaf columns, from 0.
            column: u32,
        },
        /// The footer's key-value metadata.
        KeyValues,
        /// A Puffin file's blobs.
        Blobs,
    }

    /// The format in which a grid is exported.
    #[derive(Copy)]
    pub enum TextFormat {
        /// Values with commas between them.
        Csv,
        /// Values with tabs between them, which spreadsheets paste into cells.
        Tabs,
        /// A JSON object on each line. Only a result can be exported so.
        JsonLines,
    }

    /// The order of a grid's rows.
    #[derive(Copy, Eq, Hash)]
    pub struct GridSort {
        /// The position of the column to sort by, from 0.
        pub column: u16,
        /// Whether the greatest value comes first.
        pub descending: bool,
    }

    /// A grid, and how its rows are arranged.
    #[derive(Eq, Hash)]
    pub struct GridQuery<S = GridSource> {
        /// Where the rows come from.
        pub source: S,
        /// The order of the rows. `None` keeps the source's own.
        pub sort: Option<GridSort>,
        /// Keeps the rows that hold this text, in any letter case.
        pub search: String,
    }

    /// The heading of a grid's column, and how the column behaves.
    #[derive(Eq, Hash)]
    pub struct GridColumn {
        /// The words of the heading.
        pub title: String,
        /// Whether it holds numbers, which are set to the right and do not stretch.
        pub is_numeric: bool,
        /// Whether the rows can be sorted by it.
        pub is_sortable: bool,
        /// The type of a result's column. Other grids leave it empty.
        pub type_name: String,
    }

    /// Some cells of a grid, as it is sorted and searched.
    pub struct CellRange {
        /// The positions of the rows, from 0.
        pub rows: Range<u32>,
        /// The positions of the columns, from 0.
        pub columns: Vec<u16>,
    }

    /// What is wanted of a [`CellRange`].
    #[derive(Copy)]
    pub enum SelectedText {
        /// All its cells, as a spreadsheet pastes them.
        ForClipboard,
        /// As much of its first cell as the viewer shows.
        ForViewer,
        /// All of its first cell, exactly.
        WholeValue,
    }

    /// The text of some cells.
    #[derive(Default)]
    pub struct CellValue {
        /// The text, or `None` for a cell that is null or missing.
        pub text: Option<String>,
        /// The same text with indents, if it is for the viewer and is a JSON object or array.
        pub formatted_json: Option<String>,
        /// The length of one cell's whole value.
        pub characters: u64,
        /// Whether `text` is only the start of the value.
        pub is_cut: bool,
    }

    /// Some consecutive rows of a grid.
    pub struct GridPage {
        /// All of the grid's columns.
        pub columns: Vec<GridColumn>,
        /// How many rows the grid has, after the search.
        pub total: u32,
        /// The position of the first of `rows` in the grid, from 0.
        pub offset: u32,
        /// How many manifests were read, for rows that come from a snapshot's manifests.
        pub coverage: Option<Coverage>,
        /// The rows, each with a cell for every column.
        pub rows: Vec<Vec<Cell>>,
    }
}

impl TextFormat {
    /// Gives the byte between values, or `None` for JSON.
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
    pub(crate) fn with_source<Other>(self, source: Other) -> GridQuery<Other> {
        GridQuery {
            source,
            sort: self.sort,
            search: self.search,
        }
    }
}

impl GridQuery {
    /// The same query for the scanner, if it is of a result.
    pub fn into_result_query(self) -> Option<ResultQuery> {
        match self.source {
            GridSource::Result { run } => Some(self.with_source(run)),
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
