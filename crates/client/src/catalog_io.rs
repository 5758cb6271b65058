//! How the writer reaches a store and its catalog.

use async_trait::async_trait;
use icesonde_core::Result;

use crate::write_request::{WriteRequest, WriteResponse, WriteStatus};

/// Has the page sign and send requests, so that whoever words them holds no key.
#[async_trait(?Send)]
pub trait CatalogIo {
    /// Sends a request. An error means that it was refused or never sent, unless it is safe to
    /// repeat.
    async fn perform(&self, request: WriteRequest) -> Result<WriteResponse>;

    /// Waits for at least `ms` milliseconds, and up to half as long again. A worker hears of a
    /// cancellation only while it waits.
    async fn pause(&self, ms: u32) -> Result<()>;

    /// Gives the time by this computer's clock, in milliseconds since 1970.
    fn now_ms(&self) -> i64;
}

impl dyn CatalogIo + '_ {
    /// Sends a request that must succeed, and gives `None` if what it names is not there.
    pub async fn send_expecting_success(
        &self,
        request: WriteRequest,
    ) -> Result<Option<WriteResponse>> {
        let response = self.perform(request).await?;
        match response.status {
            WriteStatus::Done => Ok(Some(response)),
            WriteStatus::Absent(_) => Ok(None),
            WriteStatus::Conflict(problem) | WriteStatus::Unknown(problem) => Err(problem),
        }
    }

    /// Sends a request whose outcome the caller judges.
    pub async fn send(&self, request: WriteRequest) -> Result<WriteStatus> {
        Ok(self.perform(request).await?.status)
    }

    /// Deletes an object. One that is gone already is no error.
    pub async fn delete(&self, folder: &str, name: &str) -> Result<()> {
        let request = WriteRequest::Delete {
            folder: folder.to_owned(),
            name: name.to_owned(),
        };
        self.send_expecting_success(request).await?;
        Ok(())
    }
}
