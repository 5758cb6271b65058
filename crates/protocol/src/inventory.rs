//! What a catalog's inventory knows of each table.

use icesonde_core::quoting::Engine;

crate::wire! {
    /// A table's figures, from its metadata file alone. One that it does not state is `None`.
    #[derive(Eq, Hash, Default)]
    pub struct TableFigures {
        /// The size of the current snapshot's data and delete files.
        pub bytes: Option<u64>,
        /// The current snapshot's rows, before deletes.
        pub rows: Option<u64>,
        /// The number of its data and delete files.
        pub files: Option<u64>,
        /// Whether it may have delete files.
        pub has_deletes: bool,
        /// How many snapshots the table keeps.
        pub snapshots: u64,
        /// When the current snapshot was committed, in milliseconds since 1970.
        pub last_commit_ms: Option<i64>,
        /// The program that committed it.
        pub writer: Option<String>,
        /// The engine that statements for the table are for by default.
        pub engine: Option<Engine>,
        /// By how many bytes it has grown in the last 7 days.
        pub growth_bytes: Option<i64>,
        /// The table's uuid and when its metadata was last updated, in milliseconds since 1970.
        pub version: Option<(String, i64)>,
        /// The findings of the checks that have been made.
        pub findings: FindingCount,
    }

    /// The outcome of some health checks, in short.
    #[derive(Eq, Hash, Default)]
    pub struct FindingCount {
        /// The title of each finding.
        pub titles: Vec<String>,
        /// Whether the checks had the table's manifests, and not only its metadata file.
        pub has_read_manifests: bool,
    }

    /// One table of an inventory.
    #[derive(Eq, Hash)]
    pub struct InventoryRow {
        /// The levels of the table's namespace, with dots between them.
        pub namespace: String,
        /// The table's own name.
        pub name: String,
        /// What its catalog opens it by.
        pub location: String,
        /// Whether its current metadata file was a guess.
        pub is_guessed: bool,
        /// Whether another folder of the same name holds a later version of the same table.
        pub is_replaced: bool,
        /// Its figures, or why it could not be read. It is `None` until it has been tried.
        pub figures: Option<Result<TableFigures, String>>,
    }
}

impl InventoryRow {
    /// Returns the table's figures, if it has been read.
    pub fn read(&self) -> Option<&TableFigures> {
        self.figures.as_ref()?.as_ref().ok()
    }

    /// Joins the namespace and the name.
    pub fn full_name(&self) -> String {
        if self.namespace.is_empty() {
            self.name.clone()
        } else {
            format!("{}.{}", self.namespace, self.name)
        }
    }
}
