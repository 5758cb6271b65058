//! The writer's orders to a REST catalog.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result};
use serde_json::value::RawValue;

use super::client::RestClient;
use crate::http::{FetchMode, HttpMethod, HttpRequest};
use crate::json::parse_json;
use crate::write_request::{Children, RestResource, WriteRequest, WriteResponse};

impl RestClient {
    /// `Err` gives back an order that is for the store.
    pub(crate) async fn perform(
        &self,
        request: WriteRequest,
    ) -> std::result::Result<Result<WriteResponse>, WriteRequest> {
        Ok(match request {
            WriteRequest::Children { namespace } => self.children(&namespace).await,
            WriteRequest::Load {
                table,
                with_metadata,
            } => self.version(&table, with_metadata).await,
            WriteRequest::Properties { namespace } => {
                let url = self.url(&RestResource::Namespace(namespace));
                async {
                    self.auth
                        .exchange(HttpRequest::get(url?), None, false)
                        .await
                }
                .await
            }
            WriteRequest::Stage { namespace, body } => self.stage(namespace, body).await,
            WriteRequest::Call { resource, body } => self.change(&resource, body).await,
            other => return Err(other),
        })
    }

    fn url(&self, resource: &RestResource) -> Result<String> {
        let within = |namespace: &[String], end: &str| match namespace
            .iter()
            .any(|one| one.trim_matches('.').is_empty())
        {
            true => Err(Problem::bad_input("a level of the name is only dots")),
            false => Ok(format!(
                "{}/namespaces/{}{end}",
                self.base,
                self.namespace(namespace)
            )),
        };
        match resource {
            RestResource::Namespaces => Ok(format!("{}/namespaces", self.base)),
            RestResource::Namespace(namespace) => within(namespace, ""),
            RestResource::Tables(namespace) => within(namespace, "/tables"),
            RestResource::Register(namespace) => within(namespace, "/register"),
            RestResource::Table(name) => self.entry_url("tables", name),
            RestResource::Rename => Ok(format!("{}/tables/rename", self.base)),
        }
    }

    async fn children(&self, namespace: &[String]) -> Result<WriteResponse> {
        let children = Children {
            branches: self.namespaces(namespace).await?.into_iter().collect(),
            leaves: self.names("tables", namespace).await?.into_iter().collect(),
            views: self.names("views", namespace).await?.into_iter().collect(),
        };
        Ok(WriteResponse {
            children,
            ..WriteResponse::default()
        })
    }

    async fn version(&self, table: &[String], with_metadata: bool) -> Result<WriteResponse> {
        let url =
            self.entry_url("tables", table)? + if with_metadata { "" } else { "?snapshots=refs" };
        Ok(table_response(
            self.auth
                .exchange(HttpRequest::get(&url), None, false)
                .await?,
            with_metadata,
        ))
    }

    async fn stage(&self, namespace: Vec<String>, body: String) -> Result<WriteResponse> {
        let request = HttpRequest::post(
            &self.url(&RestResource::Tables(namespace))?,
            "application/json",
            body,
        );
        Ok(table_response(
            self.auth.exchange(request, None, true).await?,
            true,
        ))
    }

    async fn change(&self, resource: &RestResource, body: Option<String>) -> Result<WriteResponse> {
        let url = self.url(resource)?;
        let request = match body {
            Some(body) => HttpRequest::post(&url, "application/json", body),
            None => {
                // Lakekeeper deletes a dropped table's files unless it is told not to.
                let query = if matches!(resource, RestResource::Table(_)) {
                    "?purgeRequested=false"
                } else {
                    ""
                };
                HttpRequest {
                    method: HttpMethod::Delete,
                    mode: FetchMode::Private,
                    ..HttpRequest::get(url + query)
                }
            }
        };
        let response = self
            .auth
            .exchange(request, None, true)
            .await
            .map_err(|problem| match problem.cause {
                Cause::BadInput | Cause::Unsupported => Problem {
                    cause: Cause::Refused,
                    ..problem
                }
                .remedy("Make this change with an engine."),
                _ => problem,
            })?;
        // The reply's body may hold vended keys.
        Ok(response.verdict.into())
    }
}

/// Leaves out all that the catalog vends.
fn table_response(response: WriteResponse, with_metadata: bool) -> WriteResponse {
    let parts: BTreeMap<String, &RawValue> =
        serde_json::from_slice(&response.body).unwrap_or_default();
    let part = |name: &str| parts.get(name).map_or(&[][..], |raw| raw.get().as_bytes());
    let version = parse_json(part("metadata-location"))
        .ok()
        .and_then(|json| Some(json.as_str()?.to_owned()));
    let body = if with_metadata {
        part("metadata").to_vec()
    } else {
        Vec::new()
    };
    WriteResponse {
        version,
        body,
        ..response
    }
}
