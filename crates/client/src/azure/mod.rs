//! Reads and lists Azure Storage through its Blob API, which serves Data Lake accounts too.

mod client;
mod container;
mod list_blobs;

pub(crate) use self::client::{AzureClient, blob_url};
pub(crate) use self::container::AzureContainer;
