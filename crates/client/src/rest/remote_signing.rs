//! Has a catalog sign requests to S3, for a table whose keys it does not give out.

use std::cell::RefCell;
use std::collections::HashMap;

use icesonde_core::{Cause, Problem, Result};
use serde_json::{Value as Json, json};
use url::Url;

use super::client::RestClient;
use super::grant::AccessGrant;
use crate::address::is_web_url;
use crate::http::{FetchMode, HttpRequest, is_valid_header};
use crate::json::string_items;
use crate::s3::S3Client;
use crate::store_request::StoreRequest;

/// This is well within the 15 minutes for which a signature in headers holds.
const SIGNATURE_CACHE_MS: i64 = 5 * 60 * 1000;
const MAX_CACHED_SIGNATURES: usize = 1000;

/// What a catalog has signed for one table, by the method and the unsigned URL.
#[derive(Default)]
pub(super) struct RemoteSignatures(RefCell<HashMap<String, RemoteSignature>>);

struct RemoteSignature {
    request: HttpRequest,
    signed_ms: i64,
}

/// The signer of one table, as one grant describes it.
pub(super) struct RemoteSigner<'a> {
    pub rest: &'a RestClient,
    pub grant: &'a AccessGrant,
    pub table_url: &'a str,
}

impl RemoteSignatures {
    /// Has every request signed again.
    pub(super) fn clear(&self) {
        self.0.borrow_mut().clear();
    }

    /// Has `signer` sign a request, unless it did so a short while ago.
    pub(super) async fn sign(
        &self,
        signer: RemoteSigner<'_>,
        s3: &S3Client,
        store_request: StoreRequest<'_>,
    ) -> Result<HttpRequest> {
        let now_ms = signer.rest.client.platform.now_ms();
        let url = s3.unsigned_url(store_request)?;
        let cache_key = format!("{} {url}", store_request.method().name());
        if let Some(cached) = self.0.borrow().get(&cache_key)
            && now_ms < cached.signed_ms + SIGNATURE_CACHE_MS
        {
            return Ok(cached.request.clone());
        }

        let request = signer.sign(s3, store_request, &url).await?;
        let mut signatures = self.0.borrow_mut();
        if signatures.len() >= MAX_CACHED_SIGNATURES {
            signatures.clear();
        }
        let signature = RemoteSignature {
            request: request.clone(),
            signed_ms: now_ms,
        };
        signatures.insert(cache_key, signature);
        Ok(request)
    }
}

impl RemoteSigner<'_> {
    async fn sign(
        &self,
        s3: &S3Client,
        store_request: StoreRequest<'_>,
        url: &Url,
    ) -> Result<HttpRequest> {
        let signer_url = self.url()?;
        let headers: HashMap<_, _> = s3
            .headers_to_sign(store_request)
            .into_iter()
            .map(|(name, value)| (name, [value]))
            .collect();
        let mut body = json!({
            "region": s3.region,
            "uri": url.as_str(),
            "method": store_request.method().name(),
            "headers": headers,
        });
        let config = &self.grant.remote_signing_config;
        if config["properties"].is_object() {
            body["properties"] = config["properties"].clone();
        }

        let post = HttpRequest::post(&signer_url, "application/json", body.to_string());
        let post = with_headers(post, &config["headers"]);
        let reply = self
            .rest
            .auth
            .fetch_json(post, self.grant.get("token"))
            .await?;
        signed_request(s3, &reply).map_err(|problem| problem.in_file(&signer_url))
    }

    /// Gives the table's own path for signing, or else the signer that the grant's properties name.
    fn url(&self) -> Result<String> {
        let property = |name: &str| {
            self.grant
                .get(name)
                .or(self.grant.get(&format!("s3.{name}")))
        };
        let base = property("signer.uri");
        let path = property("signer.endpoint");
        let signs_by_table =
            self.grant.remote_signing_config.is_object() || self.rest.endpoints.has_table_signer();

        if base.is_none() && path.is_none() && signs_by_table {
            return Ok(format!("{}/sign", self.table_url));
        }
        self.rest.signer_url(
            base.unwrap_or(&self.rest.uri),
            path.unwrap_or("v1/aws/s3/sign"),
        )
    }
}

/// Makes the request that a remote signer's reply describes.
fn signed_request(s3: &S3Client, reply: &Json) -> Result<HttpRequest> {
    let url = reply["uri"]
        .as_str()
        .filter(|uri| is_web_url(uri))
        .and_then(|uri| Url::parse(uri).ok())
        .ok_or_else(|| {
            Problem::new(Cause::WrongService, "the signer's response contains no URL")
                .with_remedy("Check the catalog's remote signing.")
        })?;
    let request = HttpRequest {
        mode: FetchMode::Private,
        ..HttpRequest::get(s3.through_proxy(url))
    };
    Ok(with_headers(request, &reply["headers"]))
}

/// Sets the valid headers of a JSON object that has one value, or a list of them, for each name.
/// The browser sets `Host` itself.
fn with_headers(mut request: HttpRequest, headers: &Json) -> HttpRequest {
    for (name, values) in headers.as_object().into_iter().flatten() {
        let value = match values.as_str() {
            Some(value) => value.to_owned(),
            None => string_items(values).join(","),
        };
        if is_valid_header(name, &value) && !name.eq_ignore_ascii_case("host") {
            request = request.with_header(name, &value);
        }
    }
    request
}
