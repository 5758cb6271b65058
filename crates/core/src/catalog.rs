//! What is known of a table's place in its catalog, beyond its own metadata.

use crate::{PathResolution, Problem};

/// What only the page knows of the table.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub struct TableIdentity {
    /// These two are what other engines call it.
    pub catalog: String,
    pub name: Vec<String>,
    /// Whether its metadata file may not be the committed one.
    pub is_guessed: bool,
    /// Whether its catalog is Nessie, whose other commits and branches need files that no metadata file here names.
    pub is_in_nessie: bool,
    pub sharing: FolderSharing,
    pub now_ms: i64,
}

/// Whether the catalog's other tables use a table's folders. An engine's clean-up would not ask.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub enum FolderSharing {
    #[default]
    None,
    Unchecked,
    /// This table writes its own files there.
    Writer(String),
    /// This table lists files there that it has not written.
    Borrower(String),
}

/// Folders, each as `store/path/`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct TableFolders {
    pub written: Vec<String>,
    pub borrowed: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ChangeTarget {
    pub venue: CatalogKind,
    /// With none, it is the catalog that changes.
    pub table: Option<Vec<String>>,
    pub paths: PathResolution,
    pub subject: TableIdentity,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum CatalogKind {
    Ecs {
        root: String,
    },
    /// `has_keys` says that the store can be reached without a table's grant.
    Rest {
        has_keys: bool,
    },
    /// A metadata file that takes no commit, for which only statements are given.
    Outside {
        location: String,
        reason: Problem,
    },
}

impl ChangeTarget {
    /// For the statements about a table that is not there yet.
    pub fn named(&self, name: Vec<String>) -> Self {
        Self {
            subject: TableIdentity {
                name,
                ..self.subject.clone()
            },
            ..self.clone()
        }
    }
}
