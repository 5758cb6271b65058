//! What the user asks to open.

use icesonde_core::Result;
use icesonde_core::name::{dotted, levels};

use crate::address::{Address, AddressScheme, unmapped_location};
use crate::settings::{ConnectionSettings, URI, WAREHOUSE};

/// Not `Debug`, as the location may hold a signature.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OpenRequest {
    /// An address, or in a REST catalog a dotted name or nothing.
    pub location: String,
    pub settings: ConnectionSettings,
    /// If `location` is an earlier metadata file: what opens the table's later version.
    pub later: Option<String>,
}

impl OpenRequest {
    pub fn new(location: &str, settings: ConnectionSettings) -> Self {
        Self {
            location: location.to_owned(),
            settings,
            later: None,
        }
    }

    fn is_name(&self, text: &str) -> bool {
        self.settings.has(URI) && !text.contains("://")
    }

    /// Checked and tidied, without the settings that the location does not use.
    pub fn cleaned(&self) -> Result<Self> {
        if self.is_name(&self.location) {
            let location = dotted(&levels(&self.location)?);
            return Ok(Self {
                location,
                settings: self.settings.cleaned()?,
                later: self.later.clone(),
            });
        }
        let address = Address::parse(&self.location)?;
        let settings = match address.scheme {
            AddressScheme::S3 | AddressScheme::Other => self
                .settings
                .only(|name| name != URI && (name != WAREHOUSE || !self.settings.has(URI)))
                .cleaned()?,
            _ => ConnectionSettings::default(),
        };
        if address.scheme == AddressScheme::Other
            && settings.prefix_map()?.mapped(&address.location).is_none()
        {
            return Err(unmapped_location(&address.location));
        }
        Ok(Self {
            location: address.full_text(),
            settings,
            later: self.later.clone(),
        })
    }
}
