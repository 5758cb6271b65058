//! Plans a trace.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::units::{counted, time};
use icesonde_core::{Result, SnapshotId};
use icesonde_reader::Scan;
use icesonde_reader::arrays::arrow_schema;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::reserved::row_place_fields;
use icesonde_spec::schema::NestedField;
use icesonde_table::difference::identity;
use icesonde_table::lineage::gap_before;
use icesonde_table::table::Table;

use super::key::TraceKey;
use super::tracer::Tracer;
use super::versions::RowVersions;
use crate::planned_scan::PlannedScan;
use crate::row_buffer::RowBuffer;
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;
use crate::update_key::StoredColumns;

const LISTS_AHEAD: usize = 12;

/// `scan` has the condition, and every one of [`fields`].
pub(crate) async fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    commits: usize,
    scan: Scan,
    own: &StoredColumns,
) -> Result<PlannedScan> {
    let stored = own.fields.clone();
    let key = TraceKey::of(own, &scan.row_filter);
    let line = Vec::from_iter(
        snapshot
            .into_iter()
            .flat_map(|id| table.metadata.ancestry(id)),
    );
    let (covered, earlier) = line.split_at(commits.min(line.len()));
    let note = covered.last().and_then(|oldest| match earlier.len() {
        0 => {
            gap_before(table, oldest).map(|gap| format!("Earlier versions are unknown, as {gap}."))
        }
        more => Some(format!(
            "Versions that ended before {} UTC are not shown, as {} before that were not read.",
            time(oldest.timestamp_ms),
            counted(more as u64, "commit")
        )),
    });
    let notes = note.into_iter().chain(key.note()).collect();
    let (pruner, mut unmatched_manifests, mut steps) =
        (pruner_for(table, &scan), HashSet::new(), Vec::new());
    let listed = async |id| table.manifest_list(id).await.map(|_| id);
    let mut ids = stream::iter(covered.iter().rev().map(|one| one.snapshot_id))
        .map(listed)
        .buffered(LISTS_AHEAD);
    while let Some(id) = ids.try_next().await? {
        let is_wanted = |file: &ManifestFile| {
            file.content == ManifestContent::Deletes
                || !unmatched_manifests.contains(&file.manifest_path)
        };
        let files = SnapshotFiles::read(table, Some(id), &pruner, is_wanted).await?;
        let matched_manifests =
            HashSet::<_>::from_iter(files.data.iter().map(|place| place.manifest));
        unmatched_manifests.extend(
            (0..)
                .zip(&files.live.manifests)
                .filter(|(place, _)| !matched_manifests.contains(place))
                .map(|(_, one)| one.0.clone()),
        );
        steps.push((id, Rc::new(files)));
    }
    let (mut seen, mut reads) = (HashSet::new(), Vec::new());
    for (_, files) in &steps {
        let mut places = files.data.clone();
        files.data.iter().try_for_each(|place| {
            files
                .deletes_for_data_file(*place)
                .map(|own| places.extend(own))
        })?;
        reads.push(
            files.reads(
                places
                    .into_iter()
                    .filter(|place| seen.insert(identity(&files.live, *place))),
            ),
        );
    }

    let (output, table) = (arrow_schema(&scan.columns), table.clone());
    let with = |columns: Vec<NestedField>| {
        Rc::new(Scan {
            columns,
            limit: None,
            ..scan.clone()
        })
    };
    let scans = [
        with([&stored[..], &row_place_fields()].concat()),
        with(row_place_fields().into()),
    ];
    let start = move |storage| {
        let versions = RowVersions::new(table.clone(), stored.clone(), key.clone());
        let tracer = Tracer {
            storage,
            scans: scans.clone(),
            held: RowBuffer::default(),
            by_file: HashMap::new(),
            removed: HashMap::new(),
            versions,
        };
        let rows = stream::try_unfold(
            (Some(tracer), steps.clone().into_iter(), output.clone()),
            async |(tracer, mut steps, output)| {
                let Some(mut tracer) = tracer else {
                    return Ok(None);
                };
                Ok(Some(match steps.next() {
                    Some((id, files)) => {
                        tracer.step(id, &files).await?;
                        (
                            RecordBatch::new_empty(output.clone()),
                            (Some(tracer), steps, output),
                        )
                    }
                    None => (tracer.finish().await?, (None, steps, output)),
                }))
            },
        );
        rows.boxed_local()
    };
    Ok(PlannedScan {
        start: Box::new(start),
        reads: reads.into_iter().sum(),
        rows: None,
        is_exact: false,
        notes,
    })
}
