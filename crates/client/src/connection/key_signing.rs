//! Signs for each kind of store with the user's own secrets, or with those that a catalog grants.

use std::cell::RefCell;

use icesonde_core::Result;

use super::access_method::KeySigning;
use super::signed_request::{SignedBy, SignedRequest};
use super::state::Connection;
use crate::azure::{AzureClient, AzureContainer};
use crate::google;
use crate::rest::DelegatedAccess;
use crate::s3::{S3Client, SignaturePlacement};
use crate::settings::{AZURE_SAS_TOKEN, AZURE_TOKEN, ConnectionSettings, GOOGLE_TOKEN, REGION};
use crate::store_request::StoreRequest;

/// The client that makes the request for one path on S3, and whose keys it has.
pub(super) struct S3Access {
    pub s3: S3Client,
    pub signed_by: SignedBy,
    /// Whether the client has no keys, and the catalog signs each of its URLs.
    pub is_signed_remotely: bool,
    /// When the keys expire, in milliseconds since 1970, if the catalog that vended them said so.
    pub expires_ms: Option<i64>,
}

/// The settings for a request to Azure or Google, and whose secret they hold.
struct TokenAccess {
    settings: ConnectionSettings,
    signed_by: SignedBy,
}

impl KeySigning {
    fn signed_by(&self) -> SignedBy {
        SignedBy::OwnKeys {
            generation: self.generation,
        }
    }
}

impl Connection {
    /// Chooses the catalog's grant where that applies, and otherwise the user's keys.
    pub(super) async fn s3_access(
        &self,
        keys: &RefCell<KeySigning>,
        store_request: StoreRequest<'_>,
    ) -> Result<S3Access> {
        let access = match self.delegation() {
            Some(delegation) => delegation.s3_access(store_request).await?,
            None => DelegatedAccess::OwnKeys { region: None },
        };
        match access {
            DelegatedAccess::OwnKeys { region } => {
                let keys = keys.borrow();
                let s3 = match region {
                    Some(region) if !keys.settings.has(REGION) => {
                        let settings = keys.settings.clone().with(REGION, &region);
                        S3Client::new(&settings, &self.platform().site_url())?
                    }
                    _ => keys.s3.clone(),
                };
                Ok(S3Access {
                    s3,
                    signed_by: keys.signed_by(),
                    is_signed_remotely: false,
                    expires_ms: None,
                })
            }
            DelegatedAccess::Granted {
                s3,
                generation,
                is_signed_remotely,
                expires_ms,
            } => Ok(S3Access {
                s3: *s3,
                signed_by: SignedBy::Catalog { generation },
                is_signed_remotely,
                expires_ms,
            }),
        }
    }

    /// Signs for S3, where the bucket is known to take a signature or else at `placement`.
    pub(super) async fn sign_for_s3(
        &self,
        keys: &RefCell<KeySigning>,
        store_request: StoreRequest<'_>,
        placement: SignaturePlacement,
    ) -> Result<SignedRequest> {
        let S3Access {
            s3,
            signed_by,
            is_signed_remotely,
            ..
        } = self.s3_access(keys, store_request).await?;
        if is_signed_remotely && let Some(delegation) = self.delegation() {
            let request = delegation.sign_remotely(&s3, store_request).await?;
            return Ok(SignedRequest::new(request, signed_by));
        }
        if s3.is_anonymous() || s3.refuses_presigned(store_request) {
            let request = s3.sign(store_request, SignaturePlacement::Headers, self.now_ms())?;
            return Ok(SignedRequest::new(request, signed_by));
        }

        let placement = self
            .accepted_placement(store_request.bucket())
            .unwrap_or(placement);
        Ok(SignedRequest {
            chosen_placement: Some(placement),
            ..SignedRequest::new(s3.sign(store_request, placement, self.now_ms())?, signed_by)
        })
    }

    /// Gives where the bucket has been seen to take a signature, if it has taken one.
    pub(super) fn accepted_placement(&self, bucket: &str) -> Option<SignaturePlacement> {
        self.client
            .accepted_placements
            .borrow()
            .get(bucket)
            .copied()
    }

    /// Signs for Azure. A table's paths cannot lead the user's secret to another account.
    pub(super) async fn sign_for_azure(
        &self,
        keys: &RefCell<KeySigning>,
        store_request: StoreRequest<'_>,
    ) -> Result<SignedRequest> {
        let container = AzureContainer::parse(store_request.bucket())?;
        let is_opened_account = keys.borrow().azure_account.as_deref() == Some(container.account);
        let settings = keys
            .borrow()
            .settings
            .only(|name| is_opened_account || ![AZURE_SAS_TOKEN, AZURE_TOKEN].contains(&name));
        let own = TokenAccess {
            settings,
            signed_by: keys.borrow().signed_by(),
        };

        let access = if AzureClient::new(container, &own.settings).is_anonymous() {
            self.granted_or(own, store_request).await?
        } else {
            own
        };
        let azure = AzureClient::new(container, &access.settings);
        Ok(SignedRequest {
            expires_ms: azure.expires_ms(),
            ..SignedRequest::new(azure.request(store_request)?, access.signed_by)
        })
    }

    /// Signs for Google Cloud Storage.
    pub(super) async fn sign_for_google(
        &self,
        keys: &RefCell<KeySigning>,
        store_request: StoreRequest<'_>,
    ) -> Result<SignedRequest> {
        let own = TokenAccess {
            settings: keys.borrow().settings.clone(),
            signed_by: keys.borrow().signed_by(),
        };
        let access = if own.settings.has(GOOGLE_TOKEN) {
            own
        } else {
            self.granted_or(own, store_request).await?
        };
        let request = google::request(store_request, &access.settings)?;
        Ok(SignedRequest::new(request, access.signed_by))
    }

    /// Gives the catalog's secret with any addresses that the user has entered, or `own` if there
    /// is no catalog. The user's secret never goes to an address that only the catalog names.
    async fn granted_or(
        &self,
        own: TokenAccess,
        store_request: StoreRequest<'_>,
    ) -> Result<TokenAccess> {
        let Some(delegation) = self.delegation() else {
            return Ok(own);
        };
        let granted = delegation.offered_settings(store_request).await?;
        Ok(TokenAccess {
            settings: granted.merged(&own.settings.public()),
            signed_by: SignedBy::Catalog {
                generation: delegation.generation(),
            },
        })
    }
}
