//! The settings for server-side encryption.

use icesonde_core::{Problem, Result};

use super::names::{SSE_KEY, SSE_TYPE};
use super::values::ConnectionSettings;

const ENCRYPTION_HEADER: &str = "x-amz-server-side-encryption";

impl ConnectionSettings {
    /// Gives the kind of encryption Iceberg's name for it, and drops any key that is not a KMS
    /// key's id.
    pub(super) fn normalize_encryption(&mut self) {
        let typed = self.get(SSE_TYPE).to_ascii_lowercase();
        let kind = match typed.trim_start_matches("sse-") {
            "none" => "",
            "aes256" => "s3",
            "aws:kms" => "kms",
            "aws:kms:dsse" => "dsse-kms",
            "c" | "customer" => "custom",
            other => other,
        };
        if !kind.ends_with("kms") {
            self.set(SSE_KEY, "");
        }
        self.set(SSE_TYPE, kind);
    }

    /// Gives the headers that ask the store to encrypt a new object as these settings say. It
    /// refuses a kind that the page cannot write.
    pub(crate) fn encryption_headers(&self) -> Result<Vec<(String, String)>> {
        let algorithm = match self.get(SSE_TYPE) {
            "" => return Ok(Vec::new()),
            "s3" => "AES256",
            "kms" => "aws:kms",
            "dsse-kms" => "aws:kms:dsse",
            other => {
                let detail = format!(
                    "{SSE_TYPE} is {other}, but Icesonde writes only with s3, kms or dsse-kms"
                );
                return Err(Problem::refused(
                    detail,
                    "Make this change with an engine such as Spark or Trino.",
                ));
            }
        };

        let mut headers = vec![(ENCRYPTION_HEADER.to_owned(), algorithm.to_owned())];
        if let Some(key_id) = self.value(SSE_KEY) {
            let name = format!("{ENCRYPTION_HEADER}-aws-kms-key-id");
            headers.push((name, key_id.to_owned()));
        }
        Ok(headers)
    }
}
