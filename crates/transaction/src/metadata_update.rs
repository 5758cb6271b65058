//! Changes to a table's metadata. `document` applies them to a file, and `catalog::rest` words them for a server.

use std::collections::BTreeMap;

use icesonde_core::SnapshotId;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::Schema;

use crate::raw_object::{RawObject, convert};

#[derive(Clone)]
pub enum MetadataUpdate {
    AddSnapshot {
        id: SnapshotId,
        snapshot: RawObject,
    },
    SetRef {
        name: String,
        id: SnapshotId,
        reference: RawObject,
    },
    RemoveRef(String),
    RemoveSnapshots(Vec<SnapshotId>),
    SetProperties(BTreeMap<String, String>),
    RemoveProperties(Vec<String>),
    /// Adds it, and makes it current.
    SetSchema {
        schema: RawObject,
        last_column_id: i32,
    },
    /// Adds it unless its id is known, and makes it the default.
    SetSpec(PartitionSpec),
}

impl MetadataUpdate {
    fn shows_in(&self, metadata: &TableMetadata) -> bool {
        match self {
            Self::AddSnapshot { id, .. } => metadata.snapshot(*id).is_some(),
            Self::SetRef { name, id, .. } => metadata
                .refs
                .get(name)
                .is_some_and(|one| one.snapshot_id == *id),
            Self::RemoveRef(name) => !metadata.refs.contains_key(name),
            Self::RemoveSnapshots(ids) => ids.iter().all(|id| metadata.snapshot(*id).is_none()),
            Self::SetProperties(all) => all
                .iter()
                .all(|(name, value)| metadata.properties.get(name) == Some(value)),
            Self::RemoveProperties(names) => names
                .iter()
                .all(|name| !metadata.properties.contains_key(name)),
            Self::SetSchema { schema, .. } => (metadata
                .schema(metadata.current_schema_id)
                .zip(convert::<Schema>(schema).ok()))
            .is_some_and(|(current, own)| current.fields == own.fields),
            Self::SetSpec(spec) => metadata
                .partition_spec(metadata.default_spec_id)
                .is_some_and(|current| current.fields == spec.fields),
        }
    }
}

/// A new snapshot is proof enough, as later commits may have moved its branch on.
pub(crate) fn are_applied(updates: &[MetadataUpdate], metadata: &TableMetadata) -> bool {
    match updates
        .iter()
        .find(|update| matches!(update, MetadataUpdate::AddSnapshot { .. }))
    {
        Some(snapshot) => snapshot.shows_in(metadata),
        None => updates.iter().all(|update| update.shows_in(metadata)),
    }
}
