//! How many of a snapshot's manifests have been read.

use icesonde_core::SnapshotId;
use icesonde_core::coverage::{Coverage, LoadExtent};
use icesonde_spec::manifest_list::ManifestFile;

use crate::load_limits;
use crate::pruning::Pruner;
use crate::table::{ManifestList, Table};

impl Table {
    pub fn coverage(&self, snapshot: Option<SnapshotId>, pruner: Option<&Pruner>) -> Coverage {
        let Some(list) = snapshot.map_or(Some(ManifestList::default()), |id| self.cached_list(id))
        else {
            return Coverage::default();
        };
        let needed = match load_limits::choose(&list, pruner, false) {
            (LoadExtent::Filtered { .. }, matching) => matching,
            _ => list.iter().collect(),
        };
        let read = needed
            .iter()
            .filter(|file| self.has_cached(file, pruner))
            .count();
        Coverage {
            manifests: Some(needed.len() as u32),
            read: read as u32,
        }
    }

    pub(crate) fn has_cached(&self, file: &ManifestFile, pruner: Option<&Pruner>) -> bool {
        self.store
            .ready(file, Pruner::metrics_for(pruner, file))
            .is_some()
    }
}
