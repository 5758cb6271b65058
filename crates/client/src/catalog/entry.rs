//! What a catalog lists.

/// What a name in a catalog stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    /// A namespace, or a warehouse's folder that is no table.
    Namespace,
    /// A table whose current version can be found.
    Table,
    /// A folder that a catalog wrote, whose current version only that catalog knows.
    GuessedTable,
    /// A view of a REST catalog.
    View,
    /// A folder of unknown kind: there were too many to look into, or its listing did not tell.
    Folder,
}

/// One name that a catalog lists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CatalogEntry {
    /// The levels of the entry's namespace, and then its own name.
    pub name: Vec<String>,
    /// What the name stands for.
    pub kind: EntryKind,
    /// The location or the dotted name that opens the entry, under the catalog's settings.
    pub location: String,
}

/// One SQL representation of a view's current version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ViewSql {
    /// The dialect that the SQL is in, such as `spark` or `trino`.
    pub dialect: String,
    /// The query that defines the view.
    pub sql: String,
}

/// The current version of a view.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ViewDefinition {
    /// Its query in each dialect.
    pub texts: Vec<ViewSql>,
    /// What the engine that wrote it calls the catalog of a table that is named without one.
    pub default_catalog: Option<String>,
    /// The namespace of a table that is named without one.
    pub default_namespace: Vec<String>,
    /// The names of its columns.
    pub columns: Vec<String>,
    /// What its query calls each of those, if Spark has recorded that.
    pub query_columns: Vec<String>,
}

impl EntryKind {
    /// Whether it opens as a table, even if its current version is a guess.
    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::Table | Self::GuessedTable)
    }
}
