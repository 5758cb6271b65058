//! What has been found at a location, as the engine has read it.

use std::rc::Rc;

use icesonde_client::{
    CatalogClient, Connection, CurrentMetadata, Located, LocationContent, MetadataChoice,
};
use icesonde_core::Result;
use icesonde_core::relation::{Relation, TableVersionRef};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::report::TableInfo;
use icesonde_ui_model::sources::QuerySource;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use crate::sources;
use crate::workers::{connect, disconnect, open_table};

/// The metadata file at which a table is open.
#[derive(Clone)]
pub struct OpenMetadata {
    /// What the engine has read in the file.
    pub info: TableInfo,
    /// Where the file was read from.
    pub location: String,
    /// How the file was chosen among the table's versions.
    pub choice: MetadataChoice,
}

/// What a session has open.
#[derive(Clone)]
pub enum SessionContent {
    /// An Iceberg table, whose metadata file changes while the table is followed.
    Table(ArcRwSignal<OpenMetadata>),
    /// One Parquet file, at this location.
    File(String),
    /// A CSV or JSON Lines file, or a folder of files, at this location.
    Files(String),
}

/// A table or files that the workers can be asked about. Dropping it frees all that they hold.
pub struct Session {
    /// The id by which questions name the session.
    pub id: SessionId,
    /// The table or the files that are open.
    pub content: SessionContent,
    /// How a query names the content, and the connection that reads it.
    pub source: SendWrapper<QuerySource>,
    /// Two moves at once could leave the page and the engine at different versions.
    advance_lock: futures::lock::Mutex<()>,
}

impl Session {
    /// Starts a session, and remembers its source so that later queries can name it.
    pub async fn open(located: Located, catalog: Option<Rc<CatalogClient>>) -> Result<Self> {
        let session = Self::start(located, catalog).await?;
        sources::remember((*session.source).clone());
        Ok(session)
    }

    /// Starts a session for a remembered source. A table opens at the version that is current now.
    pub async fn for_source(source: &QuerySource) -> Result<Self> {
        Self::start(source.locate().await?, source.catalog.clone()).await
    }

    /// Starts a session with no table open, in which a query can name the catalog's tables.
    pub fn for_catalog(catalog: Rc<CatalogClient>, connection: Rc<Connection>) -> Result<Self> {
        let source = QuerySource::from_catalog(catalog, connection)?;
        Ok(Self::for_files(source, SessionContent::Files))
    }

    fn for_files(source: QuerySource, content: fn(String) -> SessionContent) -> Self {
        Self {
            id: connect(source.connection.clone(), None),
            content: content(source.known.location.clone()),
            source: SendWrapper::new(source),
            advance_lock: Default::default(),
        }
    }

    /// Starts a session for what was located. If that is a table, the engine reads its metadata.
    pub async fn start(located: Located, catalog: Option<Rc<CatalogClient>>) -> Result<Self> {
        let content = if matches!(located.content, LocationContent::Parquet { .. }) {
            SessionContent::File
        } else {
            SessionContent::Files
        };
        let source = QuerySource::from_files(&located, catalog.clone());
        let mut session = Self::for_files(source, content);

        if let LocationContent::Metadata { location, choice } = located.content.clone() {
            let mut info = open_table(session.id, &location).await?;
            *session.source = QuerySource::from_table(&located, catalog, &info.name);
            info.name = located.name.unwrap_or(info.name);
            let metadata = OpenMetadata {
                info,
                location,
                choice,
            };
            session.content = SessionContent::Table(ArcRwSignal::new(metadata));
        }
        Ok(session)
    }

    /// Returns the open metadata file without tracking it, or `None` if no table is open.
    pub fn metadata(&self) -> Option<OpenMetadata> {
        match &self.content {
            SessionContent::Table(metadata) => Some(metadata.get_untracked()),
            SessionContent::File(_) | SessionContent::Files(_) => None,
        }
    }

    /// Returns the session's own rows. A table is read `at` a snapshot id, a ref or a time.
    pub fn relation(&self, at: Option<String>) -> Relation {
        match &self.content {
            SessionContent::Table(_) => Relation::Table {
                version: TableVersionRef::Pinned(at),
                metadata_table: None,
            },
            SessionContent::File(location) | SessionContent::Files(location) => Relation::Files {
                location: location.clone(),
            },
        }
    }

    /// Moves on to the table's current version, and says whether that is a new one.
    pub async fn advance(&self) -> Result<bool> {
        let _guard = self.advance_lock.lock().await;
        let SessionContent::Table(metadata) = &self.content else {
            return Ok(false);
        };
        let old = metadata.get_untracked();
        let newer = self
            .source
            .locator
            .find_newer(&self.source.connection, &old.location, &old.choice)
            .await?;
        let Some(CurrentMetadata { location, choice }) = newer else {
            return Ok(false);
        };

        let info = TableInfo {
            name: old.info.name,
            ..open_table(self.id, &location).await?
        };
        metadata.set(OpenMetadata {
            info,
            location,
            choice,
        });
        Ok(true)
    }

    /// Advances, and forgets what has been learnt of the storage even if the version is the same.
    pub async fn reload(&self) -> Result<()> {
        let is_new = self.advance().await?;
        let _guard = self.advance_lock.lock().await;
        if !is_new && let Some(metadata) = self.metadata() {
            open_table(self.id, &metadata.location).await?;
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
        disconnect(self.id);
    }
}
