//! What has been found at a location, as the engine has read it.

use std::rc::Rc;

use icesonde_client::{Catalog, Connection, Found, Located, Target};
use icesonde_core::Result;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::report::TableInfo;
use icesonde_ui_model::sources::Source;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use crate::{sources, workers};

/// The table's metadata file.
#[derive(Clone)]
pub struct Metadata {
    pub info: TableInfo,
    pub location: String,
    pub found: Found,
}

#[derive(Clone)]
pub enum Opened {
    /// It changes while the table is followed.
    Table(ArcRwSignal<Metadata>),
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
    /// Two moves at once could leave the page and the engine at different versions.
    advancing: futures::lock::Mutex<()>,
}

impl Session {
    /// From then on, queries can name it.
    pub async fn open(located: Located, catalog: Option<Rc<Catalog>>) -> Result<Self> {
        let session = Self::start(located, catalog).await?;
        sources::remember((*session.source).clone());
        Ok(session)
    }

    /// A table is opened at the version that is current now.
    pub async fn of_source(source: &Source) -> Result<Self> {
        Self::start(source.locate().await?, source.catalog.clone()).await
    }

    /// See [`Source::of_catalog`].
    pub fn of_catalog(catalog: Rc<Catalog>, connection: Rc<Connection>) -> Result<Self> {
        Ok(Self::of_files(Source::of_catalog(catalog, connection)?, Opened::Files))
    }

    fn of_files(source: Source, opened: fn(String) -> Opened) -> Self {
        Self {
            id: workers::connect(source.connection.clone(), None),
            opened: opened(source.known.location.clone()),
            source: SendWrapper::new(source),
            advancing: Default::default(),
        }
    }

    pub async fn start(located: Located, catalog: Option<Rc<Catalog>>) -> Result<Self> {
        let opened = if matches!(located.target, Target::Parquet { .. }) { Opened::File } else { Opened::Files };
        let mut session = Self::of_files(Source::of_files(&located, catalog.clone()), opened);
        if let Target::Metadata { location, found } = located.target.clone() {
            let mut info = workers::open_table(session.id, &location).await?;
            *session.source = Source::of_table(&located, catalog, &info.name);
            info.name = located.name.unwrap_or(info.name);
            session.opened = Opened::Table(ArcRwSignal::new(Metadata { info, location, found }));
        }
        Ok(session)
    }

    pub fn metadata(&self) -> Option<Metadata> {
        if let Opened::Table(metadata) = &self.opened { Some(metadata.get_untracked()) } else { None }
    }

    /// Moves on to the table's current version, and says whether that is a new one.
    pub async fn advance(&self) -> Result<bool> {
        let _turn = self.advancing.lock().await;
        let (Opened::Table(metadata), Some(old)) = (&self.opened, self.metadata()) else { return Ok(false) };
        let newer = self.source.origin.newer(&self.source.connection, &old.location, &old.found).await?;
        let Some((location, found)) = newer else { return Ok(false) };
        let info = TableInfo { name: old.info.name, ..workers::open_table(self.id, &location).await? };
        metadata.set(Metadata { info, location, found });
        Ok(true)
    }

    /// As [`Self::advance`], and forgets what has been learnt of the storage even if the version is the same.
    pub async fn reload(&self) -> Result<()> {
        let (is_new, _turn) = (self.advance().await?, self.advancing.lock().await);
        if let Some(same) = self.metadata().filter(|_| !is_new) {
            workers::open_table(self.id, &same.location).await?;
        }
        Ok(())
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
