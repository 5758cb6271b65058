//! Snapshots, refs and logs, as table metadata holds them.

use serde::{Deserialize, Deserializer};

use crate::lenient::{Deserialized, null_as_default};
use crate::summary::Summary;

/// A snapshot's id. The spec says a long, but tables exist with an id in the unsigned range, and
/// others with a negative one.
pub type SnapshotId = i128;

/// The state of a table after one commit.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    /// The id by which refs, logs and manifests name the snapshot.
    pub snapshot_id: SnapshotId,
    /// The snapshot that this one was made from, which may have expired. A first one has none.
    #[serde(default, deserialize_with = "optional_id")]
    pub parent_snapshot_id: Option<SnapshotId>,
    /// The commit's position in the order of the table's commits, which is 0 in version 1.
    #[serde(default, deserialize_with = "null_as_default")]
    pub sequence_number: i64,
    /// When the snapshot was made, in milliseconds since 1970 by the writer's clock.
    pub timestamp_ms: i64,
    /// The path of the manifest list, as it is recorded.
    pub manifest_list: Option<String>,
    /// The paths of the manifests, which only version 1 may have in place of a list.
    pub manifests: Option<Vec<String>>,
    /// The writer's hints about the commit, which may be missing or wrong.
    #[serde(default, deserialize_with = "null_as_default")]
    pub summary: Summary,
    /// The schema that was current when the snapshot was made, if the writer recorded it.
    pub schema_id: Option<i32>,
    /// The first row id that the commit could assign, from version 3.
    pub first_row_id: Option<i64>,
    /// The id of the key that the manifest list is encrypted with, if it is encrypted.
    pub key_id: Option<String>,
}

impl Snapshot {
    /// Returns the operation that the summary names, such as `append`.
    pub fn operation(&self) -> Option<&str> {
        self.summary.get("operation")
    }

    /// Returns a count from the summary, or `None` if it is missing or is not an unsigned number.
    pub fn summary_count(&self, key: &str) -> Option<u64> {
        self.summary.get(key)?.parse().ok()
    }

    /// Returns the file whose folder locates this snapshot's other paths when the table has moved:
    /// its manifest list, or else its first manifest.
    pub fn relocation_anchor(&self) -> Option<&str> {
        self.manifest_list
            .as_ref()
            .or_else(|| self.manifests.as_ref()?.first())
            .map(String::as_str)
    }
}

/// Whether a ref follows new commits or stays where it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RefType {
    /// The ref moves on with each commit to it.
    #[serde(alias = "BRANCH")]
    Branch,
    /// The ref labels one snapshot.
    #[serde(alias = "TAG")]
    Tag,
}

/// A branch or a tag. Where a retention setting is `None`, the table's applies.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SnapshotRef {
    /// The tagged snapshot, or the head of the branch.
    pub snapshot_id: SnapshotId,
    /// Whether this is a branch or a tag.
    #[serde(rename = "type")]
    pub ref_type: RefType,
    /// How many of a branch's newest snapshots never expire.
    pub min_snapshots_to_keep: Option<i64>,
    /// The age in milliseconds past which a branch's other snapshots may expire.
    pub max_snapshot_age_ms: Option<i64>,
    /// The age in milliseconds of its snapshot past which the ref itself may expire.
    pub max_ref_age_ms: Option<i64>,
}

/// A move of `main`. After a rollback, a snapshot appears a second time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SnapshotLogEntry {
    /// When the snapshot became current, in milliseconds since 1970.
    pub timestamp_ms: i64,
    /// The snapshot that became current.
    pub snapshot_id: SnapshotId,
}

/// An earlier version of the table's metadata.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MetadataLogEntry {
    /// When that version was made, in milliseconds since 1970.
    pub timestamp_ms: i64,
    /// The path of that version's file, which may have been deleted since.
    pub metadata_file: String,
}

/// Deserializes a snapshot id, for which null and -1 both mean none.
pub(crate) fn optional_id<'de, D: Deserializer<'de>>(
    json: D,
) -> Deserialized<'de, Option<SnapshotId>, D> {
    Ok(Option::deserialize(json)?.filter(|id| *id != -1))
}
