//! The changes that a commit can make to a table's metadata.
//!
//! `metadata_file` applies them to a file, and `catalog::rest_commit` words them for a server.

use std::collections::BTreeMap;

use icesonde_core::SnapshotId;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::Schema;

use crate::raw_object::{RawObject, convert_json};

/// One change to a table's metadata.
#[derive(Clone)]
pub enum MetadataUpdate {
    /// Adds a snapshot, without moving any ref to it.
    AddSnapshot {
        /// The id that `snapshot` records.
        id: SnapshotId,
        /// The snapshot, as it goes into the metadata's `snapshots`.
        snapshot: RawObject,
    },
    /// Creates or moves a branch or a tag.
    SetRef {
        /// The name of the branch or the tag.
        name: String,
        /// The snapshot that `reference` points to.
        id: SnapshotId,
        /// The snapshot reference, as it goes into the metadata's `refs`.
        reference: RawObject,
    },
    /// Removes the branch or the tag of this name.
    RemoveRef(String),
    /// Removes these snapshots, with their statistics.
    RemoveSnapshots(Vec<SnapshotId>),
    /// Sets these properties, and leaves the others alone.
    SetProperties(BTreeMap<String, String>),
    /// Removes the properties of these names.
    RemoveProperties(Vec<String>),
    /// Adds a schema, and makes it current.
    SetSchema {
        /// The schema, with its new `schema-id`.
        schema: RawObject,
        /// The highest column id that the table has then assigned.
        last_column_id: i32,
    },
    /// Adds a partition spec unless its id is known, and makes it the default.
    SetSpec(PartitionSpec),
}

impl MetadataUpdate {
    /// Whether this is an [`Self::AddSnapshot`], whose random id no other writer could choose.
    pub(crate) fn adds_snapshot(&self) -> bool {
        matches!(self, Self::AddSnapshot { .. })
    }

    fn is_applied(&self, metadata: &TableMetadata) -> bool {
        match self {
            Self::AddSnapshot { id, .. } => metadata.snapshot(*id).is_some(),
            Self::SetRef { name, id, .. } => metadata
                .refs
                .get(name)
                .is_some_and(|reference| reference.snapshot_id == *id),
            Self::RemoveRef(name) => !metadata.refs.contains_key(name),
            Self::RemoveSnapshots(ids) => ids.iter().all(|id| metadata.snapshot(*id).is_none()),
            Self::SetProperties(values) => values
                .iter()
                .all(|(name, value)| metadata.properties.get(name) == Some(value)),
            Self::RemoveProperties(names) => names
                .iter()
                .all(|name| !metadata.properties.contains_key(name)),
            Self::SetSchema { schema, .. } => {
                let Ok(schema) = convert_json::<Schema>(schema) else {
                    return false;
                };
                metadata
                    .schema(metadata.current_schema_id)
                    .is_some_and(|current| current.fields == schema.fields)
            }
            Self::SetSpec(spec) => metadata
                .partition_spec(metadata.default_spec_id)
                .is_some_and(|current| current.fields == spec.fields),
        }
    }
}

/// Whether `metadata` shows the updates of one commit.
///
/// A new snapshot is proof enough, as later commits may have moved its branch on.
pub(crate) fn are_applied(updates: &[MetadataUpdate], metadata: &TableMetadata) -> bool {
    match updates.iter().find(|update| update.adds_snapshot()) {
        Some(add_snapshot) => add_snapshot.is_applied(metadata),
        None => updates.iter().all(|update| update.is_applied(metadata)),
    }
}
