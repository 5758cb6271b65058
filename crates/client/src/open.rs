//! From a location and settings to a table, some files or a catalog.

use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result, Storage, parent};

use crate::bundle::ShareBundle;
use crate::catalog::is_warehouse;
use crate::locate::{LocationContent, MetadataChoice, locate, locate_for_query};
use crate::rest::RestClient;
use crate::settings::{URI, WAREHOUSE};
use crate::{
    Address, AddressScheme, CatalogClient, Connection, ConnectionSettings, Platform, bundle,
    dotted, ecs, levels,
};

/// Not `Debug`, as the location may hold a signature.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OpenRequest {
    /// An address, or in a REST catalog a dotted name or nothing.
    pub location: String,
    pub settings: ConnectionSettings,
    /// If `location` is an earlier metadata file: what opens the table's later version.
    pub later: Option<String>,
}

pub enum Opened {
    /// With the namespace or view that was named, if any.
    Catalog(Rc<CatalogClient>, Vec<String>),
    Data(Located, Option<Rc<CatalogClient>>),
}

/// A way to find something, which for a table gives the version that is current each time.
#[derive(Clone)]
pub struct Locator(LocatorKind);

#[derive(Clone)]
enum LocatorKind {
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

impl OpenRequest {
    pub fn new(location: &str, settings: ConnectionSettings) -> Self {
        Self {
            location: location.to_owned(),
            settings,
            later: None,
        }
    }

    fn is_name(&self, text: &str) -> bool {
        self.settings.has(URI) && !text.contains("://")
    }

    /// Checked and tidied, without the settings that the location does not use.
    pub fn cleaned(&self) -> Result<Self> {
        if self.is_name(&self.location) {
            let location = dotted(&levels(&self.location)?);
            return Ok(Self {
                location,
                settings: self.settings.cleaned()?,
                later: self.later.clone(),
            });
        }
        let address = Address::parse(&self.location)?;
        let settings = match address.scheme {
            AddressScheme::S3 | AddressScheme::Other => self
                .settings
                .only(|name| name != URI && (name != WAREHOUSE || !self.settings.has(URI)))
                .cleaned()?,
            _ => ConnectionSettings::default(),
        };
        if address.scheme == AddressScheme::Other
            && settings.prefix_map()?.mapped(&address.location).is_none()
        {
            return Err(crate::address::unmapped_location(&address.location));
        }
        Ok(Self {
            location: address.full_text(),
            settings,
            later: self.later.clone(),
        })
    }
}

/// `known` is used again if it is the catalog that `entrance` names, and keeps its listings and its token.
pub async fn enter(
    platform: Rc<dyn Platform>,
    request: &OpenRequest,
    known: Option<Rc<CatalogClient>>,
) -> Result<Opened> {
    let Some(later) = &request.later else {
        return enter_current(platform, request.cleaned()?, known).await;
    };
    let earlier = OpenRequest::new(
        &ecs::with_scheme(&request.location),
        request.settings.clone(),
    );
    let later = OpenRequest::new(later, request.settings.clone()).cleaned()?;
    let may_be_bundle =
        Address::parse(&later.location).is_ok_and(|address| crate::locate::may_be_bundle(&address));
    if !later.settings.has(URI) && !may_be_bundle {
        return enter_current(platform, earlier.cleaned()?, known).await;
    }
    // Only the later version has the catalog's keys, or the bundle's URLs.
    Ok(match enter_current(platform, later, known).await? {
        Opened::Data(
            Located {
                connection, name, ..
            },
            catalog,
        ) => {
            let as_url = Address::parse(&request.location)
                .ok()
                .filter(|address| address.scheme == AddressScheme::Web);
            let origin = Locator(LocatorKind::Fixed(
                connection,
                as_url.map_or(request.location.clone(), |address| address.location),
            ));
            Opened::Data(
                Located {
                    name,
                    ..origin.locate().await?
                },
                catalog,
            )
        }
        catalog => catalog,
    })
}

async fn enter_current(
    platform: Rc<dyn Platform>,
    request: OpenRequest,
    known: Option<Rc<CatalogClient>>,
) -> Result<Opened> {
    let OpenRequest {
        location, settings, ..
    } = request;
    let catalog = async |settings: &ConnectionSettings| match known
        .clone()
        .filter(|known| known.settings == *settings)
    {
        Some(known) => Ok(known),
        None => CatalogClient::connect(platform.clone(), settings).await,
    };
    if settings.has(URI) {
        return in_rest_catalog(catalog(&settings).await?, levels(&location)?).await;
    }
    let address = Address::parse(&location)?;
    let connection = Connection::new(platform.clone(), &address, &settings).await?;
    let within = match Address::parse(settings.get(WAREHOUSE)) {
        Ok(root) if root.location == address.location => {
            return Ok(Opened::Catalog(catalog(&settings).await?, Vec::new()));
        }
        Ok(root) if address.location.starts_with(&format!("{}/", root.location)) => {
            Some(catalog(&settings).await?)
        }
        _ => None,
    };
    let folder = match address
        .location
        .strip_suffix(ecs::NAMESPACE)
        .filter(|_| connection.is_s3())
    {
        Some(folder) => folder.trim_end_matches('/'),
        None => match Locator::at(connection.clone(), address.clone())
            .locate()
            .await
        {
            Ok(located) => {
                let name = within
                    .as_ref()
                    .and_then(|catalog| catalog.name_of(&address.location));
                let name = name.filter(|_| {
                    matches!(
                        located.target,
                        LocationContent::Metadata {
                            found: MetadataChoice::Pointed,
                            ..
                        }
                    )
                });
                return Ok(Opened::Data(
                    Located {
                        name: name.or(located.name.clone()),
                        ..located
                    },
                    within,
                ));
            }
            Err(problem)
                if problem.cause == Cause::NotFound
                    && is_warehouse(&connection, &address.location)
                        .await
                        .unwrap_or(false) =>
            {
                &address.location
            }
            Err(problem) => return Err(problem),
        },
    };
    Ok(match within {
        Some(catalog) => {
            Opened::Catalog(catalog.clone(), catalog.name_of(folder).unwrap_or_default())
        }
        None => Opened::Catalog(
            catalog(&settings.with(WAREHOUSE, folder)).await?,
            Vec::new(),
        ),
    })
}

/// A name is a table's, or else a view's or a namespace's.
async fn in_rest_catalog(catalog: Rc<CatalogClient>, name: Vec<String>) -> Result<Opened> {
    let (Some((_, namespace)), Some(origin)) = (name.split_last(), catalog.origin_of(&name)) else {
        catalog.children(&[]).await?;
        return Ok(Opened::Catalog(catalog, name));
    };
    match origin.locate().await {
        Err(problem) if problem.cause == Cause::NotFound => match catalog.children(namespace).await
        {
            Ok(entries)
                if entries
                    .iter()
                    .any(|entry| entry.name == name && entry.kind != crate::EntryKind::Table) =>
            {
                Ok(Opened::Catalog(catalog, name))
            }
            _ => Err(problem),
        },
        located => Ok(Opened::Data(located?, Some(catalog))),
    }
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
                Err(problem) if crate::is_absence(&problem) => break,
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
                    && crate::versions::is_still_hinted(&connection.storage(), known).await? =>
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

async fn read_bundle(storage: &dyn Storage, location: &str) -> Result<ShareBundle> {
    if storage
        .size(location)
        .await
        .is_ok_and(|size| size > bundle::MAX_BYTES)
    {
        return Err(bundle::too_large());
    }
    ShareBundle::parse(&storage.read(location).await?)
}
