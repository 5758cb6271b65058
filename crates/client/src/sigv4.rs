//! Signature Version 4 in headers. `rusty-s3` signs only for S3, and only in the query.

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use icesonde_core::{Problem, Result};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::http::HttpRequest;
use crate::time::format_time;
use crate::urls::{encode_path, encode_segment};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
/// The name of the service that has rules of its own for the path and the body.
pub(crate) const S3_SERVICE: &str = "s3";

/// Keys, with the service and the region that they are to sign for.
pub(crate) struct HeaderSigner<'a> {
    pub key_id: &'a str,
    pub secret: &'a str,
    pub token: Option<&'a str>,
    pub region: &'a str,
    pub service: &'a str,
}

impl HeaderSigner<'_> {
    /// Adds the headers that sign a request as of `now_ms`. Of the request's own headers, the
    /// signature covers those that start with `x-amz-`. For S3 it does not cover the body.
    pub(crate) fn sign(&self, request: HttpRequest, now_ms: i64) -> Result<HttpRequest> {
        let url = Url::parse(&request.url)
            .map_err(|error| Problem::bad_input("the address is not valid").caused_by(error))?;
        let time = format_time(now_ms, "%Y%m%dT%H%M%SZ");
        let date = time.get(..8).unwrap_or_default();
        let scope_parts = [date, self.region, self.service, "aws4_request"];
        let scope = scope_parts.join("/");

        let payload_hash = self.payload_hash(&request);
        let mut request = request
            .with_header("x-amz-content-sha256", &payload_hash)
            .with_header("x-amz-date", &time);
        if let Some(token) = self.token {
            request = request.with_header("x-amz-security-token", token);
        }

        let headers = signed_headers(&request, &url);
        let header_names = Vec::from_iter(headers.keys().map(String::as_str)).join(";");
        let header_lines: String = headers
            .iter()
            .map(|(name, value)| format!("{name}:{value}\n"))
            .collect();
        let canonical_request = [
            request.method.name(),
            &self.canonical_path(&url),
            &canonical_query(&url),
            &header_lines,
            &header_names,
            &payload_hash,
        ]
        .join("\n");
        let request_hash = hex::encode(Sha256::digest(canonical_request));
        let string_to_sign = [ALGORITHM, &time, &scope, &request_hash].join("\n");

        let mut signing_key = format!("AWS4{}", self.secret).into_bytes();
        for part in scope_parts {
            signing_key = hmac(&signing_key, part);
        }
        let signature = hex::encode(hmac(&signing_key, &string_to_sign));
        let authorization = format!(
            "{ALGORITHM} Credential={}/{scope}, SignedHeaders={header_names}, \
             Signature={signature}",
            self.key_id
        );
        Ok(request.with_header("Authorization", &authorization))
    }

    fn payload_hash(&self, request: &HttpRequest) -> String {
        if self.service == S3_SERVICE {
            "UNSIGNED-PAYLOAD".to_owned()
        } else {
            hex::encode(Sha256::digest(request.body.as_deref().unwrap_or_default()))
        }
    }

    /// Every service but S3 encodes the already encoded path again.
    fn canonical_path(&self, url: &Url) -> String {
        if self.service == S3_SERVICE {
            url.path().to_owned()
        } else {
            encode_path(url.path())
        }
    }
}

/// Gives the headers to sign, by their names in lower case. The browser sets `Host` itself.
fn signed_headers(request: &HttpRequest, url: &Url) -> BTreeMap<String, String> {
    let mut headers: BTreeMap<_, _> = request
        .headers
        .iter()
        .map(|(name, value)| (name.to_ascii_lowercase(), value.trim().to_owned()))
        .filter(|(name, _)| name.starts_with("x-amz-"))
        .collect();
    let host = &url[Position::BeforeHost..Position::AfterPort];
    headers.insert("host".to_owned(), host.to_owned());
    headers
}

/// Sorts the query's parameters by name, and encodes them as strictly as SigV4 asks.
fn canonical_query(url: &Url) -> String {
    let reencode = |text: &str| encode_segment(&percent_decode_str(text).decode_utf8_lossy());
    let sorted: BTreeMap<_, _> = url
        .query()
        .unwrap_or_default()
        .split('&')
        .filter_map(|parameter| parameter.split_once('='))
        .map(|(name, value)| (reencode(name), reencode(value)))
        .collect();
    let parameters: Vec<_> = sorted
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    parameters.join("&")
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    // HMAC takes a key of any length.
    let mac = Hmac::<Sha256>::new_from_slice(key);
    mac.map(|mac| mac.chain_update(text).finalize().into_bytes().to_vec())
        .unwrap_or_default()
}
