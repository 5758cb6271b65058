//! Takes out the delete files that apply to no live data file.

use icesonde_core::Result;
use icesonde_maintenance::checks::deletes::DanglingDeletes;

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::planned::{NotCompared, Planned};
use crate::snapshot_update::{ConflictCheck, SnapshotOperation, SnapshotUpdate};
use crate::task_report::TaskReport;

/// The plan for removing dangling delete files.
#[derive(PartialEq)]
pub struct DanglingDeletesPlan {
    /// What the check has found.
    pub dangling: NotCompared<DanglingDeletes>,
    /// The files.
    pub files: Vec<DanglingFile>,
    /// How many delete files the table has.
    pub delete_files: u64,
}

/// A delete file that applies to nothing.
#[derive(PartialEq)]
pub struct DanglingFile {
    /// Its recorded path.
    pub path: String,
    /// How many deletes it holds, if that is recorded.
    pub rows: Option<u64>,
    /// Its size, or for a deletion vector its blob's.
    pub size: u64,
}

pub(crate) async fn plan(
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<DanglingDeletesPlan>> {
    check_unencrypted(base)?;
    let contents = base.version.contents(context.progress).await?;
    let dangling = DanglingDeletes::find(&base.version.context(&context.target.subject)?)?;
    let places = dangling.files.clone();
    let files = places
        .iter()
        .map(|place| contents.file(*place))
        .map(|file| DanglingFile {
            path: file.path.to_owned(),
            rows: file.rows,
            size: file.size,
        });
    let delete_files = contents.deletes().len() as u64;
    let effect = DanglingDeletesPlan {
        dangling: NotCompared(dangling),
        files: files.collect(),
        delete_files,
    };
    if places.is_empty() {
        return Ok(Planned::nothing(effect));
    }
    let edit = SnapshotUpdate {
        operation: SnapshotOperation::Replace,
        start: Some((contents, ConflictCheck::Files { moves_rows: false })),
        report: Some(TaskReport::RemovedDanglingDeletes {
            removed: places.len() as u64,
            delete_files,
        }),
        dangling: places,
        ..SnapshotUpdate::new(base)
    };
    Ok(Planned::writing(effect, edit))
}
