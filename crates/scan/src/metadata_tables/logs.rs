//! The tables that the metadata file alone holds.

use std::collections::HashSet;
use std::sync::Arc;

use icesonde_spec::schema::PrimitiveType::{Boolean, Int, Long, String as Text, Timestamptz};
use icesonde_spec::snapshot::{MetadataLogEntry, RefType, Snapshot, SnapshotLogEntry, SnapshotRef};
use icesonde_spec::value::Value;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, map_of, snapshot_id_type, timestamp};

pub(crate) fn snapshots(table: &Table) -> MetadataColumns<Snapshot> {
    MetadataColumns::<Snapshot>::new()
        .with("committed_at", Timestamptz, |one| {
            timestamp(one.timestamp_ms)
        })
        .with("snapshot_id", snapshot_id_type(table), |one| {
            one.snapshot_id
        })
        .with("parent_id", snapshot_id_type(table), |one| {
            one.parent_snapshot_id
        })
        .with("operation", Text, |one| Value::from(one.operation()))
        .with("manifest_list", Text, |one| {
            Value::from(one.manifest_list.as_deref())
        })
        .with("summary", map_of(Text, Text), |one| {
            Value::map(
                one.summary
                    .to_map()
                    .into_iter()
                    .filter(|(key, _)| *key != "operation"),
            )
        })
}

pub(crate) fn history(table: &Arc<Table>) -> MetadataColumns<SnapshotLogEntry> {
    let (metadata, owner) = (&table.metadata, table.clone());
    let ancestors: HashSet<_> = metadata
        .current_snapshot_id
        .into_iter()
        .flat_map(|id| metadata.ancestry(id))
        .map(|one| one.snapshot_id)
        .collect();
    MetadataColumns::<SnapshotLogEntry>::new()
        .with("made_current_at", Timestamptz, |entry| {
            timestamp(entry.timestamp_ms)
        })
        .with("snapshot_id", snapshot_id_type(table), |entry| {
            entry.snapshot_id
        })
        .with("parent_id", snapshot_id_type(table), move |entry| {
            owner
                .metadata
                .snapshot(entry.snapshot_id)?
                .parent_snapshot_id
        })
        .with("is_current_ancestor", Boolean, move |entry| {
            ancestors.contains(&entry.snapshot_id)
        })
}

pub(crate) fn refs(table: &Table) -> MetadataColumns<(String, SnapshotRef)> {
    MetadataColumns::<(String, SnapshotRef)>::new()
        .with("name", Text, |(name, _)| Value::from(&**name))
        .with("type", Text, |(_, one)| {
            if one.ref_type == RefType::Branch {
                "BRANCH"
            } else {
                "TAG"
            }
        })
        .with("snapshot_id", snapshot_id_type(table), |(_, one)| {
            one.snapshot_id
        })
        .with("max_reference_age_in_ms", Long, |(_, one)| {
            one.max_ref_age_ms
        })
        .with("min_snapshots_to_keep", Int, |(_, one)| {
            one.min_snapshots_to_keep
        })
        .with("max_snapshot_age_in_ms", Long, |(_, one)| {
            one.max_snapshot_age_ms
        })
}

/// With Trino's columns, as Spark has no such table.
pub(crate) fn properties() -> MetadataColumns<(String, String)> {
    MetadataColumns::<(String, String)>::new()
        .with("key", Text, |(key, _)| Value::from(&**key))
        .with("value", Text, |(_, value)| Value::from(&**value))
}

/// The log, and then the open file itself.
pub(crate) fn metadata_files(table: &Table) -> Vec<MetadataLogEntry> {
    let own = table
        .metadata
        .last_updated_ms
        .map(|timestamp_ms| MetadataLogEntry {
            timestamp_ms,
            metadata_file: table.location.clone(),
        });
    table
        .metadata
        .metadata_log
        .iter()
        .cloned()
        .chain(own)
        .collect()
}

pub(crate) fn metadata_log(table: &Arc<Table>) -> MetadataColumns<MetadataLogEntry> {
    let of_latest = |value: fn(&Snapshot) -> Value| {
        let table = table.clone();
        move |entry: &MetadataLogEntry| {
            Some(value(table.metadata.snapshot(
                table.metadata.snapshot_id_as_of(entry.timestamp_ms)?,
            )?))
        }
    };
    MetadataColumns::<MetadataLogEntry>::new()
        .with("timestamp", Timestamptz, |entry| {
            timestamp(entry.timestamp_ms)
        })
        .with("file", Text, |entry| Value::from(&*entry.metadata_file))
        .with(
            "latest_snapshot_id",
            snapshot_id_type(table),
            of_latest(|one| one.snapshot_id.into()),
        )
        .with(
            "latest_schema_id",
            Int,
            of_latest(|one| one.schema_id.into()),
        )
        .with(
            "latest_sequence_number",
            Long,
            of_latest(|one| one.sequence_number.into()),
        )
}
