//! What forbids a clean-up or a rewrite.
//!
//! The page's own action and the statement for another engine both ask here. A function that
//! returns an `Option<Problem>` gives the reason to refuse, or `None` if it knows of none.

use icesonde_core::catalog::FolderSharing;
use icesonde_core::{Cause, ListedFile, Problem};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::relocation::FolderPrefix;

use crate::collect::inventory::ObjectRole;
use crate::context::SnapshotContext;
use crate::damage::first_damage;
use crate::expire_snapshots::Expiry;
use crate::metadata_files::{metadata_version, table_root};
use crate::storage_breakdown::{ObjectUse, StorageBreakdown};
use crate::{expire_snapshots, other_writers};

/// The properties that name a folder for a table's new files.
pub const FOLDER_PROPERTIES: [&str; 4] = [
    "write.data.path",
    "write.object-storage.path",
    "write.folder-storage.path",
    "write.metadata.path",
];

/// Refuses any clean-up of a table in a Nessie catalog.
pub fn nessie_refusal(context: &SnapshotContext) -> Option<Problem> {
    if !context.is_in_nessie() {
        return None;
    }
    Some(Problem::refused(
        "the table is in a Nessie catalog, whose other commits and branches need files that this \
         metadata file does not reference",
        "Use Nessie's own garbage collector.",
    ))
}

/// A procedure by which an engine deletes files.
#[derive(Clone, Copy, PartialEq)]
pub enum Cleanup {
    /// It deletes the files that only expired snapshots list.
    ExpireSnapshots,
    /// It deletes the files in the table's folders that the table does not list.
    RemoveOrphans,
}

/// Refuses an engine's clean-up if another table may have files in this one's folders. The page
/// looks at the other tables itself, just before it deletes a file.
pub fn engine_cleanup_refusal(context: &SnapshotContext, cleanup: Cleanup) -> Option<Problem> {
    let remedy = "An engine might delete the other table's files. Use Change instead, which checks \
        each file before deleting it.";
    match &context.identity.sharing {
        FolderSharing::Unchecked => Some(Problem::refused(
            "the catalog's other tables are still being checked",
            "The SQL appears once Icesonde has confirmed that no other table uses this table's \
             files.",
        )),
        FolderSharing::Borrower(name) => Some(Problem::refused(
            format!("the table {name} references files in this table's folders"),
            remedy,
        )),
        FolderSharing::Writer(name) if cleanup == Cleanup::RemoveOrphans => Some(Problem::refused(
            format!("the table {name} writes its files in this table's folders"),
            remedy,
        )),
        _ => None,
    }
}

/// Refuses to expire snapshots in Nessie, or of a damaged table. A rollback may be the only way to
/// mend that, and it needs the earlier snapshots.
pub fn expiry_refusal(context: &SnapshotContext) -> Option<Problem> {
    let remedy = "Expiring snapshots would remove the snapshots that you could roll back to. \
        Restore the file, repair the table or roll back first.";
    let damage = first_damage(context).map(|problem| problem.with_remedy(remedy));
    nessie_refusal(context).or(damage)
}

/// Refuses a rewrite if the snapshot lists a file twice, or if a footer has shown a column that
/// the name mapping does not reach.
pub fn data_rewrite_refusal(context: &SnapshotContext) -> Option<Problem> {
    if let Some(duplicate) = context.duplicate_entries().first() {
        let problem = Problem::refused(
            "the snapshot lists a file twice",
            "A rewrite would make the duplicate rows permanent. Use Change to repair the table \
             first.",
        );
        return Some(problem.in_file(context.live.path(*duplicate)));
    }

    for (path, footer) in context.collected.footers.iter() {
        if let Ok(footer) = footer
            && let Some(column) = &footer.unmapped_column
            && context.live.find(path).is_some()
        {
            return Some(icesonde_reader::unmapped_column_problem(column).in_file(path));
        }
    }
    None
}

/// Refuses to delete any file under the table's location. A caller must also ask whether the
/// location holds newer metadata.
pub fn deletion_refusal(
    context: &SnapshotContext,
    breakdown: &StorageBreakdown,
) -> Option<Problem> {
    refuse_if_moved(context)
        .or_else(|| nessie_refusal(context))
        .or_else(|| refuse_if_gc_disabled(context))
        .or_else(|| refuse_if_history_unreadable(context, breakdown))
        .or_else(|| refuse_if_other_table(context, breakdown))
        .or_else(|| refuse_if_file_not_listed(breakdown))
}

fn refuse_if_moved(context: &SnapshotContext) -> Option<Problem> {
    if !context.table.is_moved {
        return None;
    }
    Some(Problem::refused(
        "the table is being read from a copy, so the storage listing does not cover the location \
         in its metadata",
        "Open the table at its original location.",
    ))
}

fn refuse_if_gc_disabled(context: &SnapshotContext) -> Option<Problem> {
    let problem = expire_snapshots::check_gc_enabled(context.table).err()?;
    Some(Problem {
        cause: Cause::Refused,
        ..problem
    })
}

fn refuse_if_history_unreadable(
    context: &SnapshotContext,
    breakdown: &StorageBreakdown,
) -> Option<Problem> {
    let problem = unreadable_history(context, breakdown)?;
    let detail = format!(
        "a retained snapshot cannot be read in full, so any file may be needed: {}",
        problem.detail
    );
    Some(Problem {
        file: problem.file,
        ..Problem::refused(detail, "Restore that file, or expire its snapshot.")
    })
}

fn refuse_if_other_table(
    context: &SnapshotContext,
    breakdown: &StorageBreakdown,
) -> Option<Problem> {
    let listing = &breakdown.listing;
    let object = match listing.foreign_metadata {
        Some(index) => &listing.listed[index],
        None => breakdown.objects_with_use(ObjectUse::OtherTable).next()?,
    };
    let problem = Problem::refused(
        "another table is stored under this table's location",
        "A cleanup would delete the other table's files. Move one of the two tables to its own \
         folder first.",
    );
    Some(problem.in_file(&location(context, object)))
}

fn refuse_if_file_not_listed(breakdown: &StorageBreakdown) -> Option<Problem> {
    let listing = &breakdown.listing;
    let path = listing.reachable.path(*listing.missing.first()?);
    let problem = Problem::refused(
        "a file that the table references is not in the storage listing, so paths may be matched \
         incorrectly",
        "See Integrity for the missing files.",
    );
    Some(problem.in_file(path))
}

/// Returns the problem of a manifest list or a manifest that cannot be read, or may not be whole.
pub(crate) fn unreadable_history(
    context: &SnapshotContext,
    breakdown: &StorageBreakdown,
) -> Option<Problem> {
    let reachable = &breakdown.listing.reachable;
    if let Err(problem) = reachable.check_complete() {
        return Some(problem);
    }
    let snapshot = &context.table.metadata.snapshots()[reachable.truncated_list? as usize];
    let problem = Problem::new(
        Cause::Truncated,
        "the manifest list has fewer files than the snapshot summary counts",
    );
    Some(problem.in_file(snapshot.relocation_anchor().unwrap_or_default()))
}

/// Refuses to delete files if the location holds an unlogged metadata file with a higher number
/// than the open one, or with a later or an unknown time.
pub fn newer_metadata_refusal(
    context: &SnapshotContext,
    breakdown: &StorageBreakdown,
) -> Option<Problem> {
    let listing = &breakdown.listing;
    let written_ms = listing
        .last_metadata_write_ms()
        .or(context.table.metadata.last_updated_ms);
    let open_version = metadata_version(&context.table.metadata_location);
    let may_be_newer = |object: &&ListedFile| {
        let has_higher_version =
            open_version.is_some() && metadata_version(&object.name) > open_version;
        has_higher_version || object.modified_ms.is_none() || object.modified_ms > written_ms
    };
    let newer = listing
        .metadata_files(ObjectRole::Unreferenced)
        .find(may_be_newer)?;

    let problem = Problem::refused(
        "the table location contains a newer metadata file that is not in the table's metadata log",
        "Open the table's current metadata file. If it is already open, another catalog may be \
         writing to this location, or a commit may be in progress or may have failed.",
    );
    Some(problem.in_file(&location(context, newer)))
}

fn location(context: &SnapshotContext, object: &ListedFile) -> String {
    format!("{}/{}", table_root(context.table), object.name)
}

/// Tells whether Spark's `remove-dangling-deletes` is safe for this snapshot.
///
/// Spark looks for a delete file's data only in its own spec. So it takes the equality deletes of
/// an unpartitioned spec for dangling, though they reach every spec.
pub fn may_drop_dangling(context: &SnapshotContext) -> bool {
    if context.table.metadata.partition_specs.len() == 1 {
        return true;
    }
    let is_global = |entry_id| {
        let spec = context.spec_of(context.live.partition(entry_id));
        spec.is_none_or(|spec| !spec.is_partitioned())
    };
    !context.equality_deletes().into_iter().any(is_global)
}

/// Returns the ids of the older specs whose rows a rewrite must leave in their partitions, so that
/// a running job's equality deletes still reach them.
pub fn specs_to_keep(context: &SnapshotContext) -> Vec<i32> {
    let spec_of_last_delete = context.live.spec_of_last_equality_delete();
    other_writers::specs_reached_by_deletes(&context.table.metadata, spec_of_last_delete)
}

/// Tells whether the expiry frees a data or delete file outside the table's own folders, as far as
/// its history has been read.
pub fn frees_foreign_file(context: &SnapshotContext, expiry: &Expiry) -> bool {
    let Some(reachable) = &context.collected.reachable else {
        return false;
    };
    let Ok(unneeded) = expire_snapshots::find_freed_files(reachable, &expiry.retentions) else {
        return false;
    };
    unneeded.file_indices.into_iter().any(|object| {
        let path = reachable.path(object);
        let file = reachable.file(object);
        !file.kind.is_metadata() && !is_in_table_folders(&context.table.metadata, path)
    })
}

/// Gives the folders that the table's properties name for new files, and then its location.
pub(crate) fn written_folders(metadata: &TableMetadata) -> impl Iterator<Item = &String> {
    FOLDER_PROPERTIES
        .iter()
        .filter_map(|name| metadata.properties.get(*name))
        .chain([&metadata.location])
}

fn is_in_table_folders(metadata: &TableMetadata, path: &str) -> bool {
    written_folders(metadata).any(|folder| {
        FolderPrefix::new(folder)
            .relative_path(path)
            .is_some_and(|relative| relative.is_same_store)
    })
}
