//! Carries out the writer's requests to a store.

use icesonde_core::{Cause, Problem, Result};
use rusty_s3::actions::CreateMultipartUpload;

use super::access_method::AccessMethod;
use super::renewal::SigningAttempts;
use super::state::Connection;
use crate::ecs::MAX_OBJECT_BYTES;
use crate::http::{FetchMode, HttpMethod, HttpRequest, HttpResponse, WantedBytes};
use crate::network_diagnosis::Service;
use crate::response::{failure, is_web_page, server_time};
use crate::settings::{ConnectionSettings, DELETE_ENABLED};
use crate::store_request::{ListDepth, S3Write, StoreRequest};
use crate::write_request::{
    Children, MultipartStep, WriteCondition, WriteRequest, WriteResponse, WriteStatus,
};

/// Whether a write may be sent again after a failure that leaves its outcome unknown.
#[derive(Clone, Copy)]
enum RetryPolicy {
    SendOnce,
    Retry,
}

impl Connection {
    /// Whether the page or the launcher signs, as a signer, a bundle or a web server only reads.
    pub(crate) fn can_sign_writes(&self) -> bool {
        matches!(
            self.access,
            AccessMethod::Keys(..) | AccessMethod::Launcher(_)
        )
    }

    /// Says why the launcher would forward no write, if this connection goes through it.
    pub(crate) fn launcher_write_refusal(&self) -> Option<Problem> {
        match self.access {
            AccessMethod::Launcher(_) => self.platform().launcher()?.write_refusal,
            _ => None,
        }
    }

    /// Carries out a request to the store. It must come through [`crate::CatalogClient::perform`],
    /// which knows whether writing is on.
    pub(crate) async fn perform(&self, request: WriteRequest) -> Result<WriteResponse> {
        match request {
            WriteRequest::Get { location } => self.get_object(&location).await,
            WriteRequest::List { folder } => self.list_children(&folder).await,
            WriteRequest::Put {
                location,
                bytes,
                condition,
                version_header,
            } => {
                self.put_object(&location, bytes, condition, version_header)
                    .await
            }
            WriteRequest::Upload { location, step } => {
                self.upload(&self.writable_location(&location)?, step).await
            }
            WriteRequest::Delete { folder, name } => {
                self.check_delete_enabled(&folder)?;
                let location = format!("{}/{name}", self.writable_location(&folder)?);
                self.delete_object(&location, RetryPolicy::Retry).await
            }
            WriteRequest::DeletePointer { location } => {
                let location = self.writable_location(&location)?;
                self.delete_object(&location, RetryPolicy::SendOnce).await
            }

            _ => Err(Problem::new(Cause::Refused, "this is not a REST catalog")),
        }
    }

    async fn get_object(&self, location: &str) -> Result<WriteResponse> {
        let want = WantedBytes::Range(0..MAX_OBJECT_BYTES);
        match self.read(location, want).await {
            Ok(reply) => Ok(WriteResponse {
                date_ms: server_time(&reply.head, &[]),
                body: reply.body.to_vec(),
                version: reply.head.etag,
                ..WriteResponse::default()
            }),
            Err(problem) if problem.cause == Cause::NotFound => {
                Ok(WriteStatus::Absent(problem).into())
            }
            Err(problem) => Err(problem),
        }
    }

    async fn list_children(&self, folder: &str) -> Result<WriteResponse> {
        let listing = self.list_all_pages(folder, ListDepth::Direct).await?;
        let children = Children {
            branches: listing.folders,
            leaves: listing.files.into_iter().map(|file| file.name).collect(),
            views: Vec::new(),
        };
        Ok(WriteResponse {
            children,
            ..WriteResponse::default()
        })
    }

    async fn put_object(
        &self,
        location: &str,
        bytes: Vec<u8>,
        condition: Option<WriteCondition>,
        version_header: Option<String>,
    ) -> Result<WriteResponse> {
        let retry_policy = if condition.is_some() {
            RetryPolicy::SendOnce
        } else {
            RetryPolicy::Retry
        };

        let mut headers = self.write_settings(location).encryption_headers()?;
        match condition {
            Some(WriteCondition::IsAbsent) => {
                headers.push(("if-none-match".to_owned(), "*".to_owned()));
            }
            Some(WriteCondition::HasEtag(etag)) => headers.push(("if-match".to_owned(), etag)),
            None => {}
        }
        if let Some(name) = version_header {
            headers.push((name, "0".to_owned()));
        }

        let put = S3Write {
            method: HttpMethod::Put,
            query: &[],
            headers: &headers,
        };
        let location = self.writable_location(location)?;
        self.write(&location, put, Some(bytes), retry_policy).await
    }

    fn check_delete_enabled(&self, folder: &str) -> Result<()> {
        let settings = self.write_settings(folder);
        if settings.get(DELETE_ENABLED).eq_ignore_ascii_case("false") {
            let detail = format!("{DELETE_ENABLED} is false, so Icesonde deletes no files here");
            let remedy = "Leave the files to the catalog's own clean-up.";
            return Err(Problem::refused(detail, remedy).in_file(folder));
        }
        Ok(())
    }

    async fn delete_object(
        &self,
        location: &str,
        retry_policy: RetryPolicy,
    ) -> Result<WriteResponse> {
        let delete = S3Write {
            method: HttpMethod::Delete,
            query: &[],
            headers: &[],
        };
        self.write(location, delete, None, retry_policy).await
    }

    async fn upload(&self, location: &str, step: MultipartStep) -> Result<WriteResponse> {
        let send = async |method, query: &[_], body| {
            let write = S3Write {
                method,
                query,
                headers: &[],
            };
            self.write(location, write, body, RetryPolicy::Retry).await
        };
        match step {
            MultipartStep::Begin => self.begin_upload(location).await,
            MultipartStep::Part { id, number, bytes } => {
                let query = [("partNumber", number.to_string()), ("uploadId", id)];
                send(HttpMethod::Put, &query, Some(bytes)).await
            }
            MultipartStep::Complete { id, etags } => {
                let body = completion_xml(&etags).into_bytes();
                send(HttpMethod::Post, &[("uploadId", id)], Some(body)).await
            }
            MultipartStep::Abort { id } => {
                send(HttpMethod::Delete, &[("uploadId", id)], None).await
            }
        }
    }

    async fn begin_upload(&self, location: &str) -> Result<WriteResponse> {
        let headers = self.write_settings(location).encryption_headers()?;
        let begin = S3Write {
            method: HttpMethod::Post,
            query: &[("uploads", String::new())],
            headers: &headers,
        };
        let response = self
            .write(location, begin, None, RetryPolicy::Retry)
            .await?;

        let upload =
            CreateMultipartUpload::parse_response(&String::from_utf8_lossy(&response.body));
        Ok(WriteResponse {
            version: upload.ok().map(|upload| upload.upload_id().to_owned()),
            ..response
        })
    }

    /// Gives the user's settings, overridden by those that a catalog gives for this location.
    fn write_settings(&self, location: &str) -> ConnectionSettings {
        let entered = self.entered_write_settings.clone();
        match self
            .delegation()
            .zip(StoreRequest::for_location(location, None))
        {
            Some((delegation, store_request)) => {
                entered.merged(&delegation.write_settings(store_request))
            }
            None => entered,
        }
    }

    /// Gives where a recorded location is written, and refuses one that the prefix map changes.
    fn writable_location(&self, location: &str) -> Result<String> {
        if self.prefix_map.mapped(location).is_some() {
            let detail = "Icesonde never writes to a path that the prefix map redirects";
            return Err(Problem::new(Cause::Refused, detail).in_file(location));
        }
        Ok(self.key_candidates(location).first)
    }

    /// Signs and sends a write, and signs it again after a refusal where that can help.
    async fn write(
        &self,
        location: &str,
        write: S3Write<'_>,
        body: Option<Vec<u8>>,
        retry_policy: RetryPolicy,
    ) -> Result<WriteResponse> {
        let explain = |problem| self.explain_write(location, write.method, problem);
        let store_request = StoreRequest::for_location(location, None);
        let mut attempts = SigningAttempts::default();
        loop {
            let signed = self
                .sign_write(location, write, attempts.placement())
                .await
                .map_err(explain)?;
            let request = http_request(&signed.request, write, body.clone());
            let reply = match retry_policy {
                RetryPolicy::Retry => self
                    .client
                    .send(&request, Service::S3)
                    .await
                    .map_err(explain)?,
                RetryPolicy::SendOnce => match self.client.send_once(&request).await {
                    Ok(reply) => reply,
                    Err(problem) => {
                        return Ok(WriteStatus::Unknown(problem.in_file(location)).into());
                    }
                },
            };

            if let Some(response) = final_response(&reply, location) {
                if response.status == WriteStatus::Done {
                    self.note_success(store_request, &signed);
                }
                return Ok(response);
            }
            self.recover(store_request, &signed, &reply, &mut attempts)
                .await
                .map_err(explain)?;
        }
    }

    fn explain_write(&self, location: &str, method: HttpMethod, problem: Problem) -> Problem {
        match problem.cause {
            Cause::Denied => Problem::new(
                Cause::Denied,
                format!("the object store refused a {} request", method.name()),
            )
            .in_file(location)
            .with_remedy("Use keys that have s3:PutObject and s3:DeleteObject here."),
            Cause::Cors if method == HttpMethod::Post => problem.in_file(location).with_remedy(
                "Large files use multipart upload. Allow POST as well as PUT and DELETE in the \
                 bucket's CORS rule.",
            ),
            _ => self.explain(location, problem),
        }
    }
}

fn completion_xml(etags: &[String]) -> String {
    let parts: String = (1..)
        .zip(etags)
        .map(|(number, etag)| {
            format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag></Part>")
        })
        .collect();
    format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>")
}

/// Gives a signed request the method, the headers and the body of a write.
fn http_request(signed: &HttpRequest, write: S3Write, body: Option<Vec<u8>>) -> HttpRequest {
    let mut request = HttpRequest {
        method: write.method,
        body,
        mode: FetchMode::Private,
        ..signed.clone()
    };
    for (name, value) in write.headers {
        // A signature in headers comes with the headers that it covers.
        let is_set = signed
            .headers
            .iter()
            .any(|(signed_name, _)| signed_name.eq_ignore_ascii_case(name));
        if !is_set {
            request = request.with_header(name, value);
        }
    }
    request
}

/// Says how a write ended, or gives `None` if the store refused it and a new signature may help.
fn final_response(reply: &HttpResponse, location: &str) -> Option<WriteResponse> {
    let problem = || failure(&reply.head, &reply.body.to_vec()).in_file(location);
    let status = match reply.head.status {
        200..300 if is_web_page(reply) => WriteStatus::Unknown(
            Problem::new(
                Cause::WrongService,
                "the server returned a web page, not an S3 response",
            )
            .in_file(location),
        ),
        200..300 => {
            return Some(WriteResponse {
                body: reply.body.to_vec(),
                version: reply.head.etag.clone(),
                ..WriteResponse::default()
            });
        }
        404 if problem().cause == Cause::NotFound => WriteStatus::Absent(problem()),
        409 | 412 => WriteStatus::Conflict(
            Problem::new(Cause::Conflict, "another writer has changed the file").in_file(location),
        ),
        _ if reply.head.leaves_outcome_unknown() => WriteStatus::Unknown(problem()),
        _ => return None,
    };
    Some(status.into())
}
