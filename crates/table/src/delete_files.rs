//! A snapshot's delete files, indexed by the data files that they reach.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::format_problem;
use icesonde_spec::delete_index::{ApplicableDeletes, DeleteIndex, DeleteScope, IndexedDelete};
use icesonde_spec::manifest::{FileContent, FileFormat};

use crate::live_files::{EntryFilter, EntryId, EntryRef, LiveFiles};

/// Returns the problem that a delete file's entry is wrong. `detail` follows "its manifest entry".
pub fn invalid_entry(live: &LiveFiles, entry_id: EntryId, detail: &str) -> Problem {
    Problem::new(
        Cause::Corrupt,
        format!("the delete file's manifest entry {detail}"),
    )
    .in_file(live.path(entry_id))
    .with_remedy("Read a snapshot from before this delete file was added.")
}

/// Returns the data files that a delete file reaches. It fails for a vector that names none.
pub fn delete_scope(live: &LiveFiles, entry_id: EntryId) -> Result<DeleteScope> {
    let EntryRef { manifest, entry } = live.entry(entry_id);
    let partition = manifest.partition[entry];
    if manifest.content[entry] == FileContent::EqualityDeletes {
        let is_partitioned = !live.partitions.get(partition).values.is_empty();
        return Ok(DeleteScope::Equality {
            partition: is_partitioned.then_some(partition),
        });
    }

    let is_vector = manifest.file_format[entry] == FileFormat::Puffin;
    let details = manifest.delete_details(entry);
    match details.and_then(|details| details.data_file.clone()) {
        Some(data_file) if is_vector => Ok(DeleteScope::Vector { data_file }),
        Some(data_file) => Ok(DeleteScope::FilePositions { data_file }),
        None if is_vector => Err(invalid_entry(live, entry_id, "names no data file")),
        None => Ok(DeleteScope::PartitionPositions { partition }),
    }
}

/// Indexes the live delete files that might apply under the row filter. It fails if one has no
/// sequence number, or is a vector that names no data file.
pub fn build_index(live: &LiveFiles) -> Result<DeleteIndex<EntryId>> {
    let all_deletes = EntryFilter {
        kind: FileKind::Deletes,
        ..EntryFilter::default()
    };
    let matching_deletes = EntryFilter {
        kind: FileKind::Deletes,
        might_match: true,
        ..EntryFilter::default()
    };
    let matching: HashSet<_> = live.entry_ids(&matching_deletes).into_iter().collect();
    let data_paths = LazyCell::new(|| sorted_data_paths(live));

    let mut files = Vec::new();
    for entry_id in live.entry_ids(&all_deletes) {
        // A delete that names its data file applies even where a filter rules out the partition
        // that it is recorded under.
        if !matching.contains(&entry_id) && !names_data_file(live, entry_id) {
            continue;
        }
        let mut scope = delete_scope(live, entry_id)?;
        // Some writers cut both bounds short, so that they are equal and name no file.
        if let DeleteScope::FilePositions { data_file } = &scope
            && is_truncated_path(data_file, &data_paths)
        {
            let partition = live.partition(entry_id);
            scope = DeleteScope::PartitionPositions { partition };
        }
        files.push(IndexedDelete {
            scope,
            sequence_number: live.sequence_number(entry_id)?,
            file: entry_id,
        });
    }
    Ok(DeleteIndex::new(files))
}

fn names_data_file(live: &LiveFiles, entry_id: EntryId) -> bool {
    let EntryRef { manifest, entry } = live.entry(entry_id);
    manifest.content[entry] != FileContent::EqualityDeletes
        && manifest
            .delete_details(entry)
            .is_some_and(|details| details.data_file.is_some())
}

fn sorted_data_paths(live: &LiveFiles) -> Vec<&str> {
    let data_files = EntryFilter {
        kind: FileKind::Data,
        ..EntryFilter::default()
    };
    let mut paths = Vec::new();
    live.for_each(&data_files, |entry_id, _, _| {
        paths.push(live.path(entry_id))
    });
    paths.sort_unstable();
    paths
}

/// Whether `path` is not among `sorted_paths`, but is the start of one of them.
fn is_truncated_path(path: &str, sorted_paths: &[&str]) -> bool {
    let position = sorted_paths.partition_point(|other| *other < path);
    sorted_paths
        .get(position)
        .is_some_and(|next| *next != path && next.starts_with(path))
}

/// Returns the deletes that apply to the data file at `entry_id`. If there are delete files, it
/// fails for a data file with no sequence number or with several vectors.
#[inline]
pub fn applicable_deletes(
    index: &DeleteIndex<EntryId>,
    live: &LiveFiles,
    entry_id: EntryId,
) -> Result<ApplicableDeletes> {
    if index.files().is_empty() {
        return Ok(ApplicableDeletes::default());
    }
    let EntryRef { manifest, entry } = live.entry(entry_id);
    let path = manifest.file_path(entry);
    let sequence_number = live.sequence_number(entry_id)?;
    index
        .for_data_file(path, manifest.partition[entry], sequence_number)
        .map_err(|error| format_problem(path, error))
}

/// The delete files that apply to any of some data files, as runs of [`DeleteIndex::files`].
#[derive(Default)]
pub struct AttachedDeletes {
    /// Runs that overlap have the same end, so the earliest start stands for them all.
    start_by_end: HashMap<usize, usize>,
}

impl AttachedDeletes {
    /// Takes in the deletes of one more data file.
    #[inline]
    pub fn add(&mut self, applying: &ApplicableDeletes) {
        for run in applying.runs().into_iter().filter(|run| !run.is_empty()) {
            self.start_by_end
                .entry(run.end)
                .and_modify(|start| *start = run.start.min(*start))
                .or_insert(run.start);
        }
    }

    /// Returns runs that are not empty and do not overlap, in no particular order.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.start_by_end.iter().map(|(end, start)| *start..*end)
    }
}
