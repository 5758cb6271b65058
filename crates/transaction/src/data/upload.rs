//! Uploads one new file: in one request, or if it is large in parts of one size.

use icesonde_client::write_request::{MultipartStep, WriteRequest};
use icesonde_core::{Cause, Problem, Result};

use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// A file on its way to the store.
pub(super) struct FileUpload<'a> {
    env: &'a WriteEnv,
    written: &'a UncommittedFiles,
    pub location: String,
    /// The id of the multipart upload, once the file has filled a part.
    upload_id: Option<String>,
    etags: Vec<String>,
    sent_bytes: u64,
}

impl<'a> FileUpload<'a> {
    /// Prepares an upload to `location`, which must have a random part. It sends nothing.
    pub(super) fn new(env: &'a WriteEnv, written: &'a UncommittedFiles, location: String) -> Self {
        Self {
            env,
            written,
            location,
            upload_id: None,
            etags: Vec::new(),
            sent_bytes: 0,
        }
    }

    /// Uploads the whole parts that `buffer` holds, and leaves the rest in it.
    pub(super) async fn send_whole_parts(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        let part_bytes = self.env.memory_limits.upload_part_bytes;
        let whole_bytes = buffer.len() / part_bytes * part_bytes;
        for part in buffer[..whole_bytes].chunks(part_bytes) {
            self.send_part(part.to_vec()).await?;
        }
        if whole_bytes > 0 {
            *buffer = buffer[whole_bytes..].to_vec();
        }
        Ok(())
    }

    /// Uploads the file's last bytes, and gives its size.
    pub(super) async fn finish(mut self, mut rest: Vec<u8>) -> Result<u64> {
        self.send_whole_parts(&mut rest).await?;
        let size = self.sent_bytes + rest.len() as u64;
        let Some(id) = self.upload_id.clone() else {
            self.env.put_new(&self.location, rest, self.written).await?;
            return Ok(size);
        };
        if !rest.is_empty() {
            self.send_part(rest).await?;
        }

        // S3 may fail this with the status 200, and a repeat of it finds the upload gone. So the
        // size of the file itself is asked for.
        let complete = self.request(MultipartStep::Complete {
            id,
            etags: self.etags.clone(),
        });
        self.env.catalog_io.send(complete).await?;
        match self.env.storage.size(&self.location).await {
            Ok(stored_size) if stored_size == size => Ok(size),
            Err(problem) if problem.cause != Cause::NotFound => Err(problem),
            _ => {
                let problem = Problem::new(
                    Cause::Unavailable,
                    "the object store did not assemble the parts of the multipart upload",
                );
                Err(problem.in_file(&self.location))
            }
        }
    }

    async fn send_part(&mut self, bytes: Vec<u8>) -> Result<()> {
        let id = match self.upload_id.clone() {
            Some(id) => id,
            None => {
                let id = self.send_step(MultipartStep::Begin).await?;
                self.written.record(&self.location, Some(&id));
                self.upload_id = Some(id.clone());
                id
            }
        };

        self.sent_bytes += bytes.len() as u64;
        let number = self.etags.len() as u16 + 1;
        let part = MultipartStep::Part { id, number, bytes };
        let etag = self.send_step(part).await?;
        self.etags.push(etag);
        Ok(())
    }

    /// Sends a step, and gives the upload's id or the part's ETag.
    async fn send_step(&self, step: MultipartStep) -> Result<String> {
        let Some(response) = self
            .env
            .catalog_io
            .send_expecting_success(self.request(step))
            .await?
        else {
            let detail = "the object store has lost the file's multipart upload";
            return Err(Problem::new(Cause::NotFound, detail)
                .with_remedy("Make the change again.")
                .in_file(&self.location));
        };
        response.version.ok_or_else(|| {
            let detail = "the object store does not expose the ETag header, which is needed to \
                          complete a multipart upload";
            Problem::new(Cause::HiddenHeader, detail).in_file(&self.location)
        })
    }

    fn request(&self, step: MultipartStep) -> WriteRequest {
        WriteRequest::Upload {
            location: self.location.clone(),
            step,
        }
    }
}
