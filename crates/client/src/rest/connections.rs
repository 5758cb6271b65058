//! Makes the connections to the store behind a REST catalog.

use std::rc::Rc;

use icesonde_core::name::dotted;
use icesonde_core::{Cause, Result};

use super::client::{LoadTableResponse, RestClient};
use super::delegation::AccessDelegation;
use crate::address::Address;
use crate::connection::Connection;
use crate::settings::{ConnectionSettings, WRITE_SETTINGS};

impl RestClient {
    /// A connection to the table's files, and the location under which it serves the catalog's metadata.
    pub(crate) async fn table(
        self: &Rc<Self>,
        name: &[String],
    ) -> Result<(Rc<Connection>, String)> {
        let url = self.entry_url("tables", name)?;
        let LoadTableResponse { metadata, rest } =
            self.load(url.clone())
                .await
                .map_err(|problem| {
                    match problem.cause {
                Cause::NotFound => problem.in_file(&dotted(name)).remedy(
                    "Check the name and its letter case, or leave it out to browse the catalog.",
                ),
                _ => problem,
            }
                })?;
        let location = rest["metadata-location"]
            .as_str()
            .map_or_else(|| format!("{} (staged)", dotted(name)), str::to_owned);
        let delegation = AccessDelegation::new(self.clone(), url, &rest);
        Ok((
            Connection::delegated(
                delegation,
                &self.auth.settings(),
                (location.clone(), metadata),
            )?,
            location,
        ))
    }
}

impl RestClient {
    /// To the store, with only what the user has entered.
    pub(crate) async fn store_connection(&self) -> Result<Rc<Connection>> {
        let asked = ConnectionSettings::from_properties(self.config.clone())
            .only(|name| WRITE_SETTINGS.contains(&name));
        let settings = self.auth.settings().for_store().merged(&asked);
        Connection::new(
            self.client.platform.clone(),
            &Address::parse("s3://bucket")?,
            &settings,
        )
        .await
    }
}
