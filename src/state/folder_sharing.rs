//! Looks at a catalog's other tables, before an engine is given a statement that deletes files.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use futures::future::{LocalBoxFuture, Shared};
use futures::{FutureExt, StreamExt, stream};
use icesonde_client::{CatalogClient, CatalogEntry, EntryKind, Opened, enter};
use icesonde_core::catalog::{FolderSharing, TableFolders};
use icesonde_protocol::question::Folders;

use crate::net::BrowserPlatform;
use crate::now_ms;
use crate::session::Session;
use crate::workers::ask;

const OPENED_AT_ONCE: usize = 4;
const KEPT_MS: i64 = 10 * 60 * 1000;

type CatalogFolders = Rc<[(Vec<String>, TableFolders)]>;

struct FolderLookup {
    catalog: Weak<CatalogClient>,
    begun_ms: i64,
    footprints: Shared<LocalBoxFuture<'static, CatalogFolders>>,
}

thread_local! {
    static LAST: RefCell<Option<FolderLookup>> = RefCell::default();
}

/// After a change to the catalog.
pub fn forget() {
    drop(LAST.take());
}

pub async fn sharing(session: &Session) -> FolderSharing {
    let Some(catalog) = session.source.catalog.clone() else {
        return FolderSharing::None;
    };
    let known = LAST.take().filter(|last| {
        last.catalog.ptr_eq(&Rc::downgrade(&catalog)) && now_ms() < last.begun_ms + KEPT_MS
    });
    let survey = known.unwrap_or_else(|| FolderLookup {
        catalog: Rc::downgrade(&catalog),
        begun_ms: now_ms(),
        footprints: footprints(catalog.clone()).boxed_local().shared(),
    });
    let footprints = survey.footprints.clone();
    LAST.set(Some(survey));
    let (all, name) = (footprints.await, &session.source.known.name);
    let own = match all.iter().find(|(other, _)| other == name) {
        Some((_, own)) => Ok(own.clone()),
        None => ask(session.id, Folders {}).await,
    };
    own.map_or(FolderSharing::Unchecked, |own| {
        icesonde_ui_model::sharing::sharing(&all, name, &own)
    })
}

/// A table that these keys cannot open is left out.
async fn footprints(catalog: Rc<CatalogClient>) -> CatalogFolders {
    // The tree may have been listed before a table was made.
    catalog.forget();
    let mut tables = catalog.search("", &|_| ()).await.found;
    tables.retain(|entry| matches!(entry.kind, EntryKind::Table | EntryKind::GuessedTable));
    let of_table = async |entry: CatalogEntry| {
        let arrival = enter(
            BrowserPlatform::attended(),
            &catalog.entrance(&entry),
            Some(catalog.clone()),
        )
        .await
        .ok()?;
        let Opened::Data(located, within) = arrival else {
            return None;
        };
        let session = Session::start(located, within).await.ok()?;
        Some((
            session.source.known.name.clone(),
            ask(session.id, Folders {}).await.ok()?,
        ))
    };
    let all: Vec<_> = stream::iter(tables)
        .map(of_table)
        .buffered(OPENED_AT_ONCE)
        .collect()
        .await;
    all.into_iter().flatten().collect()
}
