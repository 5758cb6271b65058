//! Reads, lists and writes one store. A table cannot send its signatures to another host.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use icesonde_core::{PathResolution, PrefixMap, Problem, Result};
use percent_encoding::percent_decode_str;

use super::access_method::{AccessMethod, KeySigning};
use super::key_spelling::KeySpelling;
use crate::address::{Address, AddressScheme};
use crate::bundle::ShareBundle;
use crate::ecs;
use crate::http_client::HttpClient;
use crate::platform::{LocalFiles, Platform};
use crate::rest::AccessDelegation;
use crate::settings::{ConnectionSettings, SIGNER};
use crate::signer::SignerClient;

pub struct Connection {
    pub(super) client: Rc<HttpClient>,
    pub(super) access: AccessMethod,
    pub(super) prefix_map: PrefixMap,
    pub(super) spelling: Cell<KeySpelling>,
    /// A metadata file's location, and what the catalog sent for it.
    pub(super) catalog_metadata: RefCell<Option<(String, Vec<u8>)>>,
}

impl Connection {
    /// `settings` matter only for a location on S3, or one that they map there.
    pub async fn new(
        platform: Rc<dyn Platform>,
        address: &Address,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Self>> {
        let client = HttpClient::new(platform.clone());
        let access = match address.scheme {
            AddressScheme::S3 | AddressScheme::Other if settings.has(SIGNER) => {
                if !platform.is_site_signer(settings.get(SIGNER)).await {
                    return Err(Problem::bad_input(
                        "the signer is not one that this site's icesonde.json names",
                    )
                    .remedy("Choose one of the site's connections, or open the table with keys."));
                }
                AccessMethod::Signer(SignerClient::new(client.clone(), settings.get(SIGNER)))
            }
            AddressScheme::S3 | AddressScheme::Other => AccessMethod::Keys(
                Box::new(RefCell::new(KeySigning::new(settings, &platform.site())?)),
                None,
            ),
            AddressScheme::Web => AccessMethod::Web(address.clone()),
            AddressScheme::Demo => AccessMethod::Demo,
            AddressScheme::Local => AccessMethod::Local(platform.folder(&address.location)?),
        };
        let prefix_map = if access.is_s3() {
            settings.prefix_map()?
        } else {
            PrefixMap::default()
        };
        Ok(Rc::new(Self {
            prefix_map,
            ..Self::by(client, access)
        }))
    }

    pub fn local(platform: Rc<dyn Platform>, folder: Rc<dyn LocalFiles>) -> Rc<Self> {
        Rc::new(Self::by(
            HttpClient::new(platform),
            AccessMethod::Local(folder),
        ))
    }

    pub(crate) fn bundled(platform: Rc<dyn Platform>, bundle: ShareBundle) -> Rc<Self> {
        Rc::new(Self::by(
            HttpClient::new(platform),
            AccessMethod::Bundle(bundle),
        ))
    }

    pub(crate) fn delegated(
        delegation: AccessDelegation,
        settings: &ConnectionSettings,
        catalog_metadata: (String, Vec<u8>),
    ) -> Result<Rc<Self>> {
        let client = delegation.client();
        let access = AccessMethod::Keys(
            Box::new(RefCell::new(KeySigning::new(
                settings,
                &client.platform.site(),
            )?)),
            Some(delegation),
        );
        Ok(Rc::new(Self {
            prefix_map: settings.prefix_map()?,
            catalog_metadata: Some(catalog_metadata).into(),
            ..Self::by(client, access)
        }))
    }

    fn by(client: Rc<HttpClient>, access: AccessMethod) -> Self {
        Self {
            client,
            access,
            prefix_map: PrefixMap::default(),
            spelling: Cell::new(KeySpelling::Literal),
            catalog_metadata: None.into(),
        }
    }

    pub fn tab(&self) -> Rc<dyn Platform> {
        self.client.platform.clone()
    }

    pub(crate) fn now_ms(&self) -> i64 {
        self.client.now_ms()
    }

    pub(crate) fn clock_offset_ms(&self) -> i64 {
        self.client.clock_offset_ms()
    }

    pub fn bundle(&self) -> Option<&ShareBundle> {
        if let AccessMethod::Bundle(bundle) = &self.access {
            Some(bundle)
        } else {
            None
        }
    }

    pub fn is_s3(&self) -> bool {
        self.access.is_s3()
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.access, AccessMethod::Local(_))
    }

    /// How the engine is to take the paths in the metadata file at `location`.
    pub fn paths(&self, location: &str) -> PathResolution {
        match &*self.catalog_metadata.borrow() {
            Some((catalog_metadata, _)) if catalog_metadata == location => {
                PathResolution::FromCatalog
            }
            None if self.bundle().is_none() => {
                PathResolution::MayHaveMoved(self.prefix_map.clone())
            }
            _ => PathResolution::Recorded,
        }
    }

    pub(crate) fn allow_decoded_keys(&self) {
        if self.spelling.get() == KeySpelling::Literal {
            self.spelling.set(KeySpelling::LiteralFirst);
        }
    }

    /// From then on it serves the metadata that a catalog has sent with `newer`.
    pub(crate) fn take_catalog_metadata(&self, newer: &Self) {
        self.catalog_metadata.swap(&newer.catalog_metadata);
    }

    /// Where to look for `location`; and where else, with what finding it there would show.
    pub(super) fn key_candidates(&self, location: &str) -> (String, Option<(String, KeySpelling)>) {
        if !self.is_s3() {
            return (location.to_owned(), None);
        }
        let literal = ecs::with_scheme(&self.prefix_map.apply(location));
        let decoded = percent_decode_str(&literal)
            .decode_utf8_lossy()
            .into_owned();
        match self.spelling.get() {
            _ if decoded == literal => (literal, None),
            KeySpelling::DecodedFirst => (decoded, Some((literal, KeySpelling::LiteralFirst))),
            KeySpelling::Literal if !location.starts_with("ecs:") => (literal, None),
            _ => (literal, Some((decoded, KeySpelling::DecodedFirst))),
        }
    }
}
