//! What has been read so far. It is kept for as long as the table is open.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::selection::FilterText;
use icesonde_reader::PrunedFile;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics::MetricsColumn;
use icesonde_table::difference::SnapshotDifference;
use icesonde_table::reachability::Reachability;

use super::inventory::ObjectListing;

/// By recorded path.
pub type ByFile<T> = Arc<HashMap<String, Result<T>>>;

#[derive(Clone, Default)]
pub struct Collected {
    pub revision: u64,
    pub reachable: Option<Arc<Reachability>>,
    pub inventory: Option<Result<Arc<ObjectListing>>>,
    pub difference: Option<Arc<SnapshotDifference>>,
    pub bounds: Arc<CollectedBounds>,
    pub footers: ByFile<FooterSummary>,
    /// Of the last filter only.
    pub pruned: (Option<FilterText>, ByFile<PrunedFile>),
}

impl Collected {
    pub fn whole_history(&self) -> Option<&Arc<Reachability>> {
        self.reachable
            .as_ref()
            .filter(|known| known.unread.is_empty())
    }

    pub fn pruned(&self, filter: Option<&FilterText>) -> ByFile<PrunedFile> {
        if self.pruned.0.as_ref() == filter {
            self.pruned.1.clone()
        } else {
            ByFile::default()
        }
    }
}

#[derive(Default)]
pub struct CollectedBounds {
    pub field_ids: Vec<i32>,
    /// By the manifest's path, each in the order of `field_ids`.
    pub manifests: HashMap<String, Arc<[MetricsColumn]>>,
}

/// Of a file that is not Parquet, only the size.
#[derive(Clone, Default)]
pub struct FooterSummary {
    pub size: u64,
    pub rows: Option<u64>,
    /// The column, the manifest's bound, and a value beyond it.
    pub exceeded_bounds: Vec<(i32, Datum, Datum)>,
    /// Whether its row groups follow the sort order, if it has several.
    pub is_in_order: Option<bool>,
    /// A column of a data file that the name mapping does not reach.
    pub unmapped: Option<String>,
}
