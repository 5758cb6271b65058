//! Finds the current version of a table, again each time that it is asked.

use std::rc::Rc;

use icesonde_core::{Problem, Result, Storage, parent};

use crate::address::{Address, is_below_bucket};
use crate::bundle::ShareBundle;
use crate::connection::Connection;
use crate::locate::{locate, locate_for_query};
use crate::location_content::{LocationContent, MetadataChoice};
use crate::response::is_absence;
use crate::rest::RestClient;
use crate::versions::is_still_hinted;
use crate::{bundle, ecs};

/// A way to find a table or some files. For a table, it gives the version that is current each
/// time.
#[derive(Clone)]
pub struct Locator(LocatorKind);

#[derive(Clone)]
enum LocatorKind {
    /// It finds whatever is at this address.
    Address(Rc<Connection>, Address),
    /// It finds the table of this name in a REST catalog.
    Name(Rc<RestClient>, Vec<String>),
    /// It always gives the metadata file at this location.
    Fixed(Rc<Connection>, String),
}

/// What a [`Locator`] has found.
#[derive(Clone)]
pub struct Located {
    /// The way to find it again.
    pub locator: Locator,
    /// The connection that reads its files.
    pub connection: Rc<Connection>,
    /// What it is, and where.
    pub content: LocationContent,
    /// A table's name in its catalog, which may differ from its folder's. It is `None` if no
    /// catalog led to it.
    pub name: Option<Vec<String>>,
}

/// What an address is located for, which decides what becomes of one that is no table.
#[derive(Clone, Copy)]
enum LocatePurpose {
    Open,
    Query,
}

impl Locator {
    /// Makes a locator of whatever is at an address.
    pub fn at(connection: Rc<Connection>, address: Address) -> Self {
        Self(LocatorKind::Address(connection, address))
    }

    /// Makes a locator of the table that has this name in a REST catalog.
    pub(crate) fn named(rest: Rc<RestClient>, name: Vec<String>) -> Self {
        Self(LocatorKind::Name(rest, name))
    }

    /// Makes a locator that always gives one metadata file.
    pub(crate) fn fixed(connection: Rc<Connection>, location: String) -> Self {
        Self(LocatorKind::Fixed(connection, location))
    }

    /// Finds what is there now. A bundle is read, and gives its table.
    pub async fn locate(&self) -> Result<Located> {
        self.find(LocatePurpose::Open).await
    }

    /// Does as [`Self::locate`], but whatever is not a table is taken for files.
    pub async fn locate_for_query(&self) -> Result<Located> {
        self.find(LocatePurpose::Query).await
    }

    /// Says why no later version can ever be found of a table that was `found` in this way, if that
    /// is so.
    pub fn why_not_followable(&self, found: &MetadataChoice) -> Option<&'static str> {
        match (&self.0, found) {
            (LocatorKind::Name(..), _) => None,
            (LocatorKind::Fixed(..), _) | (_, MetadataChoice::Named) => Some(
                "You opened a specific metadata file. To follow the table, open its folder, or its \
                 name in a catalog.",
            ),
            (LocatorKind::Address(connection, _), _) => connection
                .is_local()
                .then_some("A local folder is read as it was when you opened it."),
        }
    }

    /// Says why a table that was `found` in this way takes no commit, or gives `None` if it takes
    /// one.
    pub fn commit_refusal(&self, found: &MetadataChoice) -> Option<Problem> {
        let detail = match (&self.0, found) {
            (LocatorKind::Name(..), _) | (LocatorKind::Address(..), MetadataChoice::Pointed) => {
                return None;
            }
            (_, MetadataChoice::Guessed { .. }) => {
                "the table's metadata version is a guess, and only its catalog knows the current \
                 one"
            }
            (_, MetadataChoice::Named) => {
                "you opened a specific metadata file, which may not be the current one"
            }
            _ => {
                "the table was opened by its path, so there is no catalog pointer to commit to \
                 safely"
            }
        };
        let remedy = "Open the table through its REST catalog or Dell ECS catalog (which keeps \
            table pointers in the bucket), or run the statement in Spark or Trino.";
        Some(Problem::refused(detail, remedy))
    }

    /// Finds the root of a `.table` object's catalog: the highest folder that its namespaces'
    /// objects lead up to. A locator that has no address gives `None`.
    pub async fn find_warehouse_root(&self) -> Result<Option<String>> {
        let LocatorKind::Address(connection, address) = &self.0 else {
            return Ok(None);
        };
        let mut folder = parent(&address.location);
        while is_below_bucket(folder) {
            let namespace_object = format!("{folder}{}", ecs::NAMESPACE_SUFFIX);
            match connection.size(&namespace_object).await {
                Ok(_) => folder = parent(folder),
                Err(problem) if is_absence(&problem) => break,
                Err(problem) => return Err(problem),
            }
        }
        Ok(Some(folder.to_owned()))
    }

    /// Gives the current metadata file and how it was chosen, if it is no longer `known`.
    /// `connection` can then read it.
    pub async fn find_newer(
        &self,
        connection: &Connection,
        known: &str,
        found: &MetadataChoice,
    ) -> Result<Option<CurrentMetadata>> {
        let was_hinted_exactly = matches!(
            found,
            MetadataChoice::Hinted {
                versions_past_hint: 0
            }
        );
        let (location, found) = match &self.0 {
            LocatorKind::Name(rest, name) => {
                let current = rest.metadata_location(name).await?;
                if current.is_none_or(|location| location == known) {
                    return Ok(None);
                }
                let table = rest.table_connection(name).await?;
                connection.take_catalog_metadata(&table.connection);
                (table.metadata_location, MetadataChoice::Named)
            }
            LocatorKind::Address(connection, address) if *found == MetadataChoice::Pointed => {
                let table = ecs::without_table_suffix(&address.location);
                let pointer = format!("{table}{}", ecs::TABLE_SUFFIX);
                let location = ecs::read_pointer(&connection.storage(), &pointer).await?;
                (location, MetadataChoice::Pointed)
            }
            LocatorKind::Address(connection, _)
                if was_hinted_exactly && is_still_hinted(&connection.storage(), known).await? =>
            {
                return Ok(None);
            }
            _ => match self.locate().await?.content {
                LocationContent::Metadata {
                    location,
                    choice: found,
                } => (location, found),
                _ => return Ok(None),
            },
        };
        Ok((location != known).then_some(CurrentMetadata {
            location,
            choice: found,
        }))
    }

    async fn find(&self, purpose: LocatePurpose) -> Result<Located> {
        match &self.0 {
            LocatorKind::Fixed(connection, location) => {
                Ok(fixed_metadata(connection.clone(), location.clone()))
            }
            LocatorKind::Name(rest, name) => {
                let table = rest.table_connection(name).await?;
                Ok(Located {
                    locator: self.clone(),
                    connection: table.connection,
                    content: LocationContent::named_metadata(table.metadata_location),
                    name: Some(name.clone()),
                })
            }
            LocatorKind::Address(connection, address) => {
                self.find_at(connection, address, purpose).await
            }
        }
    }

    async fn find_at(
        &self,
        connection: &Rc<Connection>,
        address: &Address,
        purpose: LocatePurpose,
    ) -> Result<Located> {
        let storage = connection.storage();
        let target = match purpose {
            LocatePurpose::Open => locate(&storage, address).await?,
            LocatePurpose::Query => locate_for_query(&storage, address).await?,
        };

        if let LocationContent::Bundle { location } = &target {
            let bundle = read_bundle(&storage, location)
                .await
                .map_err(|problem| problem.or_in_file(location))?;
            let metadata_location = bundle.metadata.clone();
            let bundled = Connection::bundled(connection.platform(), bundle);
            return Ok(fixed_metadata(bundled, metadata_location));
        }

        let mut name = None;
        if target.metadata_choice() == Some(&MetadataChoice::Pointed) {
            connection.allow_decoded_keys();
            // The levels are all that follows the scheme, starting with the bucket.
            let table = ecs::without_table_suffix(&address.location);
            name = Some(table.split('/').skip(2).map(str::to_owned).collect());
        }
        Ok(Located {
            locator: self.clone(),
            connection: connection.clone(),
            content: target,
            name,
        })
    }
}

fn fixed_metadata(connection: Rc<Connection>, location: String) -> Located {
    Located {
        locator: Locator::fixed(connection.clone(), location.clone()),
        connection,
        content: LocationContent::named_metadata(location),
        name: None,
    }
}

async fn read_bundle(storage: &dyn Storage, location: &str) -> Result<ShareBundle> {
    let size = storage.size(location).await;
    if size.is_ok_and(|size| size > bundle::MAX_BYTES) {
        return Err(bundle::too_large());
    }
    ShareBundle::parse(&storage.read(location).await?)
}

/// The metadata file that is now a table's current one.
pub struct CurrentMetadata {
    /// The file's location.
    pub location: String,
    /// How it was found to be the current one.
    pub choice: MetadataChoice,
}
