//! What has been read so far. It is kept for as long as the table is open.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::selection::RowFilter;
use icesonde_reader::Pruned;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics::MetricsColumn;
use icesonde_table::difference::Difference;
use icesonde_table::reachable::Reachable;

use super::inventory::Inventory;

/// By recorded path.
pub type ByFile<T> = Arc<HashMap<String, Result<T>>>;

#[derive(Clone, Default)]
pub struct Surveys {
    pub revision: u64,
    pub reachable: Option<Arc<Reachable>>,
    pub inventory: Option<Result<Arc<Inventory>>>,
    pub difference: Option<Arc<Difference>>,
    pub bounds: Arc<Bounds>,
    pub footers: ByFile<Footer>,
    /// Of the last filter only.
    pub pruned: (Option<RowFilter>, ByFile<Pruned>),
}

impl Surveys {
    pub fn whole_history(&self) -> Option<&Arc<Reachable>> {
        self.reachable.as_ref().filter(|known| known.unread.is_empty())
    }

    pub fn pruned(&self, filter: Option<&RowFilter>) -> ByFile<Pruned> {
        if self.pruned.0.as_ref() == filter { self.pruned.1.clone() } else { ByFile::default() }
    }
}

#[derive(Default)]
pub struct Bounds {
    pub field_ids: Vec<i32>,
    /// By the manifest's path, each in the order of `field_ids`.
    pub manifests: HashMap<String, Arc<[MetricsColumn]>>,
}

/// Of a file that is not Parquet, only the size.
#[derive(Clone, Default)]
pub struct Footer {
    pub size: u64,
    pub rows: Option<u64>,
    /// The column, the manifest's bound, and a value beyond it.
    pub passed_bounds: Vec<(i32, Datum, Datum)>,
    /// Whether its row groups follow the sort order, if it has several.
    pub is_in_order: Option<bool>,
    /// A column of a data file that the name mapping does not reach.
    pub unmapped: Option<String>,
}
