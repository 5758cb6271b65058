//! The next metadata file, for a catalog that holds only a pointer.

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use icesonde_core::{Cause, Problem, Result, SnapshotId, file_name};
use icesonde_spec::metadata::{MAIN_BRANCH, TableMetadata};
use icesonde_spec::schema_json::spec_json;
use uuid::Uuid;

use crate::base::{BaseVersion, metadata_folder};
use crate::errors::file_format_error;
use crate::metadata_update::{MetadataUpdate, are_applied};
use crate::raw_object::{RawObject, convert};
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

const USUAL_PREVIOUS_VERSIONS: usize = 100;

/// Stores the version that follows `base`, and gives its location.
pub(crate) async fn write_next(
    env: &WriteEnv,
    base: &BaseVersion,
    updates: &[MetadataUpdate],
    written: &UncommittedFiles,
) -> Result<String> {
    let document = next(base, updates, base.next_timestamp_ms(env))
        .map_err(|problem| problem.or_in_file(base.version.location()))?;
    let name = file_name(&base.pointer.location).trim_start_matches('v');
    let number = name
        .split(['.', '-'])
        .next()
        .and_then(|digits| digits.parse::<u32>().ok());
    write(
        env,
        &document,
        number.map_or(0, |number| u64::from(number) + 1),
        updates,
        written,
    )
    .await
}

/// It is read back first, so a file that lacks the `updates` is never stored.
pub(crate) async fn write(
    env: &WriteEnv,
    document: &RawObject,
    number: u64,
    updates: &[MetadataUpdate],
    written: &UncommittedFiles,
) -> Result<String> {
    let mut file = document.text().into_bytes();
    let metadata =
        TableMetadata::read(&file).map_err(|error| file_format_error("the new metadata", error))?;
    if !are_applied(updates, &metadata) {
        return Err(Problem::new(
            Cause::Unsupported,
            "the change does not show in the new metadata",
        )
        .remedy("Make it with an engine."));
    }
    let is_gzip = metadata
        .properties
        .get("write.metadata.compression-codec")
        .is_some_and(|codec| codec.eq_ignore_ascii_case("gzip"));
    if is_gzip {
        let plain = std::mem::take(&mut file);
        let packed = GzEncoder::new(&plain[..], Compression::default()).read_to_end(&mut file);
        packed.map_err(|_| {
            Problem::new(Cause::TooLarge, "the new metadata does not fit in memory")
        })?;
    }
    let (folder, codec) = (metadata_folder(&metadata), if is_gzip { ".gz" } else { "" });
    let location = format!(
        "{folder}/{number:05}-{}{codec}.metadata.json",
        Uuid::new_v4()
    );
    env.put_new(&location, file, written)
        .await
        .map(|()| location)
}

pub(crate) fn next(
    base: &BaseVersion,
    updates: &[MetadataUpdate],
    now_ms: i64,
) -> Result<RawObject> {
    let mut document = RawObject::clone(&base.document);
    for update in updates {
        // A new snapshot and its entry in the log have one time.
        let born_ms = |id: SnapshotId| {
            updates.iter().find_map(|update| match update {
                MetadataUpdate::AddSnapshot { id: own, snapshot } if *own == id => {
                    snapshot.get("timestamp-ms").ok().flatten()
                }
                _ => None,
            })
        };
        apply(&mut document, base, update, |id| {
            born_ms(id).unwrap_or(now_ms)
        })?;
    }
    let properties: RawObject = document.get("properties")?.unwrap_or_default();
    let most = properties
        .get::<String>("write.metadata.previous-versions-max")
        .ok()
        .flatten();
    let most = most
        .and_then(|text| text.trim().parse().ok())
        .unwrap_or(USUAL_PREVIOUS_VERSIONS)
        .max(1);
    document.edit("metadata-log", |log: &mut Vec<RawObject>| {
        let written_ms = base.metadata().last_updated_ms.unwrap_or(now_ms);
        let entry = RawObject::default()
            .with("timestamp-ms", written_ms)
            .with("metadata-file", &base.pointer.location);
        log.extend((!base.is_staged()).then_some(entry));
        log.drain(..log.len().saturating_sub(most));
        Ok(())
    })?;
    Ok(document.with("last-updated-ms", now_ms))
}

fn apply(
    document: &mut RawObject,
    base: &BaseVersion,
    update: &MetadataUpdate,
    current_from_ms: impl Fn(SnapshotId) -> i64,
) -> Result<()> {
    let metadata = base.metadata();
    match update {
        MetadataUpdate::AddSnapshot { snapshot, .. } => {
            if let Some(number) = snapshot.get::<i64>("sequence-number")? {
                document.set("last-sequence-number", number);
            }
            if let Some((first, added)) = snapshot
                .get::<i64>("first-row-id")?
                .zip(snapshot.get::<i64>("added-rows")?)
            {
                document.set("next-row-id", first + added);
            }
            document.push("snapshots", snapshot.clone())
        }
        MetadataUpdate::SetRef {
            name,
            id,
            reference,
        } => {
            if name == MAIN_BRANCH {
                document.set("current-snapshot-id", id);
                document.push(
                    "snapshot-log",
                    RawObject::default()
                        .with("timestamp-ms", current_from_ms(*id))
                        .with("snapshot-id", id),
                )?;
            }
            edit_members(document, "refs", |refs| {
                if let Some(current) = metadata
                    .current_snapshot_id
                    .filter(|_| !refs.has(MAIN_BRANCH))
                {
                    refs.set(
                        MAIN_BRANCH,
                        RawObject::default()
                            .with("snapshot-id", current)
                            .with("type", "branch"),
                    );
                }
                refs.set(name, reference);
            })
        }
        MetadataUpdate::RemoveRef(name) => edit_members(document, "refs", |refs| refs.remove(name)),
        MetadataUpdate::RemoveSnapshots(ids) => remove_snapshots(document, metadata, ids),
        MetadataUpdate::SetProperties(all) => edit_members(document, "properties", |properties| {
            all.iter()
                .for_each(|(name, value)| properties.set(name, value))
        }),
        MetadataUpdate::RemoveProperties(names) => {
            edit_members(document, "properties", |properties| {
                names.iter().for_each(|name| properties.remove(name))
            })
        }
        MetadataUpdate::SetSchema {
            schema,
            last_column_id,
        } => {
            if !has_items(document, "schemas")? {
                document.push(
                    "schemas",
                    base.raw_schema()?
                        .with("schema-id", metadata.current_schema_id),
                )?;
            }
            if metadata.format_version == 1 || document.has("schema") {
                document.set("schema", schema);
            }
            document.set("current-schema-id", schema.get::<i32>("schema-id")?);
            document.set("last-column-id", last_column_id);
            document.push("schemas", schema.clone())
        }
        MetadataUpdate::SetSpec(spec) => {
            if !has_items(document, "partition-specs")? {
                document.push("partition-specs", convert(&spec_json(base.spec()?))?)?;
            }
            if metadata.format_version == 1 || document.has("partition-spec") {
                document.set("partition-spec", &spec_json(spec)["fields"]);
            }
            if metadata.partition_spec(spec.spec_id).is_none() {
                document.push("partition-specs", convert(&spec_json(spec))?)?;
            }
            let last_id = spec
                .fields
                .iter()
                .map(|field| field.field_id)
                .fold(base.last_partition_id()?, i32::max);
            document.set("last-partition-id", last_id);
            document.set("default-spec-id", spec.spec_id);
            Ok(())
        }
    }
}

fn has_items(document: &RawObject, key: &str) -> Result<bool> {
    Ok(document
        .get::<Vec<RawObject>>(key)?
        .is_some_and(|all| !all.is_empty()))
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

fn remove_snapshots(
    document: &mut RawObject,
    metadata: &TableMetadata,
    ids: &[SnapshotId],
) -> Result<()> {
    let gone: std::collections::HashSet<_> = ids.iter().collect();
    let id_of = |one: &RawObject| one.get::<SnapshotId>("snapshot-id").ok().flatten();
    let goes = |one: &RawObject| id_of(one).is_some_and(|id| gone.contains(&id));
    for key in ["snapshots", "statistics", "partition-statistics"] {
        if let Some(mut all) = document.get::<Vec<RawObject>>(key)? {
            all.retain(|one| !goes(one));
            document.set(key, all);
        }
    }
    // With a gap in the log, a query by time would get a snapshot that was not current then.
    document.edit("snapshot-log", |log: &mut Vec<RawObject>| {
        let is_gap = |one: &RawObject| {
            goes(one) || id_of(one).is_none_or(|id| metadata.snapshot(id).is_none())
        };
        log.drain(..log.iter().rposition(is_gap).map_or(0, |last| last + 1));
        Ok(())
    })
}
