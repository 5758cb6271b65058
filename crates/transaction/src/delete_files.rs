//! Deleting files, the one step that cannot be undone. Everything is read again for it, and any doubt refuses it all.

use futures::{StreamExt, stream};
use icesonde_client::listing::AT_ONCE;
use icesonde_client::write_request::WriteRequest;
use icesonde_core::amount::Amount;
use icesonde_core::coverage::Coverage;
use icesonde_core::name::{dotted, levels};
use icesonde_core::{Cause, ListedFile, Problem, Result};
use icesonde_maintenance::remove_orphans::{FileStatus, StorageInventory};
use icesonde_maintenance::storage_breakdown::USUAL_GUARD_MS;

use crate::base::BaseVersion;
use crate::catalog::load::load_table;
use crate::context::ActionContext;
use crate::planned::{DeletionReason, FilesToDelete};
use crate::shared_files;

/// Of the checks, in a table that takes a commit during each.
const MAX_ROUNDS: usize = 3;
const BY_HAND: &str = "Download the list, and delete by hand what you are sure of.";

/// With the store's time, if it shows it.
pub(crate) async fn read_inventory(
    context: ActionContext<'_>,
    base: &BaseVersion,
    guard_ms: i64,
) -> Result<(StorageInventory, Option<i64>)> {
    let store_ms = match context.catalog {
        Some(_) => context
            .lake
            .catalog_io
            .ask(WriteRequest::Get {
                location: base.version.location().to_owned(),
            })
            .await?
            .and_then(|one| one.date_ms),
        None => Some(context.target.subject.now_ms),
    };
    let surveys = base.version.collector().surveys();
    let inventory = StorageInventory::read(
        base.version.table(),
        &context.target.subject,
        surveys,
        guard_ms,
        store_ms,
        context.progress,
    )
    .await?;
    Ok((inventory, store_ms))
}

/// What a deletion has done.
pub struct DeletedFiles {
    /// The files that it has deleted.
    pub amount: Amount,
    /// How many files of the list the store no longer had.
    pub already_gone: u64,
}

/// Deletes the leftovers, unless any check has a doubt.
pub(crate) async fn delete(
    context: ActionContext<'_>,
    planned: &BaseVersion,
    leftovers: &FilesToDelete,
    typed_name: &str,
) -> Result<DeletedFiles> {
    let (env, (catalog, name)) = (
        context.lake,
        context
            .catalog
            .zip(context.target.table.as_ref())
            .ok_or_else(|| Problem::bad_input("the table has no catalog"))?,
    );
    if typed_name != dotted(name) && levels(typed_name).ok().as_ref() != Some(name) {
        return Err(Problem::bad_input("that is not the table's name")
            .remedy(format!("Type {} to delete its files.", dotted(name))));
    }
    for _ in 0..MAX_ROUNDS {
        let base = load_table(env, catalog, name, &context.target.paths, None).await?;
        let is_back = |id| base.metadata().snapshot(id).is_some();
        if base.metadata().table_uuid != planned.metadata().table_uuid
            || matches!(&leftovers.origin, DeletionReason::Expiry(ids) if ids.iter().copied().any(is_back))
        {
            return Err(Problem::refused(
                "the catalog no longer shows the table as this change left it",
                "Preview the change again.",
            ));
        }
        let guard_ms = match leftovers.origin {
            DeletionReason::Orphans { guard_ms } => guard_ms,
            DeletionReason::Expiry(_) => USUAL_GUARD_MS,
        };
        let (inventory, _) = read_inventory(context, &base, guard_ms).await?;
        let checked = async {
            check_table(&base, &inventory)?;
            let to_delete = find_listed_objects(&inventory, leftovers)?;
            check(context, &base, &inventory, &to_delete)
                .await
                .map(|()| to_delete)
        };
        let checked = checked.await;
        if catalog
            .table_pointer(name, false)
            .await?
            .is_some_and(|head| head.location == base.pointer.location)
        {
            return delete_objects(context, inventory.root(), &checked?, leftovers.files.len())
                .await;
        }
    }
    Err(Problem::new(
        Cause::Conflict,
        "the table took a commit during each of three checks",
    )
    .remedy("Pause its writers, and try again."))
}

/// Whether these objects of the table's folder may be deleted.
pub(crate) async fn check(
    context: ActionContext<'_>,
    base: &BaseVersion,
    inventory: &StorageInventory,
    to_delete: &[&ListedFile],
) -> Result<()> {
    check_table(base, inventory)?;
    shared_files::check(context, inventory, to_delete).await?;
    // This comes last, as the file may be the current one of a table that the check above names.
    inventory.newer_metadata.clone().map_or(Ok(()), Err)
}

fn check_table(base: &BaseVersion, inventory: &StorageInventory) -> Result<()> {
    let refusal = base
        .refusal_if_moved()
        .or(inventory.refusal.clone())
        .or_else(|| inventory.outside().map(outside));
    refusal.map_or(Ok(()), Err)
}

fn outside(file: &str) -> Problem {
    Problem::refused(
        "a file lies outside the table's location, and may belong to something else",
        BY_HAND,
    )
    .in_file(file)
}

/// The listed objects that are the leftovers. One that is gone already is left out.
fn find_listed_objects<'a>(
    inventory: &'a StorageInventory,
    leftovers: &'a FilesToDelete,
) -> Result<Vec<&'a ListedFile>> {
    let locations = leftovers.files.iter().map(|file| &*file.location);
    let objects = locations.clone().zip(inventory.find(locations)).filter_map(
        |(location, found)| match found {
            FileStatus::Gone => None,
            FileStatus::Outside => Some(Err(outside(location))),
            FileStatus::Unneeded { object, is_orphan }
                if is_orphan || !matches!(leftovers.origin, DeletionReason::Orphans { .. }) =>
            {
                Some(Ok(object))
            }
            _ => Some(Err(Problem::refused(
                "a file on the list is in use, or has been written again",
                "Preview the change again.",
            )
            .in_file(location))),
        },
    );
    let mut objects = objects.collect::<Result<Vec<_>>>()?;
    objects.sort_by_key(|object| &object.name);
    objects.dedup();
    Ok(objects)
}

async fn delete_objects(
    context: ActionContext<'_>,
    root: &str,
    objects: &[&ListedFile],
    listed: usize,
) -> Result<DeletedFiles> {
    let (mut deleted, failure) = (Amount::default(), std::cell::RefCell::new(None));
    // After a failure no more are begun, and those under way are counted.
    let begun = stream::iter(objects.iter().take_while(|_| failure.borrow().is_none()));
    let mut results = begun
        .map(async |object| {
            context
                .lake
                .catalog_io
                .delete(root, &object.name)
                .await
                .map(|()| object.size)
        })
        .buffer_unordered(AT_ONCE);
    while let Some(result) = results.next().await {
        match result {
            Ok(size) => deleted.add(size.unwrap_or(0)),
            Err(problem) => drop(failure.replace(Some(problem))),
        }
        (context.progress)(Coverage {
            manifests: Some(objects.len() as u32),
            read: deleted.files as u32,
        });
    }
    if let Some(problem) = failure.take() {
        let remedy = format!(
            "Deleted {}. The table is unharmed, and it is safe to try again. {}",
            deleted.text("file"),
            problem.remedy
        );
        return Err(problem.remedy(remedy));
    }
    Ok(DeletedFiles {
        amount: deleted,
        already_gone: (listed - objects.len()) as u64,
    })
}
