//! A tree of namespaces and tables, read one level at a time.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::future::try_join3;
use icesonde_core::Result;
use icesonde_core::name::{dotted, levels};

use super::entry::{CatalogEntry, EntryKind, ViewSql};
use super::warehouse::Warehouse;
use crate::address::Address;
use crate::connection::Connection;
use crate::locator::Locator;
use crate::open_request::OpenRequest;
use crate::platform::Platform;
use crate::rest::RestClient;
use crate::settings::{ConnectionSettings, URI, WAREHOUSE};

pub(super) enum CatalogBackend {
    Warehouse(Warehouse),
    Rest(Rc<RestClient>),
}

pub struct CatalogClient {
    pub(super) kind: CatalogBackend,
    pub(crate) settings: ConnectionSettings,
    pub(super) listed: RefCell<HashMap<Vec<String>, Rc<[CatalogEntry]>>>,
    /// No setting leads here, so no link or stored connection can.
    pub(super) is_writable: Cell<bool>,
    /// Whether its store has been seen to enforce the conditions of a commit.
    pub is_proven: Cell<bool>,
}

impl CatalogClient {
    /// The one that `settings` name by `uri` or `warehouse`. A warehouse is not read until it is listed.
    pub(crate) async fn connect(
        platform: Rc<dyn Platform>,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Self>> {
        let kind = match settings.has(URI) {
            true => CatalogBackend::Rest(RestClient::connect(platform, settings).await?),
            false => {
                let root = Address::parse(settings.get(WAREHOUSE))?;
                CatalogBackend::Warehouse(Warehouse::new(
                    Connection::new(platform, &root, settings).await?,
                    root.location,
                ))
            }
        };
        let (is_writable, is_proven) = Default::default();
        Ok(Rc::new(Self {
            kind,
            settings: settings.clone(),
            listed: RefCell::default(),
            is_writable,
            is_proven,
        }))
    }

    pub(crate) fn rest(&self) -> Option<&Rc<RestClient>> {
        if let CatalogBackend::Rest(rest) = &self.kind {
            Some(rest)
        } else {
            None
        }
    }

    /// The public settings under which its entries open.
    pub fn link_settings(&self) -> ConnectionSettings {
        self.settings.public()
    }

    /// A warehouse's kind is known once it has been listed.
    pub fn title(&self) -> &'static str {
        match &self.kind {
            CatalogBackend::Rest(_) => "REST catalog",
            CatalogBackend::Warehouse(warehouse) if warehouse.is_ecs() => "ECS catalog",
            CatalogBackend::Warehouse(_) => "Warehouse",
        }
    }

    pub fn address(&self) -> String {
        let parts = [URI, WAREHOUSE].map(|name| self.settings.get(name));
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" · ")
    }

    /// What opens the whole catalog.
    pub fn location(&self) -> String {
        if self.rest().is_some() {
            String::new()
        } else {
            self.settings.get(WAREHOUSE).to_owned()
        }
    }

    /// Has every level read again when it is next asked for.
    pub fn forget(&self) {
        self.listed.borrow_mut().clear();
    }

    /// Namespaces first, and each kind by name.
    pub async fn children(&self, namespace: &[String]) -> Result<Rc<[CatalogEntry]>> {
        if let Some(known) = self.listed.borrow().get(namespace) {
            return Ok(known.clone());
        }
        let mut entries = match &self.kind {
            CatalogBackend::Warehouse(warehouse) => warehouse.children(namespace).await?,
            CatalogBackend::Rest(rest) => {
                let (namespaces, tables, views) = try_join3(
                    rest.namespaces(namespace),
                    rest.names("tables", namespace),
                    rest.names("views", namespace),
                )
                .await?;
                let kinds = [
                    (namespaces, EntryKind::Namespace),
                    (tables, EntryKind::Table),
                    (views, EntryKind::View),
                ];
                let entries = kinds.into_iter().flat_map(|(names, kind)| {
                    names.into_iter().map(move |own| {
                        let name = [namespace, &[own]].concat();
                        CatalogEntry {
                            location: dotted(&name),
                            name,
                            kind,
                        }
                    })
                });
                entries.collect()
            }
        };
        entries.sort_by_cached_key(|entry| {
            (
                entry.kind != EntryKind::Namespace,
                entry.name.last().map(|own| own.to_lowercase()),
            )
        });
        let entries: Rc<[CatalogEntry]> = entries.into();
        self.listed
            .borrow_mut()
            .insert(namespace.to_vec(), entries.clone());
        Ok(entries)
    }

    /// The tables in the levels that have been listed.
    pub fn known_tables(&self) -> Vec<CatalogEntry> {
        let listed = self.listed.borrow();
        let all = listed.values().flat_map(|entries| entries.iter());
        let mut tables: Vec<_> = all
            .filter(|entry| matches!(entry.kind, EntryKind::Table | EntryKind::GuessedTable))
            .cloned()
            .collect();
        tables.sort_by_cached_key(|entry| entry.name.join(".").to_lowercase());
        tables
    }

    pub async fn view(&self, name: &[String]) -> Result<Vec<ViewSql>> {
        match self.rest() {
            Some(rest) => rest.view(name).await,
            None => Ok(Vec::new()),
        }
    }

    /// With the catalog's own secrets.
    pub fn entrance(&self, entry: &CatalogEntry) -> OpenRequest {
        OpenRequest::new(&entry.location, self.settings.clone())
    }

    /// Where the table of this name would be. `None` where its folder is all that there is to go by.
    pub fn origin_of(self: &Rc<Self>, name: &[String]) -> Option<Locator> {
        match &self.kind {
            CatalogBackend::Rest(rest) => Some(Locator::named(rest.clone(), name.to_vec())),
            CatalogBackend::Warehouse(warehouse) => warehouse.pointer(name),
        }
    }

    /// The levels of what `location` opens, if it lies in this catalog.
    pub fn name_of(&self, location: &str) -> Option<Vec<String>> {
        match &self.kind {
            CatalogBackend::Rest(_) => levels(location).ok().filter(|_| !location.contains("://")),
            CatalogBackend::Warehouse(warehouse) => warehouse.name_of(location),
        }
    }
}
