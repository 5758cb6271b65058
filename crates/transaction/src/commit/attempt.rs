//! One try at changing the catalog, and the evidence that would show that it took effect.

use icesonde_client::write_request::WriteStatus;
use icesonde_core::Result;

use crate::metadata_update::MetadataUpdate;

/// A request that was sent to change the catalog.
pub struct CommitAttempt {
    /// The catalog's answer. An error means that it refused the request.
    pub status: Result<WriteStatus>,
    /// What to look for in the catalog unless the answer is a plain success.
    pub evidence: CommitEvidence,
}

/// The state of the catalog that shows that an attempt has been committed.
#[derive(Clone)]
pub enum CommitEvidence {
    /// The table's history has `new_file`, right after `base_file` if there was one.
    MetadataFile {
        /// The table's name.
        table: Vec<String>,
        /// The metadata file that the attempt replaces, or `None` if it creates the table.
        base_file: Option<String>,
        /// The location of the metadata file that the attempt wrote.
        new_file: String,
    },
    /// The table's current metadata shows the updates.
    Updates {
        /// The table's name.
        table: Vec<String>,
        /// The updates that the attempt sent.
        updates: Vec<MetadataUpdate>,
        /// Whether the attempt creates the table, so that its absence is no error.
        creates_table: bool,
    },
    /// The table of this name exists.
    TableCreated(Vec<String>),
    /// No table has this name.
    TableDropped(Vec<String>),
    /// No table has the old name, and one has the new name.
    TableRenamed {
        /// The old name.
        from: Vec<String>,
        /// The new name.
        to: Vec<String>,
    },
    /// The namespace of this name exists.
    NamespaceCreated(Vec<String>),
    /// No namespace has this name.
    NamespaceDropped(Vec<String>),
}

impl CommitEvidence {
    /// Whether no other writer could have left the same evidence.
    pub(crate) fn is_unique_to_attempt(&self) -> bool {
        match self {
            Self::MetadataFile { .. } => true,
            Self::Updates { updates, .. } => updates.iter().any(MetadataUpdate::adds_snapshot),
            _ => false,
        }
    }
}
