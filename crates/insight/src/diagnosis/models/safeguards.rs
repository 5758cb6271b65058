//! What forbids a clean-up or a rewrite. The page's own action and the statement for an engine both ask here.

use icesonde_core::{Cause, Listed, Problem};
use icesonde_protocol::diagnosis::Sharing;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::relocation::Folder;

use super::account::{Account, Use, is_in_nessie, is_metadata_file, version};
use super::damage::first_damage;
use super::expiry;
use crate::diagnosis::case::Case;
use crate::diagnosis::surveys::inventory::{Role, root};

/// The properties that name a folder for a table's new files.
pub const FOLDER_PROPERTIES: [&str; 4] =
    ["write.data.path", "write.object-storage.path", "write.folder-storage.path", "write.metadata.path"];

fn refused(detail: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Cause::Refused, detail).remedy(remedy)
}

pub(crate) fn against_nessie(case: &Case) -> Option<Problem> {
    is_in_nessie(case).then(|| {
        refused(
            "the table is in a Nessie catalog, whose other commits and branches need files that this metadata does not name",
            "Use Nessie's own garbage collector.",
        )
    })
}

/// Against an engine's clean-up. The page looks at the other tables itself, just before it deletes a file.
pub(crate) fn against_handing_off(case: &Case, removes_orphans: bool) -> Option<Problem> {
    let remedy = "An engine might delete its files. Make this change under Change, where each file is checked.";
    match &case.inquiry.subject.sharing {
        Sharing::Unchecked => Some(refused(
            "the catalog's other tables are still being checked",
            "It comes once none is found to use this table's files.",
        )),
        Sharing::Borrower(name) => Some(refused(format!("the table {name} lists files in this one's folders"), remedy)),
        Sharing::Writer(name) if removes_orphans => {
            Some(refused(format!("the table {name} writes its files in this one's folders"), remedy))
        }
        _ => None,
    }
}

/// A rollback may be the only way to mend the table, and it needs the earlier snapshots.
pub(crate) fn against_expiry(case: &Case) -> Option<Problem> {
    let broken = first_damage(case).map(|problem| {
        problem.remedy("Expiry would remove the snapshots to roll back to. Restore the file or roll back first.")
    });
    against_nessie(case).or(broken)
}

pub(crate) fn against_rewrite(case: &Case) -> Option<Problem> {
    if let Some(place) = case.repeated().first() {
        let remedy = "A rewrite would make the doubled rows permanent. Roll back the commit that added it again.";
        return Some(refused("the snapshot lists a file twice", remedy).in_file(case.live.path(*place)));
    }
    let footers = case.surveys.footers.iter();
    let mut unmapped = footers.filter_map(|(path, footer)| Some((path, footer.as_ref().ok()?.unmapped.as_ref()?)));
    let (path, column) = unmapped.find(|(path, _)| case.live.find(path).is_some())?;
    Some(icesonde_reader::unmapped(column).in_file(path))
}

/// Whether it lies in the table's location, or in a folder that the table writes to.
pub(crate) fn owns(metadata: &TableMetadata, path: &str) -> bool {
    let folders = FOLDER_PROPERTIES.iter().filter_map(|name| metadata.properties.get(*name));
    folders
        .chain([&metadata.location])
        .any(|folder| Folder::new(folder).name_of(path).is_some_and(|(_, is_same)| is_same))
}

/// Against deleting any file under the table's location. [`against_newer_metadata`] comes on top of it.
pub(crate) fn against_deleting(case: &Case, account: &Account) -> Option<Problem> {
    let inventory = &account.inventory;
    let moved = case.table.is_moved.then(|| {
        refused(
            "the table is read as moved, so this listing is not of the location that it records",
            "Open the table where it was written.",
        )
    });
    let disabled = expiry::check_gc(case.table).err().map(|problem| Problem { cause: Cause::Refused, ..problem });
    let unreadable = unreadable(case, account).map(|problem| Problem {
        file: problem.file,
        ..refused(
            format!("a retained snapshot cannot be read whole, so any file may be needed: {}", problem.detail),
            "Restore that file, or expire its snapshot.",
        )
    });
    let foreign = inventory.foreign_metadata.map(|place| &inventory.listed[place]);
    let other_table = foreign.or_else(|| account.listed(Use::OtherTable).next()).map(|one| {
        refused(
            "another table lies under this one's location",
            "A clean-up would delete the other table's files. Move one of the two to a folder of its own first.",
        )
        .in_file(&in_root(case, one))
    });
    let missing = inventory.missing.first().map(|object| {
        refused(
            "a file that the table needs is not in the listing, so paths may be matched wrongly",
            "Audit lists the missing files.",
        )
        .in_file(inventory.reachable.object(*object).0)
    });
    moved.or_else(|| against_nessie(case)).or(disabled).or(unreadable).or(other_table).or(missing)
}

/// A list or a manifest that cannot be read, or may not be whole.
pub(crate) fn unreadable(case: &Case, account: &Account) -> Option<Problem> {
    let reachable = &account.inventory.reachable;
    let short = reachable.short_list.map(|place| {
        Problem::new(Cause::Cut, "it has fewer files than its commit counts")
            .in_file(case.table.metadata.snapshots()[place as usize].anchor().unwrap_or_default())
    });
    reachable.whole().err().or(short)
}

/// An unlogged metadata file with a higher number than the open one, or a later time.
pub(crate) fn against_newer_metadata(case: &Case, account: &Account) -> Option<Problem> {
    let with_role = |role: Role| {
        let all = account.inventory.listed.iter().zip(&account.inventory.roles);
        all.filter(move |(one, own)| **own == role && is_metadata_file(&one.name)).map(|(one, _)| one)
    };
    let written_ms = with_role(Role::TableMetadata).filter_map(|one| one.modified_ms).max();
    let written_ms = written_ms.or(case.table.metadata.last_updated_ms);
    let own = version(&case.table.location);
    let newer = with_role(Role::Unnamed).find(|one| {
        own.is_some_and(|own| version(&one.name) > Some(own))
            || one.modified_ms.is_none()
            || one.modified_ms > written_ms
    })?;
    let remedy = "Open the current version. If this is it, another catalog may be writing here, or a commit may be under way or have failed.";
    Some(
        refused("the location holds newer metadata that is not in the table's log", remedy)
            .in_file(&in_root(case, newer)),
    )
}

fn in_root(case: &Case, object: &Listed) -> String {
    format!("{}/{}", root(case.table), object.name)
}
