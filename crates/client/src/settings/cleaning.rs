//! Checks settings, and puts them in one form.

use icesonde_core::name::trim_pasted;
use icesonde_core::{Problem, Result};
use url::Position;

use super::names::{
    ACCESS_KEY_ID, ENDPOINT, OAUTH_URI, PATH_STYLE, REGION, REST_ACCESS_KEY_ID, REST_SESSION_TOKEN,
    SESSION_TOKEN, SIGNER, SIGNING_NAME, SIGNING_REGION, SSE_KEY, TOKEN, URI, WAREHOUSE,
};
use super::values::ConnectionSettings;
use crate::address::check_no_keys;
use crate::endpoint::parse_endpoint;
use crate::hive::hive_metastore_unsupported;
use crate::http::is_valid_header;
use crate::s3::S3Client;

/// The settings that hold a server's address, each with what an error calls it.
const ADDRESSES: [(&str, &str); 4] = [
    (ENDPOINT, "endpoint"),
    (URI, "catalog's URI"),
    (OAUTH_URI, "token server"),
    (SIGNER, "signer"),
];

/// The settings whose values may be sent in a header.
const SENT_IN_HEADERS: [&str; 8] = [
    TOKEN,
    ACCESS_KEY_ID,
    SESSION_TOKEN,
    REST_ACCESS_KEY_ID,
    REST_SESSION_TOKEN,
    SIGNING_NAME,
    SIGNING_REGION,
    SSE_KEY,
];

impl ConnectionSettings {
    /// Checks the settings, and gives them in the one form that goes into links. No address keeps
    /// its query, which might be a secret.
    pub fn cleaned(&self) -> Result<Self> {
        let mut clean = Self::default();
        for (name, value) in self.iter() {
            clean.set(name, trim_pasted(value));
        }
        if !clean.has(URI) {
            clean = clean.for_store();
        }
        if clean.get(URI).starts_with("thrift:") {
            return Err(hive_metastore_unsupported());
        }

        clean.normalize_addresses()?;
        check_no_keys(clean.get(WAREHOUSE))?;
        clean.infer_amazon_signing();
        clean.normalize_encryption();
        let path_style = clean.get(PATH_STYLE).to_ascii_lowercase();
        clean.set(PATH_STYLE, &path_style);
        let token = clean.get(TOKEN).trim_start_matches("Bearer ").to_owned();
        clean.set(TOKEN, &token);

        clean.check_headers()?;
        // These two are made only to see whether they can be.
        clean.prefix_map()?;
        S3Client::new(&clean, "")?;
        Ok(clean)
    }

    fn normalize_addresses(&mut self) -> Result<()> {
        for (name, label) in ADDRESSES {
            let Some(typed) = self.value(name) else {
                continue;
            };
            let url = parse_endpoint(typed, label)?;
            let without_query = &url[..Position::AfterPath];
            let address = match name {
                URI => without_query
                    .trim_end_matches('/')
                    .trim_end_matches("/v1/config")
                    .trim_end_matches("/v1"),
                ENDPOINT => without_query.trim_end_matches('/'),
                _ => without_query,
            };
            self.set(name, address);
        }
        Ok(())
    }

    /// S3 Tables and Glue take nothing but SigV4, and their host names say how to sign.
    fn infer_amazon_signing(&mut self) {
        let uri = self.get(URI).to_owned();
        let host = uri.split('/').nth(2).unwrap_or_default();
        let labels: Vec<_> = host.split('.').collect();
        let [service @ ("s3tables" | "glue"), region, "amazonaws", "com"] = labels[..] else {
            return;
        };

        for (name, value) in [
            (SIGNING_NAME, service),
            (SIGNING_REGION, region),
            (REGION, region),
        ] {
            self.0
                .entry(name.to_owned())
                .or_insert_with(|| value.to_owned());
        }
    }

    fn check_headers(&self) -> Result<()> {
        let values = SENT_IN_HEADERS.map(|name| ("header", self.get(name)));
        let mut headers = self.headers().chain(values);
        if headers.all(|(name, value)| is_valid_header(name, value)) {
            return Ok(());
        }
        let detail = "a key, token or header holds a line break or a character that HTTP does not \
                      allow";
        Err(Problem::bad_input(detail).with_remedy(
            "Copy it again, whole and on one line. A header is written as Name: value.",
        ))
    }
}
