//! Plans the repair of the current snapshot, whose fixes `icesonde_maintenance` chooses.

mod rows;

use std::cell::RefCell;
use std::collections::BTreeSet;

use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_maintenance::checks::flaws::Miscount;
use icesonde_maintenance::damage::files::{FooterReading, OpenedFiles};
use icesonde_maintenance::damage::history::{FlawedPaths, WholeSnapshot};
use icesonde_maintenance::damage::inspection::{Inspection, InspectionOptions};
use icesonde_maintenance::damage::repair::{CorruptFile, Fix, Obstacle, ObstacleKind, Repair};
use icesonde_maintenance::damage::row_count::RowCount;
use icesonde_table::live_files::EntryId;
use icesonde_table::parallel_reads::fail_if_transient;

pub use self::rows::{PartitionRepair, RemovedRows, RowsAfter, ShortenedFile};
pub(super) use self::rows::{RowCounter, count_rows_after};
use super::limit::ReadLimit;
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::edited_manifest::{EditedManifest, EditedSnapshot};
use crate::planned::{CommitWork, NotCompared, Planned};
use crate::snapshot_update::SnapshotOperation;

/// How much a repair or a rollback reads, with what its earlier plans have read.
pub struct DamageReading {
    footers: FooterReading,
    /// The most bytes that are read to count rows. Past that, a count is a bound.
    pub(super) limit: ReadLimit,
    opened: OpenedFiles,
}

impl DamageReading {
    /// Starts with nothing read.
    pub fn new(footers: FooterReading, limit: ReadLimit) -> Self {
        Self {
            footers,
            limit,
            opened: OpenedFiles::default(),
        }
    }

    /// Reads a snapshot afresh. Only the footers of files that have not changed are not read twice.
    pub(super) async fn inspect(
        &self,
        context: ActionContext<'_>,
        base: &BaseVersion,
        snapshot_id: SnapshotId,
    ) -> Result<Inspection> {
        let options = InspectionOptions {
            footers: self.footers,
            opened: &self.opened,
            progress: context.progress,
        };
        Inspection::read(base.version.table(), snapshot_id, options).await
    }
}

/// Commits a snapshot without the damage of the current one.
pub struct RepairTable {
    reading: DamageReading,
    /// The slow parts of the last plan. An attempt that repeated them would lose its race too.
    last_plan: RefCell<Option<EarlierPlan>>,
}

#[derive(Clone)]
struct EarlierPlan {
    snapshot_id: SnapshotId,
    fixes: Vec<Fix>,
    rows_after: RowsAfter,
    whole: WholeSnapshot,
}

impl RepairTable {
    /// Makes the action.
    pub fn new(reading: DamageReading) -> Self {
        Self {
            reading,
            last_plan: RefCell::default(),
        }
    }
}

/// The plan of a [`RepairTable`].
#[derive(PartialEq)]
pub struct RepairPlan {
    /// What leaves only a rollback. If there is any, the plan changes nothing.
    pub obstacles: Vec<Obstacle>,
    /// What is changed in the manifest list and the manifests.
    pub fixes: Vec<Fix>,
    /// The rows that the table loses by that.
    pub removed: RemovedRows,
    /// Whether the summary has wrong totals.
    pub recounts_summary: bool,
    /// What another commit may change while the repair stays the same.
    pub circumstances: NotCompared<RepairCircumstances>,
}

/// What a repair's preview tells besides what it changes.
pub struct RepairCircumstances {
    /// The rows that the table has afterwards.
    pub rows_after: RowsAfter,
    /// The summary's wrong totals.
    pub wrong_totals: Vec<Miscount>,
    /// Whether the summary states more files than the manifests have.
    pub states_more_files: bool,
    /// The data files that are corrupt and stay.
    pub corrupt_files: Vec<CorruptFile>,
    /// Why each of some files could not be looked at. They stay.
    pub unchecked: Vec<Problem>,
    /// The snapshot to roll back to instead, or `None` if the repair loses and leaves no damage.
    pub whole: Option<WholeSnapshot>,
    /// The ids of the partitions that lose every data file, if that is all that the repair does.
    pub emptied_partitions: Option<BTreeSet<u32>>,
}

/// Inspects the current snapshot, and plans its repair. Each attempt to commit does so again.
pub(crate) async fn plan(
    action: &RepairTable,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<RepairPlan>> {
    check_unencrypted(base)?;
    let table = base.version.table();
    let snapshot_id = current_snapshot_id(base)?;
    let inspection = action.reading.inspect(context, base, snapshot_id).await?;
    let mut repair = Repair::plan(table, &inspection, context.progress).await?;
    let is_blocked = !repair.obstacles.is_empty();
    if is_blocked {
        repair = repair.only_obstacles();
    }

    let earlier = action.last_plan.take();
    let earlier = earlier.filter(|earlier| earlier.fixes == repair.fixes && !is_blocked);
    let counter = RowCounter {
        table,
        inspection: &inspection,
        limit: action.reading.limit,
    };
    let removed = RemovedRows::count(&counter, &repair).await?;
    let rows_after = match &earlier {
        _ if is_blocked => RowsAfter::UNKNOWN,
        Some(earlier) if earlier.snapshot_id == snapshot_id => earlier.rows_after,
        Some(_) => {
            let limit = ReadLimit(0);
            count_rows_after(&RowCounter { limit, ..counter }, &repair).await?
        }
        None => count_rows_after(&counter, &repair).await?,
    };

    let drops_data = repair.fixes.iter().any(|fix| fix.kind.drops_data());
    let offers_rollback =
        is_blocked || drops_data || !repair.replaced.is_empty() || !repair.corrupt_files.is_empty();
    let whole = match &earlier {
        _ if !offers_rollback => WholeSnapshot::Unknown,
        Some(earlier) => earlier.whole,
        None => {
            let search = find_whole(context, base, &inspection.flawed_paths(table)).await;
            fail_if_transient(search)?.unwrap_or(WholeSnapshot::Unknown)
        }
    };
    action.last_plan.replace(Some(EarlierPlan {
        snapshot_id,
        fixes: repair.fixes.clone(),
        rows_after,
        whole,
    }));

    let work = if repair.is_empty() {
        CommitWork::Nothing
    } else {
        CommitWork::Repair(repaired_snapshot(&inspection, &repair, &removed))
    };
    let refusal = repair.obstacles.first().map(obstacle_refusal);
    let emptied_partitions = repair.only_emptied_partitions(&inspection);
    let effect = RepairPlan {
        obstacles: repair.obstacles,
        fixes: repair.fixes,
        removed,
        recounts_summary: !repair.wrong_totals.is_empty(),
        circumstances: NotCompared(RepairCircumstances {
            rows_after,
            wrong_totals: repair.wrong_totals,
            states_more_files: repair.states_more_files,
            corrupt_files: repair.corrupt_files,
            unchecked: inspection.unchecked(),
            whole: offers_rollback.then_some(whole),
            emptied_partitions,
        }),
    };
    Ok(Planned {
        refusal,
        ..Planned::new(effect, work)
    })
}

pub(super) fn current_snapshot_id(base: &BaseVersion) -> Result<SnapshotId> {
    base.metadata().current_snapshot_id.ok_or_else(|| {
        Problem::bad_input("the table has no snapshot yet")
            .with_remedy("There is nothing to repair.")
    })
}

/// Reads the table's history and lists its location, once, and searches for a whole snapshot.
pub(super) async fn find_whole(
    context: ActionContext<'_>,
    base: &BaseVersion,
    flawed: &FlawedPaths,
) -> Result<WholeSnapshot> {
    let version = &base.version;
    let collector = version.collector();
    if collector.collected().listing.is_none() {
        collector
            .read_listing(version.table(), context.progress)
            .await?;
    }
    let snapshot = version.snapshot_context(&context.target.identity)?;
    Ok(WholeSnapshot::find(&snapshot, flawed))
}

fn obstacle_refusal(obstacle: &Obstacle) -> Problem {
    let detail = match obstacle.kind {
        ObstacleKind::ManifestList => "without the manifest list, the snapshot's files are unknown",
        ObstacleKind::DeleteManifest => "dropping a delete manifest would bring deleted rows back",
        ObstacleKind::DeleteFile => "dropping a delete file would bring deleted rows back",
    };
    let remedy = "Restore the file from a backup or an earlier object version, or roll back.";
    Problem::refused(detail, remedy).in_file(&obstacle.path)
}

fn repaired_snapshot(
    inspection: &Inspection,
    repair: &Repair,
    removed: &RemovedRows,
) -> EditedSnapshot {
    let readable = inspection.manifests.iter().zip(&inspection.live.manifests);
    let manifests = readable.zip(0..).map(|((listed, (_, decoded)), manifest)| {
        let edit = |entry| repair.edit(EntryId { manifest, entry });
        EditedManifest {
            listed: listed.clone(),
            manifest: decoded.clone(),
            edits: (0..decoded.len() as u32).map(edit).collect(),
        }
    });

    // A streaming reader skips a snapshot that only replaces files.
    let operation = if removed.shown_again != RowCount::ZERO {
        SnapshotOperation::Overwrite
    } else if removed.lost() + removed.duplicated() != RowCount::ZERO {
        SnapshotOperation::Delete
    } else {
        SnapshotOperation::Replace
    };
    EditedSnapshot {
        manifests: manifests.collect(),
        dropped: Vec::from_iter(
            inspection
                .unreadable
                .iter()
                .map(|manifest| manifest.listed.clone()),
        ),
        operation,
    }
}
