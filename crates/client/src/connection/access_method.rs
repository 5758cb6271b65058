//! The ways in which a connection reaches its files.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_core::Result;

use crate::address::{Address, AddressScheme};
use crate::azure::AzureContainer;
use crate::bundle::ShareBundle;
use crate::network_diagnosis::Service;
use crate::platform::{LocalFiles, Platform};
use crate::rest::AccessDelegation;
use crate::s3::S3Client;
use crate::settings::ConnectionSettings;
use crate::signer::SignerClient;
use crate::store_request::StoreRequest;

/// How a connection gets the right to its files.
pub(super) enum AccessMethod {
    /// The user's own keys sign, or nothing does, unless a catalog grants access.
    Keys(Box<RefCell<KeySigning>>, Option<AccessDelegation>),
    /// The launcher signs and forwards each request. A catalog's grant then holds no secret.
    Launcher(Option<AccessDelegation>),
    /// The site's signer presigns each URL.
    Signer(SignerClient),
    /// A bundle holds a presigned URL for each file.
    Bundle(ShareBundle),
    /// A web server serves the files, starting from this address.
    Web(Address),
    /// The site serves the files of its demo catalog.
    Demo,
    /// The files are on this computer.
    Local(Rc<dyn LocalFiles>),
}

/// The user's own settings for a store, and what has become of their keys.
pub(super) struct KeySigning {
    pub s3: S3Client,
    pub settings: ConnectionSettings,
    /// The Azure account that was opened, which alone gets a secret that names no account.
    pub azure_account: Option<String>,
    /// Whether a request has succeeded. Until one has, a refusal is a wrong setting and no reason
    /// to ask for new keys.
    pub(super) have_worked: bool,
    /// How many times the keys have been replaced.
    pub(super) generation: u32,
}

impl KeySigning {
    /// Checks the settings. `site` is the page's URL, on whose origin a proxy path lies.
    pub(super) fn new(settings: &ConnectionSettings, site: &str) -> Result<Self> {
        Ok(Self {
            s3: S3Client::new(settings, site)?,
            settings: settings.clone(),
            azure_account: None,
            have_worked: false,
            generation: 0,
        })
    }
}

impl AccessMethod {
    /// Gives the way to the store for a user who has opened `location` under these settings. Those
    /// that say nothing of a store leave it to the launcher, if there is one.
    pub(super) fn for_store(
        platform: &dyn Platform,
        location: &str,
        settings: &ConnectionSettings,
        delegation: Option<AccessDelegation>,
    ) -> Result<Self> {
        let is_forwarded = platform
            .launcher()
            .is_some_and(|launcher| launcher.has_upstreams)
            && !settings.has_own_store_access()
            && (delegation.is_none() || settings.names_launcher_catalog());
        if is_forwarded {
            return Ok(Self::Launcher(delegation));
        }

        let azure_account = StoreRequest::for_location(location, None)
            .and_then(|request| AzureContainer::parse(request.bucket()).ok())
            .map(|container| container.account.to_owned());
        let keys = KeySigning {
            azure_account,
            ..KeySigning::new(settings, &platform.site_url())?
        };
        Ok(Self::Keys(Box::new(RefCell::new(keys)), delegation))
    }

    /// Whether requests go to an object store's API.
    pub(super) fn is_object_store(&self) -> bool {
        matches!(self, Self::Keys(..) | Self::Launcher(_) | Self::Signer(_))
    }

    /// Gives the access that a REST catalog grants, if the connection is for one of its tables.
    pub(super) fn delegation(&self) -> Option<&AccessDelegation> {
        match self {
            Self::Keys(_, delegation) | Self::Launcher(delegation) => delegation.as_ref(),
            _ => None,
        }
    }

    /// Gives the kind of server that a request for `location` goes to.
    pub(super) fn service(&self, location: &str) -> Service {
        match AddressScheme::split(location) {
            _ if !self.is_object_store() => Service::Web,
            Some((AddressScheme::Azure | AddressScheme::Google, _)) => Service::OtherStore,
            _ => Service::S3,
        }
    }
}
