//! One new file on its way to the store: in one request, or if it is large in parts of one size.

use icesonde_client::write_request::{MultipartStep as Step, WriteRequest};
use icesonde_core::{Cause, Problem, Result};

use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

pub(super) struct FileUpload<'a> {
    env: &'a WriteEnv,
    written: &'a UncommittedFiles,
    pub location: String,
    id: Option<String>,
    etags: Vec<String>,
    sent: u64,
}

impl<'a> FileUpload<'a> {
    pub(crate) fn new(env: &'a WriteEnv, written: &'a UncommittedFiles, location: String) -> Self {
        Self {
            env,
            written,
            location,
            id: None,
            etags: Vec::new(),
            sent: 0,
        }
    }

    fn order(&self, step: Step) -> WriteRequest {
        WriteRequest::Upload {
            location: self.location.clone(),
            step,
        }
    }

    /// Gives the upload's id, or the part's ETag.
    async fn take(&self, step: Step) -> Result<String> {
        let lost = || {
            Problem::new(Cause::NotFound, "the store has lost its multipart upload")
                .remedy("Make the change again.")
        };
        let hidden = || {
            Problem::new(
                Cause::HiddenHeader,
                "the store does not reveal ETag, without which no upload in parts can end",
            )
        };
        let response = self
            .env
            .catalog_io
            .ask(self.order(step))
            .await?
            .ok_or_else(lost);
        response
            .and_then(|response| response.version.ok_or_else(hidden))
            .map_err(|problem| problem.in_file(&self.location))
    }

    async fn send_part(&mut self, bytes: Vec<u8>) -> Result<()> {
        let id = match self.id.clone() {
            Some(id) => id,
            None => self
                .take(Step::Begin)
                .await
                .inspect(|id| self.written.note(&self.location, Some(id)))?,
        };
        (self.id, self.sent) = (Some(id.clone()), self.sent + bytes.len() as u64);
        let etag = self
            .take(Step::Part {
                id,
                number: self.etags.len() as u16 + 1,
                bytes,
            })
            .await?;
        self.etags.push(etag);
        Ok(())
    }

    /// Takes the whole parts out of `buffer`.
    pub(crate) async fn send(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        let size = self.env.bounds.part_bytes;
        let whole = buffer.len() / size * size;
        for part in buffer[..whole].chunks(size) {
            self.send_part(part.to_vec()).await?;
        }
        if whole > 0 {
            *buffer = buffer[whole..].to_vec();
        }
        Ok(())
    }

    /// Gives the file's size.
    pub(crate) async fn finish(mut self, mut rest: Vec<u8>) -> Result<u64> {
        self.send(&mut rest).await?;
        let size = self.sent + rest.len() as u64;
        let Some(id) = self.id.clone() else {
            return self
                .env
                .put_new(&self.location, rest, self.written)
                .await
                .map(|()| size);
        };
        if !rest.is_empty() {
            self.send_part(rest).await?;
        }
        // S3 may fail this with the status 200, and a repeat of it finds the upload gone. So the file itself is asked.
        self.env
            .catalog_io
            .send(self.order(Step::Complete {
                id,
                etags: self.etags.clone(),
            }))
            .await?;
        match self.env.storage.size(&self.location).await {
            Ok(stored) if stored == size => Ok(size),
            Err(problem) if problem.cause != Cause::NotFound => Err(problem),
            _ => Err(
                Problem::new(Cause::Unavailable, "the store did not join its parts")
                    .in_file(&self.location),
            ),
        }
    }
}
