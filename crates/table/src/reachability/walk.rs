//! Walks a table's history, and reads each distinct manifest once.

use icesonde_core::coverage::{Coverage, Progress};
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_spec::manifest_list::ManifestFile;

use super::{Reachability, ReachableKind, UnreadFile};
use crate::load_limits::is_within_limit;
use crate::parallel_reads::{fail_if_transient, read_each};
use crate::table::Table;

const MAX_FILES: usize = 5_000_000;
const MAX_ENTRIES: usize = 100_000_000;

/// A manifest that a list names, and whose entries are still to be read.
struct PendingManifest {
    object: u32,
    /// The position of the first snapshot that lists it.
    snapshot: u32,
    file: ManifestFile,
}

/// What [`Reachability::walk`] covers.
pub struct WalkOptions<'a> {
    /// The only snapshot to walk, or `None` for all of them.
    pub snapshot: Option<SnapshotId>,
    /// How far down from a snapshot it goes.
    pub depth: WalkDepth,
    /// Whether a snapshot that is too large to load whole ends the walk at once.
    pub needs_whole_lists: bool,
    /// A check that runs after each file, and ends the walk with its error.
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

impl WalkOptions<'_> {
    fn covers(&self, id: SnapshotId) -> bool {
        self.snapshot.is_none_or(|only| only == id)
    }
}

/// A walk through history. If it is cancelled, or fails in a way that may pass, it can go on from
/// where it was.
#[derive(Default)]
pub struct HistoryWalk {
    found: Reachability,
    /// How many of the covered snapshots' lists have been added.
    lists_done: usize,
    /// Each distinct manifest of those lists.
    manifests: Vec<PendingManifest>,
    /// How many of `manifests` have been added, or `None` while lists are being read.
    manifests_done: Option<usize>,
}

impl Reachability {
    /// Walks all of history down to its data files. What cannot be read is noted in `unread`.
    pub async fn read(table: &Table, progress: Progress<'_>) -> Result<Self> {
        HistoryWalk::default().read_all(table, progress).await
    }

    /// Walks the part of history that `options` names. A failure that may pass, such as an outage,
    /// ends the walk, and any other file that cannot be read is noted in `unread`.
    pub async fn walk(
        table: &Table,
        options: &WalkOptions<'_>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        HistoryWalk::default().go_on(table, options, progress).await
    }

    fn add_statistics(&mut self, table: &Table, options: &WalkOptions) {
        let metadata = &table.metadata;
        for file in metadata
            .statistics
            .iter()
            .chain(&metadata.partition_statistics)
        {
            if options.covers(file.snapshot_id)
                && let Some(position) = metadata.snapshot_position(file.snapshot_id)
            {
                self.add_named(
                    &file.statistics_path,
                    ReachableKind::Statistics,
                    file.file_size_in_bytes,
                    position as u32,
                );
            }
        }
    }

    /// Adds the manifests of one snapshot, and appends those that are new to `pending`.
    fn add_manifests(
        &mut self,
        rows: Vec<ManifestFile>,
        snapshot: u32,
        pending: &mut Vec<PendingManifest>,
    ) {
        for file in rows {
            let known_count = self.objects.len();
            let path = &file.manifest_path;
            let object = self.add_named(
                path,
                ReachableKind::Manifest,
                file.manifest_length,
                snapshot,
            );
            if self.objects.len() > known_count {
                pending.push(PendingManifest {
                    object,
                    snapshot,
                    file,
                });
            }
        }
    }

    fn check_limit(&self, table: &Table) -> Result<()> {
        if self.objects.len() <= MAX_FILES && self.entries <= MAX_ENTRIES {
            Ok(())
        } else {
            Err(too_large(table))
        }
    }
}

impl HistoryWalk {
    /// Does what is left of [`Reachability::read`]. `table` must be the same in each call.
    pub async fn read_all(
        &mut self,
        table: &Table,
        progress: Progress<'_>,
    ) -> Result<Reachability> {
        let options = WalkOptions {
            snapshot: None,
            depth: WalkDepth::Files,
            needs_whole_lists: true,
            check: &|reachability| reachability.check_limit(table),
        };
        self.go_on(table, &options, progress).await
    }

    /// Reads what is left. After its result, or an error that will not pass, the walk starts anew.
    async fn go_on(
        &mut self,
        table: &Table,
        options: &WalkOptions<'_>,
        progress: Progress<'_>,
    ) -> Result<Reachability> {
        let read = async {
            self.read_lists(table, options, progress).await?;
            if options.depth == WalkDepth::Files {
                self.read_manifests(table, options, progress).await?;
            }
            Ok(())
        };
        let outcome = fail_if_transient(read.await)?;
        let walk = std::mem::take(self);
        outcome.map(|()| walk.found)
    }

    /// Adds the snapshots' lists and the manifests that they name.
    async fn read_lists(
        &mut self,
        table: &Table,
        options: &WalkOptions<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let snapshots = table.metadata.snapshots();
        let positions = (0..snapshots.len() as u32)
            .filter(|position| options.covers(snapshots[*position as usize].snapshot_id))
            .skip(self.lists_done)
            .collect();
        let read_list = async |position: u32| {
            fail_if_transient(table.read_list(&snapshots[position as usize]).await)
        };

        let progress = counting_from(self.lists_done, progress);
        read_each(positions, &progress, read_list, |position, list| {
            let snapshot = &snapshots[position as usize];
            let rows = self.found.add_list(snapshot, position, list?)?;
            if options.needs_whole_lists && !is_within_limit(&rows) {
                return Err(too_large(table));
            }
            self.found
                .add_manifests(rows, position, &mut self.manifests);
            self.lists_done += 1;
            (options.check)(&self.found)
        })
        .await
    }

    /// Adds the statistics files, and the live files of each manifest. A manifest that is not in
    /// the cache is not put there.
    async fn read_manifests(
        &mut self,
        table: &Table,
        options: &WalkOptions<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let Self {
            found, manifests, ..
        } = self;
        let done = self.manifests_done.get_or_insert_with(|| {
            found.add_statistics(table, options);
            0
        });

        let read_manifest = async |pending: &PendingManifest| {
            let PendingManifest { snapshot, file, .. } = pending;
            let snapshot_id = table.metadata.snapshots()[*snapshot as usize].snapshot_id;
            fail_if_transient(match table.manifest_cache.cached(file, &[]) {
                Some(cached) => Ok(cached),
                None => table
                    .read_uncached_manifest(snapshot_id, file, &[])
                    .await
                    .map(Into::into),
            })
        };
        let unread = manifests[*done..].iter().collect();
        let progress = counting_from(*done, progress);
        read_each(unread, &progress, read_manifest, |pending, manifest| {
            match manifest? {
                Ok(manifest) => found.add_entries(pending.object, &manifest, pending.snapshot),
                Err(problem) => found.unread.push(UnreadFile {
                    object: pending.object,
                    problem,
                }),
            }
            *done += 1;
            (options.check)(found)
        })
        .await
    }
}

/// Wraps `progress`, so that it also counts the files that were read before.
fn counting_from(done: usize, progress: Progress<'_>) -> impl Fn(Coverage) {
    move |coverage| {
        progress(Coverage {
            manifests: coverage.manifests.map(|left| left + done as u32),
            read: coverage.read + done as u32,
        });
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
        format!("the table's history has more than {limit}"),
    )
    .in_file(&table.metadata_location)
}
