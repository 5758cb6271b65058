//! The ways in which a connection reaches its files.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_core::Result;

use crate::address::Address;
use crate::bundle::ShareBundle;
use crate::network_diagnosis::Service;
use crate::platform::LocalFiles;
use crate::rest::AccessDelegation;
use crate::s3::S3Client;
use crate::settings::ConnectionSettings;
use crate::signer::SignerClient;

/// How a connection gets the right to its files.
pub(super) enum AccessMethod {
    /// The user's own keys sign, or nothing does, unless a catalog grants access.
    Keys(Box<RefCell<KeySigning>>, Option<AccessDelegation>),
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
            have_worked: false,
            generation: 0,
        })
    }
}

impl AccessMethod {
    /// Whether requests go to an S3 API.
    pub(super) fn is_s3(&self) -> bool {
        matches!(self, Self::Keys(..) | Self::Signer(_))
    }

    /// Gives the kind of server that requests go to.
    pub(super) fn service(&self) -> Service {
        if self.is_s3() {
            Service::S3
        } else {
            Service::Web
        }
    }

    /// Records that the store has accepted a request.
    pub(super) fn note_success(&self) {
        if let Self::Keys(keys, _) = self {
            keys.borrow_mut().have_worked = true;
        }
    }
}
