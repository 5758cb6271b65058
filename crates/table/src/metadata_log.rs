//! Reads the metadata files that the metadata log names, and finds what each one changed.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::coverage::Progress;
use icesonde_core::{Result, SnapshotId};
use icesonde_reader::format_problem;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{PartitionSpec, SortOrder};
use icesonde_spec::schema::Schema;
use icesonde_spec::snapshot::{MetadataLogEntry, SnapshotRef};

use crate::parallel_reads::{fail_if_transient, read_each};
use crate::table::Table;

/// A value in the earlier version of the table, and then in the later.
pub type BeforeAndAfter<T> = [T; 2];

/// One thing that differs between two versions of a table's metadata.
pub enum MetadataChange {
    /// The format version was raised.
    FormatVersion(BeforeAndAfter<u32>),
    /// The table's location was set to this.
    Location(String),
    /// Another schema became current.
    Schema(BeforeAndAfter<Schema>),
    /// Another partition spec became the default.
    PartitionSpec(BeforeAndAfter<PartitionSpec>),
    /// This sort order became the default. `None` is unsorted.
    SortOrder(Option<SortOrder>),
    /// The property of this name was set, changed or removed.
    Property(String, BeforeAndAfter<Option<String>>),
    /// The branch or tag of this name was created, moved, given other retention, or dropped.
    Ref(String, BeforeAndAfter<Option<SnapshotRef>>),
    /// A snapshot was added, with the operation that its summary names.
    SnapshotAdded(SnapshotId, Option<String>),
    /// So many snapshots were removed.
    SnapshotsRemoved(u64),
    /// Statistics files were added or removed.
    Statistics,
}

/// One metadata file, and how it differs from an earlier one.
pub struct MetadataVersion {
    /// The file's path, as the log records it. It is `None` for the version that is open.
    pub path: Option<String>,
    /// When it was written, in milliseconds since 1970.
    pub time_ms: Option<i64>,
    /// Its changes, or why it could not be read. They are `None` for the oldest file that was read.
    pub changes: Result<Option<Vec<MetadataChange>>>,
    /// How many versions just before it could not be read. Its changes include theirs.
    pub unread_before: u32,
}

/// Reads every earlier version, and returns them oldest first with the open one last. A file that
/// has been deleted is noted in its version, and a failure that may pass stops the reading.
pub async fn read_versions(table: &Table, progress: Progress<'_>) -> Result<Vec<MetadataVersion>> {
    let read = async |entry: &MetadataLogEntry| {
        let location = table.resolve(None, &entry.metadata_file)?;
        let file = table.storage.read(&location).await?;
        Ok((location, file))
    };

    let mut versions = Vec::new();
    let mut earlier = None::<TableMetadata>;
    let mut unread_before = 0;
    let entries = table.metadata.metadata_log.iter().collect();
    read_each(entries, progress, read, |entry, file| {
        let metadata = fail_if_transient(file)?.and_then(|(location, file)| {
            TableMetadata::read(&file).map_err(|error| format_problem(&location, error))
        });
        let changes = metadata.map(|metadata| {
            let found = earlier.as_ref().map(|earlier| changes(earlier, &metadata));
            earlier = Some(metadata);
            found
        });
        let unread_with_it = if changes.is_ok() {
            0
        } else {
            unread_before + 1
        };
        versions.push(MetadataVersion {
            path: Some(entry.metadata_file.clone()),
            time_ms: Some(entry.timestamp_ms),
            changes,
            unread_before,
        });
        unread_before = unread_with_it;
        Ok(())
    })
    .await?;

    versions.push(MetadataVersion {
        path: None,
        time_ms: table.metadata.last_updated_ms,
        changes: Ok(earlier.map(|earlier| changes(&earlier, &table.metadata))),
        unread_before,
    });
    Ok(versions)
}

fn changes(old: &TableMetadata, new: &TableMetadata) -> Vec<MetadataChange> {
    let both = [old, new];
    let mut changes = Vec::new();
    if old.format_version != new.format_version {
        let versions = both.map(|metadata| metadata.format_version);
        changes.push(MetadataChange::FormatVersion(versions));
    }
    if old.location != new.location && !old.location.is_empty() {
        changes.push(MetadataChange::Location(new.location.clone()));
    }
    if let [Some(before), Some(after)] = both.map(|each| each.schema(each.current_schema_id))
        && before != after
    {
        changes.push(MetadataChange::Schema([before.clone(), after.clone()]));
    }
    if let [Some(before), Some(after)] = both.map(|each| each.partition_spec(each.default_spec_id))
        && before != after
    {
        let specs = [before.clone(), after.clone()];
        changes.push(MetadataChange::PartitionSpec(specs));
    }
    if old.sort_order() != new.sort_order() {
        changes.push(MetadataChange::SortOrder(new.sort_order().cloned()));
    }
    for (name, values) in differences(&old.properties, &new.properties) {
        changes.push(MetadataChange::Property(name, values));
    }

    for snapshot in new.snapshots() {
        if old.snapshot(snapshot.snapshot_id).is_none() {
            let operation = snapshot.operation().map(str::to_owned);
            changes.push(MetadataChange::SnapshotAdded(
                snapshot.snapshot_id,
                operation,
            ));
        }
    }
    let old_ids = old.snapshots().iter().map(|kept| kept.snapshot_id);
    let removed = old_ids.filter(|id| new.snapshot(*id).is_none()).count();
    if removed > 0 {
        changes.push(MetadataChange::SnapshotsRemoved(removed as u64));
    }
    for (name, refs) in differences(&old.refs, &new.refs) {
        changes.push(MetadataChange::Ref(name, refs));
    }

    let statistics_paths = |metadata: &TableMetadata| {
        let files = metadata.statistics.iter();
        let files = files.chain(&metadata.partition_statistics);
        BTreeSet::from_iter(files.map(|file| file.statistics_path.clone()))
    };
    if statistics_paths(old) != statistics_paths(new) {
        changes.push(MetadataChange::Statistics);
    }
    changes
}

/// Lists each name whose value differs between two maps, with both values.
fn differences<T: Clone + PartialEq>(
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
) -> Vec<(String, BeforeAndAfter<Option<T>>)> {
    BTreeSet::from_iter(old.keys().chain(new.keys()))
        .into_iter()
        .filter(|name| old.get(*name) != new.get(*name))
        .map(|name| (name.clone(), [old, new].map(|map| map.get(name).cloned())))
        .collect()
}
