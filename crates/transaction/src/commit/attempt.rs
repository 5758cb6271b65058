//! A request that may change the catalog, and what would show that it has.

use icesonde_client::write_request::WriteStatus;
use icesonde_core::Result;

use crate::metadata_update::MetadataUpdate;

pub struct CommitAttempt {
    /// An error is a refusal.
    pub answer: Result<WriteStatus>,
    pub evidence: CommitEvidence,
}

/// What shows that an attempt has landed.
#[derive(Clone)]
pub enum CommitEvidence {
    /// The table's history has the metadata file `own`, right after `base` if there was one.
    File {
        table: Vec<String>,
        base: Option<String>,
        own: String,
    },
    Effects {
        table: Vec<String>,
        updates: Vec<MetadataUpdate>,
        is_new: bool,
    },
    /// Each of these tables exists, or does not.
    Tables(Vec<(Vec<String>, bool)>),
    Namespace(Vec<String>, bool),
}

impl CommitEvidence {
    /// Whether no other writer could have left it.
    pub(crate) fn is_unique_to_attempt(&self) -> bool {
        match self {
            Self::File { .. } => true,
            Self::Effects { updates, .. } => updates
                .iter()
                .any(|update| matches!(update, MetadataUpdate::AddSnapshot { .. })),
            _ => false,
        }
    }

    /// Another writer's table of the same name is not ours.
    pub(crate) fn creates(&self) -> bool {
        matches!(self, Self::Tables(all) if all.iter().all(|(_, exists)| *exists))
    }
}
