//! How much of a snapshot has been read.

use crate::Problem;

/// How much of a snapshot an answer rests on. As the progress of a survey, it counts whatever files that reads.
#[derive(
    Debug, Clone, PartialEq, Eq, Hash, Copy, Default, serde::Serialize, serde::Deserialize,
)]
pub struct Coverage {
    /// None until the manifest list has been read.
    pub manifests: Option<u32>,
    pub read: u32,
}

/// Of some manifests: their entries, and their own size.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct ManifestTotals {
    pub files: u64,
    pub bytes: u64,
}

/// Which of a snapshot's manifests were to be read. All but the first are for a snapshot past the limit.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub enum LoadExtent {
    #[default]
    Whole,
    /// Those that can match the filter. Its coverage counts only these.
    Filtered {
        listed: u32,
    },
    Sample {
        manifests: u32,
    },
    /// None. `sample` is how many a sample would have.
    Refused {
        needed: ManifestTotals,
        limit: ManifestTotals,
        sample: u32,
    },
}

#[derive(Debug, Clone, PartialEq, Default, serde::Serialize, serde::Deserialize)]
pub struct LoadReport {
    pub coverage: Coverage,
    pub extent: LoadExtent,
    /// How many files could not be read, and the first few of them.
    pub failed: u32,
    pub problems: Vec<Problem>,
    /// Oddities that did not stop the reading.
    pub warnings: Vec<String>,
}

impl ManifestTotals {
    /// Names whichever part is past the limit.
    pub fn against(self, limit: Self) -> String {
        use crate::units::{bytes, counted};
        let excess = if self.files > limit.files {
            counted(limit.files, "file")
        } else {
            bytes(limit.bytes)
        };
        format!(
            "{} in {}, and the limit is {excess}",
            counted(self.files, "file"),
            bytes(self.bytes)
        )
    }
}

impl Coverage {
    pub fn is_whole(self) -> bool {
        self.manifests == Some(self.read)
    }
}

/// Is told how far a long piece of work has come.
pub type Progress<'a> = &'a dyn Fn(Coverage);
