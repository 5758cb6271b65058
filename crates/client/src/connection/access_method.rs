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

pub(super) enum AccessMethod {
    /// The user's own, or none, unless a catalog grants access.
    Keys(Box<RefCell<KeySigning>>, Option<AccessDelegation>),
    Signer(SignerClient),
    Bundle(ShareBundle),
    Web(Address),
    Demo,
    Local(Rc<dyn LocalFiles>),
}

pub(super) struct KeySigning {
    pub s3: S3Client,
    pub settings: ConnectionSettings,
    /// Until they have, a refusal is a wrong setting and not a reason to ask for more.
    pub(super) have_worked: bool,
    pub(super) generation: u32,
}

impl KeySigning {
    pub(crate) fn new(settings: &ConnectionSettings, site: &str) -> Result<Self> {
        Ok(Self {
            s3: S3Client::new(settings, site)?,
            settings: settings.clone(),
            have_worked: false,
            generation: 0,
        })
    }
}

impl AccessMethod {
    pub(crate) fn is_s3(&self) -> bool {
        matches!(self, Self::Keys(..) | Self::Signer(_))
    }

    pub(crate) fn service(&self) -> Service {
        if self.is_s3() {
            Service::S3
        } else {
            Service::Web
        }
    }

    pub(crate) fn note_success(&self) {
        if let Self::Keys(keys, _) = self {
            keys.borrow_mut().have_worked = true;
        }
    }
}
