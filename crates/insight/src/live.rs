//! The live files of a snapshot, as far as its manifests have been read.

use std::ops::Range;
use std::sync::Arc;

use icesonde_format::manifest::{Content, Manifest, Status};
use icesonde_format::manifest_list::ManifestFile;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::report::{Coverage, Totals};
use icesonde_protocol::selection::{FileKind, PartitionSelection, Selection};
use icesonde_storage::Result;

use crate::partitions::Partitions;
use crate::table::Table;

pub(crate) struct LiveFiles {
    pub coverage: Coverage,
    /// With their recorded paths, in the list's order.
    pub manifests: Vec<(String, Arc<Manifest>)>,
    pub partitions: Partitions,
}

/// An entry of one of [`LiveFiles::manifests`].
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub manifest: u32,
    pub entry: u32,
}

#[derive(Default)]
pub(crate) struct Filter {
    pub kind: FileKind,
    pub size: Option<Range<u64>>,
    /// By partition id.
    pub partitions: Option<Vec<bool>>,
}

impl LiveFiles {
    pub fn new(table: &Table, snapshot: Option<SnapshotId>) -> Self {
        match snapshot.map(|id| table.cached_list(id)) {
            None => Self::from_list(table, &[]),
            Some(Some(list)) => Self::from_list(table, &list),
            Some(None) => Self { coverage: Coverage::default(), ..Self::from_list(table, &[]) },
        }
    }

    pub fn from_list(table: &Table, list: &[ManifestFile]) -> Self {
        let read =
            |file: &ManifestFile| Some((file.manifest_path.clone(), table.store.peek(&file.manifest_path)?.ok()?));
        let manifests: Vec<_> = list.iter().filter_map(read).collect();
        Self {
            coverage: Coverage { manifests: Some(list.len() as u32), read: manifests.len() as u32 },
            manifests,
            partitions: table.store.partitions(),
        }
    }

    pub fn entry(&self, place: Place) -> (&Manifest, usize) {
        (&self.manifests[place.manifest as usize].1, place.entry as usize)
    }

    pub fn matching(&self, selection: Option<&PartitionSelection>) -> Result<Option<Vec<bool>>> {
        selection.map(|selection| self.partitions.matching(selection)).transpose()
    }

    pub fn filter(&self, selection: &Selection, kind: FileKind) -> Result<Filter> {
        Ok(Filter { kind, size: selection.size.clone(), partitions: self.matching(selection.partition.as_ref())? })
    }

    pub fn for_each(&self, filter: &Filter, mut visit: impl FnMut(Place, &Manifest, usize)) {
        for (index, (_, manifest)) in self.manifests.iter().enumerate() {
            for entry in (0..manifest.len()).filter(|entry| filter.keeps(manifest, *entry)) {
                visit(Place { manifest: index as u32, entry: entry as u32 }, manifest, entry);
            }
        }
    }

    /// Indexed by partition id.
    pub fn by_partition(&self, filter: &Filter) -> Vec<Totals> {
        let mut all = vec![Totals::default(); self.partitions.len()];
        self.for_each(filter, |_, manifest, entry| add(&mut all[manifest.partition[entry] as usize], manifest, entry));
        all
    }

    pub fn totals(&self) -> Totals {
        self.totals_of(&Filter::default())
    }

    pub fn totals_of(&self, filter: &Filter) -> Totals {
        let mut totals = Totals::default();
        let mut has_data = vec![false; self.partitions.len()];
        self.for_each(filter, |_, manifest, entry| {
            add(&mut totals, manifest, entry);
            has_data[manifest.partition[entry] as usize] |= manifest.content[entry] == Content::Data;
        });
        Totals { partitions: has_data.iter().filter(|has| **has).count() as u64, ..totals }
    }

    /// The first live entry for this recorded path.
    pub fn find(&self, path: &str) -> Option<Place> {
        let mut found = None;
        self.for_each(&Filter::default(), |place, manifest, entry| {
            if found.is_none() && manifest.file_path(entry) == path {
                found = Some(place);
            }
        });
        found
    }
}

impl Filter {
    fn keeps(&self, manifest: &Manifest, entry: usize) -> bool {
        let is_data = manifest.content[entry] == Content::Data;
        manifest.status[entry] != Status::Deleted
            && self.kind != if is_data { FileKind::Deletes } else { FileKind::Data }
            && self.size.as_ref().is_none_or(|sizes| sizes.contains(&manifest.content_size(entry)))
            && self.partitions.as_ref().is_none_or(|selected| selected[manifest.partition[entry] as usize])
    }
}

/// Saturates, because a damaged entry can hold any number.
pub(crate) fn add_to(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

fn add(totals: &mut Totals, manifest: &Manifest, entry: usize) {
    let (size, records) = (manifest.content_size(entry), manifest.record_count(entry));
    let (files, bytes, rows) = match manifest.content[entry] {
        Content::Data => {
            totals.files_without_record_count += u64::from(records.is_none());
            (&mut totals.data_files, &mut totals.data_bytes, &mut totals.record_count)
        }
        Content::PositionDeletes => (&mut totals.delete_files, &mut totals.delete_bytes, &mut totals.position_deletes),
        Content::EqualityDeletes => (&mut totals.delete_files, &mut totals.delete_bytes, &mut totals.equality_deletes),
    };
    *files += 1;
    add_to(bytes, size);
    add_to(rows, records.unwrap_or(0));
}
