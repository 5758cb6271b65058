//! Plans the removal of the delete files that apply to no live data file.

use icesonde_core::Result;
use icesonde_maintenance::checks::deletes::DanglingDeletes;

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::planned::{NotCompared, Planned};
use crate::snapshot_update::{ConflictCheck, SnapshotOperation, SnapshotUpdate, StartingSnapshot};
use crate::task_report::TaskReport;

/// The plan for removing dangling delete files.
#[derive(PartialEq)]
pub struct DanglingDeletesPlan {
    /// What the maintenance check has found, of which the other fields are the summary.
    pub dangling: NotCompared<DanglingDeletes>,
    /// The delete files that are removed.
    pub files: Vec<DanglingFile>,
    /// How many delete files the table has.
    pub delete_files: u64,
}

/// A delete file that applies to nothing.
#[derive(PartialEq)]
pub struct DanglingFile {
    /// The file's path, as its manifest entry records it.
    pub path: String,
    /// How many deletes it holds, if that is recorded.
    pub rows: Option<u64>,
    /// The file's size in bytes, or for a deletion vector its blob's.
    pub size: u64,
}

/// Reads the current snapshot's manifests, and plans a snapshot without its dangling deletes.
pub(crate) async fn plan(
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<DanglingDeletesPlan>> {
    check_unencrypted(base)?;
    let contents = base.version.read_contents(context.progress).await?;
    let dangling =
        DanglingDeletes::find(&base.version.snapshot_context(&context.target.identity)?)?;
    let entries = dangling.files.clone();

    let files = entries.iter().map(|entry| {
        let file = contents.file(*entry);
        DanglingFile {
            path: file.path.to_owned(),
            rows: file.record_count,
            size: file.size,
        }
    });
    let delete_files = contents.delete_files().len() as u64;
    let effect = DanglingDeletesPlan {
        dangling: NotCompared(dangling),
        files: files.collect(),
        delete_files,
    };
    if entries.is_empty() {
        return Ok(Planned::nothing(effect));
    }

    let update = SnapshotUpdate {
        operation: SnapshotOperation::Replace,
        start: Some(StartingSnapshot {
            contents,
            check: ConflictCheck::Files { moves_rows: false },
        }),
        report: Some(TaskReport::RemovedDanglingDeletes {
            removed: entries.len() as u64,
            delete_files,
        }),
        dangling_deletes: entries,
        ..SnapshotUpdate::new(base)
    };
    Ok(Planned::writing(effect, update))
}
