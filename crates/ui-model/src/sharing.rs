//! Which tables of a catalog have files in another's folders.

use std::collections::HashMap;

use icesonde_client::dotted_name;
use icesonde_core::catalog::{FolderSharing, TableFolders};

/// The folders of each table of a catalog that could be read.
pub struct CatalogFolders {
    tables: Vec<(Vec<String>, TableFolders)>,
    /// Each table's position in `tables`, by its name.
    positions: HashMap<Vec<String>, usize>,
    written: FolderUsers,
    borrowed: FolderUsers,
}

/// Folders in order, each with the position of a table that uses it.
struct FolderUsers(Vec<(String, usize)>);

impl FolderUsers {
    fn new(tables: &[(Vec<String>, TableFolders)], used: fn(&TableFolders) -> &[String]) -> Self {
        let mut users = Vec::new();
        for (position, (_, folders)) in tables.iter().enumerate() {
            users.extend(
                used(folders)
                    .iter()
                    .map(|folder| (folder.clone(), position)),
            );
        }
        users.sort_unstable();
        Self(users)
    }

    /// Gives the tables that use `root`, or a folder below it.
    fn within(&self, root: &str) -> impl Iterator<Item = usize> {
        let start = self.0.partition_point(|(folder, _)| folder.as_str() < root);
        self.0[start..]
            .iter()
            .take_while(move |(folder, _)| folder.starts_with(root))
            .map(|(_, position)| *position)
    }
}

impl CatalogFolders {
    /// Indexes the folders of these tables, each of which comes after its name.
    pub fn new(mut tables: Vec<(Vec<String>, TableFolders)>) -> Self {
        tables.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        Self {
            positions: tables
                .iter()
                .map(|(name, _)| name.clone())
                .zip(0..)
                .collect(),
            written: FolderUsers::new(&tables, |folders| &folders.written),
            borrowed: FolderUsers::new(&tables, |folders| &folders.borrowed),
            tables,
        }
    }

    /// Gives the folders of the table of this name, if it was read.
    pub fn of_table(&self, name: &[String]) -> Option<&TableFolders> {
        let (_, folders) = &self.tables[*self.positions.get(name)?];
        Some(folders)
    }

    /// Finds another table that uses the `folders` of the table `name`, and one that borrows files
    /// from them before one that writes there.
    pub fn sharing(&self, name: &[String], folders: &TableFolders) -> FolderSharing {
        let first_other = |users: &FolderUsers| {
            folders
                .written
                .iter()
                .flat_map(|root| users.within(root))
                .map(|position| &self.tables[position].0)
                .find(|other| *other != name)
                .map(|other| dotted_name(other))
        };

        if let Some(borrower) = first_other(&self.borrowed) {
            FolderSharing::Borrower(borrower)
        } else if let Some(writer) = first_other(&self.written) {
            FolderSharing::Writer(writer)
        } else {
            FolderSharing::None
        }
    }
}
