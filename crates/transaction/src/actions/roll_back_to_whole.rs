//! Plans a rollback of `main` to a snapshot that has been seen to be whole.

use std::cell::Cell;

use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_maintenance::damage::history::{FlawedPaths, WholeSnapshot};
use icesonde_maintenance::damage::inspection::Inspection;
use icesonde_maintenance::damage::repair::Repair;
use icesonde_maintenance::damage::rollback::RollbackLoss;
use icesonde_spec::metadata::MAIN_BRANCH;

use super::refs::{MoveBranch, MoveBranchPlan, plan_roll_back};
use super::repair::{
    DamageReading, RowCounter, RowsAfter, count_rows_after, current_snapshot_id, find_whole,
};
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::planned::{NotCompared, Planned};

/// Rolls `main` back to a whole snapshot, whether or not the current one can be read.
pub struct RollBackToWhole {
    /// The snapshot as an id, a ref or a time, or `None` for the newest that is whole.
    to: Option<String>,
    reading: DamageReading,
    /// The rows of the last plan's snapshot, which do not change.
    last_count: Cell<Option<(SnapshotId, RowsAfter)>>,
}

impl RollBackToWhole {
    /// Makes the action. With no snapshot, it takes the newest that is whole.
    pub fn new(to: Option<String>, reading: DamageReading) -> Self {
        Self {
            to,
            reading,
            last_count: Cell::default(),
        }
    }
}

/// The plan of a [`RollBackToWhole`].
#[derive(PartialEq)]
pub struct RollBackToWholePlan {
    /// The move of `main`, which stays where it is if the current snapshot is whole.
    pub branch_move: MoveBranchPlan,
    /// The data that is lost, which follows from the commits that are.
    pub loss: NotCompared<RollbackLoss>,
    /// The rows that the table has afterwards.
    pub rows_after: NotCompared<RowsAfter>,
    /// Why each of some files of the snapshot could not be looked at.
    pub unchecked: NotCompared<Vec<Problem>>,
}

/// Inspects the snapshot, and plans the rollback. Each attempt to commit does so again.
pub(crate) async fn plan(
    action: &RollBackToWhole,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<RollBackToWholePlan>> {
    let table = base.version.table();
    let target = match &action.to {
        Some(to) => inspect_named(action, context, base, to).await?,
        None => inspect_newest_whole(action, context, base).await?,
    };
    let request = MoveBranch {
        branch: MAIN_BRANCH.to_owned(),
        to: target.snapshot_id.to_string(),
    };
    let planned = plan_roll_back(&request, base).await?;

    let loss = RollbackLoss::read(table, &target, &planned.effect.lost, context.progress).await?;
    let rows_after = match action.last_count.get() {
        Some((snapshot_id, rows)) if snapshot_id == target.snapshot_id => rows,
        _ => {
            let counter = RowCounter {
                table,
                inspection: &target,
                limit: action.reading.limit,
            };
            count_rows_after(&counter, &Repair::default()).await?
        }
    };
    action
        .last_count
        .set(Some((target.snapshot_id, rows_after)));
    Ok(planned.map(|branch_move| RollBackToWholePlan {
        branch_move,
        loss: NotCompared(loss),
        rows_after: NotCompared(rows_after),
        unchecked: NotCompared(target.unchecked()),
    }))
}

/// Inspects the snapshot that the user has named, and fails unless it is a whole one of `main`.
async fn inspect_named(
    action: &RollBackToWhole,
    context: ActionContext<'_>,
    base: &BaseVersion,
    to: &str,
) -> Result<Inspection> {
    let current_id = current_snapshot_id(base)?;
    let snapshot_id = base.version.snapshot_at(to)?.unwrap_or(current_id);
    let mut ancestors = base.metadata().ancestry(current_id);
    if !ancestors.any(|snapshot| snapshot.snapshot_id == snapshot_id) {
        return Err(Problem::bad_input(format!(
            "snapshot {snapshot_id} is not an ancestor of main"
        ))
        .with_remedy(
            "Choose an ancestor of main, or use \"Roll back\" to move main to this snapshot.",
        ));
    }

    let inspection = action.reading.inspect(context, base, snapshot_id).await?;
    if let Some(path) = inspection.flawed_paths(base.version.table()).all().next() {
        let problem = Problem::refused(
            format!(
                "snapshot {snapshot_id} is not intact, as this file is missing, corrupt, \
                 miscounted or listed twice"
            ),
            "Leave \"Snapshot\" blank to find the newest intact snapshot.",
        );
        return Err(problem.in_file(path));
    }
    Ok(inspection)
}

/// Inspects the current snapshot and then each likely earlier one, until one proves to be whole.
async fn inspect_newest_whole(
    action: &RollBackToWhole,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Inspection> {
    let mut snapshot_id = current_snapshot_id(base)?;
    let mut flawed = FlawedPaths::default();
    loop {
        let inspection = action.reading.inspect(context, base, snapshot_id).await?;
        let found = inspection.flawed_paths(base.version.table());
        if found.all().next().is_none() {
            return Ok(inspection);
        }
        flawed.extend(found);

        snapshot_id = match find_whole(context, base, &flawed).await? {
            WholeSnapshot::Found(id) => id,
            WholeSnapshot::None => {
                return Err(Problem::refused(
                    "no earlier snapshot of main is intact",
                    "Restore the files from a backup or an earlier object version, or repair the \
                     current snapshot.",
                ));
            }
            WholeSnapshot::Unknown => {
                return Err(Problem::refused(
                    "an earlier snapshot cannot be read, so it is not known whether that snapshot \
                     is intact",
                    "Enter the snapshot to roll back to.",
                ));
            }
        };
    }
}
