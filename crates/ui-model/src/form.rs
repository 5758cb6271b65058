//! The opening form, as typed.

use icesonde_client::settings::paste::PastedCatalog;
use icesonde_client::settings::{ENDPOINT, HEADER, SIGNER, URI, WAREHOUSE};
use icesonde_client::{Address, AddressScheme, ConnectionSettings, OpenRequest};
use icesonde_core::{Cause, Problem, Result};

use crate::secret_store::with_secrets;

/// Not `Debug`, as it holds secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OpenForm {
    pub is_rest: bool,
    pub location: String,
    /// In a REST catalog.
    pub table: String,
    /// One `Name: value` on each line.
    pub headers: String,
    pub settings: ConnectionSettings,
    /// The warehouse that `location` was picked from.
    root: String,
}

impl OpenForm {
    pub fn of(request: &OpenRequest) -> Self {
        let mut form = Self::default();
        form.fill_from(&request.location, &request.settings);
        form
    }

    /// Adds to what is there. Secrets that were entered for another address are cleared.
    pub fn paste(&mut self, pasted: &PastedCatalog) {
        let changes = |name| {
            self.settings.has(name)
                && pasted.settings.has(name)
                && pasted.settings.get(name) != self.settings.get(name)
        };
        if changes(ENDPOINT) || changes(URI) {
            *self = Self::default();
        }
        self.settings.set(SIGNER, "");
        let given = if pasted.settings.has(URI) {
            self.table.clone()
        } else {
            self.location.clone()
        };
        // A catalog's settings name its warehouse, which must not take the place of a table that is there already.
        let is_of_table = pasted.location.contains(".metadata.json");
        match given.is_empty() || is_of_table || self.is_rest && !pasted.settings.has(URI) {
            true => self.fill_from(&pasted.location, &pasted.settings),
            false => self.fill_from(
                if pasted.settings.has(URI) { &given } else { "" },
                &pasted.settings,
            ),
        }
    }

    fn fill_from(&mut self, location: &str, settings: &ConnectionSettings) {
        let mut given = settings.only(|name| !name.starts_with(HEADER));
        if settings.has(URI) {
            self.is_rest = true;
            location.clone_into(&mut self.table);
        } else if !location.is_empty() {
            (self.is_rest, self.location, self.root) =
                (false, location.to_owned(), given.get(WAREHOUSE).to_owned());
            given.set(WAREHOUSE, "");
        }
        if settings.headers().next().is_some() {
            self.headers = settings
                .headers()
                .map(|(name, value)| format!("{name}: {value}\n"))
                .collect();
        }
        self.settings = with_secrets(&self.settings, &given);
    }

    /// Whether the settings for an S3 store apply.
    pub fn needs_store(&self) -> bool {
        self.is_rest
            || Address::parse(&self.location).ok().is_none_or(|address| {
                matches!(address.scheme, AddressScheme::S3 | AddressScheme::Other)
            })
    }

    pub fn entrance(&self) -> Result<OpenRequest> {
        if !self.is_rest {
            let is_within = format!("{}/", self.location.trim())
                .starts_with(&format!("{}/", self.root.trim_end_matches('/')));
            let root = if is_within { &*self.root } else { "" };
            return Ok(OpenRequest::new(
                &self.location,
                self.settings.for_store().with(WAREHOUSE, root),
            ));
        }
        if !self.settings.has(URI) {
            return Err(Problem::new(Cause::BadInput, "no catalog URI was given")
                .remedy("Type the address that ends just before /v1."));
        }
        let mut settings = self.settings.clone().with(SIGNER, "");
        for (number, line) in (1..)
            .zip(self.headers.lines())
            .filter(|(_, line)| !line.trim().is_empty())
        {
            let (name, value) = line.split_once([':', '=']).ok_or_else(|| {
                Problem::new(
                    Cause::BadInput,
                    format!("line {number} of the headers has no value"),
                )
                .remedy("Write it as Name: value.")
            })?;
            settings.set(
                &format!("{HEADER}{}", name.trim().trim_start_matches(HEADER)),
                value.trim(),
            );
        }
        Ok(OpenRequest::new(&self.table, settings))
    }
}
