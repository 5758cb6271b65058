//! The REST catalog, whose server checks the requirements and writes the metadata.

use std::collections::BTreeMap;

use async_trait::async_trait;
use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::NamespaceLister;
use icesonde_client::write_request::{Children, RestResource, WriteRequest, WriteStatus};
use icesonde_core::{Problem, Result};
use icesonde_spec::schema_json::spec_json;
use serde_json::{Value as Json, json};

use super::{CatalogOperations, CatalogUpdate};
use crate::attempt::{CommitAttempt, CommitEvidence};
use crate::base::{BaseVersion, no_such_table};
use crate::metadata_file;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::write_env::{UncommittedFiles, WriteEnv};

/// Stands for the schema or spec that the same commit adds, whose id the server may choose.
const LAST_ADDED: i32 = -1;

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

fn action(name: &str) -> RawObject {
    RawObject::default().with("action", name)
}

/// What makes a staged table from nothing.
fn founding(base: &BaseVersion) -> Result<Vec<RawObject>> {
    let metadata = base.metadata();
    let schema = MetadataUpdate::SetSchema {
        schema: base.raw_schema()?,
        last_column_id: base.last_column_id()?,
    };
    let first = [
        action("assign-uuid").with("uuid", &metadata.table_uuid),
        action("upgrade-format-version").with("format-version", metadata.format_version),
    ];
    let rest = [
        action("add-spec").with("spec", spec_json(base.spec()?)),
        action("set-default-spec").with("spec-id", LAST_ADDED),
        action("add-sort-order").with("sort-order", json!({ "order-id": 0, "fields": [] })),
        action("set-default-sort-order").with("sort-order-id", LAST_ADDED),
        action("set-location").with("location", &metadata.location),
        action("set-properties").with("updates", &metadata.properties),
    ];
    Ok(first
        .into_iter()
        .chain(actions(base, &schema))
        .chain(rest)
        .collect())
}

fn actions(base: &BaseVersion, update: &MetadataUpdate) -> Vec<RawObject> {
    match update {
        MetadataUpdate::AddSnapshot { snapshot, .. } => {
            vec![action("add-snapshot").with("snapshot", snapshot)]
        }
        MetadataUpdate::SetRef {
            name, reference, ..
        } => {
            vec![
                reference
                    .clone()
                    .with("action", "set-snapshot-ref")
                    .with("ref-name", name),
            ]
        }
        MetadataUpdate::RemoveRef(name) => {
            vec![action("remove-snapshot-ref").with("ref-name", name)]
        }
        // Older Java servers take one id in each.
        MetadataUpdate::RemoveSnapshots(ids) => ids
            .iter()
            .map(|id| action("remove-snapshots").with("snapshot-ids", [id]))
            .collect(),
        MetadataUpdate::SetProperties(all) => vec![action("set-properties").with("updates", all)],
        MetadataUpdate::RemoveProperties(names) => {
            vec![action("remove-properties").with("removals", names)]
        }
        MetadataUpdate::SetSchema {
            schema,
            last_column_id,
        } => vec![
            action("add-schema")
                .with("schema", schema)
                .with("last-column-id", last_column_id),
            action("set-current-schema").with("schema-id", LAST_ADDED),
        ],
        MetadataUpdate::SetSpec(spec) if base.metadata().partition_spec(spec.spec_id).is_some() => {
            vec![action("set-default-spec").with("spec-id", spec.spec_id)]
        }
        MetadataUpdate::SetSpec(spec) => vec![
            action("add-spec").with("spec", spec_json(spec)),
            action("set-default-spec").with("spec-id", LAST_ADDED),
        ],
    }
}

/// All that the preview relied on, as far as the protocol can say it.
fn requirements(base: &BaseVersion, updates: &[MetadataUpdate]) -> Result<Vec<RawObject>> {
    let (metadata, mut all) = (base.metadata(), BTreeMap::new());
    let of_type = |name: &str| RawObject::default().with("type", format!("assert-{name}"));
    if base.is_staged() {
        return Ok(vec![of_type("create")]);
    }
    let equals = |name: &str, value: i32| of_type(name).with(name, value);
    let ref_is = |name: &String| {
        of_type("ref-snapshot-id").with("ref", name).with(
            "snapshot-id",
            metadata.refs.get(name).map(|one| one.snapshot_id),
        )
    };
    let (schema, spec) = (
        equals("current-schema-id", metadata.current_schema_id),
        equals("default-spec-id", metadata.default_spec_id),
    );
    for update in updates {
        let needed = match update {
            MetadataUpdate::SetRef { name, .. } | MetadataUpdate::RemoveRef(name) => {
                vec![ref_is(name)]
            }
            MetadataUpdate::RemoveSnapshots(_) => metadata.refs.keys().map(ref_is).collect(),
            MetadataUpdate::SetSchema { .. } => {
                vec![
                    schema.clone(),
                    spec.clone(),
                    equals("last-assigned-field-id", base.last_column_id()?),
                ]
            }
            MetadataUpdate::SetSpec(_) => {
                let last_id = base
                    .document
                    .get("last-partition-id")?
                    .map(|id| equals("last-assigned-partition-id", id));
                [schema.clone(), spec.clone()]
                    .into_iter()
                    .chain(last_id)
                    .collect()
            }
            MetadataUpdate::AddSnapshot { .. }
            | MetadataUpdate::SetProperties(_)
            | MetadataUpdate::RemoveProperties(_) => Vec::new(),
        };
        all.extend(needed.into_iter().map(|one| (one.text(), one)));
    }
    let uuid = metadata
        .table_uuid
        .as_ref()
        .map(|uuid| of_type("table-uuid").with("uuid", uuid));
    Ok(uuid.into_iter().chain(all.into_values()).collect())
}

#[async_trait(?Send)]
impl NamespaceLister for RestOperations {
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        self.children(namespace).await
    }
}
