//! Opening a location: connect, find what is there, and have the engine read it.

use std::rc::Rc;

use icesonde_access::{Address, Found, S3Options, Target, locate, locate_for_query};
use icesonde_present::names::Known;
use icesonde_protocol::message::{Fetch, SessionId};
use icesonde_protocol::report::TableInfo;
use icesonde_storage::{Result, parent};
use send_wrapper::SendWrapper;

use crate::net::{PageStorage, Store};
use crate::sources::{self, Source};
use crate::workers;

#[derive(Clone)]
pub enum Opened {
    Table {
        info: TableInfo,
        location: String,
        found: Found,
    },
    /// One Parquet file.
    File(String),
    /// A CSV or JSON Lines file, or a folder of files.
    Files(String),
}

/// Dropping it frees all that the engine holds for it.
pub struct Session {
    pub id: SessionId,
    pub opened: Opened,
    pub source: SendWrapper<Source>,
}

impl Session {
    /// From then on, queries can name it.
    pub async fn open(address: &Address, options: &S3Options) -> Result<Self> {
        let store = Rc::new(Store::new(address, options)?);
        let session = Self::start(store.clone(), address, locate(&PageStorage::new(store), address).await?).await?;
        sources::remember((*session.source).clone());
        Ok(session)
    }

    pub async fn for_query(store: Rc<Store>, address: &Address) -> Result<Self> {
        Self::start(store.clone(), address, locate_for_query(&PageStorage::new(store), address).await?).await
    }

    /// A table is opened at the version that is current now.
    pub async fn of_source(Source { store, address, known, is_table }: &Source) -> Result<Self> {
        let target = match is_table {
            true => locate(&PageStorage::new(store.clone()), address).await?,
            false => Target::Files { location: known.location.clone() },
        };
        Self::start(store.clone(), address, target).await
    }

    async fn start(store: Rc<Store>, address: &Address, target: Target) -> Result<Self> {
        let (Target::Parquet { location } | Target::Files { location } | Target::Metadata { location, .. }) = &target;
        let opened =
            if matches!(target, Target::Parquet { .. }) { Opened::File } else { Opened::Files }(location.clone());
        let source =
            Source { known: Known::files(location), address: address.clone(), store: store.clone(), is_table: false };
        let mut session = Self { id: workers::connect(store), opened, source: SendWrapper::new(source) };
        if let Target::Metadata { location, found } = target {
            let info = workers::open_table(session.id, &location).await?;
            session.source.known = Known::table(&info.name, parent(&location).trim_end_matches("/metadata"));
            (session.source.is_table, session.opened) = (true, Opened::Table { info, location, found });
        }
        Ok(session)
    }

    /// Whether its location is a file, or a folder that holds one.
    pub async fn has_files(&self) -> bool {
        let (store, location) = (&self.source.store, &self.source.known.location);
        store.fetch(location, &Fetch::Size).await.is_ok()
            || store.fetch(location, &Fetch::ListAll).await.is_ok_and(|(fetched, _)| !fetched.listed.is_empty())
    }
}

impl PartialEq for Session {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        workers::disconnect(self.id);
    }
}
