//! Checks settings, and puts them in one form.

use icesonde_core::name::trim_pasted;
use icesonde_core::{Problem, Result};
use url::Position;

use super::names::{
    ACCESS_KEY_ID, AZURE_ENDPOINT, AZURE_SAS_TOKEN, AZURE_TOKEN, CATALOG_PROXY_PATH, ENDPOINT,
    GOOGLE_ENDPOINT, GOOGLE_TOKEN, GOOGLE_USER_PROJECT, LAUNCHER_CATALOG_SCHEME, OAUTH_URI,
    PATH_STYLE, REGION, REQUESTER_PAYS, REST_ACCESS_KEY_ID, REST_SESSION_TOKEN, SESSION_TOKEN,
    SIGNER, SIGNING_NAME, SIGNING_REGION, SSE_KEY, TOKEN, URI, WAREHOUSE,
};
use super::values::ConnectionSettings;
use crate::address::check_no_keys;
use crate::endpoint::{amazon_host, parse_endpoint};
use crate::hive::hive_metastore_unsupported;
use crate::http::is_valid_header;
use crate::s3::S3Client;

/// The settings that hold a server's address, each with what an error calls it.
const ADDRESSES: [(&str, &str); 6] = [
    (ENDPOINT, "endpoint"),
    (AZURE_ENDPOINT, "Blob endpoint"),
    (GOOGLE_ENDPOINT, "Google endpoint"),
    (URI, "catalog's URI"),
    (OAUTH_URI, "token server"),
    (SIGNER, "signer"),
];

/// The settings whose values may be sent in a header.
const SENT_IN_HEADERS: [&str; 11] = [
    TOKEN,
    AZURE_TOKEN,
    GOOGLE_TOKEN,
    GOOGLE_USER_PROJECT,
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
        for name in [PATH_STYLE, REQUESTER_PAYS] {
            let flag = clean.get(name).to_ascii_lowercase();
            clean.set(name, &flag);
        }
        for name in [TOKEN, AZURE_TOKEN, GOOGLE_TOKEN] {
            let token = clean.get(name).trim_start_matches("Bearer ").to_owned();
            clean.set(name, &token);
        }
        clean.normalize_sas_tokens()?;

        clean.check_headers()?;
        // These are made only to see whether they can be.
        clean.proxy_url(CATALOG_PROXY_PATH, "")?;
        clean.prefix_map()?;
        S3Client::new(&clean, "")?;
        Ok(clean)
    }

    fn normalize_addresses(&mut self) -> Result<()> {
        for (name, label) in ADDRESSES {
            let Some(typed) = self.value(name) else {
                continue;
            };
            if name == URI && typed.starts_with(LAUNCHER_CATALOG_SCHEME) {
                continue;
            }
            let url = parse_endpoint(typed, label)?;
            let without_query = &url[..Position::AfterPath];
            let address = match name {
                URI => without_query
                    .trim_end_matches('/')
                    .trim_end_matches("/v1/config")
                    .trim_end_matches("/v1"),
                ENDPOINT | AZURE_ENDPOINT | GOOGLE_ENDPOINT => without_query.trim_end_matches('/'),
                _ => without_query,
            };
            self.set(name, address);
        }
        Ok(())
    }

    /// Takes each SAS token out of the URL or the connection string that it may have been pasted
    /// in.
    fn normalize_sas_tokens(&mut self) -> Result<()> {
        for (name, typed) in &mut self.0 {
            if !name.starts_with(AZURE_SAS_TOKEN) {
                continue;
            }
            let token = typed
                .split(['?', ';'])
                .map(|part| part.trim_start_matches("SharedAccessSignature="))
                .find(|part| {
                    part.split('&')
                        .any(|parameter| parameter.starts_with("sig="))
                })
                .filter(|token| !token.contains(char::is_whitespace))
                .ok_or_else(|| {
                    Problem::bad_input("the SAS token has no signature, or is split across lines")
                        .with_remedy("Paste all of sv=…&sig=…. An account key is not a SAS token.")
                })?;
            *typed = token.to_owned();
        }
        Ok(())
    }

    /// S3 Tables and Glue take nothing but SigV4, and their host names say how to sign.
    fn infer_amazon_signing(&mut self) {
        let uri = self.get(URI).to_owned();
        let host = uri.split('/').nth(2).unwrap_or_default();
        let labels: Vec<_> = host.split('.').collect();
        let [service @ ("s3tables" | "glue"), region, ..] = labels[..] else {
            return;
        };
        if host != amazon_host(service, region) {
            return;
        }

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
        let detail =
            "a key, token or header contains a line break or a character that HTTP does not allow";
        Err(Problem::bad_input(detail).with_remedy(
            "Copy the value again, in full and on one line. Write a header as Name: value.",
        ))
    }
}
