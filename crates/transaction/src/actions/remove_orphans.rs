//! Lists the files that no snapshot needs. It commits nothing, and deleting them is a step of its own.

use icesonde_core::{ListedFile, Problem, Result};
use icesonde_maintenance::remove_orphans::StorageInventory;
use icesonde_maintenance::storage_breakdown;

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::delete_files;
use crate::planned::{DeletionReason, FilesToDelete, NotCompared, Planned, UnneededFile};

/// The plan for removing orphans.
#[derive(PartialEq)]
pub struct OrphansPlan {
    /// All that lies under the table's location. It is read again before anything is deleted.
    pub stock: NotCompared<StorageInventory>,
    /// Whether ages count back from the store's own time, and not from its newest file's.
    pub has_store_time: bool,
    /// Why the orphans may not be deleted.
    pub refusal: Option<Problem>,
}

/// With no `guard_ms`, an orphan is of the usual age.
pub(crate) async fn plan(
    guard_ms: Option<i64>,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<OrphansPlan>> {
    let guard_ms = storage_breakdown::guard_ms(guard_ms)?;
    let (stock, store_ms) = delete_files::read_inventory(context, base, guard_ms).await?;
    if let Some(problem) = stock.unknowable {
        return Err(problem);
    }
    let orphan = |object: &ListedFile| UnneededFile {
        location: format!("{}/{}", stock.root(), object.name),
        kind: "orphan",
        size: object.size,
    };
    let files: Vec<_> = stock.orphans().map(orphan).collect();
    let refusal = if context.catalog.is_some() && !files.is_empty() && !base.version.is_moved() {
        delete_files::check(context, base, &stock, &Vec::from_iter(stock.orphans()))
            .await
            .err()
    } else {
        stock.refusal.clone().filter(|_| stock.holds_other_table())
    };
    let leftovers = FilesToDelete {
        files,
        origin: DeletionReason::Orphans { guard_ms },
        refusal: refusal.clone(),
    };
    let effect = OrphansPlan {
        stock: NotCompared(stock),
        has_store_time: store_ms.is_some(),
        refusal,
    };
    Ok(Planned {
        leftovers: Some(leftovers),
        ..Planned::nothing(effect)
    })
}
