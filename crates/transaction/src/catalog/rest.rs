//! Commits to a REST catalog, whose server checks the requirements and writes the metadata.

use std::collections::BTreeMap;

use async_trait::async_trait;
use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::NamespaceLister;
use icesonde_client::write_request::{Children, RestResource, WriteRequest, WriteStatus};
use icesonde_core::{Problem, Result};
use serde_json::{Value as Json, json};

use super::operations::{CatalogOperations, CatalogUpdate, PointerDetail};
use super::rest_commit;
use crate::base::BaseVersion;
use crate::commit::attempt::{CommitAttempt, CommitEvidence};
use crate::errors::no_such_table;
use crate::metadata_file;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::{RawObject, convert_json};
use crate::table_pointer::TablePointer;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// The REST catalog that the environment's `catalog_io` is connected to.
pub(super) struct RestOperations {
    pub env: WriteEnv,
}

/// A table's name, as the REST protocol divides it.
struct RestTableName<'a> {
    namespace: &'a [String],
    name: &'a str,
}

impl<'a> RestTableName<'a> {
    fn parse(levels: &'a [String]) -> Result<Self> {
        match levels.split_last() {
            Some((name, namespace)) if !namespace.is_empty() => Ok(Self { namespace, name }),
            _ => Err(Problem::bad_input("the table name has no namespace")
                .with_remedy("Write the name as namespace.table.")),
        }
    }
}

/// When the catalog creates the table of a `CreateTableRequest`.
#[derive(Clone, Copy)]
enum CreateMode {
    AtOnce,
    /// It only drafts the table, and a later commit creates it.
    Staged,
}

#[async_trait(?Send)]
impl NamespaceLister for RestOperations {
    async fn list_for_walk(&self, namespace: &[String]) -> Result<Children> {
        self.children(namespace).await
    }
}

#[async_trait(?Send)]
impl CatalogOperations for RestOperations {
    async fn table_pointer(
        &self,
        table: &[String],
        detail: PointerDetail,
    ) -> Result<Option<TablePointer>> {
        // A name with no namespace is refused before anything is sent.
        RestTableName::parse(table)?;
        let with_metadata = matches!(detail, PointerDetail::WithMetadata);
        let request = WriteRequest::Load {
            table: table.to_vec(),
            with_metadata,
        };

        let response = self.env.catalog_io.send_expecting_success(request).await?;
        Ok(response.map(|response| TablePointer {
            location: response.version.unwrap_or_default(),
            metadata: with_metadata.then(|| response.body.into()),
            date_ms: response.date_ms,
            ..TablePointer::default()
        }))
    }

    async fn namespace_properties(&self, name: &[String]) -> Result<Option<PropertyList>> {
        let request = WriteRequest::Properties {
            namespace: name.to_vec(),
        };
        let Some(response) = self.env.catalog_io.send_expecting_success(request).await? else {
            return Ok(None);
        };

        let body = RawObject::parse(&response.body)?;
        let properties: BTreeMap<_, _> = body.get("properties")?.unwrap_or_default();
        Ok(Some(properties.into_iter().collect()))
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        let request = WriteRequest::Children {
            namespace: namespace.to_vec(),
        };
        let response = self.env.catalog_io.send_expecting_success(request).await?;
        Ok(response.unwrap_or_default().children)
    }

    async fn stage_create(&self, table: &[String], metadata: &RawObject) -> Result<BaseVersion> {
        let name = RestTableName::parse(table)?;
        let request = WriteRequest::Stage {
            table: table.to_vec(),
            body: create_table_body(name.name, metadata, CreateMode::Staged)?.to_string(),
        };

        let remedy = "The catalog may not support staged table creation. Create the table first, \
                      and then append the rows.";
        match self.env.catalog_io.send_expecting_success(request).await {
            Ok(Some(response)) => BaseVersion::staged(&self.env, &response.body),
            Ok(None) => Err(no_such_table(table).with_remedy(remedy)),
            Err(problem) => Err(problem.with_remedy(remedy)),
        }
    }

    async fn commit_table(
        &self,
        table: &[String],
        base: &BaseVersion,
        updates: &[MetadataUpdate],
        _: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        let table_updates = rest_commit::table_updates(base, updates)?;
        let body = RawObject::default()
            .with("identifier", table_identifier(table)?)
            .with("requirements", rest_commit::requirements(base, updates)?)
            .with("updates", table_updates);
        let request = WriteRequest::Call {
            resource: RestResource::Table(table.to_vec()),
            body: Some(body.text()),
        };

        Ok(CommitAttempt {
            status: self.env.catalog_io.send(request).await,
            evidence: CommitEvidence::Updates {
                table: table.to_vec(),
                updates: updates.to_vec(),
                creates_table: base.is_staged(),
            },
        })
    }

    async fn update_catalog(
        &self,
        update: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        let call = self.prepare_call(update, written).await?;
        let request = WriteRequest::Call {
            resource: call.resource,
            body: call.body.map(|body| body.to_string()),
        };

        let status = match self.env.catalog_io.send(request).await {
            Ok(WriteStatus::Absent(problem)) => Ok(WriteStatus::Absent(
                problem.with_remedy("The catalog may not support this operation."),
            )),
            other => other,
        };
        Ok(CommitAttempt {
            status,
            evidence: call.evidence,
        })
    }
}

/// The request that makes a [`CatalogUpdate`], and what would show that it has.
struct CatalogCall {
    resource: RestResource,
    /// The body of a POST, or `None` for a DELETE.
    body: Option<Json>,
    evidence: CommitEvidence,
}

impl RestOperations {
    /// Words the call for an update. To register a table, it first stores a metadata file.
    async fn prepare_call(
        &self,
        update: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CatalogCall> {
        let call = match update {
            CatalogUpdate::CreateNamespace { name, properties } => {
                let properties = BTreeMap::from_iter(properties.clone());
                CatalogCall {
                    resource: RestResource::Namespaces,
                    body: Some(json!({ "namespace": name, "properties": properties })),
                    evidence: CommitEvidence::NamespaceCreated(name.clone()),
                }
            }
            CatalogUpdate::DropNamespace(name) => CatalogCall {
                resource: RestResource::Namespace(name.clone()),
                body: None,
                evidence: CommitEvidence::NamespaceDropped(name.clone()),
            },
            CatalogUpdate::CreateTable { name, metadata } => {
                let table = RestTableName::parse(name)?;
                CatalogCall {
                    resource: RestResource::Tables(table.namespace.to_vec()),
                    body: Some(create_table_body(table.name, metadata, CreateMode::AtOnce)?),
                    evidence: CommitEvidence::TableCreated(name.clone()),
                }
            }
            CatalogUpdate::RegisterTable {
                name,
                base,
                updates,
            } => {
                let table = RestTableName::parse(name)?;
                let new_file = metadata_file::write_next(&self.env, base, updates, written).await?;
                CatalogCall {
                    resource: RestResource::Register(table.namespace.to_vec()),
                    body: Some(json!({ "name": table.name, "metadata-location": new_file })),
                    evidence: CommitEvidence::MetadataFile {
                        table: name.clone(),
                        base_file: None,
                        new_file,
                    },
                }
            }
            CatalogUpdate::RenameTable { from, to, .. } => {
                let source = table_identifier(from)?;
                let destination = table_identifier(to)?;
                CatalogCall {
                    resource: RestResource::Rename,
                    body: Some(json!({ "source": source, "destination": destination })),
                    evidence: CommitEvidence::TableRenamed {
                        from: from.clone(),
                        to: to.clone(),
                    },
                }
            }
            CatalogUpdate::DropTable { name, .. } => CatalogCall {
                resource: RestResource::Table(name.clone()),
                body: None,
                evidence: CommitEvidence::TableDropped(name.clone()),
            },
        };
        Ok(call)
    }
}

fn table_identifier(levels: &[String]) -> Result<Json> {
    let table = RestTableName::parse(levels)?;
    Ok(json!({ "namespace": table.namespace, "name": table.name }))
}

/// The `CreateTableRequest` for a table whose first version is `metadata`.
fn create_table_body(name: &str, metadata: &RawObject, mode: CreateMode) -> Result<Json> {
    let metadata: Json = convert_json(metadata)?;
    let mut body = json!({
        "name": name,
        "schema": metadata["schemas"][0],
        "partition-spec": metadata["partition-specs"][0],
        "stage-create": matches!(mode, CreateMode::Staged),
        "properties": metadata["properties"],
    });
    body["properties"]["format-version"] = metadata["format-version"].to_string().into();
    if metadata["location"] != "" {
        body["location"] = metadata["location"].clone();
    }
    Ok(body)
}
