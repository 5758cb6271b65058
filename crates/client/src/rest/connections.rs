//! Makes the connections to the store behind a REST catalog.

use std::rc::Rc;

use icesonde_core::name::dotted_name;
use icesonde_core::{Cause, Result};

use super::client::{RestClient, RestCollection};
use super::delegation::AccessDelegation;
use crate::connection::{CatalogMetadata, Connection};

/// A connection to the files of one of a REST catalog's tables.
pub(crate) struct TableConnection {
    pub connection: Rc<Connection>,
    /// The location under which the connection serves the metadata that the catalog sent.
    pub metadata_location: String,
}

impl RestClient {
    /// Loads a table, and connects to its files under the access that the catalog grants.
    pub(crate) async fn table_connection(
        self: &Rc<Self>,
        name: &[String],
    ) -> Result<TableConnection> {
        let url = self.entry_url(RestCollection::Tables, name)?;
        let table = match self.load_table(url.clone()).await {
            Ok(table) => table,
            Err(problem) if problem.cause == Cause::NotFound => {
                return Err(problem.in_file(&dotted_name(name)).with_remedy(
                    "Check the name and its letter case, or leave it out to browse the catalog.",
                ));
            }
            Err(problem) => return Err(problem),
        };

        let metadata_location = match table.other_members["metadata-location"].as_str() {
            Some(location) => location.to_owned(),
            None => format!("{} (staged)", dotted_name(name)),
        };
        let delegation = AccessDelegation::new(self.clone());
        delegation.adopt(url, &table);
        let metadata = CatalogMetadata {
            location: metadata_location.clone(),
            text: table.metadata,
        };
        Ok(TableConnection {
            connection: Connection::delegated(delegation, &self.auth.settings(), Some(metadata))?,
            metadata_location,
        })
    }

    /// Connects to the store with the keys that the user has entered, until the catalog grants
    /// access to a table that it has staged.
    pub(crate) fn store_connection(self: &Rc<Self>) -> Result<Rc<Connection>> {
        Connection::delegated(
            AccessDelegation::new(self.clone()),
            &self.auth.settings(),
            None,
        )
    }
}
