//! The settings for server-side encryption.

use icesonde_core::{Cause, Problem, Result};

use super::names::{SSE_KEY, SSE_TYPE};
use super::values::ConnectionSettings;

impl ConnectionSettings {
    /// Under Iceberg's names for the kinds.
    pub(super) fn normalize_encryption(&mut self) {
        let kind = match self
            .get(SSE_TYPE)
            .to_ascii_lowercase()
            .trim_start_matches("sse-")
        {
            "none" => String::new(),
            "aes256" => "s3".to_owned(),
            "c" | "customer" => "custom".to_owned(),
            other => other.to_owned(),
        };
        if !kind.ends_with("kms") {
            self.set(SSE_KEY, "");
        }
        self.set(SSE_TYPE, &kind);
    }

    /// Those that ask the store to encrypt a new object as these settings say.
    pub(crate) fn encryption_headers(&self) -> Result<Vec<(String, String)>> {
        const HEADER: &str = "x-amz-server-side-encryption";
        let algorithm = match self.get(SSE_TYPE) {
            "" => return Ok(Vec::new()),
            "s3" => "AES256",
            "kms" => "aws:kms",
            "dsse-kms" => "aws:kms:dsse",
            other => {
                return Err(Problem::new(
                    Cause::Refused,
                    format!(
                        "{SSE_TYPE} is {other}, and the page writes only with s3, kms or dsse-kms"
                    ),
                )
                .remedy("Make this change with an engine."));
            }
        };
        let key = self.has(SSE_KEY).then(|| {
            (
                format!("{HEADER}-aws-kms-key-id"),
                self.get(SSE_KEY).to_owned(),
            )
        });
        Ok([(HEADER.to_owned(), algorithm.to_owned())]
            .into_iter()
            .chain(key)
            .collect())
    }
}
