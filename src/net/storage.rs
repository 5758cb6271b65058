use std::ops::Range;
use std::rc::Rc;

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_protocol::message::{Fetch, Fetched};
use icesonde_storage::{Listed, Part, Problem, Result, Storage};
use send_wrapper::SendWrapper;

use crate::net::Store;

/// A store as the libraries' `Storage`, for the small reads that the page makes itself.
pub struct PageStorage(SendWrapper<Rc<Store>>);

impl PageStorage {
    pub fn new(store: Rc<Store>) -> Self {
        Self(SendWrapper::new(store))
    }

    fn fetch(&self, location: &str, what: Fetch) -> impl Future<Output = Result<(Fetched, Bytes)>> + Send {
        SendWrapper::new(async move {
            let (fetched, bytes) = self.0.fetch(location, &what).await?;
            Ok((fetched, bytes.to_vec().into()))
        })
    }
}

#[async_trait]
impl Storage for PageStorage {
    async fn read(&self, location: &str) -> Result<Bytes> {
        Ok(self.fetch(location, Fetch::Whole).await?.1)
    }

    async fn read_range(&self, location: &str, range: Range<u64>) -> Result<Part> {
        let (fetched, bytes) = self.fetch(location, Fetch::Range(range)).await?;
        Ok(Part { bytes, file_size: fetched.file_size })
    }

    async fn size(&self, location: &str) -> Result<u64> {
        self.fetch(location, Fetch::Size).await?.0.file_size.ok_or_else(|| Problem::size_hidden(location))
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        Ok(self.fetch(folder, Fetch::List).await?.0.listed)
    }

    async fn list_all(&self, folder: &str) -> Result<Vec<Listed>> {
        Ok(self.fetch(folder, Fetch::ListAll).await?.0.listed)
    }
}
