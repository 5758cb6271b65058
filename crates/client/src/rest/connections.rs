//! Makes the connections to the store behind a REST catalog.

use std::rc::Rc;

use icesonde_core::name::dotted_name;
use icesonde_core::{Cause, Result};

use super::client::{RestClient, RestCollection};
use super::delegation::AccessDelegation;
use crate::address::Address;
use crate::connection::{CatalogMetadata, Connection};
use crate::settings::{ConnectionSettings, WRITE_SETTINGS};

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
        let metadata = CatalogMetadata {
            location: metadata_location.clone(),
            text: table.metadata,
        };
        let delegation = AccessDelegation::new(self.clone(), url, &table.other_members);
        Ok(TableConnection {
            connection: Connection::delegated(delegation, &self.auth.settings(), metadata)?,
            metadata_location,
        })
    }

    /// Connects to the store with only the keys that the user has entered, under the catalog's
    /// settings for writes.
    pub(crate) async fn store_connection(&self) -> Result<Rc<Connection>> {
        let from_catalog = ConnectionSettings::from_properties(self.config.clone())
            .only(|name| WRITE_SETTINGS.contains(&name));
        let settings = self.auth.settings().for_store().merged(&from_catalog);
        // Only the scheme of the address matters.
        let address = Address::parse("s3://bucket")?;
        Connection::new(self.client.platform.clone(), &address, &settings).await
    }
}
