//! Whether another table of the catalog needs a file that is about to be deleted.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::{AT_ONCE, all_tables};
use icesonde_core::coverage::Coverage;
use icesonde_core::name::dotted;
use icesonde_core::{Cause, ListedFile, Problem, Result};
use icesonde_maintenance::remove_orphans::StorageInventory;
use icesonde_maintenance::safeguards::FOLDER_PROPERTIES;
use icesonde_maintenance::table_folders::may_borrow_files;

use crate::base::BaseVersion;
use crate::catalog::folders::{holds, shares_folder};
use crate::context::ActionContext;

/// `doomed` are objects of `stock`, which is that of the setting's table.
pub(crate) async fn check(
    context: ActionContext<'_>,
    inventory: &StorageInventory,
    to_delete: &[&ListedFile],
) -> Result<()> {
    let (catalog, own) = context
        .catalog
        .zip(context.target.table.as_ref())
        .ok_or_else(|| Problem::bad_input("the table has no catalog"))?;
    let to_delete = HashSet::from_iter(to_delete.iter().map(|object| &*object.name));
    let others = Vec::from_iter(
        all_tables(catalog, usize::MAX)
            .await?
            .into_iter()
            .filter(|table| table != own),
    );
    let check_one = async |name: &Vec<String>| {
        let Some(head) = catalog
            .table_pointer(name, true)
            .await?
            .filter(|head| !head.location.is_empty())
        else {
            return Ok(());
        };
        if shares_folder(inventory.root(), &head.location) {
            let detail = format!("the table {} resolves to this location too", dotted(name));
            return Err(
                Problem::refused(detail, "Drop that name first, or move that table.")
                    .in_file(&head.location),
            );
        }
        match BaseVersion::load(context.lake, head, &context.target.paths, None).await {
            // No engine can read it, so it has nothing to lose.
            Err(problem) if problem.cause == Cause::NotFound => Ok(()),
            Err(problem) => Err(unknown(name, problem)),
            Ok(other) => check_files(name, &other, inventory, &to_delete).await,
        }
    };
    let mut checks = stream::iter(&others).map(check_one).buffered(AT_ONCE);
    let mut done = Coverage {
        manifests: Some(others.len() as u32),
        read: 0,
    };
    while checks.try_next().await?.is_some() {
        done.read += 1;
        (context.progress)(done);
    }
    Ok(())
}

async fn check_files(
    name: &[String],
    other: &BaseVersion,
    inventory: &StorageInventory,
    to_delete: &HashSet<&str>,
) -> Result<()> {
    let metadata = other.metadata();
    let mut folders = FOLDER_PROPERTIES
        .iter()
        .filter_map(|name| metadata.properties.get(*name))
        .chain([&metadata.location]);
    if let Some(folder) = folders.find(|folder| holds(inventory.root(), folder)) {
        let detail = format!(
            "the table {} writes its files under this one's location",
            dotted(name)
        );
        return Err(Problem::refused(
            detail,
            "Move that table's files to a folder of its own first.",
        )
        .in_file(folder));
    }
    let files = match other.version.all_files(&|_| ()).await {
        // Nothing says that it shares a file, so keys that reach only one table at a time need not read it.
        Err(_) if !may_borrow_files(metadata) => match other.version.live_files().await {
            Err(problem)
                if matches!(
                    problem.cause,
                    Cause::Denied | Cause::NotFound | Cause::TooLarge
                ) =>
            {
                Ok(Vec::new())
            }
            read => read,
        },
        read => read,
    };
    match inventory
        .objects_at(&files.map_err(|problem| unknown(name, problem))?)
        .find(|one| to_delete.contains(&*one.name))
    {
        Some(shared) => Err(Problem::refused(
            format!("the table {} uses a file on the list", dotted(name)),
            "Rewrite that table's files and expire its snapshots first, or drop it.",
        )
        .in_file(&format!("{}/{}", inventory.root(), shared.name))),
        None => Ok(()),
    }
}

fn unknown(name: &[String], problem: Problem) -> Problem {
    let detail = format!(
        "the table {} may use these files, and cannot be read: {}",
        dotted(name),
        problem.detail
    );
    Problem {
        file: problem.file,
        ..Problem::refused(
            detail,
            "Use keys that can read that table, or mend or drop it.",
        )
    }
}
