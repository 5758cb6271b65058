//! Signs the URLs of a new bundle.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result};

use super::format::{BundleTerms, MAX_BYTES, ShareBundle, too_large};
use crate::connection::Connection;
use crate::s3::Validity;

/// The longest that S3 lets a presigned URL last.
const MAX_SECONDS: u64 = 7 * 24 * 3600;
/// Signatures are dated back, so that a clock that runs a little fast does no harm. A bucket's
/// policy may limit their age.
const BACKDATE_SECONDS: u64 = 60;
/// Signing stops for the page to draw after this many.
const SIGNED_AT_ONCE: usize = 200;
/// This allows for the quotes, the commas and the indent around each path and URL in the file.
const ENTRY_OVERHEAD_BYTES: usize = 16;
/// The URLs may take this much of the file, which leaves room for the rest of it.
const MAX_URL_BYTES: u64 = MAX_BYTES - (1 << 20);

impl ShareBundle {
    /// Signs a bundle that is to last for `seconds`, and sets the expiry and `is_temporary` of its
    /// `terms`.
    ///
    /// `files` pairs each recorded path with where `connection` reads it. Those on another store
    /// are left out, and their number is given with the bundle.
    pub async fn make(
        connection: &Connection,
        metadata: &str,
        files: &[(String, String)],
        mut terms: BundleTerms,
        seconds: u64,
    ) -> Result<SignedBundle> {
        let locations = files.iter().map(|(_, location)| location.as_str());
        connection.learn_key_spelling(locations).await;

        let validity = Validity {
            from_ms: (connection.now_ms() / 1000 - BACKDATE_SECONDS as i64) * 1000,
            seconds: (seconds + BACKDATE_SECONDS).min(MAX_SECONDS),
        };
        let Some(signed_metadata) = connection.presign(metadata, validity).await? else {
            let detail = "the metadata file is not in S3 storage";
            return Err(Problem::new(Cause::Unsupported, detail)
                .in_file(metadata)
                .with_remedy("Share this page's link instead."));
        };
        let urls_expire_ms = validity.from_ms + validity.seconds as i64 * 1000;
        terms.expires_ms = urls_expire_ms.min(signed_metadata.keys_expire_ms.unwrap_or(i64::MAX));
        terms.is_temporary = signed_metadata.is_temporary;

        let mut urls = BTreeMap::from([(metadata.to_owned(), signed_metadata.url)]);
        let mut bytes = 0;
        let mut left_out = 0;
        for batch in files.chunks(SIGNED_AT_ONCE) {
            for (recorded, location) in batch {
                let Some(signed) = connection.presign(location, validity).await? else {
                    left_out += 1;
                    continue;
                };
                bytes += (recorded.len() + signed.url.len() + ENTRY_OVERHEAD_BYTES) as u64;
                urls.insert(recorded.clone(), signed.url);
            }
            if bytes > MAX_URL_BYTES {
                return Err(too_large());
            }
            connection.platform().pause(0).await;
        }

        let bundle = Self {
            terms,
            metadata: metadata.to_owned(),
            urls,
        };
        Ok(SignedBundle { bundle, left_out })
    }
}

/// A share bundle that has just been signed.
pub struct SignedBundle {
    /// The bundle, with a URL for each file that could be signed.
    pub bundle: ShareBundle,
    /// How many files it lacks, because they lie on another store.
    pub left_out: usize,
}
