//! New files that no commit names yet.

use std::cell::RefCell;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::AT_ONCE;
use icesonde_client::write_request::{MultipartStep, WriteRequest, WriteStatus};
use icesonde_core::{Result, file_name, parent};

use crate::write_env::WriteEnv;

/// New files that nothing names until a commit lands, each with the id of its multipart upload.
#[derive(Default)]
pub struct UncommittedFiles(RefCell<Vec<(String, Option<String>)>>);

impl UncommittedFiles {
    pub(crate) fn note(&self, location: &str, upload: Option<&String>) {
        self.0
            .borrow_mut()
            .push((location.to_owned(), upload.cloned()));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

impl WriteEnv {
    /// `location` must have a random part.
    pub(crate) async fn put_new(
        &self,
        location: &str,
        bytes: Vec<u8>,
        written: &UncommittedFiles,
    ) -> Result<()> {
        written.note(location, None);
        let put = WriteRequest::Put {
            location: location.to_owned(),
            bytes,
            condition: None,
            version_header: None,
        };
        match self.catalog_io.send(put).await? {
            WriteStatus::Done => Ok(()),
            WriteStatus::Absent(problem)
            | WriteStatus::Conflict(problem)
            | WriteStatus::Unknown(problem) => Err(problem),
        }
    }

    /// Only once the attempt has certainly failed. What cannot be deleted is left as an orphan.
    pub(crate) async fn discard(&self, written: &UncommittedFiles) {
        let removals =
            stream::iter(written.0.take().into_iter().rev()).map(async |(location, upload)| {
                if let Some(id) = upload {
                    // An upload that has ended is not found, which is no error.
                    self.catalog_io
                        .send(WriteRequest::Upload {
                            location: location.clone(),
                            step: MultipartStep::Abort { id },
                        })
                        .await?;
                }
                self.catalog_io
                    .delete(parent(&location), file_name(&location))
                    .await
            });
        removals
            .buffered(AT_ONCE)
            .try_collect::<()>()
            .await
            .unwrap_or_default();
    }
}
