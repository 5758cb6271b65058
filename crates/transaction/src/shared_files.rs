//! Checks that no other table of the catalog needs a file that is about to be deleted.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::{CONCURRENT_REQUESTS, all_tables};
use icesonde_core::coverage::Coverage;
use icesonde_core::name::dotted_name;
use icesonde_core::{Cause, ListedFile, Problem, Result};
use icesonde_maintenance::remove_orphans::StorageInventory;
use icesonde_maintenance::safeguards::FOLDER_PROPERTIES;
use icesonde_maintenance::table_folders::may_borrow_files;
use icesonde_spec::metadata::TableMetadata;

use crate::base::BaseVersion;
use crate::catalog::folders::{folder_contains, shares_folder};
use crate::catalog::operations::{CatalogOperations, PointerDetail};
use crate::context::ActionContext;
use crate::errors::no_catalog;

/// Fails if another table of the catalog lies in the target's folder, or may use one of the files.
///
/// `inventory` is that of the target's table, and `to_delete` are some of its objects.
pub(crate) async fn check_no_other_table_needs(
    context: ActionContext<'_>,
    inventory: &StorageInventory,
    to_delete: &[&ListedFile],
) -> Result<()> {
    let catalog = context.catalog.ok_or_else(no_catalog)?;
    let this_table = context.target.table.as_ref().ok_or_else(no_catalog)?;
    let to_delete = HashSet::from_iter(to_delete.iter().map(|object| &*object.name));
    let mut other_tables = all_tables(catalog, usize::MAX).await?;
    other_tables.retain(|table| table != this_table);

    let mut checks = stream::iter(&other_tables)
        .map(|name| check_other_table(context, catalog, name, inventory, &to_delete))
        .buffered(CONCURRENT_REQUESTS);
    let mut checked = Coverage {
        manifests: Some(other_tables.len() as u32),
        read: 0,
    };
    while checks.try_next().await?.is_some() {
        checked.read += 1;
        (context.progress)(checked);
    }
    Ok(())
}

async fn check_other_table(
    context: ActionContext<'_>,
    catalog: &dyn CatalogOperations,
    name: &[String],
    inventory: &StorageInventory,
    to_delete: &HashSet<&str>,
) -> Result<()> {
    let pointer = catalog.table_pointer(name, PointerDetail::WithMetadata);
    let pointer = match pointer.await? {
        Some(pointer) if !pointer.location.is_empty() => pointer,
        _ => return Ok(()),
    };
    if shares_folder(inventory.root(), &pointer.location) {
        let detail = format!(
            "the table {} resolves to this location too",
            dotted_name(name)
        );
        let remedy = "Drop that table from the catalog first, or move it to another location.";
        return Err(Problem::refused(detail, remedy).in_file(&pointer.location));
    }

    let other = match BaseVersion::load(context.env, pointer, &context.target.paths, None).await {
        Ok(other) => other,
        // No engine can read it, so it has nothing to lose.
        Err(problem) if problem.cause == Cause::NotFound => return Ok(()),
        Err(problem) => return Err(unreadable_table(name, problem)),
    };
    check_writes_elsewhere(name, other.metadata(), inventory.root())?;

    let files = files_in_use(&other)
        .await
        .map_err(|problem| unreadable_table(name, problem))?;
    for object in inventory.objects_at(&files) {
        if to_delete.contains(&*object.name) {
            return Err(Problem::refused(
                format!("the table {} uses a file on the list", dotted_name(name)),
                "Rewrite that table's files and expire its snapshots first, or drop it.",
            )
            .in_file(&format!("{}/{}", inventory.root(), object.name)));
        }
    }
    Ok(())
}

/// Fails if the table of this name and metadata puts any of its files under `root`.
fn check_writes_elsewhere(name: &[String], metadata: &TableMetadata, root: &str) -> Result<()> {
    let mut folders = FOLDER_PROPERTIES
        .iter()
        .filter_map(|property| metadata.properties.get(*property))
        .chain([&metadata.location]);
    if let Some(folder) = folders.find(|folder| folder_contains(root, folder)) {
        let detail = format!(
            "the table {} writes its files under this table's location",
            dotted_name(name)
        );
        let remedy = "Move that table's files to a folder of its own first.";
        return Err(Problem::refused(detail, remedy).in_file(folder));
    }
    Ok(())
}

/// The files that a table's snapshots need. Fewer will do if nothing says that it shares a file.
async fn files_in_use(table: &BaseVersion) -> Result<Vec<String>> {
    let reachable = table.version.reachable_files(&|_| ()).await;
    if reachable.is_ok() || may_borrow_files(table.metadata()) {
        return reachable;
    }

    // Keys that reach only one table at a time need not read this one.
    match table.version.live_files().await {
        Ok(files) => Ok(files),
        Err(problem) => match problem.cause {
            Cause::Denied | Cause::NotFound | Cause::TooLarge => Ok(Vec::new()),
            _ => Err(problem),
        },
    }
}

fn unreadable_table(name: &[String], problem: Problem) -> Problem {
    let detail = format!(
        "the table {} may use these files, and cannot be read: {}",
        dotted_name(name),
        problem.detail
    );
    let remedy = "Use credentials that can read that table, or repair or drop that table.";
    Problem {
        file: problem.file,
        ..Problem::refused(detail, remedy)
    }
}
