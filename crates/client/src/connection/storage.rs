//! A connection as the libraries' `Storage`, for the small reads that the page makes itself.

use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_core::{FilePart, ListedFile, Problem, Result, Storage};
use send_wrapper::SendWrapper;

use super::state::Connection;
use crate::http::WantedBytes;
use crate::store_request::ListDepth;

/// Wraps a connection because the trait asks for `Send`, although the page has one thread.
struct ConnectionStorage<'a>(SendWrapper<&'a Connection>);

impl Connection {
    /// Gives this connection as a [`Storage`], which must stay on the page's thread.
    pub fn storage(&self) -> impl Storage {
        ConnectionStorage(SendWrapper::new(self))
    }
}

impl ConnectionStorage<'_> {
    fn read_part(
        &self,
        location: &str,
        want: WantedBytes,
    ) -> impl Future<Output = Result<FilePart>> + Send {
        SendWrapper::new(async move {
            let reply = self.0.read(location, want).await?;
            Ok(FilePart {
                bytes: reply.body.to_vec().into(),
                file_size: reply.file_size,
            })
        })
    }
}

#[async_trait]
impl Storage for ConnectionStorage<'_> {
    async fn read(&self, location: &str) -> Result<Bytes> {
        Ok(self.read_part(location, WantedBytes::Whole).await?.bytes)
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<FilePart> {
        self.read_part(location, WantedBytes::Range(range)).await
    }

    async fn size(&self, location: &str) -> Result<u64> {
        let size = SendWrapper::new(self.0.size(location));
        size.await?.ok_or_else(|| Problem::size_hidden(location))
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let listing = SendWrapper::new(self.0.list(folder, ListDepth::Direct));
        listing.await
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let listing = SendWrapper::new(self.0.list(folder, ListDepth::All));
        listing.await
    }
}
