//! Every file that some snapshot needs, and which snapshots those are.

mod holders;
mod walk;

use std::ops::Range;

use icesonde_core::{Problem, Result};
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::snapshot::Snapshot;
use indexmap::IndexMap;

pub use self::walk::{HistoryWalk, WalkDepth, WalkOptions};
use crate::history::summary_totals;
use crate::table::StoredList;

/// The part that a file plays in a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReachableKind {
    /// A data file.
    Data,
    /// A delete file, or a Puffin file of deletion vectors.
    Deletes,
    /// A manifest of data files or of delete files.
    Manifest,
    /// A snapshot's manifest list.
    ManifestList,
    /// A file of table statistics or of partition statistics.
    Statistics,
}

/// What is known of one file that a snapshot needs.
#[derive(Clone, Copy)]
pub struct ReachableFile {
    /// The part that the file plays where the walk first met it.
    pub kind: ReachableKind,
    /// The file's size in bytes: as read for a list or a manifest that was read, and otherwise as
    /// recorded.
    pub size: Option<u64>,
    /// The position in the metadata of a snapshot that needs the file.
    pub snapshot: u32,
}

/// What snapshots name directly: a list, a manifest or statistics.
#[derive(Default)]
struct NamedBySnapshots {
    /// The runs of snapshots that name it, by their positions.
    snapshots: Vec<Range<u32>>,
    /// The objects that are live in it, if it is a manifest.
    files: Vec<u32>,
}

/// A manifest list or a manifest that could not be read.
pub struct UnreadFile {
    /// The file's index in [`Reachability::objects`].
    pub object: u32,
    /// Why it could not be read.
    pub problem: Problem,
}

/// The files that a table's snapshots need. A snapshot goes by its position in the metadata, and a
/// file, or object, by its index in `objects`.
#[derive(Default)]
pub struct Reachability {
    /// The files by recorded path, so a Puffin file with many vectors is one.
    pub objects: IndexMap<Box<str>, ReachableFile, hashbrown::DefaultHashBuilder>,
    /// One for each of the first objects, which are those that snapshots name directly.
    named: Vec<NamedBySnapshots>,
    /// The lists and manifests that could not be read.
    pub unread: Vec<UnreadFile>,
    /// The position of a snapshot whose list has fewer files than its summary, and so may be cut
    /// short.
    pub truncated_list: Option<u32>,
    /// How many manifest entries have been read.
    entries: usize,
}

impl ReachableFile {
    /// Whether this is a statistics file, which no scan needs.
    pub fn is_statistics(self) -> bool {
        self.kind == ReachableKind::Statistics
    }
}

impl ReachableKind {
    /// Returns the kind in lower-case words, such as `manifest list`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Deletes => "deletes",
            Self::Manifest => "manifest",
            Self::ManifestList => "manifest list",
            Self::Statistics => "statistics",
        }
    }

    /// Whether such a file holds neither rows nor deletes.
    pub fn is_metadata(self) -> bool {
        !matches!(self, Self::Data | Self::Deletes)
    }
}

/// Whether the list counts fewer live files than the snapshot's summary. Nothing records a list's
/// length, so only this can show that it was cut between two blocks.
pub fn is_list_truncated(snapshot: &Snapshot, list: &[ManifestFile]) -> bool {
    let listed_files = list.iter().try_fold(0_u64, |sum, file| {
        let live_files = file
            .added_files_count?
            .checked_add(file.existing_files_count?)?;
        sum.checked_add(live_files)
    });
    let summary = summary_totals(snapshot);
    match (listed_files, summary.data_files) {
        (Some(listed_files), Some(data_files)) => {
            listed_files < data_files.saturating_add(summary.delete_files.unwrap_or(0))
        }
        _ => false,
    }
}

impl Reachability {
    /// Adds a snapshot's list and returns its rows, of which an unread list has none. It fails only
    /// for a snapshot that has no list file to note the problem under.
    fn add_list(
        &mut self,
        snapshot: &Snapshot,
        position: u32,
        list: Result<StoredList>,
    ) -> Result<Vec<ManifestFile>> {
        let size = list.as_ref().ok().map(|list| list.file_size);
        let path = snapshot.manifest_list.as_deref();
        let object =
            path.map(|path| self.add_named(path, ReachableKind::ManifestList, size, position));
        match (list, object) {
            (Ok(list), _) => {
                if is_list_truncated(snapshot, &list.rows) {
                    self.truncated_list = Some(position);
                }
                Ok(list.rows)
            }
            (Err(problem), Some(object)) => {
                self.unread.push(UnreadFile { object, problem });
                Ok(Vec::new())
            }
            (Err(problem), None) => Err(problem),
        }
    }

    /// Adds a file unless its path is known already, and returns its index.
    fn add(&mut self, path: &str, file: ReachableFile) -> u32 {
        if let Some(index) = self.objects.get_index_of(path) {
            return index as u32;
        }
        let (index, _) = self.objects.insert_full(path.into(), file);
        index as u32
    }

    /// Adds a file that `snapshot` names directly, and returns its index.
    fn add_named(
        &mut self,
        path: &str,
        kind: ReachableKind,
        size: Option<u64>,
        snapshot: u32,
    ) -> u32 {
        let file = ReachableFile {
            kind,
            size,
            snapshot,
        };
        let object = self.add(path, file);
        self.named
            .resize_with(self.objects.len(), NamedBySnapshots::default);
        let runs = &mut self.named[object as usize].snapshots;
        match runs.last_mut() {
            Some(last) if last.end == snapshot => last.end += 1,
            _ => runs.push(snapshot..snapshot + 1),
        }
        object
    }

    /// Adds the live files of the manifest whose index is `object`.
    fn add_entries(&mut self, object: u32, manifest: &Manifest, snapshot: u32) {
        self.objects[object as usize].size = Some(manifest.length);
        let mut files = Vec::new();
        for entry in 0..manifest.len() {
            if manifest.status[entry] == EntryStatus::Deleted {
                continue;
            }
            let kind = match manifest.content[entry] {
                FileContent::Data => ReachableKind::Data,
                FileContent::PositionDeletes | FileContent::EqualityDeletes => {
                    ReachableKind::Deletes
                }
            };
            let size = Some(manifest.file_size_in_bytes[entry]);
            let file = ReachableFile {
                kind,
                size,
                snapshot,
            };
            files.push(self.add(manifest.file_path(entry), file));
        }
        self.named[object as usize].files = files;
        self.entries += manifest.len();
    }

    /// Fails with the first problem if some list or manifest could not be read.
    pub fn check_complete(&self) -> Result<()> {
        match self.unread.first() {
            Some(unread) => Err(unread.problem.clone()),
            None => Ok(()),
        }
    }

    /// Returns the recorded path of the file at this index.
    pub fn path(&self, object: u32) -> &str {
        let found = self.objects.get_index(object as usize);
        found.map_or("", |(path, _)| path)
    }

    /// Returns what is known of the file at this index.
    pub fn file(&self, object: u32) -> ReachableFile {
        self.objects[object as usize]
    }

    /// Returns, for each object, the position of the newest chosen snapshot that needs it.
    ///
    /// `is_chosen` has a flag for each snapshot. It takes one pass over the distinct manifests.
    pub fn newest_referencing_snapshots(
        &self,
        is_chosen: impl IntoIterator<Item = bool>,
    ) -> Vec<Option<u32>> {
        // For each snapshot, this has the newest chosen one that is not after it.
        let mut newest_up_to = Vec::new();
        let mut newest = None;
        for (is_chosen, position) in is_chosen.into_iter().zip(0..) {
            if is_chosen {
                newest = Some(position);
            }
            newest_up_to.push(newest);
        }
        let newest_in_run = |run: &Range<u32>| {
            newest_up_to[run.end as usize - 1].filter(|position| run.contains(position))
        };

        let mut holders = vec![None; self.objects.len()];
        for (object, NamedBySnapshots { snapshots, files }) in self.named.iter().enumerate() {
            let Some(holder) = snapshots.iter().filter_map(newest_in_run).max() else {
                continue;
            };
            for held in files.iter().map(|file| *file as usize).chain([object]) {
                holders[held] = holders[held].max(Some(holder));
            }
        }
        holders
    }

    /// Returns, for each object, the union of the values of the snapshots that need it.
    ///
    /// `values` has one for each snapshot. The default value must be the empty one of `union`.
    pub fn union_over_snapshots<T: Copy + Default>(
        &self,
        values: &[T],
        union: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut by_object = vec![T::default(); self.objects.len()];
        for (object, NamedBySnapshots { snapshots, files }) in self.named.iter().enumerate() {
            let positions = snapshots.iter().cloned().flatten();
            let value = positions
                .map(|position| values[position as usize])
                .fold(T::default(), &union);
            for held in files.iter().map(|file| *file as usize).chain([object]) {
                by_object[held] = union(by_object[held], value);
            }
        }
        by_object
    }
}
