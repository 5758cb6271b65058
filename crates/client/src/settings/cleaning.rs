//! Checks settings, and puts them in one form.

use icesonde_core::{Problem, Result};
use url::Position;

use super::names::{
    ACCESS_KEY_ID, ENDPOINT, OAUTH_URI, PATH_STYLE, REGION, REST_KEYS, SESSION_TOKEN, SIGNER,
    SIGNING_NAME, SIGNING_REGION, SSE_KEY, TOKEN, URI, WAREHOUSE,
};
use super::values::ConnectionSettings;
use crate::address::check_no_keys;
use crate::endpoint::parse_endpoint;
use crate::hive::hive_metastore_unsupported;
use crate::http::is_valid_header;
use crate::s3::S3Client;

impl ConnectionSettings {
    /// Checked, and in the one form that goes into links. No address keeps its query, which might be a secret.
    pub fn cleaned(&self) -> Result<Self> {
        let mut clean = Self::default();
        self.iter()
            .for_each(|(name, _)| clean.set(name, self.get(name)));
        if !clean.has(URI) {
            clean = clean.for_store();
        }
        if clean.get(URI).starts_with("thrift:") {
            return Err(hive_metastore_unsupported());
        }
        for (name, what) in [
            (ENDPOINT, "endpoint"),
            (URI, "catalog's URI"),
            (OAUTH_URI, "token server"),
            (SIGNER, "signer"),
        ] {
            if clean.has(name) {
                let url = parse_endpoint(clean.get(name), what)?;
                let text = &url[..Position::AfterPath];
                let text = match name {
                    URI => text
                        .trim_end_matches('/')
                        .trim_end_matches("/v1/config")
                        .trim_end_matches("/v1"),
                    ENDPOINT => text.trim_end_matches('/'),
                    _ => text,
                };
                clean.set(name, text);
            }
        }
        check_no_keys(clean.get(WAREHOUSE))?;
        clean.infer_amazon_signing();
        clean.normalize_encryption();
        let style = clean.get(PATH_STYLE).to_ascii_lowercase();
        let token = clean.get(TOKEN).trim_start_matches("Bearer ").to_owned();
        let clean = clean.with(PATH_STYLE, &style).with(TOKEN, &token);
        clean.check_headers()?;
        clean.prefix_map()?;
        S3Client::new(&clean, "")?;
        Ok(clean)
    }

    /// S3 Tables and Glue take nothing but SigV4, and their host names say how to sign.
    fn infer_amazon_signing(&mut self) {
        let host = self
            .get(URI)
            .split('/')
            .nth(2)
            .unwrap_or_default()
            .to_owned();
        if let [service @ ("s3tables" | "glue"), region, "amazonaws", "com"] =
            host.split('.').collect::<Vec<_>>()[..]
        {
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
    }

    fn check_headers(&self) -> Result<()> {
        let sent = [
            TOKEN,
            ACCESS_KEY_ID,
            SESSION_TOKEN,
            REST_KEYS[0],
            REST_KEYS[2],
            SIGNING_NAME,
            SIGNING_REGION,
            SSE_KEY,
        ];
        match self
            .headers()
            .chain(sent.map(|name| ("header", self.get(name))))
            .all(|(name, value)| is_valid_header(name, value))
        {
            true => Ok(()),
            false => Err(Problem::bad_input(
                "a key, token or header holds a line break or a character that HTTP does not allow",
            )
            .remedy("Copy it again, whole and on one line. A header is written as Name: value.")),
        }
    }
}
