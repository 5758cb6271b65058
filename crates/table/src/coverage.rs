//! How many of a snapshot's manifests have been read.

use icesonde_core::SnapshotId;
use icesonde_core::coverage::{Coverage, LoadExtent};
use icesonde_spec::manifest_list::ManifestFile;

use crate::load_limits::{self, SamplePolicy};
use crate::pruning::Pruner;
use crate::table::{ManifestList, Table};

impl Table {
    /// Counts the snapshot's manifests, and those that are cached with the metrics that `pruner`
    /// needs. If only a filter brings the snapshot within the limit, only those that it keeps
    /// count.
    pub fn coverage(&self, snapshot: Option<SnapshotId>, pruner: Option<&Pruner>) -> Coverage {
        let list = match snapshot {
            Some(id) => self.cached_list(id),
            None => Some(ManifestList::default()),
        };
        let Some(list) = list else {
            return Coverage::default();
        };

        let choice = load_limits::choose(&list, pruner, SamplePolicy::Forbidden);
        let needed = match choice.extent {
            LoadExtent::Filtered { .. } => choice.files,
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

    /// Whether the manifest is in the cache, with the metrics that `pruner` needs.
    pub(crate) fn has_cached(&self, file: &ManifestFile, pruner: Option<&Pruner>) -> bool {
        self.manifest_cache
            .cached(file, Pruner::metrics_for(pruner, file))
            .is_some()
    }
}
