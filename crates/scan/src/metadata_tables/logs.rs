//! The metadata tables that the metadata file alone holds.

use std::collections::HashSet;
use std::sync::Arc;

use icesonde_spec::schema::PrimitiveType::{Boolean, Int, Long, String as Text, Timestamptz};
use icesonde_spec::snapshot::{MetadataLogEntry, RefType, Snapshot, SnapshotLogEntry, SnapshotRef};
use icesonde_spec::value::Value;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, map_of, snapshot_id_type, timestamp};

/// Returns the columns of `snapshots`.
pub(super) fn snapshots_columns(table: &Table) -> MetadataColumns<Snapshot> {
    let summary = |snapshot: &Snapshot| {
        let properties = snapshot.summary.to_map().into_iter();
        Value::map(properties.filter(|(key, _)| *key != "operation"))
    };
    MetadataColumns::<Snapshot>::new()
        .with("committed_at", Timestamptz, |row| {
            timestamp(row.timestamp_ms)
        })
        .with("snapshot_id", snapshot_id_type(table), |row| {
            row.snapshot_id
        })
        .with("parent_id", snapshot_id_type(table), |row| {
            row.parent_snapshot_id
        })
        .with("operation", Text, |row| Value::from(row.operation()))
        .with("manifest_list", Text, |row| {
            Value::from(row.manifest_list.as_deref())
        })
        .with("summary", map_of(Text, Text), summary)
}

/// Returns the columns of `history`, whose rows are the snapshot log's entries.
pub(super) fn history_columns(table: &Arc<Table>) -> MetadataColumns<SnapshotLogEntry> {
    let metadata = &table.metadata;
    let mut ancestors = HashSet::new();
    if let Some(current_id) = metadata.current_snapshot_id {
        ancestors.extend(
            metadata
                .ancestry(current_id)
                .map(|snapshot| snapshot.snapshot_id),
        );
    }
    let shared_table = table.clone();
    let parent_id = move |entry: &SnapshotLogEntry| {
        let snapshot = shared_table.metadata.snapshot(entry.snapshot_id)?;
        snapshot.parent_snapshot_id
    };

    MetadataColumns::<SnapshotLogEntry>::new()
        .with("made_current_at", Timestamptz, |row| {
            timestamp(row.timestamp_ms)
        })
        .with("snapshot_id", snapshot_id_type(table), |row| {
            row.snapshot_id
        })
        .with("parent_id", snapshot_id_type(table), parent_id)
        .with("is_current_ancestor", Boolean, move |row| {
            ancestors.contains(&row.snapshot_id)
        })
}

/// Returns the columns of `refs`, whose rows are the branches and tags by name.
pub(super) fn refs_columns(table: &Table) -> MetadataColumns<(String, SnapshotRef)> {
    MetadataColumns::<(String, SnapshotRef)>::new()
        .with("name", Text, |(name, _)| Value::from(&**name))
        .with("type", Text, |(_, row)| {
            if row.ref_type == RefType::Branch {
                "BRANCH"
            } else {
                "TAG"
            }
        })
        .with("snapshot_id", snapshot_id_type(table), |(_, row)| {
            row.snapshot_id
        })
        .with("max_reference_age_in_ms", Long, |(_, row)| {
            row.max_ref_age_ms
        })
        .with("min_snapshots_to_keep", Int, |(_, row)| {
            row.min_snapshots_to_keep
        })
        .with("max_snapshot_age_in_ms", Long, |(_, row)| {
            row.max_snapshot_age_ms
        })
}

/// Returns the columns of `properties`. They are Trino's, as Spark has no such table.
pub(super) fn properties_columns() -> MetadataColumns<(String, String)> {
    MetadataColumns::<(String, String)>::new()
        .with("key", Text, |(key, _)| Value::from(&**key))
        .with("value", Text, |(_, value)| Value::from(&**value))
}

/// Returns the rows of `metadata_log_entries`: the log, and then the open file if it has a time.
pub(super) fn metadata_log_rows(table: &Table) -> Vec<MetadataLogEntry> {
    let mut rows = table.metadata.metadata_log.clone();
    if let Some(timestamp_ms) = table.metadata.last_updated_ms {
        rows.push(MetadataLogEntry {
            timestamp_ms,
            metadata_file: table.metadata_location.clone(),
        });
    }
    rows
}

/// Returns the columns of `metadata_log_entries`.
pub(super) fn metadata_log_columns(table: &Arc<Table>) -> MetadataColumns<MetadataLogEntry> {
    // This takes a value from the snapshot that was current when the file was written.
    let of_latest_snapshot = |value_of: fn(&Snapshot) -> Value| {
        let table = table.clone();
        move |entry: &MetadataLogEntry| {
            let snapshot_id = table.metadata.snapshot_id_as_of(entry.timestamp_ms)?;
            table.metadata.snapshot(snapshot_id).map(value_of)
        }
    };
    let snapshot_id = of_latest_snapshot(|snapshot| snapshot.snapshot_id.into());
    let schema_id = of_latest_snapshot(|snapshot| snapshot.schema_id.into());
    let sequence_number = of_latest_snapshot(|snapshot| snapshot.sequence_number.into());

    MetadataColumns::<MetadataLogEntry>::new()
        .with("timestamp", Timestamptz, |row| timestamp(row.timestamp_ms))
        .with("file", Text, |row| Value::from(&*row.metadata_file))
        .with("latest_snapshot_id", snapshot_id_type(table), snapshot_id)
        .with("latest_schema_id", Int, schema_id)
        .with("latest_sequence_number", Long, sequence_number)
}
