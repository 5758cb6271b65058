//! The opening form, as typed.

use icesonde_client::settings::paste::PastedCatalog;
use icesonde_client::settings::{
    AZURE_ENDPOINT, ENDPOINT, GOOGLE_ENDPOINT, HEADER_PREFIX, SIGNER, URI, WAREHOUSE,
};
use icesonde_client::{Address, AddressScheme, ConnectionSettings, OpenRequest};
use icesonde_core::name::trim_pasted;
use icesonde_core::{Cause, Problem, Result};

use crate::secret_store::with_secrets;

/// The fields of the opening form. It is not `Debug`, as it holds secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OpenForm {
    /// Whether it opens a REST catalog, and not a location.
    pub is_rest: bool,
    /// The location to open, unless `is_rest`.
    pub location: String,
    /// The table's name in a REST catalog.
    pub table: String,
    /// The headers for a REST catalog, with one `Name: value` on each line.
    pub headers: String,
    /// The other fields, secrets included.
    pub settings: ConnectionSettings,
    /// The warehouse that `location` was picked from.
    root: String,
}

impl OpenForm {
    /// Fills in a form with a request's location and settings.
    pub fn from_request(request: &OpenRequest) -> Self {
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
        if [ENDPOINT, AZURE_ENDPOINT, GOOGLE_ENDPOINT, URI]
            .into_iter()
            .any(changes)
        {
            *self = Self::default();
        }
        self.settings.set(SIGNER, "");

        let is_pasted_rest = pasted.settings.has(URI);
        let typed = if is_pasted_rest {
            &self.table
        } else {
            &self.location
        };
        // A catalog's settings name its warehouse, which must not take the place of a table that is
        // there already.
        let names_table = pasted.location.contains(".metadata.json");
        let location = if typed.is_empty() || names_table || self.is_rest && !is_pasted_rest {
            pasted.location.clone()
        } else if is_pasted_rest {
            typed.clone()
        } else {
            String::new()
        };
        self.fill_from(&location, &pasted.settings);
    }

    fn fill_from(&mut self, location: &str, settings: &ConnectionSettings) {
        let mut given = settings.only(|name| !name.starts_with(HEADER_PREFIX));
        if settings.has(URI) {
            self.is_rest = true;
            location.clone_into(&mut self.table);
        } else if !location.is_empty() {
            self.is_rest = false;
            self.location = location.to_owned();
            self.root = given.get(WAREHOUSE).to_owned();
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

    /// Whether the settings for an object store apply.
    pub fn needs_store(&self) -> bool {
        self.is_rest
            || Address::parse(&self.location).ok().is_none_or(|address| {
                address.scheme.is_object_store() && address.scheme != AddressScheme::File
            })
    }

    /// Gives the kind of store whose fields the location needs, which is S3 until it tells.
    pub fn store(&self) -> AddressScheme {
        match self.settings.store_of(trim_pasted(&self.location)) {
            Some(store @ (AddressScheme::Azure | AddressScheme::Google)) => store,
            _ => AddressScheme::S3,
        }
    }

    /// Makes the request that the form stands for. An error says which field to correct.
    pub fn to_request(&self) -> Result<OpenRequest> {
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
                .with_remedy("Enter the catalog's address, up to but not including /v1."));
        }

        let mut settings = self.settings.clone().with(SIGNER, "");
        for (number, line) in (1..).zip(self.headers.lines()) {
            if line.trim().is_empty() {
                continue;
            }
            let (name, value) = line.split_once([':', '=']).ok_or_else(|| {
                Problem::new(
                    Cause::BadInput,
                    format!("line {number} of the headers has no value"),
                )
                .with_remedy("Write each header as Name: value.")
            })?;
            let name = name.trim().trim_start_matches(HEADER_PREFIX);
            settings.set(&format!("{HEADER_PREFIX}{name}"), value.trim());
        }
        Ok(OpenRequest::new(&self.table, settings))
    }
}
