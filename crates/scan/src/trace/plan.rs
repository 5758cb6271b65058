//! Plans a trace: the files that might hold a matching row, in each snapshot that it covers.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::relation::ReadTotals;
use icesonde_core::units::{counted, time};
use icesonde_core::{Result, SnapshotId};
use icesonde_reader::Scan;
use icesonde_reader::arrays::arrow_schema;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::reserved::row_position_fields;
use icesonde_spec::schema::NestedField;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::difference::file_identity;
use icesonde_table::lineage::describe_gap_before;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use super::key::TraceKey;
use super::tracer::Tracer;
use super::versions::RowVersions;
use crate::planned_scan::{BatchStream, PlannedScan};
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;
use crate::update_key::KeyedColumns;

/// How many manifest lists are fetched at once, ahead of the snapshot whose manifests are read.
const LISTS_AHEAD: usize = 12;

/// A snapshot that a trace covers, with its files that might match.
#[derive(Clone)]
struct TracedSnapshot {
    id: SnapshotId,
    files: Rc<SnapshotFiles>,
}

/// Plans a trace over the last `commits` commits up to `snapshot`. `scan` has the condition, and
/// selects every column of a trace.
pub(crate) async fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    commits: usize,
    scan: Scan,
    stored: &KeyedColumns,
) -> Result<PlannedScan> {
    let ancestry: Vec<_> = match snapshot {
        Some(id) => table.metadata.ancestry(id).collect(),
        None => Vec::new(),
    };
    let (covered, earlier) = ancestry.split_at(commits.min(ancestry.len()));
    let key = TraceKey::choose(stored, &scan.row_filter);

    let mut notes = Vec::new();
    if let Some(oldest) = covered.last() {
        notes.extend(earlier_history_note(table, oldest, earlier.len()));
    }
    notes.extend(key.note());

    let snapshots =
        read_snapshots(table, covered, &pruner_for(table, &scan.pruning_filter)).await?;
    let reads = max_reads(&snapshots)?;

    let scan_of = |columns: Vec<NestedField>| {
        Rc::new(Scan {
            columns,
            limit: None,
            ..scan.clone()
        })
    };
    let row_scan = scan_of([&stored.fields[..], &row_position_fields()].concat());
    let position_scan = scan_of(row_position_fields().into());
    let output = arrow_schema(&scan.columns);
    let table = table.clone();
    let stored_fields = stored.fields.clone();
    let start = move |storage| {
        let versions = RowVersions::new(table.clone(), stored_fields.clone(), key.clone());
        let tracer = Tracer::new(storage, row_scan.clone(), position_scan.clone(), versions);
        run(tracer, snapshots.clone(), output.clone())
    };
    Ok(PlannedScan {
        start: Box::new(start),
        sharing: None,
        reads,
        rows: None,
        is_exact: false,
        notes,
    })
}

/// Says what the trace cannot show of the time before `oldest`, which has this many ancestors that
/// are kept but not covered.
fn earlier_history_note(table: &Table, oldest: &Snapshot, uncovered: usize) -> Option<String> {
    if uncovered == 0 {
        let gap = describe_gap_before(table, oldest)?;
        return Some(format!("Earlier versions are unknown, as {gap}."));
    }
    Some(format!(
        "Versions that ended before {} UTC are not shown, as {} before that were not read.",
        time(oldest.timestamp_ms),
        counted(uncovered as u64, "commit")
    ))
}

/// Reads the manifests of snapshots that are given newest first, and returns them oldest first. A
/// data manifest in which nothing might match is left out of all later snapshots.
async fn read_snapshots(
    table: &Arc<Table>,
    newest_first: &[&Snapshot],
    pruner: &Pruner,
) -> Result<Vec<TracedSnapshot>> {
    let fetch_list = async |id| table.manifest_list(id).await.map(|_| id);
    let oldest_first = newest_first
        .iter()
        .rev()
        .map(|snapshot| snapshot.snapshot_id);
    let mut ids = stream::iter(oldest_first)
        .map(fetch_list)
        .buffered(LISTS_AHEAD);

    let mut unmatched_manifests = HashSet::new();
    let mut snapshots = Vec::new();
    while let Some(id) = ids.try_next().await? {
        let is_wanted = |file: &ManifestFile| {
            file.content == ManifestContent::Deletes
                || !unmatched_manifests.contains(&file.manifest_path)
        };
        let files = SnapshotFiles::read(table, Some(id), pruner, is_wanted).await?;

        let matched_manifests: HashSet<_> = files
            .data_files
            .iter()
            .map(|entry_id| entry_id.manifest)
            .collect();
        for (index, (path, _)) in (0..).zip(&files.live.manifests) {
            if !matched_manifests.contains(&index) {
                unmatched_manifests.insert(path.clone());
            }
        }
        snapshots.push(TracedSnapshot {
            id,
            files: Rc::new(files),
        });
    }
    Ok(snapshots)
}

/// Sums the data files and their delete files, each once however many snapshots have it.
fn max_reads(snapshots: &[TracedSnapshot]) -> Result<ReadTotals> {
    let mut seen = HashSet::new();
    let mut totals = Vec::new();
    for TracedSnapshot { files, .. } in snapshots {
        let mut entry_ids = files.data_files.clone();
        entry_ids.extend(files.deletes_for_data_files(&files.data_files)?);
        entry_ids.retain(|entry_id| seen.insert(file_identity(&files.live, *entry_id)));
        totals.push(files.read_totals(entry_ids));
    }
    Ok(totals.into_iter().sum())
}

/// Gives an empty batch for each snapshot that has been traced, and then one with all the versions.
fn run(tracer: Tracer, snapshots: Vec<TracedSnapshot>, output: SchemaRef) -> BatchStream {
    let state = Some((tracer, snapshots.into_iter(), output));
    let batches = stream::try_unfold(state, async |state| {
        let Some((mut tracer, mut snapshots, output)) = state else {
            return Ok(None);
        };
        let Some(snapshot) = snapshots.next() else {
            return Ok(Some((tracer.finish().await?, None)));
        };
        tracer.trace_snapshot(snapshot.id, &snapshot.files).await?;
        let no_rows = RecordBatch::new_empty(output.clone());
        Ok(Some((no_rows, Some((tracer, snapshots, output)))))
    });
    batches.boxed_local()
}
