//! Reads the replies of ListObjectsV2.

use icesonde_core::{Cause, ListedFile, Problem, Result};
use rusty_s3::actions::ListObjectsV2;

use crate::store_request::ListPage;
use crate::time::parse_iso_time;

impl ListPage {
    /// Reads a ListObjectsV2 reply. `prefix` is the `bucket/key` that was listed, of which all up
    /// to the last `/` is the folder.
    pub fn parse(body: &[u8], prefix: &str) -> Result<Self> {
        let text = String::from_utf8_lossy(body);
        let reply = ListObjectsV2::parse_response(&in_amazon_namespace(&text))
            .map_err(|error| unreadable_listing(&text).caused_by(error))?;

        let files = reply
            .contents
            .iter()
            .filter(|object| !object.key.ends_with('/'))
            .map(|object| ListedFile {
                name: object.key.clone(),
                size: object.size,
                modified_ms: object.last_modified.as_deref().and_then(parse_iso_time),
            });
        let folders = reply
            .common_prefixes
            .iter()
            .map(|folder| folder.prefix.clone());

        let page = Self {
            files: files.collect(),
            folders: folders.collect(),
            next_token: reply.next_continuation_token,
        };
        Ok(page.below_folder_of(prefix))
    }
}

/// rusty-s3 takes only Amazon's XML namespace. Google has another, and some stores give none.
fn in_amazon_namespace(text: &str) -> String {
    const ROOT: &str = "<ListBucketResult";
    let content = text
        .split_once(ROOT)
        .and_then(|(_, rest)| rest.split_once('>'));
    match content {
        Some((_, content)) => {
            format!(r#"{ROOT} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{content}"#)
        }
        None => text.to_owned(),
    }
}

fn unreadable_listing(text: &str) -> Problem {
    if text.contains("<IsTruncated>true<") {
        let detail = "the object store truncated its listing, and returned no continuation token";
        Problem::new(Cause::NotListable, detail).with_remedy(
            "The object store may not support ListObjectsV2. Give the path of the table's pointer \
             or metadata file.",
        )
    } else {
        Problem::new(Cause::WrongService, "the response is not an S3 listing")
    }
}
