//! A new snapshot on `main`.

use std::collections::{BTreeMap, HashSet};

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_maintenance::drop_partitions::FilteredManifest;
use icesonde_spec::manifest::{EntryStatus, FileContent};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::schema_json::spec_json;
use icesonde_spec::writing::{
    EncodedEntry, EntryOrigin, ManifestWriter, NewSnapshot, UuidSigns, complete, without_entries,
    write_manifest_list,
};
use icesonde_table::live_files::EntryId;
use uuid::Uuid;

use crate::base::{BaseVersion, metadata_folder};
use crate::errors::file_format_error;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::snapshot_summary::summary;
use crate::snapshot_update::{SnapshotOperation, SnapshotUpdate};
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

const ENTRIES_PER_MANIFEST: usize = 8000;

/// One that only removes whole files.
pub(crate) async fn produce_delete_snapshot(
    env: &WriteEnv,
    base: &BaseVersion,
    manifests: &[FilteredManifest],
    written: &UncommittedFiles,
) -> Result<Vec<MetadataUpdate>> {
    let partitions = manifests.iter().flat_map(|one| {
        one.manifest
            .partition
            .iter()
            .zip(&one.goes)
            .filter(|(_, goes)| **goes)
    });
    let update = SnapshotUpdate {
        operation: SnapshotOperation::Delete,
        ..SnapshotUpdate::new(base)
    };
    write(
        env,
        base,
        manifests,
        &update,
        HashSet::<_>::from_iter(partitions).len(),
        written,
    )
    .await
}

/// An error if the edit does not hold on `base`.
pub(crate) async fn produce_snapshot(
    env: &WriteEnv,
    base: &BaseVersion,
    update: &SnapshotUpdate,
    written: &UncommittedFiles,
) -> Result<Vec<MetadataUpdate>> {
    let head = base.version.contents(&|_| ()).await?;
    let removals = update.validate_no_conflicts(base, &head).await?;
    let manifests = Vec::from_iter(
        head.manifests()
            .zip(0..)
            .map(|((listed, manifest), place)| FilteredManifest {
                listed: listed.clone(),
                goes: (0..manifest.len() as u32)
                    .map(|entry| {
                        removals.contains(&EntryId {
                            manifest: place,
                            entry,
                        })
                    })
                    .collect(),
                manifest: manifest.clone(),
            }),
    );
    let added = update
        .added
        .iter()
        .map(|file| Ok((file.spec_id, file.partition.clone())));
    let partitions = removals
        .iter()
        .map(|place| head.partition(*place))
        .chain(added)
        .collect::<Result<HashSet<_>>>()?;
    write(env, base, &manifests, update, partitions.len(), written).await
}

/// Stores its manifests and its list. `manifests` are all of its parent's.
async fn write(
    env: &WriteEnv,
    base: &BaseVersion,
    manifests: &[FilteredManifest],
    update: &SnapshotUpdate,
    changed_partitions: usize,
    written: &UncommittedFiles,
) -> Result<Vec<MetadataUpdate>> {
    let (metadata, new) = (base.metadata(), next_snapshot(base)?);
    let own = write_added(env, base, update, &new, written)
        .await?
        .into_iter()
        .chain(update.new_manifests.iter().cloned());
    let mut rows = Vec::from_iter(own.map(|row| row.added_by(&new)));
    let replaced =
        HashSet::<_>::from_iter(update.old_manifests.iter().map(|one| &one.manifest_path));
    for FilteredManifest {
        listed,
        manifest,
        goes,
    } in manifests
        .iter()
        .filter(|one| !replaced.contains(&one.listed.manifest_path))
    {
        let row = complete(listed, manifest);
        if goes.contains(&true) {
            let (location, old) = (
                manifest_location(base),
                env.storage.read(&row.manifest_path).await?,
            );
            let (file, row) = without_entries(&old, &row, goes, &new, &location)
                .map_err(|error| file_format_error(&row.manifest_path, error))?;
            env.put_new(&location, file, written).await?;
            rows.push(row);
        } else if manifest
            .status
            .iter()
            .any(|status| *status != EntryStatus::Deleted)
        {
            rows.push(row);
        }
    }
    let list = format!(
        "{}/snap-{}-0-{}.avro",
        metadata_folder(metadata),
        new.snapshot_id,
        Uuid::new_v4()
    );
    let (file, added_rows) = write_manifest_list(metadata, &new, &rows)
        .map_err(|error| file_format_error(base.version.location(), error))?;
    env.put_new(&list, file, written).await?;
    let snapshot = RawObject::default()
        .with_optional(
            "sequence-number",
            (new.format_version > 1).then_some(new.sequence_number),
        )
        .with("snapshot-id", new.snapshot_id)
        .with_optional("parent-snapshot-id", new.parent_snapshot_id)
        .with("timestamp-ms", base.next_timestamp_ms(env))
        .with("summary", summary(manifests, update, changed_partitions))
        .with("manifest-list", list)
        .with("schema-id", metadata.current_schema_id)
        .with_optional("first-row-id", new.first_row_id)
        .with_optional("added-rows", new.first_row_id.and(Some(added_rows)));
    let id = new.snapshot_id.into();
    Ok(vec![
        MetadataUpdate::AddSnapshot { id, snapshot },
        set_branch_head(base, MAIN_BRANCH, id)?,
    ])
}

async fn write_added(
    env: &WriteEnv,
    base: &BaseVersion,
    update: &SnapshotUpdate,
    new: &NewSnapshot,
    written: &UncommittedFiles,
) -> Result<Vec<ManifestFile>> {
    let (mut piles, mut rows) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let specs = &base.metadata().partition_specs;
    let signs = BTreeMap::from_iter(
        specs
            .iter()
            .map(|spec| (spec.spec_id, UuidSigns::new(base.metadata(), spec))),
    );
    for file in &update.added {
        let signs = signs
            .get(&file.spec_id)
            .map(|signs| signs.of(&file.partition));
        piles
            .entry((file.content != FileContent::Data, file.spec_id, signs))
            .or_default()
            .push(file);
    }
    for ((are_deletes, spec_id, _), mut files) in piles {
        let writer = manifest_writer(
            base,
            spec_id,
            if are_deletes {
                ManifestContent::Deletes
            } else {
                ManifestContent::Data
            },
        )?;
        let sequence_number = update.data_sequence_number(base).filter(|_| !are_deletes);
        let provenance = EntryOrigin::Added {
            snapshot_id: new.snapshot_id,
            sequence_number,
        };
        files.sort_by_key(|file| &file.partition);
        for some in files.chunks(ENTRIES_PER_MANIFEST) {
            let entries = some.iter().map(|file| {
                writer
                    .encode(file, provenance)
                    .map_err(|error| file_format_error(&file.file_path, error))
            });
            rows.push(
                store_manifest(
                    env,
                    base,
                    &writer,
                    &entries.collect::<Result<Vec<_>>>()?,
                    written,
                )
                .await?,
            );
        }
    }
    Ok(rows)
}

pub(crate) fn manifest_writer(
    base: &BaseVersion,
    spec_id: i32,
    content: ManifestContent,
) -> Result<ManifestWriter<'_>> {
    let spec = base.spec_with_id(spec_id)?;
    let header = [
        ("schema", base.raw_schema()?.text()),
        ("partition-spec", spec_json(spec)["fields"].to_string()),
    ];
    ManifestWriter::new(base.metadata(), spec, content, header)
        .map_err(|error| file_format_error(base.version.location(), error))
}

pub(crate) async fn store_manifest(
    env: &WriteEnv,
    base: &BaseVersion,
    writer: &ManifestWriter<'_>,
    entries: &[EncodedEntry],
    written: &UncommittedFiles,
) -> Result<ManifestFile> {
    let location = manifest_location(base);
    let (file, row) = writer
        .write(entries, &location, Uuid::new_v4().into_bytes())
        .map_err(|error| file_format_error(&location, error))?;
    env.put_new(&location, file, written).await.map(|()| row)
}

fn manifest_location(base: &BaseVersion) -> String {
    format!(
        "{}/{}-m0.avro",
        metadata_folder(base.metadata()),
        Uuid::new_v4()
    )
}

fn next_snapshot(base: &BaseVersion) -> Result<NewSnapshot> {
    let metadata = base.metadata();
    let unfit = |what: &str| {
        Problem::new(Cause::Corrupt, format!("{what} is not as the spec has it"))
            .in_file(base.version.location())
    };
    let (high, low) = Uuid::new_v4().as_u64_pair();
    let parent = metadata.current_snapshot_id.map(i64::try_from).transpose();
    Ok(NewSnapshot {
        format_version: metadata.format_version,
        snapshot_id: ((high ^ low) >> 1) as i64,
        parent_snapshot_id: parent.map_err(|_| unfit("the current snapshot's id"))?,
        sequence_number: match metadata.format_version {
            1 => 0,
            _ => base
                .last_sequence_number()?
                .checked_add(1)
                .ok_or_else(|| unfit("last-sequence-number"))?,
        },
        first_row_id: match metadata.format_version {
            1 | 2 => None,
            _ => Some(
                base.document
                    .get("next-row-id")?
                    .filter(|id| *id >= 0)
                    .ok_or_else(|| unfit("next-row-id"))?,
            ),
        },
        sync: Uuid::new_v4().into_bytes(),
    })
}

/// It keeps the branch's own settings.
pub(crate) fn set_branch_head(
    base: &BaseVersion,
    name: &str,
    id: SnapshotId,
) -> Result<MetadataUpdate> {
    let old: Option<RawObject> = base
        .document
        .get::<RawObject>("refs")?
        .unwrap_or_default()
        .get(name)?;
    let reference = old
        .unwrap_or_default()
        .with("snapshot-id", id)
        .with("type", "branch");
    Ok(MetadataUpdate::SetRef {
        name: name.to_owned(),
        id,
        reference,
    })
}
