//! The statistics files that table metadata names.

use serde::Deserialize;

use crate::puffin::BlobMetadata;
use crate::snapshot::SnapshotId;

/// A Puffin file of table statistics or, with no blobs, a partition statistics file.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StatisticsFile {
    /// The snapshot that the statistics describe.
    pub snapshot_id: SnapshotId,
    /// The file's path, as it is recorded.
    pub statistics_path: String,
    /// The file's size, if table metadata records it.
    pub file_size_in_bytes: Option<u64>,
    /// Table metadata's copy of what the Puffin footer says of each blob.
    #[serde(default)]
    pub blob_metadata: Vec<BlobMetadata>,
}
