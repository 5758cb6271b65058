//! What a connection holds, and how each kind of connection is made.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use icesonde_core::{PathResolution, PrefixMap, Problem, Result};

use super::access_method::AccessMethod;
use super::key_spelling::{KeyCandidates, KeySpelling};
use crate::address::{Address, AddressScheme};
use crate::bundle::ShareBundle;
use crate::http_client::HttpClient;
use crate::outage::OutageGate;
use crate::platform::{LocalFiles, Platform};
use crate::rest::AccessDelegation;
use crate::settings::{ConnectionSettings, SIGNER, WRITE_SETTINGS};
use crate::signer::SignerClient;
use crate::{ecs, launcher};

/// Reads and writes the files of one store, with one way to sign its requests.
pub struct Connection {
    pub(super) client: Rc<HttpClient>,
    pub(super) access: AccessMethod,
    pub(super) prefix_map: PrefixMap,
    /// What the user has entered about encrypting and deleting files.
    pub(super) entered_write_settings: ConnectionSettings,
    pub(super) spelling: Cell<KeySpelling>,
    pub(super) catalog_metadata: RefCell<Option<CatalogMetadata>>,
    pub(super) outage_gate: OutageGate,
    /// The file that was last read, by which the connection can test its store.
    pub(super) last_read: RefCell<Option<String>>,
}

/// The metadata that a REST catalog sent, which is served in place of the file at its location.
pub(crate) struct CatalogMetadata {
    pub location: String,
    pub text: Vec<u8>,
}

impl Connection {
    /// Connects to the store that `address` is on, and sends no request to it yet. `settings`
    /// matter only for a location on an object store, or one that they map to S3.
    pub async fn new(
        platform: Rc<dyn Platform>,
        address: &Address,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Self>> {
        let client = HttpClient::new(platform.clone());
        let access = match address.scheme {
            AddressScheme::Web => AccessMethod::Web(address.clone()),
            AddressScheme::Demo => AccessMethod::Demo,
            AddressScheme::Local => AccessMethod::Local(platform.local_files(&address.location)?),
            _ if settings.has(SIGNER) => {
                if !platform.is_site_signer(settings.get(SIGNER)).await {
                    return Err(Problem::bad_input(
                        "the signer is not listed in this site's icesonde.json",
                    )
                    .with_remedy(
                        "Choose one of the site's connections, or open the table with keys.",
                    ));
                }
                AccessMethod::Signer(SignerClient::new(client.clone(), settings.get(SIGNER)))
            }
            _ => AccessMethod::for_store(&*platform, &address.location, settings, None)?,
        };

        let prefix_map = if access.is_object_store() {
            settings.prefix_map()?
        } else {
            PrefixMap::default()
        };
        Ok(Rc::new(Self {
            prefix_map,
            entered_write_settings: settings.only(|name| WRITE_SETTINGS.contains(&name)),
            ..Self::with_access(client, access)
        }))
    }

    /// Connects to files that the user has dropped or picked.
    pub fn local(platform: Rc<dyn Platform>, folder: Rc<dyn LocalFiles>) -> Rc<Self> {
        Rc::new(Self::with_access(
            HttpClient::new(platform),
            AccessMethod::Local(folder),
        ))
    }

    /// Connects to the files that a bundle has URLs for, and to no others.
    pub(crate) fn bundled(platform: Rc<dyn Platform>, bundle: ShareBundle) -> Rc<Self> {
        Rc::new(Self::with_access(
            HttpClient::new(platform),
            AccessMethod::Bundle(bundle),
        ))
    }

    /// Connects to the store behind a REST catalog, under the access that the catalog grants.
    /// `metadata` is that of the table whose files are wanted, if there is one.
    pub(crate) fn delegated(
        delegation: AccessDelegation,
        settings: &ConnectionSettings,
        metadata: Option<CatalogMetadata>,
    ) -> Result<Rc<Self>> {
        let client = delegation.client();
        let location = metadata.as_ref().map_or("", |metadata| &metadata.location);
        let access =
            AccessMethod::for_store(&*client.platform, location, settings, Some(delegation))?;
        Ok(Rc::new(Self {
            prefix_map: settings.prefix_map()?,
            catalog_metadata: RefCell::new(metadata),
            entered_write_settings: settings.only(|name| WRITE_SETTINGS.contains(&name)),
            ..Self::with_access(client, access)
        }))
    }

    /// Gives the access that a REST catalog grants, if the connection is to the store behind one.
    pub(crate) fn delegation(&self) -> Option<&AccessDelegation> {
        self.access.delegation()
    }

    fn with_access(client: Rc<HttpClient>, access: AccessMethod) -> Self {
        Self {
            client,
            access,
            prefix_map: PrefixMap::default(),
            entered_write_settings: ConnectionSettings::default(),
            spelling: Cell::new(KeySpelling::Literal),
            catalog_metadata: RefCell::new(None),
            outage_gate: OutageGate::default(),
            last_read: RefCell::new(None),
        }
    }

    /// Gives the platform through which this connection reaches the browser.
    pub fn platform(&self) -> Rc<dyn Platform> {
        self.client.platform.clone()
    }

    /// Gives the milliseconds since 1970 by the store's clock, as far as that is known.
    pub(crate) fn now_ms(&self) -> i64 {
        self.client.now_ms()
    }

    /// Gives how far the store's clock is known to be ahead of this computer's.
    pub(crate) fn clock_offset_ms(&self) -> i64 {
        self.client.clock_offset_ms()
    }

    /// Gives the bundle that this connection reads through, if it was opened from one.
    pub fn bundle(&self) -> Option<&ShareBundle> {
        if let AccessMethod::Bundle(bundle) = &self.access {
            Some(bundle)
        } else {
            None
        }
    }

    /// Whether the connection speaks an object store's API, and so can list folders.
    pub fn is_object_store(&self) -> bool {
        self.access.is_object_store()
    }

    /// Whether the files are on this computer.
    pub(crate) fn is_local(&self) -> bool {
        matches!(self.access, AccessMethod::Local(_))
    }

    /// Says how the paths in the metadata file at `location` are to be resolved.
    pub fn path_resolution(&self, location: &str) -> PathResolution {
        let has_relative_paths = self.delegation().is_some_and(|delegation| {
            delegation
                .property(launcher::RELATIVE_PATHS_PROPERTY)
                .is_some()
        });
        match &*self.catalog_metadata.borrow() {
            _ if has_relative_paths => PathResolution::MayHaveMoved(self.prefix_map.clone()),
            Some(metadata) if metadata.location == location => PathResolution::FromCatalog,
            None if self.bundle().is_none() => {
                PathResolution::MayHaveMoved(self.prefix_map.clone())
            }
            _ => PathResolution::Recorded,
        }
    }

    /// Has a missing key tried again with its percent escapes decoded, as ECS may have written it.
    pub(crate) fn allow_decoded_keys(&self) {
        if self.spelling.get() == KeySpelling::Literal {
            self.spelling.set(KeySpelling::LiteralFirst);
        }
    }

    /// Serves from now on the metadata that a catalog has sent with `newer`, which gets the old in
    /// exchange.
    pub(crate) fn take_catalog_metadata(&self, newer: &Self) {
        self.catalog_metadata.swap(&newer.catalog_metadata);
    }

    /// Gives where to look for a recorded location, under the prefix map and the spelling of keys.
    pub(super) fn key_candidates(&self, location: &str) -> KeyCandidates {
        if !self.is_object_store() {
            return KeyCandidates::only(location.to_owned());
        }
        let mapped = self.prefix_map.apply(location);
        let literal = launcher::with_file_scheme(&ecs::with_scheme(&mapped));
        self.spelling.get().candidates(location, literal)
    }
}
