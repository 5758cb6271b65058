//! Lists a catalog one level at a time, and says where its tables are.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use futures::FutureExt;
use futures::future::try_join3;
use icesonde_core::name::{dotted_name, parse_table_name};
use icesonde_core::{Cause, Result};

use super::entry::{CatalogEntry, EntryKind, ViewDefinition};
use super::warehouse::{FolderLimit, Warehouse};
use crate::address::Address;
use crate::connection::Connection;
use crate::listing::child_name;
use crate::locator::Locator;
use crate::open_request::OpenRequest;
use crate::platform::Platform;
use crate::rest::{RestClient, RestCollection};
use crate::settings::{ConnectionSettings, URI, WAREHOUSE};

/// What a catalog's names are read from.
pub(super) enum CatalogBackend {
    Warehouse(Warehouse),
    Rest(Rc<RestClient>),
}

/// A REST catalog or a warehouse, with the levels of it that have been listed.
pub struct CatalogClient {
    pub(super) backend: CatalogBackend,
    pub(crate) settings: ConnectionSettings,
    /// The entries of each namespace that has been listed.
    listed: RefCell<HashMap<Vec<String>, Rc<[CatalogEntry]>>>,
    /// Whether the user has turned writing on. No setting leads here, so no link or stored
    /// connection can.
    pub(super) is_writable: Cell<bool>,
    /// Whether the catalog's store has been seen to enforce the conditions of a commit.
    pub has_verified_conditions: Cell<bool>,
}

impl CatalogClient {
    /// Connects to the catalog that `settings` name by `uri` or `warehouse`. A warehouse is not
    /// read until it is listed.
    pub(crate) async fn connect(
        platform: Rc<dyn Platform>,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Self>> {
        let backend = if settings.has(URI) {
            CatalogBackend::Rest(RestClient::connect(platform, settings).await?)
        } else {
            let root = Address::parse(settings.get(WAREHOUSE))?;
            let connection = Connection::new(platform, &root, settings).await?;
            CatalogBackend::Warehouse(Warehouse::new(connection, root.location))
        };
        Ok(Rc::new(Self {
            backend,
            settings: settings.clone(),
            listed: RefCell::default(),
            is_writable: Cell::new(false),
            has_verified_conditions: Cell::new(false),
        }))
    }

    /// Gives the REST client, or `None` for a warehouse.
    pub(crate) fn rest(&self) -> Option<&Rc<RestClient>> {
        if let CatalogBackend::Rest(rest) = &self.backend {
            Some(rest)
        } else {
            None
        }
    }

    /// Gives the settings under which the catalog's entries open, without the secrets.
    pub fn link_settings(&self) -> ConnectionSettings {
        self.settings.public()
    }

    /// Names the kind of catalog for the user. A warehouse's kind is known once it has been listed.
    pub fn title(&self) -> &'static str {
        match &self.backend {
            CatalogBackend::Rest(_) if self.settings.names_launcher_catalog() => "Catalog",
            CatalogBackend::Rest(_) => "REST catalog",
            CatalogBackend::Warehouse(warehouse) if warehouse.is_ecs() => "Dell ECS catalog",
            CatalogBackend::Warehouse(_) => "Warehouse",
        }
    }

    /// Gives the catalog's URI and its warehouse, whichever it has, as one text to show.
    pub fn address(&self) -> String {
        let parts: Vec<_> = [URI, WAREHOUSE]
            .into_iter()
            .filter_map(|name| self.settings.value(name))
            .collect();
        parts.join(" · ")
    }

    /// Gives the location that opens the whole catalog, which for a REST catalog is empty.
    pub fn location(&self) -> String {
        if self.rest().is_some() {
            String::new()
        } else {
            self.settings.get(WAREHOUSE).to_owned()
        }
    }

    /// Has every level read again when it is next asked for.
    pub fn clear_listings(&self) {
        self.listed.borrow_mut().clear();
    }

    /// Lists what is directly in a namespace: first the namespaces, and then the rest, each by
    /// name. The listing is cached until [`Self::clear_listings`].
    pub async fn children(&self, namespace: &[String]) -> Result<Rc<[CatalogEntry]>> {
        if let Some(cached) = self.listed.borrow().get(namespace) {
            return Ok(cached.clone());
        }
        self.list_anew(namespace, FolderLimit::Browsing).await
    }

    /// Does as [`Self::children`], but takes nothing from the cache.
    pub(super) async fn list_anew(
        &self,
        namespace: &[String],
        limit: FolderLimit,
    ) -> Result<Rc<[CatalogEntry]>> {
        let mut entries = match &self.backend {
            CatalogBackend::Warehouse(warehouse) => warehouse.children(namespace, limit).await?,
            CatalogBackend::Rest(rest) => rest_children(rest, namespace).await?,
        };
        entries.sort_by_cached_key(|entry| {
            let name = entry.name.last().map(|name| name.to_lowercase());
            (entry.kind != EntryKind::Namespace, name)
        });

        let entries: Rc<[CatalogEntry]> = entries.into();
        self.listed
            .borrow_mut()
            .insert(namespace.to_vec(), entries.clone());
        Ok(entries)
    }

    /// Gives the tables in the levels that have been listed, sorted by their whole names.
    pub fn known_tables(&self) -> Vec<CatalogEntry> {
        let listed = self.listed.borrow();
        let mut tables: Vec<_> = listed
            .values()
            .flat_map(|entries| entries.iter())
            .filter(|entry| entry.kind.is_table())
            .cloned()
            .collect();
        tables.sort_by_cached_key(|entry| entry.name.join(".").to_lowercase());
        tables
    }

    /// Gives a view's current version. A warehouse has no views, and gives an empty one.
    pub async fn view(&self, name: &[String]) -> Result<ViewDefinition> {
        match self.rest() {
            Some(rest) => rest.view(name).await,
            None => Ok(ViewDefinition::default()),
        }
    }

    /// Makes the request that opens an entry, with the catalog's own secrets.
    pub fn open_request(&self, entry: &CatalogEntry) -> OpenRequest {
        OpenRequest::new(&entry.location, self.settings.clone())
    }

    /// Gives the way to find the table of this name, or `None` where its folder is all that there
    /// is to go by.
    pub fn locator_of(self: &Rc<Self>, name: &[String]) -> Option<Locator> {
        match &self.backend {
            CatalogBackend::Rest(rest) => Some(Locator::named(rest.clone(), name.to_vec())),
            CatalogBackend::Warehouse(warehouse) => warehouse.pointer_locator(name),
        }
    }

    /// Gives the levels of the name of what `location` opens, if it lies in this catalog.
    pub fn name_of(&self, location: &str) -> Option<Vec<String>> {
        match &self.backend {
            CatalogBackend::Rest(_) if location.contains("://") => None,
            CatalogBackend::Rest(_) => parse_table_name(location).ok(),
            CatalogBackend::Warehouse(warehouse) => warehouse.name_of(location),
        }
    }
}

async fn rest_children(rest: &RestClient, namespace: &[String]) -> Result<Vec<CatalogEntry>> {
    // A role that may read tables may lack the right to list views, or what lies further down.
    let none_if_refused = |listing: Result<BTreeSet<String>>| match listing {
        Err(problem)
            if !namespace.is_empty()
                && matches!(problem.cause, Cause::Denied | Cause::Unsupported) =>
        {
            Ok(BTreeSet::new())
        }
        listing => listing,
    };
    let (namespaces, tables, views) = try_join3(
        rest.namespaces(namespace).map(none_if_refused),
        rest.names(RestCollection::Tables, namespace),
        rest.names(RestCollection::Views, namespace)
            .map(none_if_refused),
    )
    .await?;

    let mut entries = Vec::new();
    for (names, kind) in [
        (namespaces, EntryKind::Namespace),
        (tables, EntryKind::Table),
        (views, EntryKind::View),
    ] {
        for name in names {
            let name = child_name(namespace, &name);
            let location = dotted_name(&name);
            entries.push(CatalogEntry {
                name,
                kind,
                location,
            });
        }
    }
    Ok(entries)
}
