//! Which tables of a catalog have files in another's folders.

use icesonde_client::dotted_name;
use icesonde_core::catalog::{FolderSharing, TableFolders};

/// Finds another table that uses the `folders` of the table `name`, and one that borrows files from
/// them before one that writes there. `tables` has each table that could be read, by its name.
pub fn sharing(
    tables: &[(Vec<String>, TableFolders)],
    name: &[String],
    folders: &TableFolders,
) -> FolderSharing {
    let is_inside = |folder: &String| folders.written.iter().any(|root| folder.starts_with(root));
    let first_user = |used: fn(&TableFolders) -> &[String]| {
        tables
            .iter()
            .find(|(other, theirs)| other != name && used(theirs).iter().any(is_inside))
            .map(|(other, _)| dotted_name(other))
    };

    if let Some(borrower) = first_user(|theirs| &theirs.borrowed) {
        FolderSharing::Borrower(borrower)
    } else if let Some(writer) = first_user(|theirs| &theirs.written) {
        FolderSharing::Writer(writer)
    } else {
        FolderSharing::default()
    }
}
