//! What has been found at a location, as the engine has read it.

use std::rc::Rc;

use icesonde_access::{Address, Catalog, Connection, Depth, Found, Located, Origin, Target};
use icesonde_present::names::Known;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::report::TableInfo;
use icesonde_storage::{Result, parent};
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use crate::sources::{self, Source};
use crate::workers;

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

    pub async fn for_query(connection: Rc<Connection>, address: Address) -> Result<Self> {
        Self::start(Origin::at(connection, address).locate_for_query().await?, None).await
    }

    /// A table is opened at the version that is current now.
    pub async fn of_source(source: &Source) -> Result<Self> {
        let Source { origin, connection, known, catalog, is_table } = source.clone();
        let located = match is_table {
            true => origin.locate().await?,
            false => Located { origin, connection, target: Target::Files { location: known.location }, name: None },
        };
        Self::start(located, catalog).await
    }

    /// It stands for the open table in a query where there is none, so that names are those of `catalog`.
    pub fn of_catalog(catalog: Rc<Catalog>, connection: Rc<Connection>) -> Result<Self> {
        let known = Known { name: Vec::new(), location: catalog.root().unwrap_or("s3://bucket").to_owned() };
        let (origin, opened) =
            (Origin::at(connection.clone(), Address::parse(&known.location)?), Opened::Files(known.location.clone()));
        let (id, source) = (
            workers::connect(connection.clone(), None),
            Source { known, origin, connection, catalog: Some(catalog), is_table: false },
        );
        Ok(Self { id, opened, source: SendWrapper::new(source), advancing: Default::default() })
    }

    pub async fn start(located: Located, catalog: Option<Rc<Catalog>>) -> Result<Self> {
        let Located { origin, connection, target, name } = located;
        let (id, is_in_catalog) = (workers::connect(connection.clone(), None), catalog.is_some() && name.is_some());
        let opened = if matches!(target, Target::Parquet { .. }) { Opened::File } else { Opened::Files };
        let source = Source { known: Known::files(target.location()), origin, connection, catalog, is_table: false };
        let mut session = Self {
            id,
            opened: opened(target.location().to_owned()),
            source: SendWrapper::new(source),
            advancing: Default::default(),
        };
        if let Target::Metadata { location, found } = target {
            let mut info = workers::open_table(session.id, &location).await?;
            info.name = name.unwrap_or(info.name);
            session.source.known = Known::table(&info.name, parent(&location).trim_end_matches("/metadata"));
            if is_in_catalog {
                session.source.known.name.clone_from(&info.name);
            }
            (session.source.is_table, session.opened) =
                (true, Opened::Table(ArcRwSignal::new(Metadata { info, location, found })));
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

    /// Whether its location is a file, or a folder that holds one.
    pub async fn has_files(&self) -> bool {
        let (connection, location) = (&self.source.connection, &self.source.known.location);
        connection.size(location).await.is_ok()
            || connection.list(location, Depth::All).await.is_ok_and(|files| !files.is_empty())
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
