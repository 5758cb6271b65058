//! Lists the files that no snapshot needs.
//!
//! The plan commits nothing, and deleting the files is a step of its own.

use icesonde_core::{Problem, Result};
use icesonde_maintenance::remove_orphans::StorageInventory;
use icesonde_maintenance::storage_breakdown;

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::file_cleanup::{DatedInventory, check_deletable, read_inventory};
use crate::planned::{DeletionReason, FilesToDelete, NotCompared, Planned, UnneededFile};

/// The plan for removing orphans.
#[derive(PartialEq)]
pub struct RemoveOrphansPlan {
    /// All that lies under the table's location. It is read again before anything is deleted.
    pub inventory: NotCompared<StorageInventory>,
    /// Whether ages count back from the store's own time, and not from its newest file's.
    pub has_store_time: bool,
    /// Why the orphans may not be deleted, if a check has found a reason.
    pub refusal: Option<Problem>,
}

/// Finds the unreferenced files that are older than `guard_ms`, or else than the usual age.
pub(crate) async fn plan(
    guard_ms: Option<i64>,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<RemoveOrphansPlan>> {
    let guard_ms = storage_breakdown::checked_guard_ms(guard_ms)?;
    let DatedInventory {
        inventory,
        has_store_time,
    } = read_inventory(context, base, guard_ms).await?;
    if let Some(problem) = inventory.uncertainty {
        return Err(problem);
    }

    let orphans = Vec::from_iter(inventory.orphans());
    let could_delete = context.catalog.is_some() && !orphans.is_empty() && !base.version.is_moved();
    let refusal = if could_delete {
        check_deletable(context, base, &inventory, &orphans)
            .await
            .err()
    } else if inventory.holds_other_table() {
        inventory.refusal.clone()
    } else {
        None
    };

    let files = orphans.iter().map(|object| UnneededFile {
        location: format!("{}/{}", inventory.root(), object.name),
        kind: "orphan",
        size: object.size,
    });
    let files_to_delete = FilesToDelete {
        files: files.collect(),
        reason: DeletionReason::Orphans { guard_ms },
        refusal: refusal.clone(),
    };
    let effect = RemoveOrphansPlan {
        inventory: NotCompared(inventory),
        has_store_time,
        refusal,
    };
    Ok(Planned {
        files_to_delete: Some(files_to_delete),
        ..Planned::nothing(effect)
    })
}
