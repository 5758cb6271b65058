//! Produces a new snapshot on `main`: its manifests, its manifest list and its metadata updates.
//!
//! This runs again at each attempt to commit, as the snapshot's parent may have changed.

use std::collections::{BTreeMap, HashSet};

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_maintenance::drop_partitions::FilteredManifest;
use icesonde_reader::format_problem;
use icesonde_scan::contents::{FilePartition, SnapshotContents};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::manifest_edit::EntryEdit;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::metadata::{MAIN_BRANCH, TableMetadata};
use icesonde_spec::schema_json::spec_json;
use icesonde_spec::writing::{
    ContentFile, EncodedEntry, EntryOrigin, ManifestWriter, NewSnapshot, UuidSigns,
    WrittenManifest, complete_manifest_file, filter_manifest, write_manifest_list,
};
use icesonde_table::live_files::EntryId;
use uuid::Uuid;

use crate::base::{BaseVersion, metadata_folder};
use crate::edited_manifest::{EditedManifest, EditedSnapshot};
use crate::entries::live_entries;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::snapshot_summary::snapshot_summary;
use crate::snapshot_update::{SnapshotOperation, SnapshotUpdate};
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

const ENTRIES_PER_MANIFEST: usize = 8000;

/// What the files of one new manifest must have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NewManifestKey {
    has_deletes: bool,
    spec_id: i32,
    /// The [`UuidSigns`] of their partitions, or `None` if the table lacks the spec.
    uuid_signs: Option<Vec<[bool; 2]>>,
}

/// Produces a snapshot that only removes whole files. `manifests` are all those of its parent.
pub(crate) async fn produce_delete_snapshot(
    env: &WriteEnv,
    base: &BaseVersion,
    manifests: &[FilteredManifest],
    written: &UncommittedFiles,
) -> Result<Vec<MetadataUpdate>> {
    let snapshot = EditedSnapshot {
        manifests: manifests.iter().map(EditedManifest::from).collect(),
        dropped: Vec::new(),
        operation: SnapshotOperation::Delete,
    };
    produce_edited_snapshot(env, base, &snapshot, written).await
}

/// Produces a snapshot that adds no file, and only edits or leaves out its parent's manifests.
pub(crate) async fn produce_edited_snapshot(
    env: &WriteEnv,
    base: &BaseVersion,
    snapshot: &EditedSnapshot,
    written: &UncommittedFiles,
) -> Result<Vec<MetadataUpdate>> {
    let mut changed_partitions = HashSet::new();
    for edited in &snapshot.manifests {
        for (partition, edit) in edited.manifest.partition.iter().zip(&edited.edits) {
            if *edit != EntryEdit::Keep {
                changed_partitions.insert(partition);
            }
        }
    }

    let update = SnapshotUpdate {
        operation: snapshot.operation,
        ..SnapshotUpdate::new(base)
    };
    let manifests = &snapshot.manifests;
    let summary = snapshot_summary(
        manifests,
        &snapshot.dropped,
        &update,
        changed_partitions.len(),
    );
    write_snapshot(env, base, manifests, &update, summary, written).await
}

/// Produces the snapshot that applies `update` to `base`. An error may be a conflict with it.
pub(crate) async fn produce_snapshot(
    env: &WriteEnv,
    base: &BaseVersion,
    update: &SnapshotUpdate,
    written: &UncommittedFiles,
) -> Result<Vec<MetadataUpdate>> {
    let parent = base.version.read_contents(&|_| ()).await?;
    let removed = update.validate_no_conflicts(base, &parent).await?;
    let manifests = filter_manifests(&parent, &removed);

    let mut changed_partitions = HashSet::new();
    for file in &removed {
        changed_partitions.insert(parent.partition(*file)?);
    }
    for file in &update.added {
        changed_partitions.insert(FilePartition {
            spec_id: file.spec_id,
            values: file.partition.clone(),
        });
    }

    let summary = snapshot_summary(&manifests, &[], update, changed_partitions.len());
    write_snapshot(env, base, &manifests, update, summary, written).await
}

/// Marks the `removed` entries in each of a snapshot's manifests.
fn filter_manifests(
    contents: &SnapshotContents,
    removed: &HashSet<EntryId>,
) -> Vec<EditedManifest> {
    let mut filtered = Vec::new();
    for ((listed, manifest), manifest_index) in contents.manifests().zip(0..) {
        let edit = |entry| {
            let entry_id = EntryId {
                manifest: manifest_index,
                entry,
            };
            if removed.contains(&entry_id) {
                EntryEdit::Delete
            } else {
                EntryEdit::Keep
            }
        };
        filtered.push(EditedManifest {
            listed: listed.clone(),
            manifest: manifest.clone(),
            edits: (0..manifest.len() as u32).map(edit).collect(),
        });
    }
    filtered
}

/// Stores the snapshot's manifests and its list, and gives the updates that make it current.
async fn write_snapshot(
    env: &WriteEnv,
    base: &BaseVersion,
    parent_manifests: &[EditedManifest],
    update: &SnapshotUpdate,
    summary: BTreeMap<String, String>,
    written: &UncommittedFiles,
) -> Result<Vec<MetadataUpdate>> {
    let metadata = base.metadata();
    let snapshot = next_snapshot(base)?;

    let mut manifests: Vec<_> = write_added_manifests(env, base, update, &snapshot, written)
        .await?
        .into_iter()
        .chain(update.new_manifests.iter().cloned())
        .map(|manifest| manifest.added_by(&snapshot))
        .collect();
    let replaced_paths: HashSet<_> = update
        .old_manifests
        .iter()
        .map(|manifest| &manifest.manifest_path)
        .collect();
    for edited in parent_manifests {
        if replaced_paths.contains(&edited.listed.manifest_path) {
            continue;
        }
        if let Some(manifest) = carry_over_manifest(env, base, edited, &snapshot, written).await? {
            manifests.push(manifest);
        }
    }

    let list_location = format!(
        "{}/snap-{}-0-{}.avro",
        metadata_folder(metadata),
        snapshot.snapshot_id,
        Uuid::new_v4()
    );
    let list = write_manifest_list(metadata, &snapshot, &manifests)
        .map_err(|error| format_problem(base.version.location(), error))?;
    env.put_new(&list_location, list.bytes, written).await?;

    let added_rows = list.assigned_row_ids;
    let sequence_number = (snapshot.format_version > 1).then_some(snapshot.sequence_number);
    let json = RawObject::default()
        .with_optional("sequence-number", sequence_number)
        .with("snapshot-id", snapshot.snapshot_id)
        .with_optional("parent-snapshot-id", snapshot.parent_snapshot_id)
        .with("timestamp-ms", base.next_timestamp_ms(env))
        .with("summary", summary)
        .with("manifest-list", list_location)
        .with("schema-id", metadata.current_schema_id)
        .with_optional("first-row-id", snapshot.first_row_id)
        .with_optional("added-rows", snapshot.first_row_id.and(Some(added_rows)));
    let id = snapshot.snapshot_id.into();
    Ok(vec![
        MetadataUpdate::AddSnapshot { id, snapshot: json },
        set_branch_head(base, MAIN_BRANCH, id)?,
    ])
}

/// Gives the manifest that the new snapshot lists for one of its parent's.
///
/// A manifest whose entries change is written again. One that would have no entry gives `None`.
async fn carry_over_manifest(
    env: &WriteEnv,
    base: &BaseVersion,
    edited: &EditedManifest,
    snapshot: &NewSnapshot,
    written: &UncommittedFiles,
) -> Result<Option<ManifestFile>> {
    if live_entries(&edited.manifest).all(|entry| edited.edits[entry] == EntryEdit::Omit) {
        return Ok(None);
    }
    let listed = complete_manifest_file(&edited.listed, &edited.manifest);
    if edited.edits.iter().all(|edit| *edit == EntryEdit::Keep) {
        return Ok(Some(listed));
    }

    let location = new_manifest_location(base);
    let old_file = env.storage.read(&listed.manifest_path).await?;
    let WrittenManifest {
        bytes: new_file,
        row: rewritten,
    } = filter_manifest(&old_file, &listed, &edited.edits, snapshot, &location)
        .map_err(|error| format_problem(&listed.manifest_path, error))?;
    env.put_new(&location, new_file, written).await?;
    Ok(Some(rewritten))
}

/// Stores the manifests of the files that the update adds, each in the order of its partitions.
async fn write_added_manifests(
    env: &WriteEnv,
    base: &BaseVersion,
    update: &SnapshotUpdate,
    snapshot: &NewSnapshot,
    written: &UncommittedFiles,
) -> Result<Vec<ManifestFile>> {
    let mut manifests = Vec::new();
    for (key, mut files) in group_by_manifest(base.metadata(), &update.added) {
        let content = if key.has_deletes {
            ManifestContent::Deletes
        } else {
            ManifestContent::Data
        };
        let writer = manifest_writer(base, key.spec_id, content)?;
        let sequence_number = if key.has_deletes {
            None
        } else {
            update.data_sequence_number(base)
        };
        let origin = EntryOrigin::Added {
            snapshot_id: snapshot.snapshot_id,
            sequence_number,
        };

        files.sort_by_key(|file| &file.partition);
        for chunk in files.chunks(ENTRIES_PER_MANIFEST) {
            let mut entries = Vec::new();
            for file in chunk {
                let entry = writer
                    .encode(file, origin)
                    .map_err(|error| format_problem(&file.file_path, error))?;
                entries.push(entry);
            }
            manifests.push(store_manifest(env, base, &writer, &entries, written).await?);
        }
    }
    Ok(manifests)
}

fn group_by_manifest<'a>(
    metadata: &TableMetadata,
    files: &'a [ContentFile],
) -> BTreeMap<NewManifestKey, Vec<&'a ContentFile>> {
    let signs_by_spec: BTreeMap<_, _> = metadata
        .partition_specs
        .iter()
        .map(|spec| (spec.spec_id, UuidSigns::new(metadata, spec)))
        .collect();

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        let signs = signs_by_spec.get(&file.spec_id);
        let key = NewManifestKey {
            has_deletes: file.content != FileContent::Data,
            spec_id: file.spec_id,
            uuid_signs: signs.map(|signs| signs.for_partition(&file.partition)),
        };
        groups.entry(key).or_default().push(file);
    }
    groups
}

/// Makes a writer for manifests of one partition spec, whose header has the current schema.
pub(crate) fn manifest_writer(
    base: &BaseVersion,
    spec_id: i32,
    content: ManifestContent,
) -> Result<ManifestWriter<'_>> {
    let spec = base.spec_with_id(spec_id)?;
    let schema_json = base.raw_schema()?.text();
    let fields_json = spec_json(spec)["fields"].to_string();
    ManifestWriter::new(base.metadata(), spec, content, schema_json, fields_json)
        .map_err(|error| format_problem(base.version.location(), error))
}

/// Stores one manifest of these entries, and gives its row for a manifest list.
pub(crate) async fn store_manifest(
    env: &WriteEnv,
    base: &BaseVersion,
    writer: &ManifestWriter<'_>,
    entries: &[EncodedEntry],
    written: &UncommittedFiles,
) -> Result<ManifestFile> {
    let location = new_manifest_location(base);
    let sync_marker = Uuid::new_v4().into_bytes();
    let manifest = writer
        .write(entries, &location, sync_marker)
        .map_err(|error| format_problem(&location, error))?;
    env.put_new(&location, manifest.bytes, written).await?;
    Ok(manifest.row)
}

fn new_manifest_location(base: &BaseVersion) -> String {
    let folder = metadata_folder(base.metadata());
    format!("{folder}/{}-m0.avro", Uuid::new_v4())
}

/// Chooses the id, the sequence number and the first row id of the snapshot that follows `base`.
fn next_snapshot(base: &BaseVersion) -> Result<NewSnapshot> {
    let metadata = base.metadata();
    let malformed = |what: &str| {
        Problem::new(
            Cause::Corrupt,
            format!("{what} does not follow the Iceberg spec"),
        )
        .in_file(base.version.location())
    };

    let (high_bits, low_bits) = Uuid::new_v4().as_u64_pair();
    let snapshot_id = ((high_bits ^ low_bits) >> 1) as i64;
    let parent_snapshot_id = metadata
        .current_snapshot_id
        .map(i64::try_from)
        .transpose()
        .map_err(|_| malformed("the current snapshot's id"))?;
    let sequence_number = match metadata.format_version {
        1 => 0,
        _ => base
            .last_sequence_number()?
            .checked_add(1)
            .ok_or_else(|| malformed("last-sequence-number"))?,
    };
    let first_row_id = match metadata.format_version {
        1 | 2 => None,
        _ => match base.document.get("next-row-id")? {
            Some(next_row_id) if next_row_id >= 0 => Some(next_row_id),
            _ => return Err(malformed("next-row-id")),
        },
    };

    Ok(NewSnapshot {
        format_version: metadata.format_version,
        snapshot_id,
        parent_snapshot_id,
        sequence_number,
        first_row_id,
        sync: Uuid::new_v4().into_bytes(),
    })
}

/// The update that points a branch at a snapshot. The branch keeps its retention settings.
pub(crate) fn set_branch_head(
    base: &BaseVersion,
    name: &str,
    id: SnapshotId,
) -> Result<MetadataUpdate> {
    let refs: RawObject = base.document.get("refs")?.unwrap_or_default();
    let branch: RawObject = refs.get(name)?.unwrap_or_default();
    Ok(MetadataUpdate::SetRef {
        name: name.to_owned(),
        id,
        reference: branch.with("snapshot-id", id).with("type", "branch"),
    })
}
