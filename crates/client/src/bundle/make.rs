//! Signs the URLs of a new bundle.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result};

use super::format::{BundleTerms, MAX_BYTES, ShareBundle, too_large};
use crate::connection::Connection;
use crate::s3::Validity;

/// S3's limit for a presigned URL.
pub(crate) const MAX_SECONDS: u64 = 7 * 24 * 3600;

pub(crate) const BACKDATE_SECONDS: u64 = 300;

/// Signing stops for the page to draw after this many.
pub(crate) const SIGNED_AT_ONCE: usize = 200;

impl ShareBundle {
    /// `files` pairs each recorded path with where `connection` reads it. Those on another store are left out, and
    /// counted.
    pub async fn make(
        connection: &Connection,
        metadata: &str,
        files: &[(String, String)],
        mut terms: BundleTerms,
        seconds: u64,
    ) -> Result<(Self, usize)> {
        connection
            .learn_key_spelling(files.iter().map(|(_, location)| &**location))
            .await;
        let from_ms = (connection.now_ms() / 1000 - BACKDATE_SECONDS as i64) * 1000;
        let validity = Validity {
            from_ms,
            seconds: (seconds + BACKDATE_SECONDS).min(MAX_SECONDS),
        };
        let first = connection
            .presign(metadata, validity)
            .await?
            .ok_or_else(|| {
                Problem::new(
                    Cause::Unsupported,
                    "the metadata file is not on an S3 store",
                )
                .in_file(metadata)
                .remedy("Share its link instead.")
            })?;
        terms.is_temporary = first.is_temporary;
        terms.expires_ms = (from_ms + validity.seconds as i64 * 1000)
            .min(first.keys_expire_ms.unwrap_or(i64::MAX));
        let (mut urls, mut bytes, mut left_out) =
            (BTreeMap::from([(metadata.to_owned(), first.url)]), 0, 0);
        for some in files.chunks(SIGNED_AT_ONCE) {
            for (recorded, location) in some {
                let Some(signed) = connection.presign(location, validity).await? else {
                    left_out += 1;
                    continue;
                };
                bytes += (recorded.len() + signed.url.len() + 16) as u64;
                urls.insert(recorded.clone(), signed.url);
            }
            if bytes > MAX_BYTES - (1 << 20) {
                return Err(too_large());
            }
            connection.tab().pause(0).await;
        }
        Ok((
            Self {
                terms,
                metadata: metadata.to_owned(),
                urls,
            },
            left_out,
        ))
    }
}
