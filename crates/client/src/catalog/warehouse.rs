//! A catalog that is only a listing: Dell ECS's pointer objects, or else folders.

use std::cell::Cell;
use std::rc::Rc;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, Result};

use super::entry::{CatalogEntry, EntryKind};
use crate::address::Address;
use crate::connection::Connection;
use crate::ecs::{NAMESPACE, TABLE};
use crate::locator::Locator;
use crate::s3::{ListDepth, ListPage, ListRequest};
use crate::versions::{is_catalog_written, is_metadata_file};

/// Each costs a request.
const MAX_FOLDERS_CLASSIFIED: usize = 500;
const CLASSIFIED_AT_ONCE: usize = 6;
const FIRST_PAGE: ListRequest = ListRequest {
    depth: ListDepth::Direct,
    limit: Some(100),
    token: None,
};

pub(super) struct Warehouse {
    pub connection: Rc<Connection>,
    pub root: String,
    /// Decided by the root. An ECS catalog's dropped tables leave their folders behind.
    is_ecs: Cell<Option<bool>>,
}

fn has_pointers(page: &ListPage) -> bool {
    page.files
        .iter()
        .any(|file| file.name.ends_with(TABLE) || file.name.ends_with(NAMESPACE))
}

/// Hidden folders and partitions hold no tables.
fn may_hold_tables(folder: &str) -> bool {
    !folder.starts_with(['.', '_']) && !folder.contains('=')
}

/// Whether a folder that is no table might have some below it.
pub(crate) async fn is_warehouse(connection: &Connection, folder: &str) -> Result<bool> {
    let page = connection
        .list_page(
            folder,
            "",
            ListRequest {
                limit: None,
                ..FIRST_PAGE
            },
        )
        .await?;
    let is_own = |name: &str| matches!(name, "data" | "metadata");
    Ok(has_pointers(&page)
        || page
            .folders
            .iter()
            .any(|name| may_hold_tables(name) && !is_own(name)))
}

impl Warehouse {
    pub(crate) fn new(connection: Rc<Connection>, root: String) -> Self {
        Self {
            connection,
            root,
            is_ecs: Cell::new(None),
        }
    }

    pub(crate) fn is_ecs(&self) -> bool {
        self.is_ecs.get() == Some(true)
    }

    pub(crate) fn folder(&self, name: &[String]) -> String {
        name.iter().fold(self.root.clone(), |folder, level| {
            format!("{folder}/{level}")
        })
    }

    pub(crate) fn name_of(&self, location: &str) -> Option<Vec<String>> {
        let below = location
            .trim_end_matches(TABLE)
            .strip_prefix(&self.root)?
            .strip_prefix('/')?;
        Some(below.split('/').map(str::to_owned).collect())
    }

    pub(crate) fn pointer(&self, name: &[String]) -> Option<Locator> {
        let address = Address::parse(&format!("{}{TABLE}", self.folder(name)))
            .ok()
            .filter(|_| self.is_ecs())?;
        Some(Locator::at(self.connection.clone(), address))
    }

    pub(crate) async fn children(&self, namespace: &[String]) -> Result<Vec<CatalogEntry>> {
        let page = self
            .connection
            .list_all_pages(&self.folder(namespace), ListDepth::Direct)
            .await?;
        if namespace.is_empty() {
            self.is_ecs.set(Some(has_pointers(&page)));
        } else if self.is_ecs.get().is_none() {
            self.is_ecs.set(Some(has_pointers(
                &self
                    .connection
                    .list_all_pages(&self.root, ListDepth::Direct)
                    .await?,
            )));
        }
        let entry = |own: &str, kind, suffix: &str| {
            let name = [namespace, &[own.to_owned()]].concat();
            CatalogEntry {
                location: self.folder(&name) + suffix,
                name,
                kind,
            }
        };
        if self.is_ecs() || has_pointers(&page) {
            let kinds = [
                (NAMESPACE, EntryKind::Namespace, ""),
                (TABLE, EntryKind::Table, TABLE),
            ];
            let pointers = page.files.iter().flat_map(|file| {
                kinds.iter().filter_map(|(end, kind, suffix)| {
                    Some(entry(
                        file.name.strip_suffix(end).filter(|own| !own.is_empty())?,
                        *kind,
                        suffix,
                    ))
                })
            });
            return Ok(pointers.collect());
        }
        let folders = page
            .folders
            .iter()
            .filter(|name| may_hold_tables(name))
            .enumerate();
        let entries = stream::iter(folders).map(async |(place, own)| {
            let entry = entry(own, EntryKind::Folder, "");
            let kind = if place < MAX_FOLDERS_CLASSIFIED {
                self.classify_folder(&entry.location).await?
            } else {
                entry.kind
            };
            Ok(CatalogEntry { kind, ..entry })
        });
        entries.buffered(CLASSIFIED_AT_ONCE).try_collect().await
    }

    /// As `HadoopCatalog` has it, a folder is a table when its `metadata/` holds a metadata file.
    async fn classify_folder(&self, folder: &str) -> Result<EntryKind> {
        let metadata = format!("{folder}/metadata");
        // Manifests may fill the first page. A catalog's files start with 0 for 10,000 commits, and Hadoop's with v.
        for start in ["", "0", "v"] {
            let page = match self
                .connection
                .list_page(&metadata, start, FIRST_PAGE)
                .await
            {
                Err(problem)
                    if matches!(problem.cause, Cause::NoListPermission | Cause::Denied) =>
                {
                    return Ok(EntryKind::Folder);
                }
                page => page?,
            };
            let mut names = page.files.iter().map(|file| &*file.name);
            if names.clone().any(is_catalog_written) {
                return Ok(EntryKind::GuessedTable);
            } else if names.any(|name| is_metadata_file(name) && name.starts_with('v')) {
                return Ok(EntryKind::Table);
            } else if start.is_empty() && page.next_token.is_none() {
                return Ok(EntryKind::Namespace);
            }
        }
        Ok(EntryKind::Folder)
    }
}
