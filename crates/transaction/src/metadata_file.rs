//! Makes and stores a table's next metadata file, for a catalog that holds only a pointer to it.

use std::collections::HashSet;
use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use icesonde_core::{Cause, Problem, Result, SnapshotId, file_name};
use icesonde_reader::format_problem;
use icesonde_spec::metadata::{MAIN_BRANCH, TableMetadata};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema_json::spec_json;
use uuid::Uuid;

use crate::base::{BaseVersion, metadata_folder};
use crate::metadata_update::{MetadataUpdate, are_applied};
use crate::raw_object::{RawObject, convert_json};
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// Iceberg's default for `write.metadata.previous-versions-max`.
const DEFAULT_PREVIOUS_VERSIONS: usize = 100;

/// Stores the version that follows `base`, and gives its location.
pub(crate) async fn write_next(
    env: &WriteEnv,
    base: &BaseVersion,
    updates: &[MetadataUpdate],
    written: &UncommittedFiles,
) -> Result<String> {
    let document = apply_updates(base, updates, base.next_timestamp_ms(env))
        .map_err(|problem| problem.or_in_file(base.version.location()))?;
    let version = match version_number(&base.pointer.location) {
        Some(number) => u64::from(number) + 1,
        None => 0,
    };
    write(env, &document, version, updates, written).await
}

/// The number that a name such as `v3.metadata.json` or `00003-<uuid>.metadata.json` starts with.
fn version_number(location: &str) -> Option<u32> {
    let name = file_name(location).trim_start_matches('v');
    name.split(['.', '-']).next()?.parse().ok()
}

/// Stores `document` as the metadata file with this version number, and gives its location.
///
/// The document is parsed first, so a file that lacks the `updates` is never stored.
pub(crate) async fn write(
    env: &WriteEnv,
    document: &RawObject,
    version: u64,
    updates: &[MetadataUpdate],
    written: &UncommittedFiles,
) -> Result<String> {
    let mut file = document.text().into_bytes();
    let metadata = TableMetadata::read(&file)
        .map_err(|error| format_problem("the new metadata file", error))?;
    if !are_applied(updates, &metadata) {
        let detail = "the change is missing from the new metadata file";
        return Err(Problem::new(Cause::Unsupported, detail)
            .with_remedy("Make this change with a query engine."));
    }

    let is_gzip = metadata
        .properties
        .get("write.metadata.compression-codec")
        .is_some_and(|codec| codec.eq_ignore_ascii_case("gzip"));
    if is_gzip {
        file = gzip(&file)?;
    }

    let folder = metadata_folder(&metadata);
    let uuid = Uuid::new_v4();
    let codec = if is_gzip { ".gz" } else { "" };
    let location = format!("{folder}/{version:05}-{uuid}{codec}.metadata.json");
    env.put_new(&location, file, written).await?;
    Ok(location)
}

fn gzip(plain: &[u8]) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    GzEncoder::new(plain, Compression::default())
        .read_to_end(&mut compressed)
        .map_err(|_| {
            Problem::new(
                Cause::TooLarge,
                "the new metadata file does not fit in memory",
            )
        })?;
    Ok(compressed)
}

/// The metadata that follows `base` once the `updates` are applied at the time `now_ms`.
pub(crate) fn apply_updates(
    base: &BaseVersion,
    updates: &[MetadataUpdate],
    now_ms: i64,
) -> Result<RawObject> {
    let metadata = base.metadata();
    let mut document = RawObject::clone(&base.document);
    for update in updates {
        match update {
            MetadataUpdate::AddSnapshot { snapshot, .. } => add_snapshot(&mut document, snapshot)?,
            MetadataUpdate::SetRef {
                name,
                id,
                reference,
            } => {
                if name == MAIN_BRANCH {
                    // A new snapshot and its entry in the log have one time.
                    let timestamp_ms = new_snapshot_timestamp_ms(updates, *id).unwrap_or(now_ms);
                    set_current_snapshot(&mut document, *id, timestamp_ms)?;
                }
                set_ref(&mut document, metadata, name, reference)?;
            }
            MetadataUpdate::RemoveRef(name) => {
                edit_members(&mut document, "refs", |refs| refs.remove(name))?;
            }
            MetadataUpdate::RemoveSnapshots(ids) => remove_snapshots(&mut document, metadata, ids)?,
            MetadataUpdate::SetProperties(values) => {
                edit_members(&mut document, "properties", |properties| {
                    for (name, value) in values {
                        properties.set(name, value);
                    }
                })?;
            }
            MetadataUpdate::RemoveProperties(names) => {
                edit_members(&mut document, "properties", |properties| {
                    for name in names {
                        properties.remove(name);
                    }
                })?;
            }
            MetadataUpdate::SetSchema {
                schema,
                last_column_id,
            } => set_schema(&mut document, base, schema, *last_column_id)?,
            MetadataUpdate::SetSpec(spec) => set_spec(&mut document, base, spec)?,
        }
    }

    append_to_metadata_log(&mut document, base, now_ms)?;
    Ok(document.with("last-updated-ms", now_ms))
}

/// The time of the snapshot `id`, if one of the `updates` adds it.
fn new_snapshot_timestamp_ms(updates: &[MetadataUpdate], id: SnapshotId) -> Option<i64> {
    updates.iter().find_map(|update| match update {
        MetadataUpdate::AddSnapshot {
            id: added_id,
            snapshot,
        } if *added_id == id => snapshot.get("timestamp-ms").ok().flatten(),
        _ => None,
    })
}

/// Logs the metadata file of `base`, and cuts the log to the length that the table asks for.
fn append_to_metadata_log(document: &mut RawObject, base: &BaseVersion, now_ms: i64) -> Result<()> {
    let properties: RawObject = document.get("properties")?.unwrap_or_default();
    let max_entries = properties
        .get::<String>("write.metadata.previous-versions-max")
        .ok()
        .flatten()
        .and_then(|text| text.trim().parse().ok())
        .unwrap_or(DEFAULT_PREVIOUS_VERSIONS)
        .max(1);

    document.edit("metadata-log", |log: &mut Vec<RawObject>| {
        if !base.is_staged() {
            let written_ms = base.metadata().last_updated_ms.unwrap_or(now_ms);
            let entry = RawObject::default()
                .with("timestamp-ms", written_ms)
                .with("metadata-file", &base.pointer.location);
            log.push(entry);
        }
        log.drain(..log.len().saturating_sub(max_entries));
        Ok(())
    })
}

fn add_snapshot(document: &mut RawObject, snapshot: &RawObject) -> Result<()> {
    if let Some(sequence_number) = snapshot.get::<i64>("sequence-number")? {
        document.set("last-sequence-number", sequence_number);
    }

    let first_row_id = snapshot.get::<i64>("first-row-id")?;
    let added_rows = snapshot.get::<i64>("added-rows")?;
    if let Some(first_row_id) = first_row_id
        && let Some(added_rows) = added_rows
    {
        document.set("next-row-id", first_row_id + added_rows);
    }
    document.push("snapshots", snapshot.clone())
}

fn set_current_snapshot(document: &mut RawObject, id: SnapshotId, timestamp_ms: i64) -> Result<()> {
    document.set("current-snapshot-id", id);
    let log_entry = RawObject::default()
        .with("timestamp-ms", timestamp_ms)
        .with("snapshot-id", id);
    document.push("snapshot-log", log_entry)
}

fn set_ref(
    document: &mut RawObject,
    metadata: &TableMetadata,
    name: &str,
    reference: &RawObject,
) -> Result<()> {
    edit_members(document, "refs", |refs| {
        // In an older table, main is only implied by the current snapshot.
        if let Some(current_id) = metadata.current_snapshot_id
            && !refs.has(MAIN_BRANCH)
        {
            let main = RawObject::default()
                .with("snapshot-id", current_id)
                .with("type", "branch");
            refs.set(MAIN_BRANCH, main);
        }
        refs.set(name, reference);
    })
}

fn set_schema(
    document: &mut RawObject,
    base: &BaseVersion,
    schema: &RawObject,
    last_column_id: i32,
) -> Result<()> {
    let metadata = base.metadata();
    // Version 1 may have only `schema`, which the list must then start with.
    if !has_items(document, "schemas")? {
        let current = base.raw_schema()?;
        document.push(
            "schemas",
            current.with("schema-id", metadata.current_schema_id),
        )?;
    }
    if metadata.format_version == 1 || document.has("schema") {
        document.set("schema", schema);
    }

    document.set("current-schema-id", schema.get::<i32>("schema-id")?);
    document.set("last-column-id", last_column_id);
    document.push("schemas", schema.clone())
}

fn set_spec(document: &mut RawObject, base: &BaseVersion, spec: &PartitionSpec) -> Result<()> {
    let metadata = base.metadata();
    // Version 1 may have only `partition-spec`, which the list must then start with.
    if !has_items(document, "partition-specs")? {
        document.push("partition-specs", convert_json(&spec_json(base.spec()?))?)?;
    }
    if metadata.format_version == 1 || document.has("partition-spec") {
        document.set("partition-spec", &spec_json(spec)["fields"]);
    }
    if metadata.partition_spec(spec.spec_id).is_none() {
        document.push("partition-specs", convert_json(&spec_json(spec))?)?;
    }

    let field_ids = spec.fields.iter().map(|field| field.field_id);
    let last_partition_id = field_ids.fold(base.last_partition_id()?, i32::max);
    document.set("last-partition-id", last_partition_id);
    document.set("default-spec-id", spec.spec_id);
    Ok(())
}

fn remove_snapshots(
    document: &mut RawObject,
    metadata: &TableMetadata,
    ids: &[SnapshotId],
) -> Result<()> {
    let removed_ids: HashSet<_> = ids.iter().collect();
    let snapshot_id = |entry: &RawObject| entry.get::<SnapshotId>("snapshot-id").ok().flatten();
    for key in ["snapshots", "statistics", "partition-statistics"] {
        if let Some(mut entries) = document.get::<Vec<RawObject>>(key)? {
            entries.retain(|entry| snapshot_id(entry).is_none_or(|id| !removed_ids.contains(&id)));
            document.set(key, entries);
        }
    }

    // With a gap in the log, a query by time would get a snapshot that was not current then.
    let is_gap = |entry: &RawObject| match snapshot_id(entry) {
        Some(id) => removed_ids.contains(&id) || metadata.snapshot(id).is_none(),
        None => true,
    };
    document.edit("snapshot-log", |log: &mut Vec<RawObject>| {
        if let Some(last_gap) = log.iter().rposition(is_gap) {
            log.drain(..last_gap + 1);
        }
        Ok(())
    })
}

fn has_items(document: &RawObject, key: &str) -> Result<bool> {
    let items = document.get::<Vec<RawObject>>(key)?;
    Ok(items.is_some_and(|items| !items.is_empty()))
}

fn edit_members(
    document: &mut RawObject,
    key: &str,
    change: impl FnOnce(&mut RawObject),
) -> Result<()> {
    document.edit(key, |members| {
        change(members);
        Ok(())
    })
}
