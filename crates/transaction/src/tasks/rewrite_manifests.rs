//! Puts the same entries into fewer manifests, in the order of their partitions.

use std::collections::{BTreeMap, HashSet};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::AT_ONCE;
use icesonde_core::{Cause, Problem, Result};
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::writing::{ContentFile, EncodedEntry, EntryOrigin, ManifestWriter, UuidSigns};
use icesonde_table::live_files::EntryId;

use super::dry_run::dry_run_commit;
use super::task::FileTaskRunner;
use crate::base::BaseVersion;
use crate::data::context::TaskContext;
use crate::errors::{file_format_error, verification_failed};
use crate::snapshot_producer::{manifest_writer, store_manifest};
use crate::snapshot_update::{ConflictCheck, SnapshotOperation, SnapshotUpdate};
use crate::task_report::TaskReport;

pub struct RewriteManifestsTask {
    pub contents: SnapshotContents,
    pub piles: Vec<ManifestGroup>,
}

/// The manifests of one spec, of data or of deletes.
#[derive(Default)]
pub struct ManifestGroup {
    pub spec_id: i32,
    pub content: ManifestContent,
    /// Their places in the list.
    pub manifests: Vec<u32>,
    pub bytes: u64,
    pub entries: u64,
    /// How many entries have each [`UuidSigns`], and how many manifests they go into.
    groups: BTreeMap<PartitionUuidSigns, (u64, u64)>,
    /// Whether one of its manifests has a summary that some readers misread.
    has_mixed_signs: bool,
}

type PartitionUuidSigns = Vec<[bool; 2]>;

impl ManifestGroup {
    pub(crate) fn outputs(&self) -> u64 {
        self.groups.values().map(|(_, outputs)| outputs).sum()
    }
}

/// With none, any commit drops the manifest.
fn live_entries(manifest: &Manifest) -> u64 {
    manifest
        .status
        .iter()
        .filter(|status| **status != EntryStatus::Deleted)
        .count() as u64
}

impl RewriteManifestsTask {
    /// Leaves out a manifest that would stay one.
    pub(crate) fn new(base: &BaseVersion, contents: SnapshotContents, target: u64) -> Result<Self> {
        let mut piles = BTreeMap::<_, ManifestGroup>::new();
        for ((listed, manifest), place) in contents
            .manifests()
            .zip(0..)
            .filter(|((_, one), _)| live_entries(one) > 0)
        {
            let (spec_id, content) = (
                listed
                    .partition_spec_id
                    .or(manifest.partition_spec_id)
                    .unwrap_or(0),
                listed.content,
            );
            let pile = piles
                .entry((spec_id, content as u8))
                .or_insert_with(|| ManifestGroup {
                    spec_id,
                    content,
                    ..ManifestGroup::default()
                });
            pile.manifests.push(place);
            pile.bytes += manifest.length;
            pile.entries += live_entries(manifest);

            let (signs, mut own) = (
                UuidSigns::new(base.metadata(), base.spec_with_id(spec_id)?),
                HashSet::new(),
            );
            for entry in (0..manifest.len() as u32)
                .filter(|entry| manifest.status[*entry as usize] != EntryStatus::Deleted)
            {
                let partition = if signs.matter() {
                    contents
                        .partition(EntryId {
                            manifest: place,
                            entry,
                        })?
                        .1
                } else {
                    Vec::new()
                };
                pile.groups.entry(signs.of(&partition)).or_default().0 += 1;
                own.insert(signs.of(&partition));
            }
            pile.has_mixed_signs |= own.len() > 1;
        }
        for pile in piles.values_mut() {
            for (entries, outputs) in pile.groups.values_mut() {
                let bytes = (u128::from(pile.bytes) * u128::from(*entries)
                    / u128::from(pile.entries)) as u64;
                *outputs = bytes.div_ceil(target).clamp(1, *entries);
            }
        }
        let changes = |pile: &ManifestGroup| {
            pile.has_mixed_signs
                || pile.manifests.len() > pile.groups.len()
                || pile.outputs() > pile.groups.len() as u64
        };
        Ok(Self {
            piles: piles.into_values().filter(changes).collect(),
            contents,
        })
    }

    /// How many manifests the table then has.
    pub(crate) fn predicted(&self) -> u64 {
        let filled = self
            .contents
            .manifests()
            .filter(|(_, manifest)| live_entries(manifest) > 0)
            .count() as u64;
        self.piles.iter().fold(filled, |count, pile| {
            count - pile.manifests.len() as u64 + pile.outputs()
        })
    }

    async fn entries(
        &self,
        context: &TaskContext<'_>,
        writer: &ManifestWriter<'_>,
        place: u32,
    ) -> Result<Vec<EncodedEntry>> {
        let Some((listed, manifest)) = self.contents.manifests().nth(place as usize) else {
            return Ok(Vec::new());
        };
        let (path, mut encoded) = (&listed.manifest_path, Vec::new());
        let all = ManifestEntry::read_all(&context.env.storage.read(path).await?)
            .map_err(|error| file_format_error(path, error))?;
        let lacks = |what: &str| {
            Problem::new(
                Cause::Corrupt,
                format!("an entry has no {what}, and may not inherit one"),
            )
            .in_file(path)
        };
        for (entry, own) in all
            .into_iter()
            .take(manifest.len())
            .enumerate()
            .filter(|(entry, _)| manifest.status[*entry] != EntryStatus::Deleted)
        {
            let place = EntryId {
                manifest: place,
                entry: entry as u32,
            };
            let (live, (spec_id, partition)) =
                (self.contents.file(place), self.contents.partition(place)?);
            let inherits =
                manifest.status[entry] == EntryStatus::Added || listed.sequence_number == 0;
            let file = ContentFile {
                content: live.content,
                file_path: live.path.to_owned(),
                file_format: live.format,
                spec_id,
                partition,
                record_count: live.rows,
                file_size_in_bytes: manifest.file_size_in_bytes[entry],
                details: ManifestEntry {
                    file_sequence_number: own
                        .file_sequence_number
                        .or(inherits.then_some(listed.sequence_number)),
                    first_row_id: live
                        .first_row_id
                        .filter(|_| live.content == FileContent::Data),
                    ..own
                },
            };
            let provenance = EntryOrigin::Existing {
                snapshot_id: manifest
                    .snapshot_id(entry)
                    .and_then(|id| id.try_into().ok())
                    .ok_or_else(|| lacks("snapshot id"))?,
                sequence_number: live
                    .sequence_number
                    .ok_or_else(|| lacks("sequence number"))?,
            };
            encoded.push(
                writer
                    .encode(&file, provenance)
                    .map_err(|error| file_format_error(path, error))?,
            );
        }
        context.meter.advance(encoded.len()).await.map(|()| encoded)
    }

    async fn regroup(
        &self,
        context: &TaskContext<'_>,
        pile: &ManifestGroup,
    ) -> Result<Vec<ManifestFile>> {
        let writer = manifest_writer(context.base, pile.spec_id, pile.content)?;
        let read =
            stream::iter(&pile.manifests).map(|place| self.entries(context, &writer, *place));
        let (mut entries, mut rows): (Vec<_>, _) =
            (read.buffered(AT_ONCE).try_concat().await?, Vec::new());
        let signs = UuidSigns::new(
            context.base.metadata(),
            context.base.spec_with_id(pile.spec_id)?,
        );
        entries.sort_by(|a, b| {
            (signs.of(&a.partition), &a.partition).cmp(&(signs.of(&b.partition), &b.partition))
        });
        let groups = entries.chunk_by(|a, b| signs.of(&a.partition) == signs.of(&b.partition));
        for (group, (_, outputs)) in groups.zip(pile.groups.values()) {
            for some in group.chunks(group.len().div_ceil(*outputs as usize)) {
                rows.push(
                    store_manifest(context.env, context.base, &writer, some, context.written)
                        .await?,
                );
                context.meter.advance(some.len()).await?;
            }
        }
        Ok(rows)
    }
}

#[async_trait(?Send)]
impl FileTaskRunner for RewriteManifestsTask {
    fn estimated_rows(&self) -> u64 {
        2 * self.piles.iter().map(|pile| pile.entries).sum::<u64>()
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let before = &self.contents;
        let taken = HashSet::<_>::from_iter(self.piles.iter().flat_map(|pile| &pile.manifests));
        let mut update = SnapshotUpdate {
            operation: SnapshotOperation::Replace,
            start: Some((before.clone(), ConflictCheck::Files { moves_rows: false })),
            old_manifests: before
                .manifests()
                .zip(0..)
                .filter(|(_, place)| taken.contains(place))
                .map(|((listed, _), _)| listed.clone())
                .collect(),
            ..SnapshotUpdate::new(context.base)
        };
        for pile in &self.piles {
            update
                .new_manifests
                .extend(self.regroup(context, pile).await?);
        }
        let after = dry_run_commit(context, &update).await?;
        if files(before)? != files(&after)? {
            return Err(verification_failed(
                "the new manifests list other files than the old ones".to_owned(),
            ));
        }
        update.report = Some(TaskReport::RewroteManifests {
            before: before.manifests().count() as u64,
            predicted: self.predicted(),
            after: after.manifests().count() as u64,
        });
        Ok(update)
    }
}

/// All that decides a snapshot's rows, sorted.
fn files(contents: &SnapshotContents) -> Result<Vec<impl Ord + use<>>> {
    let facts = |place: &EntryId| {
        let file = contents.file(*place);
        Ok((
            file.path.to_owned(),
            file.offset,
            file.rows,
            file.sequence_number,
            contents.partition(*place)?,
        ))
    };
    let mut all = contents
        .data()
        .iter()
        .chain(contents.deletes())
        .map(facts)
        .collect::<Result<Vec<_>>>()?;
    all.sort_unstable();
    Ok(all)
}
