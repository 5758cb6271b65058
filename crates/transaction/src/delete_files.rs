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
use crate::catalog::load_table;
use crate::context::ActionContext;
use crate::planned::{DeletionReason, FilesToDelete};
use crate::shared_files;

/// Of the checks, in a table that takes a commit during each.
const MAX_ROUNDS: usize = 3;
const BY_HAND: &str = "Download the list, and delete by hand what you are sure of.";

/// With the store's time, if it shows it.
pub(crate) async fn take_stock(
    setting: ActionContext<'_>,
    base: &BaseVersion,
    guard_ms: i64,
) -> Result<(StorageInventory, Option<i64>)> {
    let store_ms = match setting.catalog {
        Some(_) => setting
            .lake
            .catalog_io
            .ask(WriteRequest::Get {
                location: base.version.location().to_owned(),
            })
            .await?
            .and_then(|one| one.date_ms),
        None => Some(setting.target.subject.now_ms),
    };
    let surveys = base.version.surveyor().surveys();
    let stock = StorageInventory::read(
        base.version.table(),
        &setting.target.subject,
        surveys,
        guard_ms,
        store_ms,
        setting.progress,
    )
    .await?;
    Ok((stock, store_ms))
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
    setting: ActionContext<'_>,
    planned: &BaseVersion,
    leftovers: &FilesToDelete,
    typed_name: &str,
) -> Result<DeletedFiles> {
    let (lake, (catalog, name)) = (
        setting.lake,
        setting
            .catalog
            .zip(setting.target.table.as_ref())
            .ok_or_else(|| Problem::bad_input("the table has no catalog"))?,
    );
    if typed_name != dotted(name) && levels(typed_name).ok().as_ref() != Some(name) {
        return Err(Problem::bad_input("that is not the table's name")
            .remedy(format!("Type {} to delete its files.", dotted(name))));
    }
    for _ in 0..MAX_ROUNDS {
        let base = load_table(lake, catalog, name, &setting.target.paths, None).await?;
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
        let (stock, _) = take_stock(setting, &base, guard_ms).await?;
        let checked = async {
            check_table(&base, &stock)?;
            let doomed = chosen(&stock, leftovers)?;
            check(setting, &base, &stock, &doomed)
                .await
                .map(|()| doomed)
        };
        let checked = checked.await;
        if catalog
            .head(name, false)
            .await?
            .is_some_and(|head| head.location == base.head.location)
        {
            return remove(setting, stock.root(), &checked?, leftovers.files.len()).await;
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
    setting: ActionContext<'_>,
    base: &BaseVersion,
    stock: &StorageInventory,
    doomed: &[&ListedFile],
) -> Result<()> {
    check_table(base, stock)?;
    shared_files::check(setting, stock, doomed).await?;
    // This comes last, as the file may be the current one of a table that the check above names.
    stock.newer_metadata.clone().map_or(Ok(()), Err)
}

fn check_table(base: &BaseVersion, stock: &StorageInventory) -> Result<()> {
    let refusal = base
        .moved_refusal()
        .or(stock.refusal.clone())
        .or_else(|| stock.outside().map(outside));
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
fn chosen<'a>(
    stock: &'a StorageInventory,
    leftovers: &'a FilesToDelete,
) -> Result<Vec<&'a ListedFile>> {
    let locations = leftovers.files.iter().map(|file| &*file.location);
    let objects = locations
        .clone()
        .zip(stock.find(locations))
        .filter_map(|(location, found)| match found {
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
        });
    let mut objects = objects.collect::<Result<Vec<_>>>()?;
    objects.sort_by_key(|object| &object.name);
    objects.dedup();
    Ok(objects)
}

async fn remove(
    setting: ActionContext<'_>,
    root: &str,
    objects: &[&ListedFile],
    listed: usize,
) -> Result<DeletedFiles> {
    let (mut deleted, failure) = (Amount::default(), std::cell::RefCell::new(None));
    // After a failure no more are begun, and those under way are counted.
    let begun = stream::iter(objects.iter().take_while(|_| failure.borrow().is_none()));
    let mut results = begun
        .map(async |object| {
            setting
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
        (setting.progress)(Coverage {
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
