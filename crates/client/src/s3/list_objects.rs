//! The requests and replies of ListObjectsV2.

use icesonde_core::{Cause, ListedFile, Problem, Result};
use rusty_s3::actions::ListObjectsV2;

use crate::time::parse_iso_time;

/// Which page of a listing is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ListRequest<'a> {
    pub depth: ListDepth,
    /// The most names that the page may have, or `None` for the store's own limit.
    pub limit: Option<u16>,
    /// The token that the page before gave, or `None` for the first page.
    pub token: Option<&'a str>,
}

/// How far below a folder a listing goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListDepth {
    /// It has only what is directly in the folder.
    Direct,
    /// It has the files of every folder below, too.
    All,
}

/// One page of a ListObjectsV2 reply, or several together. Names are below the listed folder.
#[derive(Debug, Default)]
pub struct ListPage {
    /// The objects, without the markers that stand for folders.
    pub files: Vec<ListedFile>,
    /// The names of the folders, without a slash at their end. Only a direct listing has any.
    pub folders: Vec<String>,
    /// The token that asks for the next page, or `None` after the last.
    pub next_token: Option<String>,
}

impl ListPage {
    /// Reads a ListObjectsV2 reply. `prefix` is the `bucket/key` that was listed, of which all up
    /// to the last `/` is the folder.
    pub fn parse(body: &[u8], prefix: &str) -> Result<Self> {
        let text = String::from_utf8_lossy(body);
        let reply = ListObjectsV2::parse_response(&text)
            .map_err(|error| unreadable_listing(&text).caused_by(error))?;

        let depth = prefix.matches('/').count();
        let below_folder = |key: &str| key.splitn(depth, '/').last().unwrap_or_default().to_owned();
        let files = reply
            .contents
            .iter()
            .filter(|object| !object.key.ends_with('/'))
            .map(|object| ListedFile {
                name: below_folder(&object.key),
                size: object.size,
                modified_ms: object.last_modified.as_deref().and_then(parse_iso_time),
            });
        let folders = reply
            .common_prefixes
            .iter()
            .map(|folder| {
                below_folder(&folder.prefix)
                    .trim_end_matches('/')
                    .to_owned()
            })
            .filter(|name| !name.is_empty());

        Ok(Self {
            files: files.collect(),
            folders: folders.collect(),
            next_token: reply.next_continuation_token,
        })
    }
}

fn unreadable_listing(text: &str) -> Problem {
    if text.contains("<IsTruncated>true<") {
        let detail = "the store cuts its listing short, and gives no token for the rest";
        Problem::new(Cause::NotListable, detail).with_remedy(
            "It may lack ListObjectsV2. Give the path of the table's pointer or metadata file.",
        )
    } else {
        Problem::new(Cause::WrongService, "the reply is not an S3 listing")
    }
}
