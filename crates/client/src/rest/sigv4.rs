//! Signature Version 4 in headers, for services other than S3. `rusty-s3` signs only for that, and in the query.

use hmac::{Hmac, KeyInit, Mac};
use icesonde_core::{Problem, Result};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::ConnectionSettings;
use crate::platform::HttpRequest;
use crate::s3::DEFAULT_REGION;
use crate::settings::{REGION, REST_KEYS, S3_KEYS, SIGNING_NAME, SIGNING_REGION};
use crate::time::format_time;
use crate::urls::{encode_path, encode_segment};

pub(super) fn sign(
    request: HttpRequest,
    settings: &ConnectionSettings,
    now_ms: i64,
) -> Result<HttpRequest> {
    let [id, secret, token] = if settings.has(REST_KEYS[0]) {
        REST_KEYS
    } else {
        S3_KEYS
    }
    .map(|name| settings.get(name));
    if id.is_empty() || secret.is_empty() {
        return Err(
            Problem::bad_input("the catalog takes SigV4, which needs keys")
                .remedy("Enter an access key id and a secret key."),
        );
    }
    let url = Url::parse(&request.url)
        .map_err(|_| Problem::bad_input("the catalog's URI is not valid"))?;
    let region = [SIGNING_REGION, REGION]
        .map(|name| settings.get(name))
        .into_iter()
        .find(|region| !region.is_empty());
    let time = format_time(now_ms, "%Y%m%dT%H%M%SZ");
    let scope = [
        time.get(..8).unwrap_or_default(),
        region.unwrap_or(DEFAULT_REGION),
        settings.get(SIGNING_NAME),
        "aws4_request",
    ];

    let payload = hex::encode(Sha256::digest(request.body.as_deref().unwrap_or_default()));
    let host = ("host", &url[Position::BeforeHost..Position::AfterPort]);
    let mut headers = vec![
        host,
        ("x-amz-content-sha256", &payload),
        ("x-amz-date", &time),
    ];
    headers.extend((!token.is_empty()).then_some(("x-amz-security-token", token)));
    let names = headers
        .iter()
        .map(|(name, _)| *name)
        .collect::<Vec<_>>()
        .join(";");
    let lines: String = headers
        .iter()
        .map(|(name, value)| format!("{name}:{value}\n"))
        .collect();

    let strictly = |text: &str| encode_segment(&percent_decode_str(text).decode_utf8_lossy());
    let pairs = url
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
        .filter_map(|pair| pair.split_once('='));
    let pairs: std::collections::BTreeMap<_, _> = pairs
        .map(|(name, value)| (strictly(name), strictly(value)))
        .collect();
    let query = pairs
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect::<Vec<_>>()
        .join("&");
    // Unlike S3, these services encode the already encoded path again.
    let canonical = [
        request.method.name(),
        &encode_path(url.path()),
        &query,
        &lines,
        &names,
        &payload,
    ]
    .join("\n");

    let to_sign = [
        "AWS4-HMAC-SHA256",
        &time,
        &scope.join("/"),
        &hex::encode(Sha256::digest(canonical)),
    ]
    .join("\n");
    let signature = scope
        .iter()
        .chain([&&*to_sign])
        .fold(format!("AWS4{secret}").into_bytes(), |key, text| {
            hmac(&key, text)
        });
    let authorization = format!(
        "AWS4-HMAC-SHA256 Credential={id}/{}, SignedHeaders={names}, Signature={}",
        scope.join("/"),
        hex::encode(signature)
    );
    let request = headers[1..]
        .iter()
        .fold(request, |request, (name, value)| request.with(name, value));
    Ok(request.with("Authorization", &authorization))
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    // HMAC takes a key of any length.
    let mac = Hmac::<Sha256>::new_from_slice(key);
    mac.map(|mac| mac.chain_update(text).finalize().into_bytes().to_vec())
        .unwrap_or_default()
}
