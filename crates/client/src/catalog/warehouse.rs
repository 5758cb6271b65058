//! A catalog that is only a listing: Dell ECS's pointer objects, or else folders.

use std::cell::Cell;
use std::rc::Rc;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, Result};

use super::entry::{CatalogEntry, EntryKind};
use crate::address::Address;
use crate::connection::Connection;
use crate::ecs::{NAMESPACE_SUFFIX, TABLE_SUFFIX, without_table_suffix};
use crate::listing::child_name;
use crate::locator::Locator;
use crate::store_request::{ListDepth, ListPage, ListRequest};
use crate::versions::{is_catalog_written, is_metadata_file};

const MAX_FOLDERS_BROWSED: usize = 500;
const CLASSIFIED_AT_ONCE: usize = 6;
const FIRST_PAGE: ListRequest = ListRequest {
    depth: ListDepth::Direct,
    limit: Some(100),
    token: None,
};

/// How many of a namespace's folders are looked into. Each costs a request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FolderLimit {
    /// The first [`MAX_FOLDERS_BROWSED`] are, and the rest are of unknown kind.
    Browsing,
    /// All are.
    None,
}

/// A folder whose listing serves as a catalog.
pub(super) struct Warehouse {
    pub connection: Rc<Connection>,
    pub root: String,
    /// Whether the root has pointers, once it has been listed. The root decides, as an ECS
    /// catalog's dropped tables leave their folders behind.
    is_ecs: Cell<Option<bool>>,
}

/// Whether a folder that is no table might have some below it.
pub(crate) async fn is_warehouse(connection: &Connection, folder: &str) -> Result<bool> {
    let listing = ListRequest {
        limit: None,
        ..FIRST_PAGE
    };
    let page = connection.list_page(folder, "", listing).await?;
    let has_other_folders = page
        .folders
        .iter()
        .any(|name| may_hold_tables(name) && !matches!(name.as_str(), "data" | "metadata"));
    Ok(has_pointers(&page) || has_other_folders)
}

fn has_pointers(page: &ListPage) -> bool {
    page.files
        .iter()
        .any(|file| file.name.ends_with(TABLE_SUFFIX) || file.name.ends_with(NAMESPACE_SUFFIX))
}

/// Hidden folders and partitions hold no tables.
fn may_hold_tables(folder: &str) -> bool {
    !folder.starts_with(['.', '_']) && !folder.contains('=')
}

impl Warehouse {
    /// Takes the folder `root` for a catalog, and reads nothing yet.
    pub(super) fn new(connection: Rc<Connection>, root: String) -> Self {
        Self {
            connection,
            root,
            is_ecs: Cell::new(None),
        }
    }

    /// Whether it is known to be an ECS catalog, which it cannot be before a listing.
    pub(super) fn is_ecs(&self) -> bool {
        self.is_ecs.get() == Some(true)
    }

    /// Gives the folder of the namespace or the table of this name.
    pub(super) fn folder(&self, name: &[String]) -> String {
        name.iter().fold(self.root.clone(), |folder, level| {
            format!("{folder}/{level}")
        })
    }

    /// Gives the name of a folder or a `.table` object, if it is below the root.
    pub(super) fn name_of(&self, location: &str) -> Option<Vec<String>> {
        let below_root = without_table_suffix(location)
            .strip_prefix(&self.root)?
            .strip_prefix('/')?;
        Some(below_root.split('/').map(str::to_owned).collect())
    }

    /// Gives the way to find a table by its pointer, or `None` unless this is an ECS catalog.
    pub(super) fn pointer_locator(&self, name: &[String]) -> Option<Locator> {
        if !self.is_ecs() {
            return None;
        }
        let address = Address::parse(&format!("{}{TABLE_SUFFIX}", self.folder(name))).ok()?;
        Some(Locator::at(self.connection.clone(), address))
    }

    /// Lists the pointers in a namespace, or else its folders, each with its kind.
    pub(super) async fn children(
        &self,
        namespace: &[String],
        limit: FolderLimit,
    ) -> Result<Vec<CatalogEntry>> {
        let page = self.list(namespace).await?;
        if namespace.is_empty() {
            self.is_ecs.set(Some(has_pointers(&page)));
        } else if self.is_ecs.get().is_none() {
            let root_page = self.list(&[]).await?;
            self.is_ecs.set(Some(has_pointers(&root_page)));
        }

        if self.is_ecs() || has_pointers(&page) {
            let files = page.files.iter();
            let entries = files.filter_map(|file| self.pointer_entry(namespace, &file.name));
            Ok(entries.collect())
        } else {
            self.folder_entries(namespace, &page.folders, limit).await
        }
    }

    async fn list(&self, namespace: &[String]) -> Result<ListPage> {
        let folder = self.folder(namespace);
        self.connection
            .list_all_pages(&folder, ListDepth::Direct)
            .await
    }

    /// Gives the entry that a file stands for, if it is the pointer of a namespace or a table.
    fn pointer_entry(&self, namespace: &[String], file: &str) -> Option<CatalogEntry> {
        let (stem, kind) = match file.strip_suffix(NAMESPACE_SUFFIX) {
            Some(stem) => (stem, EntryKind::Namespace),
            None => (file.strip_suffix(TABLE_SUFFIX)?, EntryKind::Table),
        };
        if stem.is_empty() {
            return None;
        }

        let name = child_name(namespace, stem);
        let mut location = self.folder(&name);
        if kind == EntryKind::Table {
            location.push_str(TABLE_SUFFIX);
        }
        Some(CatalogEntry {
            name,
            kind,
            location,
        })
    }

    async fn folder_entries(
        &self,
        namespace: &[String],
        folders: &[String],
        limit: FolderLimit,
    ) -> Result<Vec<CatalogEntry>> {
        let folders = folders.iter().filter(|folder| may_hold_tables(folder));
        let entries = stream::iter(folders.enumerate()).map(async |(index, folder)| {
            let name = child_name(namespace, folder);
            let location = self.folder(&name);
            let kind = if limit == FolderLimit::None || index < MAX_FOLDERS_BROWSED {
                self.classify_folder(&location).await?
            } else {
                EntryKind::Folder
            };
            Ok(CatalogEntry {
                name,
                kind,
                location,
            })
        });
        entries.buffered(CLASSIFIED_AT_ONCE).try_collect().await
    }

    /// As `HadoopCatalog` has it, a folder is a table when its `metadata/` holds a metadata file.
    async fn classify_folder(&self, folder: &str) -> Result<EntryKind> {
        let metadata_folder = format!("{folder}/metadata");
        // Manifests may fill the first page. A catalog's files start with 0 for 10,000 commits,
        // and Hadoop's with v.
        for start in ["", "0", "v"] {
            let page = match self
                .connection
                .list_page(&metadata_folder, start, FIRST_PAGE)
                .await
            {
                Ok(page) => page,
                Err(problem)
                    if matches!(
                        problem.cause,
                        Cause::NoListPermission | Cause::Denied | Cause::Refused
                    ) =>
                {
                    return Ok(EntryKind::Folder);
                }
                Err(problem) => return Err(problem),
            };

            let mut names = page.files.iter().map(|file| file.name.as_str());
            if names.clone().any(is_catalog_written) {
                return Ok(EntryKind::GuessedTable);
            }
            if names.any(|name| is_metadata_file(name) && name.starts_with('v')) {
                return Ok(EntryKind::Table);
            }
            if start.is_empty() && page.next_token.is_none() {
                return Ok(EntryKind::Namespace);
            }
        }
        Ok(EntryKind::Folder)
    }
}
