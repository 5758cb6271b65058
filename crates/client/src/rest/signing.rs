//! Decides which keys sign a request to a catalog, and for which service.

use icesonde_core::{Problem, Result};

use crate::http::HttpRequest;
use crate::s3::DEFAULT_REGION;
use crate::settings::{
    ConnectionSettings, REGION, REST_ACCESS_KEY_ID, REST_KEYS, S3_KEYS, SIGNING_NAME,
    SIGNING_REGION,
};
use crate::sigv4::HeaderSigner;

/// Adds the headers that sign a request as of `now_ms`, with the catalog's own keys or else the
/// store's.
pub(super) fn sign(
    request: HttpRequest,
    settings: &ConnectionSettings,
    now_ms: i64,
) -> Result<HttpRequest> {
    let key_names = if settings.has(REST_ACCESS_KEY_ID) {
        REST_KEYS
    } else {
        S3_KEYS
    };
    let [key_id, secret, token] = key_names.map(|name| settings.value(name));
    let (Some(key_id), Some(secret)) = (key_id, secret) else {
        return Err(
            Problem::bad_input("the catalog uses SigV4, which needs keys")
                .with_remedy("Enter an access key id and a secret key."),
        );
    };
    let region = settings
        .value(SIGNING_REGION)
        .or(settings.value(REGION))
        .unwrap_or(DEFAULT_REGION);
    let signer = HeaderSigner {
        key_id,
        secret,
        token,
        region,
        service: settings.get(SIGNING_NAME),
    };
    signer.sign(request, now_ms)
}
