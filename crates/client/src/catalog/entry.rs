//! What a catalog lists.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    Namespace,
    Table,
    /// A folder that a catalog wrote, whose current version only that catalog knows.
    GuessedTable,
    View,
    /// One of too many to look into.
    Folder,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CatalogEntry {
    /// Its namespace's levels, and then its own name.
    pub name: Vec<String>,
    pub kind: EntryKind,
    /// What opens it, under the catalog's settings.
    pub location: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ViewSql {
    pub dialect: String,
    pub sql: String,
}
