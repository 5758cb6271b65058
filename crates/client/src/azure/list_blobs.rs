//! Reads the replies of List Blobs.

use icesonde_core::{Cause, ListedFile, Problem, Result};
use instant_xml::FromXml;
use percent_encoding::percent_decode_str;

use crate::store_request::ListPage;
use crate::time::parse_http_date;

#[derive(FromXml)]
#[xml(rename = "EnumerationResults")]
struct BlobListing {
    blobs: ListedBlobs,
    #[xml(rename = "NextMarker")]
    next_marker: Option<String>,
}

#[derive(FromXml)]
#[xml(rename = "Blobs")]
struct ListedBlobs {
    blobs: Vec<ListedBlob>,
    prefixes: Vec<BlobPrefix>,
}

#[derive(FromXml)]
#[xml(rename = "Blob")]
struct ListedBlob {
    name: BlobName,
    properties: BlobProperties,
    metadata: Option<BlobUserMetadata>,
}

#[derive(FromXml)]
struct BlobPrefix {
    name: BlobName,
}

#[derive(FromXml)]
#[xml(rename = "Name")]
struct BlobName {
    /// It is `true` for a name that XML cannot hold, which is then percent-encoded.
    #[xml(attribute, rename = "Encoded")]
    encoded: Option<String>,
    #[xml(direct)]
    text: String,
}

#[derive(FromXml)]
#[xml(rename = "Properties")]
struct BlobProperties {
    #[xml(rename = "Last-Modified")]
    last_modified: Option<String>,
    #[xml(rename = "Content-Length")]
    content_length: Option<u64>,
    #[xml(rename = "ResourceType")]
    resource_type: Option<String>,
}

#[derive(FromXml)]
#[xml(rename = "Metadata")]
struct BlobUserMetadata {
    hdi_isfolder: Option<String>,
}

impl BlobName {
    fn decoded(&self) -> String {
        if self.encoded.as_deref() == Some("true") {
            percent_decode_str(&self.text)
                .decode_utf8_lossy()
                .into_owned()
        } else {
            self.text.clone()
        }
    }
}

impl ListedBlob {
    /// A Data Lake account, and Hadoop's `wasb` driver, keep each folder as an empty blob.
    fn is_folder(&self) -> bool {
        let mark = self
            .metadata
            .as_ref()
            .and_then(|metadata| metadata.hdi_isfolder.as_deref());
        mark == Some("true")
            || self.properties.resource_type.as_deref() == Some("directory")
            || self.name.text.ends_with('/')
    }
}

impl ListPage {
    /// Reads a List Blobs reply. `prefix` is the `container@host/name` that was listed, of which
    /// all up to the last `/` is the folder.
    pub(crate) fn parse_blobs(body: &[u8], prefix: &str) -> Result<Self> {
        let text = String::from_utf8_lossy(body);
        let reply: BlobListing = instant_xml::from_str(&text).map_err(|error| {
            Problem::new(Cause::WrongService, "the response is not a blob listing")
                .with_remedy("Check the Blob endpoint.")
                .caused_by(error)
        })?;

        let blobs = reply.blobs.blobs.iter().filter(|blob| !blob.is_folder());
        let files = blobs.map(|blob| ListedFile {
            name: blob.name.decoded(),
            size: blob.properties.content_length,
            modified_ms: blob
                .properties
                .last_modified
                .as_deref()
                .and_then(parse_http_date),
        });
        let folders = reply
            .blobs
            .prefixes
            .iter()
            .map(|folder| folder.name.decoded());
        let page = Self {
            files: files.collect(),
            folders: folders.collect(),
            next_token: reply.next_marker.filter(|marker| !marker.is_empty()),
        };
        Ok(page.below_folder_of(prefix))
    }
}
