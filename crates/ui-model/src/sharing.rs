//! Which tables of a catalog have files in another's folders.

use icesonde_client::dotted;
use icesonde_core::catalog::{FolderSharing, TableFolders};

/// `all` has each table that could be read, by its name.
pub fn sharing(
    all: &[(Vec<String>, TableFolders)],
    name: &[String],
    own: &TableFolders,
) -> FolderSharing {
    let first = |folders: fn(&TableFolders) -> &[String]| {
        let is_inside = |folder: &String| own.written.iter().any(|own| folder.starts_with(own));
        all.iter()
            .find(|(other, used)| other != name && folders(used).iter().any(is_inside))
            .map(|(other, _)| dotted(other))
    };
    let borrower = first(|used| &used.borrowed).map(FolderSharing::Borrower);
    borrower
        .or_else(|| first(|used| &used.written).map(FolderSharing::Writer))
        .unwrap_or_default()
}
