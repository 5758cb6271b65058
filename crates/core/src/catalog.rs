//! What is known of a table's place in its catalog, beyond its own metadata.

use crate::{PathResolution, Problem};

/// What only the page knows of a table.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub struct TableIdentity {
    /// What other engines call the table's catalog.
    pub catalog: String,
    /// What other engines call the table: its namespace's levels, and then its own name.
    pub name: Vec<String>,
    /// Whether the table's metadata file may not be the committed one.
    pub is_guessed: bool,
    /// Whether its catalog is Nessie, whose other commits and branches need files that no metadata
    /// file here names.
    pub is_in_nessie: bool,
    /// Whether other tables of the catalog use this table's folders.
    pub sharing: FolderSharing,
    /// The time from which ages are measured, in milliseconds since 1970.
    pub now_ms: i64,
}

/// Whether the catalog's other tables use a table's folders. An engine's clean-up would not check
/// this.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub enum FolderSharing {
    /// No other table is known to use them.
    #[default]
    None,
    /// The check of the other tables has not finished, or has failed.
    Unchecked,
    /// The table of this dotted name writes its own files there.
    Writer(String),
    /// The table of this dotted name lists files there that it has not written.
    Borrower(String),
}

/// The folders that a table uses, each as `store/path/`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct TableFolders {
    /// The folders in which the table writes its own files.
    pub written: Vec<String>,
    /// The folders of all its files, if it may list files that it has not written. Otherwise there
    /// are none.
    pub borrowed: Vec<String>,
}

/// The table or the catalog that a change is made to.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ChangeTarget {
    /// The kind of catalog that takes the commit.
    pub catalog_kind: CatalogKind,
    /// The table's name in the catalog. With none, it is the catalog itself that changes.
    pub table: Option<Vec<String>>,
    /// How the paths in the table's metadata are resolved.
    pub paths: PathResolution,
    /// What the page knows of the table, such as its name for other engines.
    pub identity: TableIdentity,
}

/// Where a change is committed.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum CatalogKind {
    /// A Dell ECS catalog, in which a commit swaps a pointer object.
    Ecs {
        /// The location of the folder that holds the catalog's pointers.
        root: String,
    },
    /// An Iceberg REST catalog.
    Rest {
        /// Whether the store can be reached without the access that the catalog grants to a table.
        has_keys: bool,
        /// The changes that the catalog leaves out of the endpoints that it announces.
        missing_endpoints: Vec<RestEndpoint>,
    },
    /// A metadata file that takes no commit, for which only statements are given.
    Outside {
        /// The location of the metadata file.
        location: String,
        /// Why the table takes no commit.
        reason: Problem,
    },
}

/// A request of the REST protocol that changes a catalog.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum RestEndpoint {
    /// It creates a namespace.
    CreateNamespace,
    /// It drops a namespace.
    DropNamespace,
    /// It creates or stages a table.
    CreateTable,
    /// It gives a metadata file a name.
    RegisterTable,
    /// It commits to a table.
    UpdateTable,
    /// It renames a table.
    RenameTable,
    /// It drops a table.
    DropTable,
}

impl RestEndpoint {
    /// Every request that changes a catalog.
    pub const ALL: [Self; 7] = [
        Self::CreateNamespace,
        Self::DropNamespace,
        Self::CreateTable,
        Self::RegisterTable,
        Self::UpdateTable,
        Self::RenameTable,
        Self::DropTable,
    ];

    /// Says what the request does, as the end of "the catalog cannot".
    pub fn purpose(self) -> &'static str {
        match self {
            Self::CreateNamespace => "create a namespace",
            Self::DropNamespace => "drop a namespace",
            Self::CreateTable => "create a table",
            Self::RegisterTable => "register a table",
            Self::UpdateTable => "commit to a table",
            Self::RenameTable => "rename a table",
            Self::DropTable => "drop a table",
        }
    }
}

impl CatalogKind {
    /// Whether the catalog says that it does not serve this request.
    pub fn lacks(&self, endpoint: RestEndpoint) -> bool {
        match self {
            Self::Rest {
                missing_endpoints, ..
            } => missing_endpoints.contains(&endpoint),
            _ => false,
        }
    }
}

impl ChangeTarget {
    /// Gives this target another name for engines, for the statements about a table that does not
    /// exist yet.
    pub fn with_name(&self, name: Vec<String>) -> Self {
        let identity = TableIdentity {
            name,
            ..self.identity.clone()
        };
        Self {
            identity,
            ..self.clone()
        }
    }
}
