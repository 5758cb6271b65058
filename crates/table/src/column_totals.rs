//! Adds up each column's metrics over a snapshot, and finds its distinct counts.

use std::collections::HashMap;

use icesonde_core::coverage::Progress;
use icesonde_core::{Result, SnapshotId};
use icesonde_spec::column_totals::TotalsByColumn;
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_spec::metadata::TableMetadata;

use crate::parallel_reads::read_each;
use crate::table::Table;

/// Adds up the metrics of every primitive field that any of the table's schemas has, over the
/// snapshot's live data files. It fails if any data manifest cannot be read.
///
/// The decoders add up each manifest, so the memory does not grow with the number of files.
pub async fn read_column_totals(
    table: &Table,
    snapshot: Option<SnapshotId>,
    progress: Progress<'_>,
) -> Result<TotalsByColumn> {
    let mut totals = TotalsByColumn::new(table.columns.primitive_fields());
    let Some(snapshot) = snapshot else {
        return Ok(totals);
    };
    let fields = totals.fields().to_vec();
    let list = table.manifest_list(snapshot).await?;
    let data_manifests = list
        .iter()
        .filter(|file| file.content == ManifestContent::Data);
    let read = async |file| table.read_manifest_totals(snapshot, file, &fields).await;
    read_each(data_manifests.collect(), progress, read, |_, more| {
        totals.merge(more?);
        Ok(())
    })
    .await?;
    Ok(totals)
}

/// The estimate of a column's distinct values that a statistics file holds.
#[derive(Clone, Copy)]
pub struct DistinctEstimate {
    /// The estimated number of distinct values.
    pub values: u64,
    /// How many commits have been made since the snapshot that it was computed from.
    pub commits_behind: u64,
}

/// Finds each column's freshest estimate among those of a snapshot and its ancestors, by field id.
pub fn distinct_estimates(
    metadata: &TableMetadata,
    snapshot: Option<SnapshotId>,
) -> HashMap<i32, DistinctEstimate> {
    let ancestors = snapshot.iter().flat_map(|id| metadata.ancestry(*id));
    let distances: HashMap<_, _> = ancestors.map(|kept| kept.snapshot_id).zip(0..).collect();

    let mut estimates = HashMap::<i32, DistinctEstimate>::new();
    for file in &metadata.statistics {
        for blob in &file.blob_metadata {
            // A file may carry over a blob that was computed from an earlier snapshot.
            let computed_from = blob.snapshot_id.unwrap_or(file.snapshot_id);
            if let [field_id] = blob.fields[..]
                && let Some(&commits_behind) = distances.get(&computed_from)
                && let Some(Ok(values)) = blob.properties.get("ndv").map(|text| text.parse())
            {
                let estimate = DistinctEstimate {
                    values,
                    commits_behind,
                };
                let known = estimates.entry(field_id).or_insert(estimate);
                if commits_behind < known.commits_behind {
                    *known = estimate;
                }
            }
        }
    }
    estimates
}
