//! From a location and settings to a table, some files or a catalog.

use std::rc::Rc;

use icesonde_core::name::levels;
use icesonde_core::{Cause, Result};

use crate::address::{Address, AddressScheme};
use crate::catalog::{CatalogClient, EntryKind, is_warehouse};
use crate::connection::Connection;
use crate::ecs;
use crate::location_content::{LocationContent, MetadataChoice};
use crate::locator::{Located, Locator, LocatorKind};
use crate::open_request::OpenRequest;
use crate::platform::Platform;
use crate::settings::{ConnectionSettings, URI, WAREHOUSE};

pub enum Opened {
    /// With the namespace or view that was named, if any.
    Catalog(Rc<CatalogClient>, Vec<String>),
    Data(Located, Option<Rc<CatalogClient>>),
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
                    .any(|entry| entry.name == name && entry.kind != EntryKind::Table) =>
            {
                Ok(Opened::Catalog(catalog, name))
            }
            _ => Err(problem),
        },
        located => Ok(Opened::Data(located?, Some(catalog))),
    }
}
