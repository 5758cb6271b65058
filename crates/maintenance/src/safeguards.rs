//! What forbids a clean-up or a rewrite. The page's own action and the statement for an engine both ask here.

use icesonde_core::catalog::FolderSharing;
use icesonde_core::{Cause, ListedFile, Problem};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::relocation::FolderPrefix;

use crate::collect::inventory::ObjectRole;
use crate::context::SnapshotContext;
use crate::damage::first_damage;
use crate::expire_snapshots::Expiry;
use crate::metadata_files::{is_metadata_file, root, version};
use crate::storage_breakdown::{ObjectUse, StorageBreakdown, is_in_nessie};
use crate::{expire_snapshots, other_writers};

/// The properties that name a folder for a table's new files.
pub const FOLDER_PROPERTIES: [&str; 4] = [
    "write.data.path",
    "write.object-storage.path",
    "write.folder-storage.path",
    "write.metadata.path",
];

pub fn against_nessie(context: &SnapshotContext) -> Option<Problem> {
    is_in_nessie(context).then(|| {
        Problem::refused(
            "the table is in a Nessie catalog, whose other commits and branches need files that this metadata does not name",
            "Use Nessie's own garbage collector.",
        )
    })
}

/// Against an engine's clean-up. The page looks at the other tables itself, just before it deletes a file.
pub fn against_handing_off(context: &SnapshotContext, removes_orphans: bool) -> Option<Problem> {
    let remedy = "An engine might delete its files. Make this change under Change, where each file is checked.";
    match &context.subject.sharing {
        FolderSharing::Unchecked => Some(Problem::refused(
            "the catalog's other tables are still being checked",
            "It comes once none is found to use this table's files.",
        )),
        FolderSharing::Borrower(name) => Some(Problem::refused(
            format!("the table {name} lists files in this one's folders"),
            remedy,
        )),
        FolderSharing::Writer(name) if removes_orphans => Some(Problem::refused(
            format!("the table {name} writes its files in this one's folders"),
            remedy,
        )),
        _ => None,
    }
}

/// A rollback may be the only way to mend the table, and it needs the earlier snapshots.
pub fn against_expiry(context: &SnapshotContext) -> Option<Problem> {
    let broken = first_damage(context).map(|problem| {
        problem.remedy("Expiry would remove the snapshots to roll back to. Restore the file or roll back first.")
    });
    against_nessie(context).or(broken)
}

pub fn against_rewrite(context: &SnapshotContext) -> Option<Problem> {
    if let Some(place) = context.repeated().first() {
        let remedy = "A rewrite would make the doubled rows permanent. Roll back the commit that added it again.";
        return Some(
            Problem::refused("the snapshot lists a file twice", remedy)
                .in_file(context.live.path(*place)),
        );
    }
    let footers = context.surveys.footers.iter();
    let mut unmapped =
        footers.filter_map(|(path, footer)| Some((path, footer.as_ref().ok()?.unmapped.as_ref()?)));
    let (path, column) = unmapped.find(|(path, _)| context.live.find(path).is_some())?;
    Some(icesonde_reader::unmapped(column).in_file(path))
}

/// Whether it lies in the table's location, or in a folder that the table writes to.
pub(crate) fn is_in_table_folders(metadata: &TableMetadata, path: &str) -> bool {
    let folders = FOLDER_PROPERTIES
        .iter()
        .filter_map(|name| metadata.properties.get(*name));
    folders.chain([&metadata.location]).any(|folder| {
        FolderPrefix::new(folder)
            .name_of(path)
            .is_some_and(|(_, is_same)| is_same)
    })
}

/// Against deleting any file under the table's location. [`against_newer_metadata`] comes on top of it.
pub fn against_deleting(context: &SnapshotContext, account: &StorageBreakdown) -> Option<Problem> {
    let inventory = &account.inventory;
    let moved = context.table.is_moved.then(|| {
        Problem::refused(
            "the table is read as moved, so this listing is not of the location that it records",
            "Open the table where it was written.",
        )
    });
    let disabled = expire_snapshots::check_gc(context.table)
        .err()
        .map(|problem| Problem {
            cause: Cause::Refused,
            ..problem
        });
    let unreadable = unreadable(context, account).map(|problem| Problem {
        file: problem.file,
        ..Problem::refused(
            format!(
                "a retained snapshot cannot be read whole, so any file may be needed: {}",
                problem.detail
            ),
            "Restore that file, or expire its snapshot.",
        )
    });
    let foreign = inventory
        .foreign_metadata
        .map(|place| &inventory.listed[place]);
    let other_table = foreign.or_else(|| account.listed(ObjectUse::OtherTable).next()).map(|one| {
        Problem::refused(
            "another table lies under this one's location",
            "A clean-up would delete the other table's files. Move one of the two to a folder of its own first.",
        )
        .in_file(&in_root(context, one))
    });
    let missing = inventory.missing.first().map(|object| {
        Problem::refused(
            "a file that the table needs is not in the listing, so paths may be matched wrongly",
            "Audit lists the missing files.",
        )
        .in_file(inventory.reachable.object(*object).0)
    });
    moved
        .or_else(|| against_nessie(context))
        .or(disabled)
        .or(unreadable)
        .or(other_table)
        .or(missing)
}

/// A list or a manifest that cannot be read, or may not be whole.
pub(crate) fn unreadable(context: &SnapshotContext, account: &StorageBreakdown) -> Option<Problem> {
    let reachable = &account.inventory.reachable;
    let short = reachable.short_list.map(|place| {
        Problem::new(
            Cause::Truncated,
            "it has fewer files than its commit counts",
        )
        .in_file(
            context.table.metadata.snapshots()[place as usize]
                .anchor()
                .unwrap_or_default(),
        )
    });
    reachable.whole().err().or(short)
}

/// An unlogged metadata file with a higher number than the open one, or a later time.
pub fn against_newer_metadata(
    context: &SnapshotContext,
    account: &StorageBreakdown,
) -> Option<Problem> {
    let with_role = |role: ObjectRole| {
        let all = account
            .inventory
            .listed
            .iter()
            .zip(&account.inventory.roles);
        all.filter(move |(one, own)| **own == role && is_metadata_file(&one.name))
            .map(|(one, _)| one)
    };
    let written_ms = with_role(ObjectRole::TableMetadata)
        .filter_map(|one| one.modified_ms)
        .max();
    let written_ms = written_ms.or(context.table.metadata.last_updated_ms);
    let own = version(&context.table.location);
    let newer = with_role(ObjectRole::Unreferenced).find(|one| {
        own.is_some_and(|own| version(&one.name) > Some(own))
            || one.modified_ms.is_none()
            || one.modified_ms > written_ms
    })?;
    let remedy = "Open the current version. If this is it, another catalog may be writing here, or a commit may be under way or have failed.";
    Some(
        Problem::refused(
            "the location holds newer metadata that is not in the table's log",
            remedy,
        )
        .in_file(&in_root(context, newer)),
    )
}

fn in_root(context: &SnapshotContext, object: &ListedFile) -> String {
    format!("{}/{}", root(context.table), object.name)
}

/// Spark's `remove-dangling-deletes` looks for a delete file's data only in its own spec. So it takes the equality
/// deletes of an unpartitioned spec for dangling, though they reach every spec.
pub fn may_drop_dangling(context: &SnapshotContext) -> bool {
    let is_global = |partition: u32| {
        context
            .spec_of(partition)
            .is_none_or(|spec| !spec.is_partitioned())
    };
    context.table.metadata.partition_specs.len() == 1
        || !context
            .equality_deletes()
            .into_iter()
            .any(|place| is_global(context.live.partition(place)))
}

pub fn specs_to_keep(context: &SnapshotContext) -> Vec<i32> {
    other_writers::specs_to_keep(
        &context.table.metadata,
        context.live.spec_of_last_equality_delete(),
    )
}

/// As far as the history has been read.
pub fn frees_foreign_file(context: &SnapshotContext, expiry: &Expiry) -> bool {
    let Some(reachable) = &context.surveys.reachable else {
        return false;
    };
    let freed = expire_snapshots::freed(reachable, &expiry.fates)
        .map(|freed| freed.objects)
        .unwrap_or_default();
    let mut data = freed
        .into_iter()
        .map(|object| reachable.object(object))
        .filter(|(_, one)| !one.kind.is_metadata());
    data.any(|(path, _)| !is_in_table_folders(&context.table.metadata, path))
}
