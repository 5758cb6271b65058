//! Carries out the writer's requests to a REST catalog.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result};
use serde_json::value::RawValue;

use super::auth::RestCall;
use super::client::{RestClient, RestCollection};
use super::load_table::LoadTableResponse;
use crate::connection::Connection;
use crate::http::{FetchMode, HttpMethod, HttpRequest};
use crate::json::parse_json;
use crate::urls::is_only_dots;
use crate::write_request::{Children, RestResource, WriteRequest, WriteResponse, WriteStatus};

impl RestClient {
    /// Carries out a request to the catalog, and passes any other on to `store`.
    pub(crate) async fn perform(
        &self,
        store: &Connection,
        request: WriteRequest,
    ) -> Result<WriteResponse> {
        match request {
            WriteRequest::Children { namespace } => self.children(&namespace).await,
            WriteRequest::Load {
                table,
                with_metadata,
            } => {
                let url = self.entry_url(RestCollection::Tables, &table)?;
                if with_metadata {
                    Ok(without_grant(self.get(url).await?))
                } else {
                    let response = without_grant(self.get(url + "?snapshots=refs").await?);
                    Ok(WriteResponse {
                        body: Vec::new(),
                        ..response
                    })
                }
            }
            WriteRequest::Properties { namespace } => {
                self.get(self.resource_url(&RestResource::Namespace(namespace))?)
                    .await
            }
            WriteRequest::Stage { table, body } => self.stage(store, &table, body).await,
            WriteRequest::Call { resource, body } => self.change(&resource, body).await,
            for_store => store.perform(for_store).await,
        }
    }

    fn resource_url(&self, resource: &RestResource) -> Result<String> {
        let in_namespace = |namespace: &[String], path: &str| {
            if namespace.iter().any(|level| is_only_dots(level)) {
                return Err(Problem::bad_input("a level of the name is only dots"));
            }
            Ok(self.namespace_url(namespace) + path)
        };
        match resource {
            RestResource::Namespaces => Ok(format!("{}/namespaces", self.base)),
            RestResource::Namespace(namespace) => in_namespace(namespace, ""),
            RestResource::Tables(namespace) => in_namespace(namespace, "/tables"),
            RestResource::Register(namespace) => in_namespace(namespace, "/register"),
            RestResource::Table(name) => self.entry_url(RestCollection::Tables, name),
            RestResource::Rename => Ok(format!("{}/tables/rename", self.base)),
        }
    }

    async fn get(&self, url: String) -> Result<WriteResponse> {
        self.auth
            .send(HttpRequest::get(url), None, RestCall::Read)
            .await
    }

    async fn children(&self, namespace: &[String]) -> Result<WriteResponse> {
        let namespaces = self.namespaces(namespace).await?;
        let tables = self.names(RestCollection::Tables, namespace).await?;
        let views = self.names(RestCollection::Views, namespace).await?;
        let children = Children {
            branches: namespaces.into_iter().collect(),
            leaves: tables.into_iter().collect(),
            views: views.into_iter().collect(),
        };
        Ok(WriteResponse {
            children,
            ..WriteResponse::default()
        })
    }

    /// Stages a table, and has `store` write its first files under the access that comes with it.
    async fn stage(
        &self,
        store: &Connection,
        table: &[String],
        body: String,
    ) -> Result<WriteResponse> {
        let table_url = self.entry_url(RestCollection::Tables, table)?;
        let namespace = table.split_last().map_or(table, |(_, namespace)| namespace);
        let url = self.resource_url(&RestResource::Tables(namespace.to_vec()))?;
        let request = HttpRequest::post(&url, "application/json", body);

        let reply = self.send_with_delegation(request, RestCall::Change).await?;
        if reply.response.status == WriteStatus::Done
            && let Some(delegation) = store.delegation()
        {
            delegation.adopt(table_url, &LoadTableResponse::parse(&reply, &url)?);
        }
        Ok(without_grant(reply.response))
    }

    async fn change(&self, resource: &RestResource, body: Option<String>) -> Result<WriteResponse> {
        let url = self.resource_url(resource)?;
        let request = match (body, resource) {
            (Some(body), _) => HttpRequest::post(&url, "application/json", body),
            // Lakekeeper deletes a dropped table's files unless it is told not to.
            (None, RestResource::Table(_)) => delete_request(url + "?purgeRequested=false"),
            (None, _) => delete_request(url),
        };

        match self.auth.send(request, None, RestCall::Change).await {
            // The reply's body may hold vended keys.
            Ok(response) => Ok(response.status.into()),
            Err(problem) if matches!(problem.cause, Cause::BadInput | Cause::Unsupported) => {
                let refused = Problem {
                    cause: Cause::Refused,
                    ..problem
                };
                Err(refused.with_remedy("Make this change with an engine such as Spark or Trino."))
            }
            Err(problem) => Err(problem),
        }
    }
}

fn delete_request(url: String) -> HttpRequest {
    HttpRequest {
        method: HttpMethod::Delete,
        mode: FetchMode::Private,
        ..HttpRequest::get(url)
    }
}

/// Keeps only the metadata and its location of a table's reply, and so none of what the catalog
/// vends.
fn without_grant(response: WriteResponse) -> WriteResponse {
    let raw_members: BTreeMap<String, &RawValue> =
        serde_json::from_slice(&response.body).unwrap_or_default();
    let member = |name: &str| raw_members.get(name).map_or("", |raw| raw.get()).as_bytes();

    let location = parse_json(member("metadata-location")).unwrap_or_default();
    let metadata = member("metadata").to_vec();
    WriteResponse {
        version: location.as_str().map(str::to_owned),
        body: metadata,
        ..response
    }
}
