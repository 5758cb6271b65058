//! The gate that every write passes.

use std::collections::VecDeque;
use std::rc::Rc;

use icesonde_core::name::dotted;
use icesonde_core::{Cause, Problem, Result};

use super::client::{CatalogBackend, CatalogClient};
use super::entry::EntryKind;
use crate::connection::Connection;
use crate::ecs::TABLE;
use crate::write_request::{WriteRequest, WriteResponse};

const MAX_FOLDERS_SEARCHED: usize = 50;

impl CatalogClient {
    /// Why writing cannot be turned on.
    pub fn writing_refusal(&self) -> Option<Problem> {
        matches!(&self.kind, CatalogBackend::Warehouse(warehouse) if !warehouse.connection.has_keys()).then(|| {
            Problem::new(Cause::Refused, "only keys to an S3 store can write, and this connection has none")
                .remedy("Open the catalog as s3:// with keys.")
        })
    }

    /// The first pointer would make an ECS catalog of a warehouse of folders, whose tables are then no longer listed.
    pub async fn check_takes_pointers(&self) -> Result<()> {
        let CatalogBackend::Warehouse(warehouse) = &self.kind else {
            return Ok(());
        };
        let (mut waiting, mut looked_into) = (VecDeque::from([Vec::new()]), 0);
        while let Some(namespace) = waiting
            .pop_front()
            .filter(|_| looked_into < MAX_FOLDERS_SEARCHED)
        {
            let entries = self.children(&namespace).await?;
            if warehouse.is_ecs() {
                break;
            } else if let Some(table) = entries
                .iter()
                .find(|one| matches!(one.kind, EntryKind::Table | EntryKind::GuessedTable))
            {
                return Err(Problem::new(
                    Cause::Refused,
                    format!(
                        "it is another catalog's warehouse, with tables such as {}",
                        dotted(&table.name)
                    ),
                )
                .in_file(&warehouse.root)
                .remedy("Start a catalog in a folder of its own, and register tables there."));
            }
            waiting.extend(entries.iter().map(|one| one.name.clone()));
            looked_into += 1;
        }
        Ok(())
    }

    pub fn is_nessie(&self) -> bool {
        self.rest().is_some_and(|rest| rest.is_nessie())
    }

    pub fn set_writable(&self, is_on: bool) {
        self.is_writable
            .set(is_on && self.writing_refusal().is_none());
    }

    pub fn has_setting(&self, name: &str) -> bool {
        self.settings.has(name)
    }

    /// The folder of its pointers. A REST catalog has none.
    pub fn root(&self) -> Option<&str> {
        if let CatalogBackend::Warehouse(warehouse) = &self.kind {
            Some(&warehouse.root)
        } else {
            None
        }
    }

    /// What opens the table of this name.
    pub fn location_of(&self, table: &[String]) -> String {
        match &self.kind {
            CatalogBackend::Warehouse(warehouse) => warehouse.folder(table) + TABLE,
            CatalogBackend::Rest(_) => dotted(table),
        }
    }

    /// To the files of a table, or with none to the store.
    pub async fn connection(&self, table: Option<&[String]>) -> Result<Rc<Connection>> {
        match (&self.kind, table) {
            (CatalogBackend::Warehouse(warehouse), _) => Ok(warehouse.connection.clone()),
            (CatalogBackend::Rest(rest), Some(name)) => Ok(rest.table(name).await?.0),
            (CatalogBackend::Rest(rest), None) => rest.store_connection().await,
        }
    }

    /// `store` comes from [`Self::connection`].
    pub async fn perform(
        &self,
        store: &Connection,
        request: WriteRequest,
    ) -> Result<WriteResponse> {
        if request.writes() && !self.is_writable.get() {
            return Err(
                Problem::new(Cause::Refused, "writing is off for this connection")
                    .remedy("Turn it on under Change."),
            );
        }
        let request = match self.rest() {
            Some(rest) => match rest.perform(request).await {
                Ok(response) => return response,
                Err(request) => request,
            },
            None => request,
        };
        store.perform(request).await
    }
}
