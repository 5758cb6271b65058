//! Whether a catalog may be written to, and the check that every write passes.

use std::collections::VecDeque;
use std::rc::Rc;

use icesonde_core::catalog::{CatalogKind, RestEndpoint};
use icesonde_core::name::dotted_name;
use icesonde_core::{Problem, Result};

use super::client::{CatalogBackend, CatalogClient};
use crate::address::read_only_store_refusal;
use crate::connection::Connection;
use crate::ecs::TABLE_SUFFIX;
use crate::settings::ACCESS_KEY_ID;
use crate::write_request::{WriteRequest, WriteResponse};

const MAX_FOLDERS_SEARCHED: usize = 50;

impl CatalogClient {
    /// Says why writing cannot be turned on, or gives `None` if it can.
    pub fn writing_refusal(&self) -> Option<Problem> {
        match &self.backend {
            CatalogBackend::Warehouse(warehouse) if !warehouse.connection.can_sign_writes() => {
                Some(Problem::refused(
                    "writing requires S3 access keys, and this connection has none",
                    "Open the catalog as s3:// with keys.",
                ))
            }
            CatalogBackend::Warehouse(warehouse) => read_only_store_refusal(&warehouse.root)
                .or_else(|| warehouse.connection.launcher_write_refusal()),
            CatalogBackend::Rest(rest) => rest.launcher_write_refusal().or_else(|| {
                let is_read_only = rest.endpoints.missing_changes() == RestEndpoint::ALL;
                is_read_only.then(|| {
                    Problem::refused(
                        "the catalog advertises no endpoints for writing",
                        "Make the change with an engine that can write to this catalog.",
                    )
                })
            }),
        }
    }

    /// Gives the kind of catalog that takes a commit, with what the writer must know of it.
    pub fn kind(&self) -> CatalogKind {
        match &self.backend {
            CatalogBackend::Warehouse(warehouse) => CatalogKind::Ecs {
                root: warehouse.root.clone(),
            },
            CatalogBackend::Rest(rest) => CatalogKind::Rest {
                has_keys: self.settings.has(ACCESS_KEY_ID)
                    || self.settings.names_launcher_catalog(),
                missing_endpoints: rest.endpoints.missing_changes(),
            },
        }
    }

    /// Refuses a warehouse whose tables are folders. The first pointer would make an ECS catalog of
    /// it, and those tables would no longer be listed.
    pub async fn check_takes_pointers(&self) -> Result<()> {
        let CatalogBackend::Warehouse(warehouse) = &self.backend else {
            return Ok(());
        };

        let mut waiting = VecDeque::from([Vec::new()]);
        for _ in 0..MAX_FOLDERS_SEARCHED {
            let Some(namespace) = waiting.pop_front() else {
                break;
            };
            let entries = self.children(&namespace).await?;
            if warehouse.is_ecs() {
                break;
            }
            if let Some(table) = entries.iter().find(|entry| entry.kind.is_table()) {
                let detail = format!(
                    "this folder is another catalog's warehouse, with tables such as {}",
                    dotted_name(&table.name)
                );
                let remedy = "Start a catalog in a folder of its own, and register tables there.";
                return Err(Problem::refused(detail, remedy).in_file(&warehouse.root));
            }
            waiting.extend(entries.iter().map(|entry| entry.name.clone()));
        }
        Ok(())
    }

    /// Whether the catalog is Nessie, whose other commits and branches use files that a table's
    /// metadata does not name.
    pub fn is_nessie(&self) -> bool {
        self.rest().is_some_and(|rest| rest.is_nessie())
    }

    /// Turns writing on or off. It stays off while there is a [`Self::writing_refusal`].
    pub fn set_writable(&self, is_on: bool) {
        self.is_writable
            .set(is_on && self.writing_refusal().is_none());
    }

    /// Gives the root folder of a warehouse, which holds its pointers. A REST catalog has none.
    pub fn root(&self) -> Option<&str> {
        if let CatalogBackend::Warehouse(warehouse) = &self.backend {
            Some(&warehouse.root)
        } else {
            None
        }
    }

    /// Gives what opens the table of this name: its `.table` object, or its dotted name.
    pub fn location_of(&self, table: &[String]) -> String {
        match &self.backend {
            CatalogBackend::Warehouse(warehouse) => warehouse.folder(table) + TABLE_SUFFIX,
            CatalogBackend::Rest(_) => dotted_name(table),
        }
    }

    /// Connects to the files of a table, or with no table to the store.
    pub async fn connection(&self, table: Option<&[String]>) -> Result<Rc<Connection>> {
        match (&self.backend, table) {
            (CatalogBackend::Warehouse(warehouse), _) => Ok(warehouse.connection.clone()),
            (CatalogBackend::Rest(rest), Some(name)) => {
                Ok(rest.table_connection(name).await?.connection)
            }
            (CatalogBackend::Rest(rest), None) => rest.store_connection(),
        }
    }

    /// Carries out a request of the writer, and refuses one that writes while writing is off.
    /// `store` comes from [`Self::connection`].
    pub async fn perform(
        &self,
        store: &Connection,
        request: WriteRequest,
    ) -> Result<WriteResponse> {
        if request.writes() && !self.is_writable.get() {
            return Err(Problem::refused(
                "writing is off for this connection",
                "Turn writing on under Change.",
            ));
        }
        match self.rest() {
            Some(rest) => rest.perform(store, request).await,
            None => store.perform(request).await,
        }
    }
}
