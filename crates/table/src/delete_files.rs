//! A snapshot's delete files, indexed by what they reach.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::problem;
use icesonde_spec::delete_index::{ApplicableDeletes, DeleteIndex, DeleteScope};
use icesonde_spec::manifest::{FileContent, FileFormat};

use crate::live_files::{EntryFilter, EntryId, LiveFiles};

pub fn invalid(live: &LiveFiles, entry_id: EntryId, detail: &str) -> Problem {
    Problem::new(Cause::Corrupt, format!("its manifest entry {detail}"))
        .in_file(live.entry(entry_id).0.file_path(entry_id.entry as usize))
        .remedy("Read a snapshot from before this delete file was added.")
}

pub fn reach(live: &LiveFiles, entry_id: EntryId) -> Result<DeleteScope> {
    let (manifest, entry) = live.entry(entry_id);
    let (partition, data_file) = (
        manifest.partition[entry],
        manifest
            .delete_details(entry)
            .and_then(|details| details.data_file.clone()),
    );
    Ok(
        match (manifest.content[entry], manifest.file_format[entry]) {
            (FileContent::EqualityDeletes, _) => DeleteScope::Equality {
                partition: Some(partition).filter(|id| !live.partitions.get(*id).values.is_empty()),
            },
            (_, FileFormat::Puffin) => DeleteScope::Vector {
                data_file: data_file
                    .ok_or_else(|| invalid(live, entry_id, "names no data file"))?,
            },
            _ => data_file.map_or(DeleteScope::PartitionPositions { partition }, |data_file| {
                DeleteScope::FilePositions { data_file }
            }),
        },
    )
}

pub fn index(live: &LiveFiles) -> Result<DeleteIndex<EntryId>> {
    let mut files = Vec::new();
    let deletes = |might_match| {
        live.places(&EntryFilter {
            kind: FileKind::Deletes,
            might_match,
            ..EntryFilter::default()
        })
    };
    let matching: HashSet<_> = deletes(true).into_iter().collect();
    // A delete that names its data file applies even where a filter rules out the partition that it is recorded under.
    let names_file = |entry_id: EntryId| {
        let (manifest, entry) = live.entry(entry_id);
        manifest.content[entry] != FileContent::EqualityDeletes
            && manifest
                .delete_details(entry)
                .is_some_and(|details| details.data_file.is_some())
    };
    let places = deletes(false)
        .into_iter()
        .filter(|entry_id| matching.contains(entry_id) || names_file(*entry_id));
    let paths = LazyCell::new(|| {
        let mut paths = Vec::new();
        live.for_each(
            &EntryFilter {
                kind: FileKind::Data,
                ..EntryFilter::default()
            },
            |entry_id, _, entry| paths.push(live.entry(entry_id).0.file_path(entry)),
        );
        paths.sort_unstable();
        paths
    });
    // Some writers cut both bounds short, so that they are equal and name no file.
    let is_truncated_path = |path: &str| {
        paths
            .get(paths.partition_point(|other| *other < path))
            .is_some_and(|next| *next != path && next.starts_with(path))
    };
    for entry_id in places {
        let reach = match reach(live, entry_id)? {
            DeleteScope::FilePositions { data_file } if is_truncated_path(&data_file) => {
                DeleteScope::PartitionPositions {
                    partition: live.partition(entry_id),
                }
            }
            other => other,
        };
        files.push((reach, live.sequence_number(entry_id)?, entry_id));
    }
    Ok(DeleteIndex::new(files))
}

/// To the data file at `entry_id`.
pub fn applying(
    index: &DeleteIndex<EntryId>,
    live: &LiveFiles,
    entry_id: EntryId,
) -> Result<ApplicableDeletes> {
    if index.files().is_empty() {
        return Ok(ApplicableDeletes::default());
    }
    let (manifest, entry) = live.entry(entry_id);
    let path = manifest.file_path(entry);
    index
        .applying_to(
            path,
            manifest.partition[entry],
            live.sequence_number(entry_id)?,
        )
        .map_err(|error| problem(path, error))
}

/// The delete files that apply to any of some data files: where each run starts, by its end.
#[derive(Default)]
pub struct AttachedDeletes(HashMap<usize, usize>);

impl AttachedDeletes {
    pub fn add(&mut self, applying: &ApplicableDeletes) {
        for run in applying.runs().into_iter().filter(|run| !run.is_empty()) {
            self.0
                .entry(run.end)
                .and_modify(|start| *start = run.start.min(*start))
                .or_insert(run.start);
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().map(|(end, start)| *start..*end)
    }
}
