//! The REST catalog, whose server checks the requirements and writes the metadata.

use std::collections::BTreeMap;

use async_trait::async_trait;
use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::NamespaceLister;
use icesonde_client::write_request::{Children, RestResource, WriteRequest, WriteStatus};
use icesonde_core::{Problem, Result};
use serde_json::{Value as Json, json};

use super::operations::{CatalogOperations, CatalogUpdate};
use super::rest_commit::{actions, founding, requirements};
use crate::base::BaseVersion;
use crate::commit::attempt::{CommitAttempt, CommitEvidence};
use crate::errors::no_such_table;
use crate::metadata_file;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

pub(super) struct RestOperations(pub WriteEnv);

fn split(name: &[String]) -> Result<(Vec<String>, &String)> {
    let parts = name
        .split_last()
        .filter(|(_, namespace)| !namespace.is_empty());
    parts
        .map(|(own, namespace)| (namespace.to_vec(), own))
        .ok_or_else(|| {
            Problem::bad_input("the name has no namespace").remedy("Write it as namespace.table.")
        })
}

fn identifier(name: &[String]) -> Result<Json> {
    split(name).map(|(namespace, own)| json!({ "namespace": namespace, "name": own }))
}

#[async_trait(?Send)]
impl CatalogOperations for RestOperations {
    async fn table_pointer(
        &self,
        table: &[String],
        with_metadata: bool,
    ) -> Result<Option<TablePointer>> {
        split(table)?;
        Ok(self
            .0
            .catalog_io
            .ask(WriteRequest::Load {
                table: table.to_vec(),
                with_metadata,
            })
            .await?
            .map(|response| TablePointer {
                location: response.version.unwrap_or_default(),
                metadata: with_metadata.then(|| response.body.into()),
                date_ms: response.date_ms,
                ..TablePointer::default()
            }))
    }

    async fn namespace_properties(&self, name: &[String]) -> Result<Option<PropertyList>> {
        let Some(response) = self
            .0
            .catalog_io
            .ask(WriteRequest::Properties {
                namespace: name.to_vec(),
            })
            .await?
        else {
            return Ok(None);
        };
        Ok(Some(
            RawObject::parse(&response.body)?
                .get::<BTreeMap<_, _>>("properties")?
                .into_iter()
                .flatten()
                .collect(),
        ))
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        Ok(self
            .0
            .catalog_io
            .ask(WriteRequest::Children {
                namespace: namespace.to_vec(),
            })
            .await?
            .unwrap_or_default()
            .children)
    }

    async fn stage_create(&self, table: &[String], metadata: &RawObject) -> Result<BaseVersion> {
        let (namespace, body) = creation(table, metadata, true)?;
        let staged = self
            .0
            .catalog_io
            .ask(WriteRequest::Stage {
                namespace,
                body: body.to_string(),
            })
            .await;
        let unoffered = |problem: Problem| {
            problem.remedy(
                "The catalog may not stage tables. Create the table first, and then append.",
            )
        };
        let staged = staged
            .map_err(unoffered)?
            .ok_or_else(|| unoffered(no_such_table(table)))?;
        BaseVersion::staged(&self.0, &staged.body)
    }

    async fn commit_table(
        &self,
        table: &[String],
        base: &BaseVersion,
        updates: &[MetadataUpdate],
        _: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        let first = if base.is_staged() {
            founding(base)?
        } else {
            Vec::new()
        };
        let actions = Vec::from_iter(
            first
                .into_iter()
                .chain(updates.iter().flat_map(|update| actions(base, update))),
        );
        let body = RawObject::default()
            .with("identifier", identifier(table)?)
            .with("requirements", requirements(base, updates)?)
            .with("updates", actions);
        let call = WriteRequest::Call {
            resource: RestResource::Table(table.to_vec()),
            body: Some(body.text()),
        };
        Ok(CommitAttempt {
            answer: self.0.catalog_io.send(call).await,
            evidence: CommitEvidence::Effects {
                table: table.to_vec(),
                updates: updates.to_vec(),
                is_new: base.is_staged(),
            },
        })
    }

    async fn update_catalog(
        &self,
        step: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        let (resource, body, evidence) = match step {
            CatalogUpdate::CreateNamespace(name, properties) => {
                let body = json!({ "namespace": name, "properties": BTreeMap::from_iter(properties.clone()) });
                (
                    RestResource::Namespaces,
                    Some(body),
                    CommitEvidence::Namespace(name.clone(), true),
                )
            }
            CatalogUpdate::DropNamespace(name) => (
                RestResource::Namespace(name.clone()),
                None,
                CommitEvidence::Namespace(name.clone(), false),
            ),
            CatalogUpdate::CreateTable { name, metadata } => {
                let (namespace, body) = creation(name, metadata, false)?;
                (
                    RestResource::Tables(namespace),
                    Some(body),
                    CommitEvidence::Tables(vec![(name.clone(), true)]),
                )
            }
            CatalogUpdate::Register {
                name,
                base,
                updates,
            } => {
                let ((namespace, own_name), own) = (
                    split(name)?,
                    metadata_file::write_next(&self.0, base, updates, written).await?,
                );
                let body = json!({ "name": own_name, "metadata-location": own });
                (
                    RestResource::Register(namespace),
                    Some(body),
                    CommitEvidence::File {
                        table: name.clone(),
                        base: None,
                        own,
                    },
                )
            }
            CatalogUpdate::RenameTable { from, to, .. } => {
                let body = json!({ "source": identifier(from)?, "destination": identifier(to)? });
                (
                    RestResource::Rename,
                    Some(body),
                    CommitEvidence::Tables(vec![(from.clone(), false), (to.clone(), true)]),
                )
            }
            CatalogUpdate::DropTable(name, _) => (
                RestResource::Table(name.clone()),
                None,
                CommitEvidence::Tables(vec![(name.clone(), false)]),
            ),
        };
        let answer = self
            .0
            .catalog_io
            .send(WriteRequest::Call {
                resource,
                body: body.map(|body| body.to_string()),
            })
            .await
            .map(|verdict| match verdict {
                WriteStatus::Absent(problem) => {
                    WriteStatus::Absent(problem.remedy("The catalog may not offer this call."))
                }
                other => other,
            });
        Ok(CommitAttempt { answer, evidence })
    }
}

/// The namespace, and the request's body.
fn creation(name: &[String], metadata: &RawObject, is_staged: bool) -> Result<(Vec<String>, Json)> {
    let ((namespace, own), metadata) =
        (split(name)?, crate::raw_object::convert::<Json>(metadata)?);
    let mut body = json!({
        "name": own, "schema": metadata["schemas"][0], "partition-spec": metadata["partition-specs"][0],
        "stage-create": is_staged, "properties": metadata["properties"],
    });
    body["properties"]["format-version"] = metadata["format-version"].to_string().into();
    if metadata["location"] != "" {
        body["location"] = metadata["location"].clone();
    }
    Ok((namespace, body))
}

#[async_trait(?Send)]
impl NamespaceLister for RestOperations {
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        self.children(namespace).await
    }
}
