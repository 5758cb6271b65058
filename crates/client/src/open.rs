//! From a location and settings to a table, some files or a catalog.

use std::rc::Rc;

use icesonde_core::name::parse_table_name;
use icesonde_core::{Cause, Result};

use crate::address::{Address, AddressScheme};
use crate::catalog::{CatalogClient, CatalogEntry, EntryKind, is_warehouse};
use crate::connection::Connection;
use crate::ecs;
use crate::locate::may_be_bundle;
use crate::location_content::MetadataChoice;
use crate::locator::{Located, Locator};
use crate::open_request::OpenRequest;
use crate::platform::Platform;
use crate::settings::{ConnectionSettings, URI, WAREHOUSE};

/// What an [`OpenRequest`] turned out to name.
pub enum Opened {
    /// It is a catalog, or a namespace or a view in one.
    Catalog {
        /// The catalog's client.
        catalog: Rc<CatalogClient>,
        /// The levels of the namespace or the view. There are none for the catalog itself.
        name: Vec<String>,
    },
    /// It is a table, or some files.
    Data {
        /// Where they are, and the connection that reads them.
        located: Located,
        /// The catalog that they lie in, if one is known.
        catalog: Option<Rc<CatalogClient>>,
    },
}

/// Opens what `request` names. `known` is used again if it is the request's catalog, and so keeps
/// its listings and its token.
pub async fn open_location(
    platform: Rc<dyn Platform>,
    request: &OpenRequest,
    known: Option<Rc<CatalogClient>>,
) -> Result<Opened> {
    let Some(later) = &request.later_version else {
        return open_current(platform, request.cleaned()?, known).await;
    };

    let later = OpenRequest::new(later, request.settings.clone()).cleaned()?;
    let later_may_be_bundle =
        Address::parse(&later.location).is_ok_and(|address| may_be_bundle(&address));
    if !later.settings.has(URI) && !later_may_be_bundle {
        let location = ecs::with_scheme(&request.location);
        let earlier = OpenRequest::new(&location, request.settings.clone());
        return open_current(platform, earlier.cleaned()?, known).await;
    }

    // Only the later version has the catalog's keys, or the bundle's URLs.
    match open_current(platform, later, known).await? {
        Opened::Data {
            located: later,
            catalog,
        } => {
            let location = match Address::parse(&request.location) {
                Ok(address) if address.scheme == AddressScheme::Web => address.location,
                _ => request.location.clone(),
            };
            let earlier = Located {
                name: later.name,
                ..Locator::fixed(later.connection, location).locate().await?
            };
            Ok(Opened::Data {
                located: earlier,
                catalog,
            })
        }
        catalog => Ok(catalog),
    }
}

/// Opens the location of a cleaned request, whatever later version it names.
async fn open_current(
    platform: Rc<dyn Platform>,
    request: OpenRequest,
    known: Option<Rc<CatalogClient>>,
) -> Result<Opened> {
    let OpenRequest {
        location, settings, ..
    } = request;
    let catalog_for = async |settings: &ConnectionSettings| match &known {
        Some(known) if known.settings == *settings => Ok(known.clone()),
        _ => CatalogClient::connect(platform.clone(), settings).await,
    };
    if settings.has(URI) {
        let catalog = catalog_for(&settings).await?;
        return open_in_rest_catalog(catalog, parse_table_name(&location)?).await;
    }

    let address = Address::parse(&location)?;
    let connection = Connection::new(platform.clone(), &address, &settings).await?;
    let enclosing_catalog = match Address::parse(settings.get(WAREHOUSE)) {
        Ok(root) if root.location == address.location => {
            return Ok(Opened::Catalog {
                catalog: catalog_for(&settings).await?,
                name: Vec::new(),
            });
        }
        Ok(root) if address.location.starts_with(&format!("{}/", root.location)) => {
            Some(catalog_for(&settings).await?)
        }
        _ => None,
    };

    let folder = if connection.is_object_store()
        && let Some(namespace) = address.location.strip_suffix(ecs::NAMESPACE_SUFFIX)
    {
        namespace.trim_end_matches('/')
    } else {
        let locator = Locator::at(connection.clone(), address.clone());
        let problem = match locator.locate().await {
            Ok(located) => return Ok(opened_data(located, &address, enclosing_catalog)),
            Err(problem) => problem,
        };
        let may_be_catalog = problem.cause == Cause::NotFound
            && is_warehouse(&connection, &address.location)
                .await
                .unwrap_or(false);
        if !may_be_catalog {
            return Err(problem);
        }
        &address.location
    };

    // The folder is a namespace of the enclosing catalog, or else the root of a catalog of its own.
    match enclosing_catalog {
        Some(catalog) => {
            let namespace = catalog.name_of(folder).unwrap_or_default();
            Ok(Opened::Catalog {
                catalog,
                name: namespace,
            })
        }
        None => {
            let catalog = catalog_for(&settings.with(WAREHOUSE, folder)).await?;
            Ok(Opened::Catalog {
                catalog,
                name: Vec::new(),
            })
        }
    }
}

/// Gives a table that was found by a pointer the name that it has in the enclosing catalog.
fn opened_data(
    mut located: Located,
    address: &Address,
    catalog: Option<Rc<CatalogClient>>,
) -> Opened {
    if located.content.metadata_choice() == Some(&MetadataChoice::Pointed)
        && let Some(catalog) = &catalog
        && let Some(name) = catalog.name_of(&address.location)
    {
        located.name = Some(name);
    }
    Opened::Data { located, catalog }
}

/// Takes a name for a table's, or else for a view's or a namespace's. An empty name is the
/// catalog's root.
async fn open_in_rest_catalog(catalog: Rc<CatalogClient>, name: Vec<String>) -> Result<Opened> {
    let (Some((_, namespace)), Some(locator)) = (name.split_last(), catalog.locator_of(&name))
    else {
        catalog.children(&[]).await?;
        return Ok(Opened::Catalog { catalog, name });
    };

    let problem = match locator.locate().await {
        Ok(located) => {
            return Ok(Opened::Data {
                located,
                catalog: Some(catalog),
            });
        }
        Err(problem) => problem,
    };
    let is_view_or_namespace =
        |entry: &CatalogEntry| entry.name == name && entry.kind != EntryKind::Table;
    if problem.cause == Cause::NotFound
        && let Ok(entries) = catalog.children(namespace).await
        && entries.iter().any(is_view_or_namespace)
    {
        return Ok(Opened::Catalog { catalog, name });
    }
    Err(problem)
}
