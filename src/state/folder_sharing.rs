//! Looks at a catalog's other tables, before an engine is given a statement that deletes files.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use futures::future::{LocalBoxFuture, Shared};
use futures::{FutureExt, StreamExt, stream};
use icesonde_client::{CatalogClient, CatalogEntry, Opened, open_location};
use icesonde_core::catalog::FolderSharing;
use icesonde_protocol::question::GetTableFolders;
use icesonde_ui_model::sharing::CatalogFolders;

use crate::clock::now_ms;
use crate::net::BrowserPlatform;
use crate::session::Session;
use crate::workers::ask;

const OPENED_AT_ONCE: usize = 4;
const KEPT_MS: i64 = 10 * 60 * 1000;

type SharedFolders = Shared<LocalBoxFuture<'static, Rc<CatalogFolders>>>;

/// One reading of a catalog's folders, which all who ask within [`KEPT_MS`] share.
struct FolderLookup {
    catalog: Weak<CatalogClient>,
    started_ms: i64,
    folders: SharedFolders,
}

thread_local! {
    static LAST_LOOKUP: RefCell<Option<FolderLookup>> = RefCell::default();
}

/// Forgets the folders that have been read, as is needed after a change to the catalog.
pub fn forget() {
    drop(LAST_LOOKUP.take());
}

/// Keeps the folders that were read from every table of a catalog, beginning at `started_ms`.
pub fn keep(catalog: &Rc<CatalogClient>, folders: Rc<CatalogFolders>, started_ms: i64) {
    LAST_LOOKUP.set(Some(FolderLookup {
        catalog: Rc::downgrade(catalog),
        started_ms,
        folders: std::future::ready(folders).boxed_local().shared(),
    }));
}

/// Finds whether the session's table shares its folders with another table of its catalog.
pub async fn look_up(session: &Session) -> FolderSharing {
    let Some(catalog) = session.source.catalog.clone() else {
        return FolderSharing::None;
    };
    let catalog_folders = shared_lookup(&catalog).await;

    let name = &session.source.known.name;
    let table_folders = match catalog_folders.of_table(name) {
        Some(folders) => Ok(folders.clone()),
        None => ask(session.id, GetTableFolders {}).await,
    };
    match table_folders {
        Ok(folders) => catalog_folders.sharing(name, &folders),
        Err(_) => FolderSharing::Unchecked,
    }
}

fn shared_lookup(catalog: &Rc<CatalogClient>) -> SharedFolders {
    let recent = LAST_LOOKUP.take().filter(|last| {
        last.catalog.ptr_eq(&Rc::downgrade(catalog)) && now_ms() < last.started_ms + KEPT_MS
    });
    let lookup = recent.unwrap_or_else(|| FolderLookup {
        catalog: Rc::downgrade(catalog),
        started_ms: now_ms(),
        folders: read_catalog_folders(catalog.clone()).boxed_local().shared(),
    });

    let folders = lookup.folders.clone();
    LAST_LOOKUP.set(Some(lookup));
    folders
}

/// Opens every table of the catalog. A table that these keys cannot open is left out.
async fn read_catalog_folders(catalog: Rc<CatalogClient>) -> Rc<CatalogFolders> {
    let tables = catalog.all_tables().await.found;
    let read_table = async |entry: CatalogEntry| {
        let session = open_table(&catalog, &entry).await?;
        let folders = ask(session.id, GetTableFolders {}).await.ok()?;
        Some((session.source.known.name.clone(), folders))
    };
    let results: Vec<_> = stream::iter(tables)
        .map(read_table)
        .buffered(OPENED_AT_ONCE)
        .collect()
        .await;
    Rc::new(CatalogFolders::new(results.into_iter().flatten().collect()))
}

async fn open_table(catalog: &Rc<CatalogClient>, entry: &CatalogEntry) -> Option<Session> {
    let request = catalog.open_request(entry);
    let opened = open_location(BrowserPlatform::attended(), &request, Some(catalog.clone())).await;
    match opened.ok()? {
        Opened::Data { located, catalog } => Session::start(located, catalog).await.ok(),
        Opened::Catalog { .. } => None,
    }
}
