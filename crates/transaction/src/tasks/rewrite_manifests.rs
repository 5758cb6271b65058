//! Puts the same entries into fewer manifests, in the order of their partitions.

use std::collections::{BTreeMap, HashSet};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::format_problem;
use icesonde_scan::contents::{FilePartition, SnapshotContents};
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::writing::{ContentFile, EncodedEntry, EntryOrigin, ManifestWriter, UuidSigns};
use icesonde_table::live_files::EntryId;

use super::dry_run::contents_after;
use super::task::FileTaskRunner;
use crate::base::BaseVersion;
use crate::data::context::TaskContext;
use crate::data::partitioned_writer::PartitionTuple;
use crate::entries::{has_live_entry, live_entries};
use crate::errors::verification_failed;
use crate::snapshot_producer::{manifest_writer, store_manifest};
use crate::snapshot_update::{ConflictCheck, SnapshotOperation, SnapshotUpdate, StartingSnapshot};
use crate::task_report::TaskReport;

/// Rewrites some groups of a snapshot's manifests.
pub(crate) struct RewriteManifestsTask {
    pub contents: SnapshotContents,
    /// The groups that a rewrite would change.
    pub groups: Vec<ManifestGroup>,
}

/// The manifests of one spec, either of data or of deletes.
#[derive(Default)]
pub(crate) struct ManifestGroup {
    pub spec_id: i32,
    pub content: ManifestContent,
    /// The indices of the manifests in the manifest list.
    pub manifests: Vec<u32>,
    /// The size of the manifests in bytes.
    pub bytes: u64,
    /// How many live entries the manifests have.
    pub entries: u64,
    /// The entries by the [`UuidSigns`] of their partitions. Unlike ones may not share a manifest.
    subgroups: BTreeMap<Vec<[bool; 2]>, ManifestSubgroup>,
    /// Whether one of the manifests has a summary that some readers misread.
    has_mixed_signs: bool,
}

/// The entries of a group that may share a manifest.
#[derive(Default)]
struct ManifestSubgroup {
    entries: u64,
    new_manifests: u64,
}

impl ManifestGroup {
    /// How many manifests the group is rewritten into.
    pub(crate) fn new_manifest_count(&self) -> u64 {
        let subgroups = self.subgroups.values();
        subgroups.map(|subgroup| subgroup.new_manifests).sum()
    }

    /// Takes in the manifest that has this index in `contents`.
    fn add(
        &mut self,
        contents: &SnapshotContents,
        manifest_index: u32,
        manifest: &Manifest,
        signs: &UuidSigns,
    ) -> Result<()> {
        self.manifests.push(manifest_index);
        self.bytes += manifest.length;

        let mut signs_in_manifest = HashSet::new();
        for entry in live_entries(manifest) {
            let mut partition = Vec::new();
            if signs.has_uuid_fields() {
                let entry_id = EntryId {
                    manifest: manifest_index,
                    entry: entry as u32,
                };
                partition = contents.partition(entry_id)?.values;
            }
            self.entries += 1;
            self.subgroups
                .entry(signs.for_partition(&partition))
                .or_default()
                .entries += 1;
            signs_in_manifest.insert(signs.for_partition(&partition));
        }
        self.has_mixed_signs |= signs_in_manifest.len() > 1;
        Ok(())
    }

    /// Gives each subgroup as many manifests as its share of the bytes needs.
    fn plan_new_manifests(&mut self, target_size: u64) {
        for subgroup in self.subgroups.values_mut() {
            let bytes =
                u128::from(self.bytes) * u128::from(subgroup.entries) / u128::from(self.entries);
            subgroup.new_manifests = (bytes as u64)
                .div_ceil(target_size)
                .clamp(1, subgroup.entries);
        }
    }

    /// Whether a rewrite would do more than replace each manifest with one like it.
    fn would_change(&self) -> bool {
        self.has_mixed_signs
            || self.manifests.len() > self.subgroups.len()
            || self.new_manifest_count() > self.subgroups.len() as u64
    }
}

impl RewriteManifestsTask {
    /// Groups a snapshot's manifests, for new ones of at most about `target_size` bytes.
    pub(crate) fn new(
        base: &BaseVersion,
        contents: SnapshotContents,
        target_size: u64,
    ) -> Result<Self> {
        let mut groups = BTreeMap::<_, ManifestGroup>::new();
        for ((listed, manifest), manifest_index) in contents.manifests().zip(0..) {
            if !has_live_entry(manifest) {
                continue;
            }
            let spec_id = listed.partition_spec_id.or(manifest.partition_spec_id);
            let spec_id = spec_id.unwrap_or(0);
            let signs = UuidSigns::new(base.metadata(), base.spec_with_id(spec_id)?);
            let group = groups
                .entry((spec_id, listed.content as u8))
                .or_insert_with(|| ManifestGroup {
                    spec_id,
                    content: listed.content,
                    ..ManifestGroup::default()
                });
            group.add(&contents, manifest_index, manifest, &signs)?;
        }

        for group in groups.values_mut() {
            group.plan_new_manifests(target_size);
        }
        let groups = groups.into_values().filter(ManifestGroup::would_change);
        Ok(Self {
            contents,
            groups: groups.collect(),
        })
    }

    /// How many manifests the table has afterwards. Any commit drops one that has no live entry.
    pub(crate) fn predict_manifest_count(&self) -> u64 {
        let manifests = self.contents.manifests().map(|(_, manifest)| manifest);
        let mut count = manifests
            .filter(|manifest| has_live_entry(manifest))
            .count() as u64;
        for group in &self.groups {
            count = count - group.manifests.len() as u64 + group.new_manifest_count();
        }
        count
    }

    /// Reads one manifest whole, and encodes its live entries as existing ones.
    async fn encode_live_entries(
        &self,
        context: &TaskContext<'_>,
        writer: &ManifestWriter<'_>,
        manifest_index: u32,
    ) -> Result<Vec<EncodedEntry>> {
        let Some((listed, manifest)) = self.contents.manifests().nth(manifest_index as usize)
        else {
            return Ok(Vec::new());
        };
        let path = &listed.manifest_path;
        let entries = ManifestEntry::read_all(&context.env.storage.read(path).await?)
            .map_err(|error| format_problem(path, error))?;

        let mut encoded = Vec::new();
        for (entry, details) in entries.into_iter().take(manifest.len()).enumerate() {
            if manifest.status[entry] == EntryStatus::Deleted {
                continue;
            }
            let id = EntryId {
                manifest: manifest_index,
                entry: entry as u32,
            };
            let file = self.existing_file(listed, manifest, id, details)?;
            let origin = self.existing_origin(listed, manifest, id)?;
            let encoded_entry = writer
                .encode(&file, origin)
                .map_err(|error| format_problem(path, error))?;
            encoded.push(encoded_entry);
        }

        context.meter.advance(encoded.len()).await?;
        Ok(encoded)
    }

    /// Describes an entry's file, with all that it inherits from its old manifest written out.
    fn existing_file(
        &self,
        listed: &ManifestFile,
        manifest: &Manifest,
        id: EntryId,
        mut details: ManifestEntry,
    ) -> Result<ContentFile> {
        let entry = id.entry as usize;
        let live = self.contents.file(id);
        let FilePartition {
            spec_id,
            values: partition,
        } = self.contents.partition(id)?;

        let may_inherit =
            manifest.status[entry] == EntryStatus::Added || listed.sequence_number == 0;
        if may_inherit && details.file_sequence_number.is_none() {
            details.file_sequence_number = Some(listed.sequence_number);
        }
        details.first_row_id = match live.content {
            FileContent::Data => live.first_row_id,
            _ => None,
        };

        Ok(ContentFile {
            content: live.content,
            file_path: live.path.to_owned(),
            file_format: live.format,
            spec_id,
            partition,
            record_count: live.record_count,
            file_size_in_bytes: manifest.file_size_in_bytes[entry],
            details,
        })
    }

    /// The snapshot id and the data sequence number that an entry keeps in its new manifest.
    fn existing_origin(
        &self,
        listed: &ManifestFile,
        manifest: &Manifest,
        id: EntryId,
    ) -> Result<EntryOrigin> {
        let lacks = |what: &str| {
            let detail = format!("a manifest entry has no {what}, and cannot inherit one");
            Problem::new(Cause::Corrupt, detail).in_file(&listed.manifest_path)
        };
        let snapshot_id = manifest
            .snapshot_id(id.entry as usize)
            .and_then(|snapshot_id| snapshot_id.try_into().ok());
        let sequence_number = self.contents.file(id).sequence_number;
        Ok(EntryOrigin::Existing {
            snapshot_id: snapshot_id.ok_or_else(|| lacks("snapshot id"))?,
            sequence_number: sequence_number.ok_or_else(|| lacks("sequence number"))?,
        })
    }

    /// Stores a group's new manifests.
    async fn rewrite_group(
        &self,
        context: &TaskContext<'_>,
        group: &ManifestGroup,
    ) -> Result<Vec<ManifestFile>> {
        let TaskContext { env, base, .. } = context;
        let writer = manifest_writer(base, group.spec_id, group.content)?;
        let mut entries: Vec<_> = stream::iter(&group.manifests)
            .map(|manifest_index| self.encode_live_entries(context, &writer, *manifest_index))
            .buffered(CONCURRENT_REQUESTS)
            .try_concat()
            .await?;

        let signs = UuidSigns::new(base.metadata(), base.spec_with_id(group.spec_id)?);
        let signs_of = |entry: &EncodedEntry| signs.for_partition(&entry.partition);
        entries.sort_by(|left, right| {
            (signs_of(left), &left.partition).cmp(&(signs_of(right), &right.partition))
        });
        let entries_by_signs = entries.chunk_by(|left, right| signs_of(left) == signs_of(right));

        let mut manifests = Vec::new();
        for (entries, subgroup) in entries_by_signs.zip(group.subgroups.values()) {
            let entries_per_manifest = entries.len().div_ceil(subgroup.new_manifests as usize);
            for chunk in entries.chunks(entries_per_manifest) {
                manifests.push(store_manifest(env, base, &writer, chunk, context.written).await?);
                context.meter.advance(chunk.len()).await?;
            }
        }
        Ok(manifests)
    }

    /// The manifests that are replaced, in the order of the manifest list.
    fn old_manifests(&self) -> Vec<ManifestFile> {
        let indices: HashSet<_> = self
            .groups
            .iter()
            .flat_map(|group| &group.manifests)
            .collect();
        let mut old_manifests = Vec::new();
        for ((listed, _), manifest_index) in self.contents.manifests().zip(0..) {
            if indices.contains(&manifest_index) {
                old_manifests.push(listed.clone());
            }
        }
        old_manifests
    }
}

#[async_trait(?Send)]
impl FileTaskRunner for RewriteManifestsTask {
    fn estimated_rows(&self) -> u64 {
        2 * self.groups.iter().map(|group| group.entries).sum::<u64>()
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let before = &self.contents;
        let mut update = SnapshotUpdate {
            operation: SnapshotOperation::Replace,
            start: Some(StartingSnapshot {
                contents: before.clone(),
                check: ConflictCheck::Files { moves_rows: false },
            }),
            old_manifests: self.old_manifests(),
            ..SnapshotUpdate::new(context.base)
        };
        for group in &self.groups {
            let new_manifests = self.rewrite_group(context, group).await?;
            update.new_manifests.extend(new_manifests);
        }

        let after = contents_after(context, &update).await?;
        if comparable_files(before)? != comparable_files(&after)? {
            return Err(verification_failed(
                "the new manifests list different files than the old manifests".to_owned(),
            ));
        }

        update.report = Some(TaskReport::RewroteManifests {
            before: before.manifests().count() as u64,
            predicted: self.predict_manifest_count(),
            after: after.manifests().count() as u64,
        });
        Ok(update)
    }
}

/// All that an entry says of its file which decides a snapshot's rows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ComparableFile {
    path: String,
    offset: Option<u64>,
    rows: Option<u64>,
    sequence_number: Option<i64>,
    spec_id: i32,
    partition: PartitionTuple,
}

/// A snapshot's data and delete files, sorted.
fn comparable_files(contents: &SnapshotContents) -> Result<Vec<ComparableFile>> {
    let mut files = Vec::new();
    for id in contents.data_files().iter().chain(contents.delete_files()) {
        let file = contents.file(*id);
        let FilePartition {
            spec_id,
            values: partition,
        } = contents.partition(*id)?;
        files.push(ComparableFile {
            path: file.path.to_owned(),
            offset: file.content_offset,
            rows: file.record_count,
            sequence_number: file.sequence_number,
            spec_id,
            partition,
        });
    }
    files.sort_unstable();
    Ok(files)
}
