//! What has been found at a location, as the engine has read it.

use std::rc::Rc;

use icesonde_client::{CatalogClient, Connection, Located, LocationContent, MetadataChoice};
use icesonde_core::Result;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::report::TableInfo;
use icesonde_ui_model::sources::QuerySource;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use crate::{sources, workers};

/// The table's metadata file.
#[derive(Clone)]
pub struct OpenMetadata {
    pub info: TableInfo,
    pub location: String,
    pub found: MetadataChoice,
}

#[derive(Clone)]
pub enum SessionContent {
    /// It changes while the table is followed.
    Table(ArcRwSignal<OpenMetadata>),
    /// One Parquet file.
    File(String),
    /// A CSV or JSON Lines file, or a folder of files.
    Files(String),
}

/// Dropping it frees all that the engine holds for it.
pub struct Session {
    pub id: SessionId,
    pub opened: SessionContent,
    pub source: SendWrapper<QuerySource>,
    /// Two moves at once could leave the page and the engine at different versions.
    advancing: futures::lock::Mutex<()>,
}

impl Session {
    /// From then on, queries can name it.
    pub async fn open(located: Located, catalog: Option<Rc<CatalogClient>>) -> Result<Self> {
        let session = Self::start(located, catalog).await?;
        sources::remember((*session.source).clone());
        Ok(session)
    }

    /// A table is opened at the version that is current now.
    pub async fn of_source(source: &QuerySource) -> Result<Self> {
        Self::start(source.locate().await?, source.catalog.clone()).await
    }

    /// See [`QuerySource::of_catalog`].
    pub fn of_catalog(catalog: Rc<CatalogClient>, connection: Rc<Connection>) -> Result<Self> {
        Ok(Self::of_files(
            QuerySource::of_catalog(catalog, connection)?,
            SessionContent::Files,
        ))
    }

    fn of_files(source: QuerySource, opened: fn(String) -> SessionContent) -> Self {
        Self {
            id: workers::connect(source.connection.clone(), None),
            opened: opened(source.known.location.clone()),
            source: SendWrapper::new(source),
            advancing: Default::default(),
        }
    }

    pub async fn start(located: Located, catalog: Option<Rc<CatalogClient>>) -> Result<Self> {
        let opened = if matches!(located.target, LocationContent::Parquet { .. }) {
            SessionContent::File
        } else {
            SessionContent::Files
        };
        let mut session = Self::of_files(QuerySource::of_files(&located, catalog.clone()), opened);
        if let LocationContent::Metadata { location, found } = located.target.clone() {
            let mut info = workers::open_table(session.id, &location).await?;
            *session.source = QuerySource::of_table(&located, catalog, &info.name);
            info.name = located.name.unwrap_or(info.name);
            session.opened = SessionContent::Table(ArcRwSignal::new(OpenMetadata {
                info,
                location,
                found,
            }));
        }
        Ok(session)
    }

    pub fn metadata(&self) -> Option<OpenMetadata> {
        if let SessionContent::Table(metadata) = &self.opened {
            Some(metadata.get_untracked())
        } else {
            None
        }
    }

    /// Moves on to the table's current version, and says whether that is a new one.
    pub async fn advance(&self) -> Result<bool> {
        let _turn = self.advancing.lock().await;
        let (SessionContent::Table(metadata), Some(old)) = (&self.opened, self.metadata()) else {
            return Ok(false);
        };
        let newer = self
            .source
            .origin
            .newer(&self.source.connection, &old.location, &old.found)
            .await?;
        let Some((location, found)) = newer else {
            return Ok(false);
        };
        let info = TableInfo {
            name: old.info.name,
            ..workers::open_table(self.id, &location).await?
        };
        metadata.set(OpenMetadata {
            info,
            location,
            found,
        });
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
