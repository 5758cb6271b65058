//! The requests and replies of ListObjectsV2.

use icesonde_core::{Cause, ListedFile, Problem, Result};
use rusty_s3::actions::ListObjectsV2;

use crate::time::parse_iso_time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ListRequest<'a> {
    pub depth: ListDepth,
    pub limit: Option<u16>,
    pub token: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListDepth {
    /// What is directly in a folder.
    Direct,
    All,
}

/// One page of a ListObjectsV2 reply, or several together. Names are below the listed folder.
#[derive(Debug, Default)]
pub struct ListPage {
    pub files: Vec<ListedFile>,
    pub folders: Vec<String>,
    pub next_token: Option<String>,
}

impl ListPage {
    /// `prefix` is the `bucket/key` that was listed, of which all up to the last `/` is the folder.
    pub fn parse(body: &[u8], prefix: &str) -> Result<Self> {
        let depth = prefix.matches('/').count();
        let below = |key: &str| key.splitn(depth, '/').last().unwrap_or_default().to_owned();
        let text = String::from_utf8_lossy(body);
        let reply = ListObjectsV2::parse_response(&text).map_err(|_| match text.contains("<IsTruncated>true<") {
            true => {
                Problem::new(Cause::NotListable, "the store cuts its listing short, and gives no token for the rest")
                    .remedy("It may lack ListObjectsV2. Give the path of the table's pointer or metadata file.")
            }
            false => Problem::new(Cause::WrongService, "the reply is not an S3 listing"),
        })?;
        let files = reply
            .contents
            .iter()
            .filter(|object| !object.key.ends_with('/'))
            .map(|object| ListedFile {
                name: below(&object.key),
                size: object.size,
                modified_ms: object.last_modified.as_deref().and_then(parse_iso_time),
            });
        let folders = reply
            .common_prefixes
            .iter()
            .map(|one| below(&one.prefix).trim_end_matches('/').to_owned());
        Ok(Self {
            files: files.collect(),
            folders: folders.filter(|name| !name.is_empty()).collect(),
            next_token: reply.next_continuation_token,
        })
    }
}
