//! Keeps track of new files, so that they can be deleted if their commit fails.

use std::cell::RefCell;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_client::write_request::{MultipartStep, WriteRequest, WriteStatus};
use icesonde_core::{Result, file_name, parent};

use crate::write_env::WriteEnv;

/// New files that nothing names until a commit succeeds, in the order in which they were begun.
#[derive(Default)]
pub struct UncommittedFiles(RefCell<Vec<UncommittedFile>>);

struct UncommittedFile {
    location: String,
    /// The id of the file's multipart upload, if it has one.
    upload_id: Option<String>,
}

impl UncommittedFiles {
    /// Records a file before any of its bytes are sent.
    pub(crate) fn record(&self, location: &str, upload_id: Option<&String>) {
        self.0.borrow_mut().push(UncommittedFile {
            location: location.to_owned(),
            upload_id: upload_id.cloned(),
        });
    }

    /// Whether no file has been recorded since the last discard.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

impl WriteEnv {
    /// Stores a file in one request, with no condition. So `location` must have a random part.
    pub(crate) async fn put_new(
        &self,
        location: &str,
        bytes: Vec<u8>,
        written: &UncommittedFiles,
    ) -> Result<()> {
        written.record(location, None);
        let request = WriteRequest::Put {
            location: location.to_owned(),
            bytes,
            condition: None,
            version_header: None,
        };
        match self.catalog_io.send(request).await? {
            WriteStatus::Done => Ok(()),
            WriteStatus::Absent(problem)
            | WriteStatus::Conflict(problem)
            | WriteStatus::Unknown(problem) => Err(problem),
        }
    }

    /// Deletes the files, newest first. Call it only once it is certain that no commit names them.
    ///
    /// It stops at the first failure, and what it has not deleted is left as orphans.
    pub(crate) async fn discard(&self, written: &UncommittedFiles) {
        let newest_first = written.0.take().into_iter().rev();
        let deletions = stream::iter(newest_first)
            .map(|file| self.delete_uncommitted(file))
            .buffered(CONCURRENT_REQUESTS);
        let _ = deletions.try_collect::<()>().await;
    }

    async fn delete_uncommitted(&self, file: UncommittedFile) -> Result<()> {
        if let Some(id) = file.upload_id {
            // An upload that has ended is not found, which is no error.
            let abort = WriteRequest::Upload {
                location: file.location.clone(),
                step: MultipartStep::Abort { id },
            };
            self.catalog_io.send(abort).await?;
        }
        self.catalog_io
            .delete(parent(&file.location), file_name(&file.location))
            .await
    }
}
