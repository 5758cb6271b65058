//! Plans an incremental read: the files that `append` commits added, with no deletes applied.

use std::rc::Rc;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::commits::Operation;
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_reader::Scan;
use icesonde_spec::manifest::EntryStatus;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_table::history::operation;
use icesonde_table::lineage::relate_snapshots;
use icesonde_table::live_files::EntryRef;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::{MANIFESTS_IN_FLIGHT, Table};

use crate::delete_file_cache::DeleteFileCache;
use crate::planned_scan::PlannedScan;
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;

const USE_CHANGES: &str = "changes() compares any two snapshots that have not expired.";

/// Plans a read of what was appended after `from`, up to and including `to`, as Iceberg's own
/// incremental scan does. `None` is the empty table. It fails unless `from` is an ancestor of `to`,
/// and every commit between them is still kept.
pub(crate) async fn plan(
    table: &Arc<Table>,
    [from, to]: [Option<SnapshotId>; 2],
    scan: Rc<Scan>,
) -> Result<PlannedScan> {
    let relation = relate_snapshots(table, from, to);
    if let Some(gap) = relation.gap {
        return Err(Problem::new(Cause::NotFound, gap)
            .with_remedy(format!("Start from that parent or later. {USE_CHANGES}")));
    }
    if let Some(from) = from
        && relation.common != Some(from)
    {
        let detail =
            format!("snapshot {from} is not an ancestor of the snapshot that the read ends at");
        return Err(Problem::new(Cause::BadInput, detail)
            .with_remedy(format!("Give the earlier snapshot first. {USE_CHANGES}")));
    }

    let commits_of = |wanted: Operation| {
        let oldest_first = relation.ahead.iter().rev();
        oldest_first
            .filter(move |snapshot| operation(snapshot) == wanted)
            .map(|snapshot| snapshot.snapshot_id)
    };
    let pruner = pruner_for(table, &scan.pruning_filter);
    let appends: Vec<_> = stream::iter(commits_of(Operation::Append))
        .map(|snapshot_id| read_added_files(table, snapshot_id, &pruner))
        .buffered(MANIFESTS_IN_FLIGHT)
        .try_collect()
        .await?;

    // A `replace` changes no rows, and so is not missed.
    let skipped = relation.ahead.len() - appends.len() - commits_of(Operation::Replace).count();
    let mut notes = Vec::new();
    if skipped > 0 {
        notes.push(format!(
            "appends() skips {} of another kind, such as overwrite or delete. changes() also \
             returns the rows of such commits.",
            counted(skipped as u64, "commit")
        ));
    }

    let reads = appends
        .iter()
        .map(|files| files.read_totals(files.data_files.iter().copied()))
        .sum();
    let start = move |storage| {
        let tasks = appends.clone().into_iter().flat_map(|files| {
            (0..files.data_files.len()).map(move |index| {
                files.task_with_deletes(files.data_files[index], &mut DeleteFileCache::default())
            })
        });
        scan.clone().run(storage, tasks)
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

/// Reads the data files that a commit added and that might match. No delete manifest is read.
async fn read_added_files(
    table: &Arc<Table>,
    snapshot_id: SnapshotId,
    pruner: &Pruner,
) -> Result<Rc<SnapshotFiles>> {
    let recorded_id = snapshot_id as i64;
    let may_be_added = |file: &ManifestFile| {
        file.content == ManifestContent::Data
            && file.added_snapshot_id.is_none_or(|id| id == recorded_id)
    };
    let mut files = SnapshotFiles::read(table, Some(snapshot_id), pruner, may_be_added).await?;

    files.data_files.retain(|entry_id| {
        let EntryRef { manifest, entry } = files.live.entry(*entry_id);
        manifest.status[entry] == EntryStatus::Added
            && manifest
                .snapshot_id(entry)
                .is_some_and(|id| id as i64 == recorded_id)
    });
    Ok(Rc::new(files))
}
