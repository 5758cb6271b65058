//! Signature Version 4 in headers, for services other than S3. `rusty-s3` signs only for S3, and in
//! the query.

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use icesonde_core::{Problem, Result};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::http::HttpRequest;
use crate::s3::DEFAULT_REGION;
use crate::settings::{
    ConnectionSettings, REGION, REST_ACCESS_KEY_ID, REST_KEYS, S3_KEYS, SIGNING_NAME,
    SIGNING_REGION,
};
use crate::time::format_time;
use crate::urls::{encode_path, encode_segment};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

/// Adds the headers that sign a request as of `now_ms`, with the catalog's own keys or else the
/// store's.
pub(super) fn sign(
    mut request: HttpRequest,
    settings: &ConnectionSettings,
    now_ms: i64,
) -> Result<HttpRequest> {
    let key_names = if settings.has(REST_ACCESS_KEY_ID) {
        REST_KEYS
    } else {
        S3_KEYS
    };
    let [id, secret, token] = key_names.map(|name| settings.get(name));
    if id.is_empty() || secret.is_empty() {
        return Err(
            Problem::bad_input("the catalog takes SigV4, which needs keys")
                .with_remedy("Enter an access key id and a secret key."),
        );
    }
    let url = Url::parse(&request.url)
        .map_err(|_| Problem::bad_input("the catalog's URI is not valid"))?;

    let time = format_time(now_ms, "%Y%m%dT%H%M%SZ");
    let date = time.get(..8).unwrap_or_default();
    let region = settings
        .value(SIGNING_REGION)
        .or(settings.value(REGION))
        .unwrap_or(DEFAULT_REGION);
    let scope_parts = [date, region, settings.get(SIGNING_NAME), "aws4_request"];
    let scope = scope_parts.join("/");

    let payload_hash = hex::encode(Sha256::digest(request.body.as_deref().unwrap_or_default()));
    let mut headers = vec![
        ("host", &url[Position::BeforeHost..Position::AfterPort]),
        ("x-amz-content-sha256", &payload_hash),
        ("x-amz-date", &time),
    ];
    if !token.is_empty() {
        headers.push(("x-amz-security-token", token));
    }
    let header_names: Vec<_> = headers.iter().map(|(name, _)| *name).collect();
    let header_names = header_names.join(";");
    let header_lines: String = headers
        .iter()
        .map(|(name, value)| format!("{name}:{value}\n"))
        .collect();

    let canonical_request = [
        request.method.name(),
        // Unlike S3, these services encode the already encoded path again.
        &encode_path(url.path()),
        &canonical_query(&url),
        &header_lines,
        &header_names,
        &payload_hash,
    ]
    .join("\n");
    let request_hash = hex::encode(Sha256::digest(canonical_request));
    let string_to_sign = [ALGORITHM, &time, &scope, &request_hash].join("\n");

    let mut signing_key = format!("AWS4{secret}").into_bytes();
    for part in scope_parts {
        signing_key = hmac(&signing_key, part);
    }
    let signature = hex::encode(hmac(&signing_key, &string_to_sign));

    // The browser sets the first header, Host, itself.
    for (name, value) in &headers[1..] {
        request = request.with_header(name, value);
    }
    let authorization = format!(
        "{ALGORITHM} Credential={id}/{scope}, SignedHeaders={header_names}, Signature={signature}"
    );
    Ok(request.with_header("Authorization", &authorization))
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
