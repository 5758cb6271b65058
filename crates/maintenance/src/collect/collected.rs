//! What has been read so far. It is kept for as long as the table is open.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::selection::FilterText;
use icesonde_core::{Result, SnapshotId};
use icesonde_reader::PrunedFile;
use icesonde_spec::column_totals::TotalsByColumn;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics::MetricsColumn;
use icesonde_spec::partition::PartitionSpec;
use icesonde_table::difference::SnapshotDifference;
use icesonde_table::metadata_log::MetadataVersion;
use icesonde_table::reachability::Reachability;
use icesonde_table::row_sample::PartitionCounts;

use super::inventory::ObjectListing;

/// What reading each file gave, by the file's recorded path.
pub type ByFile<T> = Arc<HashMap<String, Result<T>>>;

/// All that has been read beyond a snapshot's manifests. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Collected {
    /// A number that rises with every change, by which cached answers are told to be stale.
    pub revision: u64,
    /// The files that any snapshot needs, or `None` until history has been read.
    pub reachable: Option<Arc<Reachability>>,
    /// The listing of the table's location or why it failed, or `None` until it has been tried.
    pub listing: Option<Result<Arc<ObjectListing>>>,
    /// The last comparison of two snapshots, if there has been one.
    pub difference: Option<Arc<SnapshotDifference>>,
    /// The column metrics of the last snapshot for which they were read.
    pub(crate) bounds: Arc<CollectedBounds>,
    /// The totals of every column, with the last snapshot for which they were read.
    pub(crate) column_totals: Option<(Option<SnapshotId>, Arc<TotalsByColumn>)>,
    /// The versions of the metadata log, oldest first, or `None` until they have been read.
    pub metadata_versions: Option<Arc<[MetadataVersion]>>,
    /// The footers of data and delete files.
    pub footers: ByFile<FooterSummary>,
    /// The last sample of rows that was read for the estimate of a partition spec.
    pub row_sample: Option<Arc<RowSample>>,
    /// The filter that `pruned_files` are for. Only the last filter's results are kept.
    pub(crate) pruning_filter: Option<FilterText>,
    /// What that filter leaves of each Parquet file's row groups and pages.
    pub(crate) pruned_files: ByFile<PrunedFile>,
}

impl Collected {
    /// Returns the totals of every column over this snapshot, if they have been read.
    pub fn column_totals(&self, snapshot: Option<SnapshotId>) -> Option<&TotalsByColumn> {
        let (read_for, totals) = self.column_totals.as_ref()?;
        (*read_for == snapshot).then_some(totals)
    }

    /// Returns the files that any snapshot needs, if every list and manifest could be read.
    pub fn complete_history(&self) -> Option<&Arc<Reachability>> {
        self.reachable
            .as_ref()
            .filter(|reachable| reachable.unread.is_empty())
    }

    /// Returns the listing of the table's location, or `None` if it is untried or has failed.
    pub(crate) fn successful_listing(&self) -> Option<&ObjectListing> {
        self.listing.as_ref()?.as_deref().ok()
    }

    /// Returns what the filter leaves of each file. It is empty unless that filter was the last.
    pub fn pruned_by(&self, filter: Option<&FilterText>) -> ByFile<PrunedFile> {
        if self.pruning_filter.as_ref() == filter {
            self.pruned_files.clone()
        } else {
            ByFile::default()
        }
    }
}

/// Where the rows of some files would go under one spec.
pub struct RowSample {
    /// The snapshot whose deletes were applied to the rows.
    pub snapshot: Option<SnapshotId>,
    /// The spec, which has no void field.
    pub spec: PartitionSpec,
    /// What was found in each file, by its recorded path.
    pub files: HashMap<String, PartitionCounts>,
}

/// The metrics of some columns, for each data manifest of a snapshot.
#[derive(Default)]
pub struct CollectedBounds {
    /// The columns whose metrics have been read.
    pub(crate) field_ids: Vec<i32>,
    /// Each manifest's metrics, by its path and then in the order of `field_ids`.
    pub(crate) manifests: HashMap<String, Arc<[MetricsColumn]>>,
}

/// What a file's footer says. Of a file that is not unencrypted Parquet, only the size is known.
#[derive(Clone, Default)]
pub struct FooterSummary {
    /// The file's size in bytes, as the store has it.
    pub(crate) size: u64,
    /// The number of rows that the footer counts.
    pub(crate) rows: Option<u64>,
    /// The bounds of the file's manifest entry that its values lie beyond.
    pub(crate) exceeded_bounds: Vec<ExceededBound>,
    /// Whether its row groups follow the table's sort order. It is `None` if it has only one, or
    /// if their bounds cannot tell.
    pub is_in_order: Option<bool>,
    /// A column of a data file that the name mapping does not reach.
    pub(crate) unmapped_column: Option<String>,
}

/// A bound in a manifest entry, with a value of the file that lies beyond it.
#[derive(Clone)]
pub(crate) struct ExceededBound {
    pub field_id: i32,
    /// The bound that the manifest records.
    pub recorded: Datum,
    /// The value that the footer shows.
    pub found: Datum,
}
