//! The writer's orders to a store.

use icesonde_core::{Cause, Problem, Result};
use rusty_s3::actions::CreateMultipartUpload;

use super::access_method::AccessMethod;
use super::state::Connection;
use crate::address::AddressScheme;
use crate::ecs::MAX_OBJECT_BYTES;
use crate::http::{FetchMode, HttpMethod, HttpRequest, WantedBytes};
use crate::network_diagnosis::Service;
use crate::response::{failure, is_web_page, server_time};
use crate::s3::{ListDepth, S3Write};
use crate::settings::{ConnectionSettings, DELETE_ENABLED};
use crate::write_request::{
    Children, MultipartStep, WriteCondition, WriteRequest, WriteResponse, WriteStatus,
};

#[derive(Clone, Copy, PartialEq)]
enum RetryPolicy {
    SendOnce,
    Retry,
}

impl Connection {
    pub(crate) fn has_keys(&self) -> bool {
        matches!(self.access, AccessMethod::Keys(..))
    }

    /// Only [`crate::Catalog::perform`] calls this, as it knows whether writing is on.
    pub(crate) async fn perform(&self, request: WriteRequest) -> Result<WriteResponse> {
        let delete = S3Write {
            method: HttpMethod::Delete,
            query: &[],
            headers: &[],
        };
        match request {
            WriteRequest::Get { location } => match self
                .read(&location, WantedBytes::Range(0..MAX_OBJECT_BYTES))
                .await
            {
                Ok(reply) => {
                    let (date_ms, body) = (server_time(&reply.head, &[]), reply.body.to_vec());
                    Ok(WriteResponse {
                        version: reply.head.etag,
                        date_ms,
                        body,
                        ..WriteResponse::default()
                    })
                }
                Err(problem) if problem.cause == Cause::NotFound => {
                    Ok(WriteStatus::Absent(problem).into())
                }
                Err(problem) => Err(problem),
            },
            WriteRequest::List { folder } => {
                let page = self.list_all_pages(&folder, ListDepth::Direct).await?;
                let leaves = page.files.into_iter().map(|file| file.name).collect();
                Ok(WriteResponse {
                    children: Children {
                        branches: page.folders,
                        leaves,
                        views: Vec::new(),
                    },
                    ..WriteResponse::default()
                })
            }
            WriteRequest::Put {
                location,
                bytes,
                condition,
                version_header,
            } => {
                let retry_policy = if condition.is_some() {
                    RetryPolicy::SendOnce
                } else {
                    RetryPolicy::Retry
                };
                let condition = condition.map(|condition| match condition {
                    WriteCondition::IsAbsent => ("if-none-match".to_owned(), "*".to_owned()),
                    WriteCondition::HasEtag(etag) => ("if-match".to_owned(), etag),
                });
                let mut headers = self.write_settings(&location).encryption_headers()?;
                headers.extend(
                    condition
                        .into_iter()
                        .chain(version_header.map(|name| (name, "0".into()))),
                );
                let put = S3Write {
                    method: HttpMethod::Put,
                    query: &[],
                    headers: &headers,
                };
                self.write(&self.key(&location)?, put, Some(bytes), retry_policy)
                    .await
            }
            WriteRequest::Upload { location, step } => {
                self.upload(&self.key(&location)?, step).await
            }
            WriteRequest::Delete { folder, .. }
                if self
                    .write_settings(&folder)
                    .get(DELETE_ENABLED)
                    .eq_ignore_ascii_case("false") =>
            {
                Err(Problem::new(
                    Cause::Refused,
                    format!("{DELETE_ENABLED} is false, so no file is deleted here"),
                )
                .in_file(&folder)
                .remedy("Leave the files to the catalog's own clean-up."))
            }
            WriteRequest::Delete { folder, name } => {
                self.write(
                    &format!("{}/{name}", self.key(&folder)?),
                    delete,
                    None,
                    RetryPolicy::Retry,
                )
                .await
            }
            WriteRequest::DeletePointer { location } => {
                self.write(&self.key(&location)?, delete, None, RetryPolicy::SendOnce)
                    .await
            }
            WriteRequest::Pause { ms } => {
                self.client.platform.pause(ms).await;
                Ok(WriteResponse::default())
            }
            _ => Err(Problem::new(Cause::Refused, "this is no REST catalog")),
        }
    }

    async fn upload(&self, location: &str, step: MultipartStep) -> Result<WriteResponse> {
        let send = async |method, query: &[_], body| {
            self.write(
                location,
                S3Write {
                    method,
                    query,
                    headers: &[],
                },
                body,
                RetryPolicy::Retry,
            )
            .await
        };
        match step {
            MultipartStep::Begin => {
                let headers = &self.write_settings(location).encryption_headers()?;
                let begin = S3Write {
                    method: HttpMethod::Post,
                    query: &[("uploads", String::new())],
                    headers,
                };
                let response = self
                    .write(location, begin, None, RetryPolicy::Retry)
                    .await?;
                let begun =
                    CreateMultipartUpload::parse_response(&String::from_utf8_lossy(&response.body));
                Ok(WriteResponse {
                    version: begun.ok().map(|begun| begun.upload_id().to_owned()),
                    ..response
                })
            }
            MultipartStep::Part { id, number, bytes } => {
                send(
                    HttpMethod::Put,
                    &[("partNumber", number.to_string()), ("uploadId", id)],
                    Some(bytes),
                )
                .await
            }
            MultipartStep::Complete { id, etags } => {
                let parts = etags.iter().zip(1..).map(|(etag, number)| {
                    format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag></Part>")
                });
                let list = format!(
                    "<CompleteMultipartUpload>{}</CompleteMultipartUpload>",
                    String::from_iter(parts)
                );
                send(HttpMethod::Post, &[("uploadId", id)], Some(list.into())).await
            }
            MultipartStep::Abort { id } => {
                send(HttpMethod::Delete, &[("uploadId", id)], None).await
            }
        }
    }

    /// The user's settings, under those that a catalog gives for this place.
    fn write_settings(&self, location: &str) -> ConnectionSettings {
        let AccessMethod::Keys(keys, delegation) = &self.access else {
            return ConnectionSettings::default();
        };
        let path = AddressScheme::split(location).map_or(location, |(_, path)| path);
        keys.borrow().settings.clone().merged(
            &delegation
                .as_ref()
                .map(|one| one.write_settings(path))
                .unwrap_or_default(),
        )
    }

    fn key(&self, location: &str) -> Result<String> {
        match self.prefix_map.mapped(location) {
            Some(_) => Err(Problem::new(
                Cause::Refused,
                "a path that the prefix map changes is never written",
            )
            .in_file(location)),
            None => Ok(self.key_candidates(location).0),
        }
    }

    async fn write(
        &self,
        location: &str,
        write: S3Write<'_>,
        body: Option<Vec<u8>>,
        retry_policy: RetryPolicy,
    ) -> Result<WriteResponse> {
        let explain = |problem: Problem| {
            match problem.cause {
            Cause::Denied => Problem::new(Cause::Denied, format!("the store refused a {}", write.method.name()))
                .in_file(location)
                .remedy("Use keys that have s3:PutObject and s3:DeleteObject here."),
            Cause::Cors if write.method == HttpMethod::Post => problem
                .in_file(location)
                .remedy("Large files go up in parts. Allow POST as well as PUT and DELETE in the bucket's CORS rule."),
            _ => self.explain(location, problem),
        }
        };
        let mut renewals = 0;
        loop {
            let signed = self.sign_write(location, write).await.map_err(explain)?;
            let request = HttpRequest {
                method: write.method,
                body: body.clone(),
                mode: FetchMode::Private,
                ..signed.request.clone()
            };
            // A remote signer sends back the headers that it has signed.
            let is_unsent = |(name, _): &&(String, String)| {
                !signed
                    .request
                    .headers
                    .iter()
                    .any(|(own, _)| own.eq_ignore_ascii_case(name))
            };
            let request = write
                .headers
                .iter()
                .filter(is_unsent)
                .fold(request, |request, (name, value)| request.with(name, value));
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
            let problem = || failure(&reply.head, &reply.body.to_vec()).in_file(location);
            let verdict = match reply.head.status {
                200..300 if is_web_page(&reply) => WriteStatus::Unknown(
                    Problem::new(Cause::WrongService, "a web page answered").in_file(location),
                ),
                200..300 => {
                    return Ok(WriteResponse {
                        body: reply.body.to_vec(),
                        version: reply.head.etag,
                        ..WriteResponse::default()
                    });
                }
                404 if problem().cause == Cause::NotFound => WriteStatus::Absent(problem()),
                409 | 412 => WriteStatus::Conflict(
                    Problem::new(Cause::Conflict, "it has changed").in_file(location),
                ),
                _ if reply.head.leaves_outcome_unknown() => WriteStatus::Unknown(problem()),
                _ => {
                    self.recover(location, None, &signed, &reply, &mut renewals)
                        .await
                        .map_err(explain)?;
                    continue;
                }
            };
            return Ok(verdict.into());
        }
    }
}
