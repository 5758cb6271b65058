//! Every file that some snapshot needs, and which snapshots those are. Each distinct manifest is read once.

use std::ops::Range;

use icesonde_core::coverage::Progress;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::snapshot::Snapshot;
use indexmap::IndexMap;

use crate::history::stated;
use crate::load_limits::is_within_limit;
use crate::parallel_reads::{each, lasting};
use crate::table::Table;

const MAX_FILES: usize = 5_000_000;
const MAX_ENTRIES: usize = 100_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReachableKind {
    Data,
    Deletes,
    Manifest,
    ManifestList,
    Statistics,
}

#[derive(Clone, Copy)]
pub struct ReachableFile {
    pub kind: ReachableKind,
    /// As recorded or, for a list, as read.
    pub size: Option<u64>,
    /// The place of a snapshot that needs it.
    pub snapshot: u32,
}

/// What snapshots name directly: a list, a manifest or statistics.
#[derive(Default)]
struct NamedBySnapshots {
    snapshots: Vec<Range<u32>>,
    /// The objects that are live in it.
    files: Vec<u32>,
}

/// Snapshots go by their place in the metadata, and objects by theirs in `objects`.
#[derive(Default)]
pub struct Reachability {
    /// By recorded path, so a Puffin file with many vectors is one.
    pub objects: IndexMap<Box<str>, ReachableFile, hashbrown::DefaultHashBuilder>,
    /// The first objects.
    named: Vec<NamedBySnapshots>,
    /// Lists and manifests.
    pub unread: Vec<(u32, Problem)>,
    /// A snapshot whose list has fewer files than its summary, and so may be cut short.
    pub short_list: Option<u32>,
    entries: usize,
}

/// What [`Reachability::walk`] covers.
pub struct WalkOptions<'a> {
    /// The only snapshot to walk, or `None` for all of them.
    pub snapshot: Option<SnapshotId>,
    /// How far down from a snapshot it goes.
    pub depth: WalkDepth,
    /// Whether a snapshot that is too large to load whole ends the walk at once.
    pub needs_whole_lists: bool,
    /// It is asked after each file, and ends the walk with its error.
    pub check: &'a dyn Fn(&Reachability) -> Result<()>,
}

/// How far down from a snapshot a walk goes.
#[derive(Clone, Copy, PartialEq)]
pub enum WalkDepth {
    /// It names the manifests, and reads none.
    Manifests,
    /// It names the data files, the delete files and the statistics too.
    Files,
}

impl ReachableFile {
    pub fn is_statistics(self) -> bool {
        self.kind == ReachableKind::Statistics
    }
}

impl ReachableKind {
    pub fn name(self) -> &'static str {
        ["data", "deletes", "manifest", "manifest list", "statistics"][self as usize]
    }

    pub fn is_metadata(self) -> bool {
        !matches!(self, Self::Data | Self::Deletes)
    }
}

fn too_large(table: &Table) -> Problem {
    let limit = format!(
        "{} million files or {} million entries",
        MAX_FILES / 1_000_000,
        MAX_ENTRIES / 1_000_000
    );
    Problem::new(
        Cause::TooLarge,
        format!("its history has more than {limit}"),
    )
    .in_file(&table.location)
}

/// Nothing records a list's length, so only the summary can show that it was cut between two blocks.
pub fn lacks_files(snapshot: &Snapshot, list: &[ManifestFile]) -> bool {
    let live = |file: &ManifestFile| {
        file.added_files_count?
            .checked_add(file.existing_files_count?)
    };
    let listed = list
        .iter()
        .try_fold(0_u64, |sum, file| sum.checked_add(live(file)?));
    let stated = stated(snapshot);
    listed.zip(stated.data_files).is_some_and(|(listed, data)| {
        listed < data.saturating_add(stated.delete_files.unwrap_or(0))
    })
}

impl Reachability {
    /// Walks all of history down to its data files. What cannot be read is noted in `unread`.
    pub async fn read(table: &Table, progress: Progress<'_>) -> Result<Self> {
        let check = |reachable: &Self| reachable.check_limit(table);
        Self::walk(
            table,
            &WalkOptions {
                snapshot: None,
                depth: WalkDepth::Files,
                needs_whole_lists: true,
                check: &check,
            },
            progress,
        )
        .await
    }

    /// Walks the part of history that `walk` names.
    pub async fn walk(
        table: &Table,
        walk: &WalkOptions<'_>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let metadata = &table.metadata;
        let snapshots = metadata.snapshots();
        let is_walked = |position: &u32| {
            walk.snapshot
                .is_none_or(|id| id == snapshots[*position as usize].snapshot_id)
        };
        let mut reachability = Self::default();
        let mut manifests = Vec::<(u32, ManifestFile)>::new();
        let read_list =
            async |position: u32| lasting(table.read_list(&snapshots[position as usize]).await);
        each(
            (0..snapshots.len() as u32).filter(is_walked).collect(),
            progress,
            read_list,
            |position, list| {
                let (path, list) = (snapshots[position as usize].manifest_list.as_deref(), list?);
                let own = path.map(|path| {
                    reachability
                        .add_named(
                            path,
                            ReachableKind::ManifestList,
                            list.as_ref().ok().map(|(_, size)| *size),
                            position,
                        )
                        .0
                });
                if list
                    .as_ref()
                    .is_ok_and(|(list, _)| lacks_files(&snapshots[position as usize], list))
                {
                    reachability.short_list = Some(position);
                }
                match list {
                    Ok((list, _)) if walk.needs_whole_lists && !is_within_limit(&list) => {
                        return Err(too_large(table));
                    }
                    Ok((list, _)) => list.into_iter().for_each(|file| {
                        let (object, is_new) = reachability.add_named(
                            &file.manifest_path,
                            ReachableKind::Manifest,
                            file.manifest_length,
                            position,
                        );
                        manifests.extend(is_new.then_some((object, file)));
                    }),
                    Err(problem) => reachability
                        .unread
                        .push((own.ok_or_else(|| problem.clone())?, problem)),
                }
                (walk.check)(&reachability)
            },
        )
        .await?;
        if walk.depth == WalkDepth::Manifests {
            return Ok(reachability);
        }
        for file in metadata
            .statistics
            .iter()
            .chain(&metadata.partition_statistics)
        {
            if let Some(position) = metadata
                .snapshot_position(file.snapshot_id)
                .filter(|position| is_walked(&(*position as u32)))
            {
                reachability.add_named(
                    &file.statistics_path,
                    ReachableKind::Statistics,
                    file.file_size_in_bytes,
                    position as u32,
                );
            }
        }

        let first_snapshots: Vec<_> = manifests
            .iter()
            .map(|(object, _)| reachability.object(*object).1.snapshot)
            .collect();
        let read_manifest = async |index: usize| {
            let (snapshot, file) = (
                snapshots[first_snapshots[index] as usize].snapshot_id,
                &manifests[index].1,
            );
            lasting(match table.store.ready(file, &[]) {
                Some(kept) => Ok(kept),
                None => table
                    .unkept_manifest(snapshot, file, &[])
                    .await
                    .map(Into::into),
            })
        };
        each(
            Vec::from_iter(0..manifests.len()),
            progress,
            read_manifest,
            |index, manifest| {
                match manifest? {
                    Ok(manifest) => reachability.add_entries(
                        manifests[index].0,
                        &manifest,
                        first_snapshots[index],
                    ),
                    Err(problem) => reachability.unread.push((manifests[index].0, problem)),
                }
                (walk.check)(&reachability)
            },
        )
        .await?;
        Ok(reachability)
    }

    fn add(&mut self, path: &str, object: ReachableFile) -> u32 {
        self.objects
            .get_index_of(path)
            .unwrap_or_else(|| self.objects.insert_full(path.into(), object).0) as u32
    }

    /// Also tells whether it is new.
    fn add_named(
        &mut self,
        path: &str,
        kind: ReachableKind,
        size: Option<u64>,
        snapshot: u32,
    ) -> (u32, bool) {
        let object = self.add(
            path,
            ReachableFile {
                kind,
                size,
                snapshot,
            },
        );
        let is_new = object as usize == self.named.len();
        self.named
            .resize_with(self.objects.len(), NamedBySnapshots::default);
        let runs = &mut self.named[object as usize].snapshots;
        match runs.last_mut() {
            Some(last) if last.end == snapshot => last.end += 1,
            _ => runs.push(snapshot..snapshot + 1),
        }
        (object, is_new)
    }

    fn add_entries(&mut self, object: u32, manifest: &Manifest, snapshot: u32) {
        self.objects[object as usize].size = Some(manifest.length);
        let files = (0..manifest.len())
            .filter(|entry| manifest.status[*entry] != EntryStatus::Deleted)
            .map(|entry| {
                let kind = if manifest.content[entry] == FileContent::Data {
                    ReachableKind::Data
                } else {
                    ReachableKind::Deletes
                };
                self.add(
                    manifest.file_path(entry),
                    ReachableFile {
                        kind,
                        size: Some(manifest.file_size_in_bytes[entry]),
                        snapshot,
                    },
                )
            });
        self.named[object as usize].files = files.collect();
        self.entries += manifest.len();
    }

    fn check_limit(&self, table: &Table) -> Result<()> {
        if self.objects.len() <= MAX_FILES && self.entries <= MAX_ENTRIES {
            Ok(())
        } else {
            Err(too_large(table))
        }
    }

    pub fn whole(&self) -> Result<()> {
        self.unread
            .first()
            .map_or(Ok(()), |(_, problem)| Err(problem.clone()))
    }

    pub fn object(&self, object: u32) -> (&str, ReachableFile) {
        (
            self.objects
                .get_index(object as usize)
                .map_or("", |(path, _)| path),
            self.objects[object as usize],
        )
    }

    /// For each object, the newest of these snapshots that needs it. It takes one pass over the distinct manifests.
    pub fn holders(&self, snapshots: impl IntoIterator<Item = bool>) -> Vec<Option<u32>> {
        let mut newest = None;
        let newest_up_to = snapshots.into_iter().zip(0..).map(|(is_among, position)| {
            newest = is_among.then_some(position).or(newest);
            newest
        });
        let (newest_up_to, mut holders) =
            (Vec::from_iter(newest_up_to), vec![None; self.objects.len()]);
        for (object, NamedBySnapshots { snapshots, files }) in self.named.iter().enumerate() {
            let in_run = |run: &Range<u32>| {
                newest_up_to[run.end as usize - 1].filter(|position| run.contains(position))
            };
            let Some(holder) = snapshots.iter().filter_map(in_run).max() else {
                continue;
            };
            for held in files.iter().map(|file| *file as usize).chain([object]) {
                holders[held] = holders[held].max(Some(holder));
            }
        }
        holders
    }
}
