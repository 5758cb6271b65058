//! How much of a snapshot has been read.

use crate::Problem;
use crate::units::{bytes, counted};

/// How much of a snapshot an answer rests on. As the [`Progress`] of other work, it counts whatever
/// files that work reads.
#[derive(
    Debug, Clone, PartialEq, Eq, Hash, Copy, Default, serde::Serialize, serde::Deserialize,
)]
pub struct Coverage {
    /// How many manifests there are to read. It is `None` until the manifest list has been read.
    pub manifests: Option<u32>,
    /// How many of those manifests have been read.
    pub read: u32,
}

/// How much there is to load in some manifests, as the manifest list states it.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct ManifestTotals {
    /// How many entries the manifests have, whether added, existing or deleted.
    pub files: u64,
    /// The size in bytes of the manifest files themselves.
    pub bytes: u64,
}

/// Which of a snapshot's manifests were to be read. All variants but the first are for a snapshot
/// that is past the limit.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub enum LoadExtent {
    /// Every manifest was to be read.
    #[default]
    Whole,
    /// Only the manifests that can match the filter were to be read, and the coverage counts only
    /// these.
    Filtered {
        /// How many manifests the whole snapshot has.
        listed: u32,
    },
    /// An evenly spaced sample of the manifests was to be read.
    Sample {
        /// How many manifests the sample has.
        manifests: u32,
    },
    /// No manifest was to be read.
    Refused {
        /// How much would have had to be loaded.
        needed: ManifestTotals,
        /// The most that is loaded at once.
        limit: ManifestTotals,
        /// How many manifests a sample would have.
        sample: u32,
    },
}

/// How the loading of a snapshot went.
#[derive(Debug, Clone, PartialEq, Default, serde::Serialize, serde::Deserialize)]
pub struct LoadReport {
    /// How many manifests have been read, out of how many.
    pub coverage: Coverage,
    /// Which manifests were to be read.
    pub extent: LoadExtent,
    /// How many files could not be read.
    pub failed: u32,
    /// Why the first few of those files could not be read.
    pub problems: Vec<Problem>,
    /// The failure of the store at which the loading gave up, with manifests still untried.
    pub stopped_by: Option<Problem>,
    /// Oddities that did not stop the reading.
    pub warnings: Vec<String>,
}

impl ManifestTotals {
    /// Describes these totals in a clause, with whichever part of the limit they are past.
    pub fn describe_excess(self, limit: Self) -> String {
        let exceeded_limit = if self.files > limit.files {
            counted(limit.files, "file")
        } else {
            bytes(limit.bytes)
        };
        format!(
            "{} in {}, and the limit is {exceeded_limit}",
            counted(self.files, "file"),
            bytes(self.bytes)
        )
    }
}

impl Coverage {
    /// Whether the manifest list, and every manifest that there is to read, have been read.
    pub fn is_complete(self) -> bool {
        self.manifests == Some(self.read)
    }
}

/// A callback that is told how far a long piece of work has come.
pub type Progress<'a> = &'a dyn Fn(Coverage);
