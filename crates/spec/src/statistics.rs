//! The statistics files that table metadata names.

use serde::Deserialize;

use crate::puffin::BlobMetadata;
use crate::snapshot::SnapshotId;

/// A Puffin file of table statistics or, with no blobs, a partition statistics file.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StatisticsFile {
    pub snapshot_id: SnapshotId,
    pub statistics_path: String,
    pub file_size_in_bytes: Option<u64>,
    #[serde(default)]
    pub blob_metadata: Vec<BlobMetadata>,
}
