//! What the user asks to open.

use icesonde_core::Result;
use icesonde_core::name::{dotted_name, parse_table_name};

use crate::address::{Address, AddressScheme, unmapped_location};
use crate::settings::{ConnectionSettings, URI, WAREHOUSE};

/// What to open, and the settings to reach it with. It is not `Debug`, as the location may hold a
/// signature.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OpenRequest {
    /// An address. With a REST catalog it may also be a dotted name, or nothing for the whole
    /// catalog.
    pub location: String,
    /// The settings of the store and the catalog, secrets included.
    pub settings: ConnectionSettings,
    /// If `location` is an earlier metadata file, this is what opens the table's later version.
    pub later_version: Option<String>,
}

impl OpenRequest {
    /// Asks for what `location` holds now.
    pub fn new(location: &str, settings: ConnectionSettings) -> Self {
        Self {
            location: location.to_owned(),
            settings,
            later_version: None,
        }
    }

    fn is_name_in_catalog(&self) -> bool {
        self.settings.has(URI) && !self.location.contains("://")
    }

    /// Checks and tidies the request, and leaves out the settings that its location does not use.
    pub fn cleaned(&self) -> Result<Self> {
        if self.is_name_in_catalog() {
            let location = dotted_name(&parse_table_name(&self.location)?);
            return Ok(Self {
                location,
                settings: self.settings.cleaned()?,
                later_version: self.later_version.clone(),
            });
        }

        let address = Address::parse(&self.location)?;
        let is_for_rest_catalog =
            |name: &str| name == URI || (name == WAREHOUSE && self.settings.has(URI));
        let store = self
            .settings
            .store_of(&address.location)
            .unwrap_or(address.scheme);
        let settings = if address.scheme.is_object_store() {
            self.settings
                .only(|name| !is_for_rest_catalog(name))
                .without_other_stores(store)
                .cleaned()?
        } else {
            ConnectionSettings::default()
        };
        if store == AddressScheme::Other {
            return Err(unmapped_location(&address.location));
        }

        Ok(Self {
            location: address.full_text(),
            settings,
            later_version: self.later_version.clone(),
        })
    }
}
