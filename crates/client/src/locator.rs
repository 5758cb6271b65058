//! Finds the current version of a table.

use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result, Storage, parent};

use crate::address::Address;
use crate::bundle::ShareBundle;
use crate::connection::Connection;
use crate::ecs;
use crate::locate::{locate, locate_for_query};
use crate::location_content::{LocationContent, MetadataChoice};
use crate::response::is_absence;
use crate::rest::RestClient;
use crate::versions::is_still_hinted;

/// A way to find something, which for a table gives the version that is current each time.
#[derive(Clone)]
pub struct Locator(pub(crate) LocatorKind);

#[derive(Clone)]
pub(crate) enum LocatorKind {
    Address(Rc<Connection>, Address),
    Name(Rc<RestClient>, Vec<String>),
    Fixed(Rc<Connection>, String),
}

#[derive(Clone)]
pub struct Located {
    pub origin: Locator,
    pub connection: Rc<Connection>,
    pub target: LocationContent,
    /// Its name in a catalog, which may differ from its folder's.
    pub name: Option<Vec<String>>,
}

impl Locator {
    pub fn at(connection: Rc<Connection>, address: Address) -> Self {
        Self(LocatorKind::Address(connection, address))
    }

    pub(crate) fn named(rest: Rc<RestClient>, name: Vec<String>) -> Self {
        Self(LocatorKind::Name(rest, name))
    }

    pub async fn locate(&self) -> Result<Located> {
        self.find(false).await
    }

    /// Why no later version can ever be found, for one that was `found` in this way.
    pub fn why_fixed(&self, found: &MetadataChoice) -> Option<&'static str> {
        match (&self.0, found) {
            (LocatorKind::Name(..), _) => None,
            (LocatorKind::Fixed(..), _) | (_, MetadataChoice::Named) => Some(
                "One metadata file was opened. To follow the table, open its folder or its name in a catalog.",
            ),
            (LocatorKind::Address(connection, _), _) => connection
                .is_local()
                .then_some("A local folder is read as it was when it was opened."),
        }
    }

    /// Why a table that was `found` in this way takes no commit.
    pub fn commit_refusal(&self, found: &MetadataChoice) -> Option<Problem> {
        let detail = match (&self.0, found) {
            (LocatorKind::Name(..), _) | (LocatorKind::Address(..), MetadataChoice::Pointed) => {
                return None;
            }
            (_, MetadataChoice::Guessed { .. }) => {
                "the table's version is a guess, and only its catalog knows the true one"
            }
            (_, MetadataChoice::Named) => {
                "one metadata file was opened, and nothing says that it is the current one"
            }
            _ => "the table was found by its path, where no pointer can be swapped safely",
        };
        Some(
            Problem::new(Cause::Refused, detail).remedy(
                "Open it through its ECS or REST catalog, or run the statement in an engine.",
            ),
        )
    }

    /// For a `.table` object: the highest folder that its namespaces' objects lead up to.
    pub async fn warehouse(&self) -> Result<Option<String>> {
        let LocatorKind::Address(connection, address) = &self.0 else {
            return Ok(None);
        };
        let mut folder = parent(&address.location);
        while folder.matches('/').count() > 2 {
            match connection
                .size(&format!("{folder}{}", ecs::NAMESPACE))
                .await
            {
                Err(problem) if is_absence(&problem) => break,
                found => folder = found.map(|_| parent(folder))?,
            }
        }
        Ok(Some(folder.to_owned()))
    }

    /// The current metadata file, if it is no longer `known`. `connection` can then read it.
    pub async fn newer(
        &self,
        connection: &Connection,
        known: &str,
        found: &MetadataChoice,
    ) -> Result<Option<(String, MetadataChoice)>> {
        let (location, found) = match &self.0 {
            LocatorKind::Name(rest, name)
                if rest
                    .pointer(name)
                    .await?
                    .is_none_or(|location| location == known) =>
            {
                return Ok(None);
            }
            LocatorKind::Name(rest, name) => {
                let (newer, location) = rest.table(name).await?;
                connection.take_catalog_metadata(&newer);
                (location, MetadataChoice::Named)
            }
            LocatorKind::Address(connection, address) if *found == MetadataChoice::Pointed => {
                let pointer = format!(
                    "{}{}",
                    address.location.trim_end_matches(ecs::TABLE),
                    ecs::TABLE
                );
                (
                    ecs::read_pointer(&connection.storage(), &pointer).await?,
                    MetadataChoice::Pointed,
                )
            }
            LocatorKind::Address(connection, _)
                if *found
                    == (MetadataChoice::Hinted {
                        versions_past_hint: 0,
                    })
                    && is_still_hinted(&connection.storage(), known).await? =>
            {
                return Ok(None);
            }
            _ => match self.locate().await?.target {
                LocationContent::Metadata { location, found } => (location, found),
                _ => return Ok(None),
            },
        };
        Ok((location != known).then_some((location, found)))
    }

    /// As [`Self::locate`], but whatever is not a table is taken for files.
    pub async fn locate_for_query(&self) -> Result<Located> {
        self.find(true).await
    }

    async fn find(&self, is_for_query: bool) -> Result<Located> {
        let metadata = |connection: &Rc<Connection>, location: String, found, name| Located {
            origin: self.clone(),
            connection: connection.clone(),
            target: LocationContent::Metadata { location, found },
            name,
        };
        let (connection, address) = match &self.0 {
            LocatorKind::Fixed(connection, location) => {
                return Ok(metadata(
                    connection,
                    location.clone(),
                    MetadataChoice::Named,
                    None,
                ));
            }
            LocatorKind::Name(rest, name) => {
                let (connection, location) = rest.table(name).await?;
                return Ok(metadata(
                    &connection,
                    location,
                    MetadataChoice::Named,
                    Some(name.clone()),
                ));
            }
            LocatorKind::Address(connection, address) => (connection, address),
        };
        let storage = connection.storage();
        let target = if is_for_query {
            locate_for_query(&storage, address).await?
        } else {
            locate(&storage, address).await?
        };
        match target {
            LocationContent::Bundle { location } => {
                let bundle = read_bundle(&storage, &location)
                    .await
                    .map_err(|problem| problem.or_in_file(&location))?;
                let (location, connection) = (
                    bundle.metadata.clone(),
                    Connection::bundled(connection.tab(), bundle),
                );
                let origin = Self(LocatorKind::Fixed(connection.clone(), location.clone()));
                Ok(Located {
                    origin,
                    ..metadata(&connection, location, MetadataChoice::Named, None)
                })
            }
            LocationContent::Metadata {
                location,
                found: MetadataChoice::Pointed,
            } => {
                connection.allow_decoded_keys();
                let levels = address
                    .location
                    .trim_end_matches(ecs::TABLE)
                    .split('/')
                    .skip(2)
                    .map(str::to_owned);
                Ok(metadata(
                    connection,
                    location,
                    MetadataChoice::Pointed,
                    Some(levels.collect()),
                ))
            }
            target => Ok(Located {
                origin: self.clone(),
                connection: connection.clone(),
                target,
                name: None,
            }),
        }
    }
}

pub(crate) async fn read_bundle(storage: &dyn Storage, location: &str) -> Result<ShareBundle> {
    if storage
        .size(location)
        .await
        .is_ok_and(|size| size > crate::bundle::MAX_BYTES)
    {
        return Err(crate::bundle::too_large());
    }
    ShareBundle::parse(&storage.read(location).await?)
}
