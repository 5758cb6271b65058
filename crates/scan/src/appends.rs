//! Plans an incremental read, as Iceberg's own: the files that `append` commits added, with no deletes applied.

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
use icesonde_table::lineage::kinship;
use icesonde_table::table::{MANIFESTS_IN_FLIGHT, Table};

use crate::delete_file_cache::DeleteFileCache;
use crate::planned_scan::PlannedScan;
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;

pub(crate) async fn plan(
    table: &Arc<Table>,
    [from, to]: [Option<SnapshotId>; 2],
    scan: Rc<Scan>,
) -> Result<PlannedScan> {
    let kin = kinship(table, from, to);
    let instead = "changes() compares any two snapshots that are still kept.";
    if let Some(gap) = kin.gap {
        return Err(Problem::new(Cause::NotFound, gap)
            .remedy(format!("Start from that parent or later. {instead}")));
    }
    if let Some(from) = from.filter(|_| kin.common != from) {
        let detail =
            format!("snapshot {from} is not an ancestor of the snapshot that the read ends at");
        return Err(Problem::new(Cause::BadInput, detail)
            .remedy(format!("Give the earlier one first. {instead}")));
    }
    let of_kind = |kind| {
        kin.ahead
            .iter()
            .rev()
            .filter(move |one| operation(one) == kind)
            .map(|one| one.snapshot_id)
    };
    let pruner = pruner_for(table, &scan);
    let read = async |id: SnapshotId| {
        let is_own = |file: &ManifestFile| {
            file.content == ManifestContent::Data
                && file.added_snapshot_id.is_none_or(|own| own == id as i64)
        };
        let mut files = SnapshotFiles::read(table, Some(id), &pruner, is_own).await?;
        files.data.retain(|place| {
            let (manifest, entry) = files.live.entry(*place);
            manifest.status[entry] == EntryStatus::Added
                && manifest
                    .snapshot_id(entry)
                    .is_some_and(|own| own as i64 == id as i64)
        });
        Result::Ok(Rc::new(files))
    };
    let commits: Vec<_> = stream::iter(of_kind(Operation::Append))
        .map(read)
        .buffered(MANIFESTS_IN_FLIGHT)
        .try_collect()
        .await?;
    let skipped = kin.ahead.len() - commits.len() - of_kind(Operation::Replace).count();
    let note = format!(
        "appends() skips {} of another kind, such as overwrite or delete. changes() gives their rows too.",
        counted(skipped as u64, "commit")
    );
    let reads = commits
        .iter()
        .map(|files| files.reads(files.data.iter().copied()))
        .sum();
    let start = move |storage| {
        let tasks = commits.clone().into_iter().flat_map(|files| {
            (0..files.data.len()).map(move |index| {
                files.task_with_deletes(files.data[index], &mut DeleteFileCache::default())
            })
        });
        scan.clone().run(storage, tasks)
    };
    let notes = Vec::from_iter((skipped > 0).then_some(note));
    Ok(PlannedScan {
        start: Box::new(start),
        reads,
        rows: None,
        is_exact: false,
        notes,
    })
}
