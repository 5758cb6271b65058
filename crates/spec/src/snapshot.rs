//! Snapshots, refs and logs, as table metadata holds them.

use serde::{Deserialize, Deserializer};

use crate::lenient::{Deserialized, null_as_default};
use crate::summary::Summary;

/// The spec says a long, but tables exist with an id in the unsigned range, and others with a negative one.
pub type SnapshotId = i128;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    pub snapshot_id: SnapshotId,
    /// May name a snapshot that has expired.
    #[serde(default, deserialize_with = "optional_id")]
    pub parent_snapshot_id: Option<SnapshotId>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub sequence_number: i64,
    pub timestamp_ms: i64,
    pub manifest_list: Option<String>,
    /// Version 1 only, in place of the list.
    pub manifests: Option<Vec<String>>,
    /// Hints from the writer, which may be missing or wrong.
    #[serde(default, deserialize_with = "null_as_default")]
    pub summary: Summary,
    pub schema_id: Option<i32>,
    pub first_row_id: Option<i64>,
    /// Set when the manifest list is encrypted.
    pub key_id: Option<String>,
}

impl Snapshot {
    pub fn operation(&self) -> Option<&str> {
        self.summary.get("operation")
    }

    pub fn summary_count(&self, key: &str) -> Option<u64> {
        self.summary.get(key)?.parse().ok()
    }

    /// The file whose folder places this snapshot's other paths when the table has moved.
    pub fn anchor(&self) -> Option<&str> {
        self.manifest_list
            .as_ref()
            .or_else(|| self.manifests.as_ref()?.first())
            .map(String::as_str)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RefType {
    #[serde(alias = "BRANCH")]
    Branch,
    #[serde(alias = "TAG")]
    Tag,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SnapshotRef {
    pub snapshot_id: SnapshotId,
    #[serde(rename = "type")]
    pub ref_type: RefType,
    pub min_snapshots_to_keep: Option<i64>,
    pub max_snapshot_age_ms: Option<i64>,
    pub max_ref_age_ms: Option<i64>,
}

/// A move of `main`. After a rollback, a snapshot appears a second time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SnapshotLogEntry {
    pub timestamp_ms: i64,
    pub snapshot_id: SnapshotId,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MetadataLogEntry {
    pub timestamp_ms: i64,
    pub metadata_file: String,
}

/// Null and -1 both mean none.
pub(crate) fn optional_id<'de, D: Deserializer<'de>>(
    json: D,
) -> Deserialized<'de, Option<SnapshotId>, D> {
    Ok(Option::deserialize(json)?.filter(|id| *id != -1))
}
