//! Deletes files, which is the one step that cannot be undone.
//!
//! Everything is read again for it, and any doubt about one file refuses the whole deletion.

use std::cell::RefCell;

use futures::{StreamExt, stream};
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_client::write_request::WriteRequest;
use icesonde_core::amount::Amount;
use icesonde_core::coverage::Coverage;
use icesonde_core::{Cause, ListedFile, Problem, Result};
use icesonde_maintenance::remove_orphans::{FileStatus, StorageInventory};
use icesonde_maintenance::storage_breakdown::DEFAULT_GUARD_MS;

use crate::base::BaseVersion;
use crate::catalog::load::load_table;
use crate::catalog::operations::PointerDetail;
use crate::context::ActionContext;
use crate::errors::{check_typed_name, no_catalog};
use crate::planned::{DeletionReason, FilesToDelete};
use crate::shared_files::check_no_other_table_needs;

/// How often the checks are run, in a table that takes a commit during each run.
const MAX_CHECK_ROUNDS: usize = 3;

/// What a deletion has done.
pub struct DeletedFiles {
    /// How many files it has deleted, and their size as the store listed it.
    pub amount: Amount,
    /// How many files of the list the store no longer had.
    pub already_gone: u64,
}

/// All that is stored under a table's location, and the clock by which its ages were measured.
pub(crate) struct DatedInventory {
    pub inventory: StorageInventory,
    /// Whether ages count back from the time now, and not from the time of the newest file.
    pub has_store_time: bool,
}

/// Reads all of the table's history, and lists its location afresh.
pub(crate) async fn read_inventory(
    context: ActionContext<'_>,
    base: &BaseVersion,
    guard_ms: i64,
) -> Result<DatedInventory> {
    let store_time_ms = if context.catalog.is_some() {
        let request = WriteRequest::Get {
            location: base.version.location().to_owned(),
        };
        let response = context
            .env
            .catalog_io
            .send_expecting_success(request)
            .await?;
        response.and_then(|response| response.date_ms)
    } else {
        Some(context.target.identity.now_ms)
    };

    let inventory = StorageInventory::read(
        base.version.table(),
        &context.target.identity,
        base.version.collector().collected(),
        guard_ms,
        store_time_ms,
        context.progress,
    )
    .await?;
    Ok(DatedInventory {
        inventory,
        has_store_time: store_time_ms.is_some(),
    })
}

/// Deletes the files that a plan for `planned_base` has listed, unless any check has a doubt.
///
/// The user confirms with `typed_name`, which must be the table's name.
pub(crate) async fn check_and_delete(
    context: ActionContext<'_>,
    planned_base: &BaseVersion,
    unneeded: &FilesToDelete,
    typed_name: &str,
) -> Result<DeletedFiles> {
    let catalog = context.catalog.ok_or_else(no_catalog)?;
    let name = context.target.table.as_ref().ok_or_else(no_catalog)?;
    check_typed_name(name, typed_name, "delete its files")?;
    let guard_ms = match unneeded.reason {
        DeletionReason::Orphans { guard_ms } => guard_ms,
        DeletionReason::Expiry(_) => DEFAULT_GUARD_MS,
    };

    for _ in 0..MAX_CHECK_ROUNDS {
        let base = load_table(context.env, catalog, name, &context.target.paths, None).await?;
        check_change_still_stands(planned_base, &base, &unneeded.reason)?;
        let inventory = read_inventory(context, &base, guard_ms).await?.inventory;
        let checked_objects = find_deletable_objects(context, &base, &inventory, unneeded).await;

        // The checks count, whether they passed or failed, only if no commit came during them.
        let pointer = catalog.table_pointer(name, PointerDetail::LocationOnly);
        if let Some(pointer) = pointer.await?
            && pointer.location == base.pointer.location
        {
            let objects = checked_objects?;
            return Ok(DeletedFiles {
                amount: delete_objects(context, inventory.root(), &objects).await?,
                already_gone: (unneeded.files.len() - objects.len()) as u64,
            });
        }
    }

    let detail = "the table received a new commit during each of three safety checks";
    Err(Problem::new(Cause::Conflict, detail)
        .with_remedy("Pause the table's writers, and try again."))
}

/// Fails if the name now means another table, or if a snapshot that expired is back.
fn check_change_still_stands(
    planned_base: &BaseVersion,
    base: &BaseVersion,
    reason: &DeletionReason,
) -> Result<()> {
    let metadata = base.metadata();
    let is_other_table = metadata.table_uuid != planned_base.metadata().table_uuid;
    let has_expired_snapshot = match reason {
        DeletionReason::Expiry(ids) => ids.iter().any(|id| metadata.snapshot(*id).is_some()),
        DeletionReason::Orphans { .. } => false,
    };
    if is_other_table || has_expired_snapshot {
        return Err(Problem::refused(
            "the catalog no longer shows the table as this change left it",
            "Preview the change again.",
        ));
    }
    Ok(())
}

/// Finds the unneeded files in the inventory, and runs every check on them.
async fn find_deletable_objects<'a>(
    context: ActionContext<'_>,
    base: &BaseVersion,
    inventory: &'a StorageInventory,
    unneeded: &'a FilesToDelete,
) -> Result<Vec<&'a ListedFile>> {
    check_table_allows_deletion(base, inventory)?;
    let objects = find_listed_objects(inventory, unneeded)?;
    check_deletable(context, base, inventory, &objects).await?;
    Ok(objects)
}

/// Fails unless these objects of the table's folder may be deleted.
pub(crate) async fn check_deletable(
    context: ActionContext<'_>,
    base: &BaseVersion,
    inventory: &StorageInventory,
    to_delete: &[&ListedFile],
) -> Result<()> {
    check_table_allows_deletion(base, inventory)?;
    check_no_other_table_needs(context, inventory, to_delete).await?;
    // This comes last, as the file may be the current one of a table that the check above names.
    if let Some(problem) = &inventory.newer_metadata {
        return Err(problem.clone());
    }
    Ok(())
}

fn check_table_allows_deletion(base: &BaseVersion, inventory: &StorageInventory) -> Result<()> {
    if let Some(refusal) = base.refusal_if_moved() {
        return Err(refusal);
    }
    if let Some(refusal) = &inventory.refusal {
        return Err(refusal.clone());
    }
    if let Some(file) = inventory.first_file_outside() {
        return Err(outside_location(file));
    }
    Ok(())
}

fn outside_location(file: &str) -> Problem {
    Problem::refused(
        "a file is outside the table's location, and may not belong to this table",
        "Download the list, and manually delete only the files that you are sure of.",
    )
    .in_file(file)
}

/// The listed objects that are the unneeded files, by name. One that is gone already is left out.
fn find_listed_objects<'a>(
    inventory: &'a StorageInventory,
    unneeded: &'a FilesToDelete,
) -> Result<Vec<&'a ListedFile>> {
    let must_be_orphans = matches!(unneeded.reason, DeletionReason::Orphans { .. });
    let locations = unneeded.files.iter().map(|file| &*file.location);

    let mut objects = Vec::new();
    for (location, status) in locations.clone().zip(inventory.statuses(locations)) {
        match status {
            FileStatus::NotListed => {}
            FileStatus::Outside => return Err(outside_location(location)),
            FileStatus::Unneeded { object, is_orphan } if is_orphan || !must_be_orphans => {
                objects.push(object);
            }
            FileStatus::Unneeded { .. } | FileStatus::Needed => {
                return Err(Problem::refused(
                    "a file on the list is in use, or has been written again",
                    "Preview the change again.",
                )
                .in_file(location));
            }
        }
    }

    objects.sort_by_key(|object| &object.name);
    objects.dedup();
    Ok(objects)
}

/// Deletes objects of the folder `root`. After a failure no more are begun, and those under way
/// are counted.
async fn delete_objects(
    context: ActionContext<'_>,
    root: &str,
    objects: &[&ListedFile],
) -> Result<Amount> {
    let mut deleted = Amount::default();
    let failure = RefCell::new(None);
    let until_failure = objects.iter().take_while(|_| failure.borrow().is_none());
    let mut deletions = stream::iter(until_failure)
        .map(async |object| {
            context.env.catalog_io.delete(root, &object.name).await?;
            Result::Ok(object.size)
        })
        .buffer_unordered(CONCURRENT_REQUESTS);

    while let Some(deletion) = deletions.next().await {
        match deletion {
            Ok(size) => deleted.add_file(size.unwrap_or(0)),
            Err(problem) => *failure.borrow_mut() = Some(problem),
        }
        (context.progress)(Coverage {
            manifests: Some(objects.len() as u32),
            read: deleted.files as u32,
        });
    }

    if let Some(problem) = failure.take() {
        let remedy = format!(
            "Deleted {}. The table is intact, and it is safe to try again. {}",
            deleted.describe("file"),
            problem.remedy
        );
        return Err(problem.with_remedy(remedy));
    }
    Ok(deleted)
}
