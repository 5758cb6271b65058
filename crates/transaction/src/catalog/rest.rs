//! The REST catalog, whose server checks the requirements and writes the metadata.

use std::collections::BTreeMap;

use async_trait::async_trait;
use icesonde_client::listing::Namespaces;
use icesonde_client::properties::Properties;
use icesonde_client::write_request::{Children, Order, Resource, Verdict};
use icesonde_core::{Problem, Result};
use icesonde_spec::schema_json::spec_json;
use serde_json::{Value as Json, json};

use super::{Catalog, Step};
use crate::attempt::{Attempt, Trace};
use crate::base::{Base, no_table};
use crate::document;
use crate::head::Head;
use crate::lake::{Lake, Written};
use crate::object::Object;
use crate::update::Update;

/// Stands for the schema or spec that the same commit adds, whose id the server may choose.
const LAST_ADDED: i32 = -1;

pub(super) struct Rest(pub Lake);

fn split(name: &[String]) -> Result<(Vec<String>, &String)> {
    let parts = name.split_last().filter(|(_, namespace)| !namespace.is_empty());
    parts
        .map(|(own, namespace)| (namespace.to_vec(), own))
        .ok_or_else(|| Problem::bad_input("the name has no namespace").remedy("Write it as namespace.table."))
}

fn identifier(name: &[String]) -> Result<Json> {
    split(name).map(|(namespace, own)| json!({ "namespace": namespace, "name": own }))
}

#[async_trait(?Send)]
impl Catalog for Rest {
    async fn head(&self, table: &[String], with_metadata: bool) -> Result<Option<Head>> {
        split(table)?;
        Ok(self.0.catalog_io.ask(Order::Load { table: table.to_vec(), with_metadata }).await?.map(|receipt| Head {
            location: receipt.version.unwrap_or_default(),
            metadata: with_metadata.then(|| receipt.body.into()),
            date_ms: receipt.date_ms,
            ..Head::default()
        }))
    }

    async fn namespace(&self, name: &[String]) -> Result<Option<Properties>> {
        let Some(receipt) = self.0.catalog_io.ask(Order::Properties { namespace: name.to_vec() }).await? else {
            return Ok(None);
        };
        Ok(Some(Object::parse(&receipt.body)?.get::<BTreeMap<_, _>>("properties")?.into_iter().flatten().collect()))
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        Ok(self.0.catalog_io.ask(Order::Children { namespace: namespace.to_vec() }).await?.unwrap_or_default().children)
    }

    async fn stage(&self, table: &[String], metadata: &Object) -> Result<Base> {
        let (namespace, body) = creation(table, metadata, true)?;
        let staged = self.0.catalog_io.ask(Order::Stage { namespace, body: body.to_string() }).await;
        let unoffered = |problem: Problem| {
            problem.remedy("The catalog may not stage tables. Create the table first, and then append.")
        };
        let staged = staged.map_err(unoffered)?.ok_or_else(|| unoffered(no_table(table)))?;
        Base::unpublished(&self.0, &staged.body)
    }

    async fn commit(&self, table: &[String], base: &Base, updates: &[Update], _: &Written) -> Result<Attempt> {
        let first = if base.is_unpublished() { founding(base)? } else { Vec::new() };
        let actions = Vec::from_iter(first.into_iter().chain(updates.iter().flat_map(|update| actions(base, update))));
        let body = Object::default()
            .with("identifier", identifier(table)?)
            .with("requirements", requirements(base, updates)?)
            .with("updates", actions);
        let call = Order::Call { resource: Resource::Table(table.to_vec()), body: Some(body.text()) };
        Ok(Attempt {
            answer: self.0.catalog_io.send(call).await,
            trace: Trace::Effects { table: table.to_vec(), updates: updates.to_vec(), is_new: base.is_unpublished() },
        })
    }

    async fn take(&self, step: &Step, written: &Written) -> Result<Attempt> {
        let (resource, body, trace) = match step {
            Step::CreateNamespace(name, properties) => {
                let body = json!({ "namespace": name, "properties": BTreeMap::from_iter(properties.clone()) });
                (Resource::Namespaces, Some(body), Trace::Namespace(name.clone(), true))
            }
            Step::DropNamespace(name) => {
                (Resource::Namespace(name.clone()), None, Trace::Namespace(name.clone(), false))
            }
            Step::CreateTable { name, metadata } => {
                let (namespace, body) = creation(name, metadata, false)?;
                (Resource::Tables(namespace), Some(body), Trace::Tables(vec![(name.clone(), true)]))
            }
            Step::Register { name, base, updates } => {
                let ((namespace, own_name), own) =
                    (split(name)?, document::write_next(&self.0, base, updates, written).await?);
                let body = json!({ "name": own_name, "metadata-location": own });
                (Resource::Register(namespace), Some(body), Trace::File { table: name.clone(), base: None, own })
            }
            Step::RenameTable { from, to, .. } => {
                let body = json!({ "source": identifier(from)?, "destination": identifier(to)? });
                (Resource::Rename, Some(body), Trace::Tables(vec![(from.clone(), false), (to.clone(), true)]))
            }
            Step::DropTable(name, _) => {
                (Resource::Table(name.clone()), None, Trace::Tables(vec![(name.clone(), false)]))
            }
        };
        let answer =
            self.0.catalog_io.send(Order::Call { resource, body: body.map(|body| body.to_string()) }).await.map(
                |verdict| match verdict {
                    Verdict::Absent(problem) => Verdict::Absent(problem.remedy("The catalog may not offer this call.")),
                    other => other,
                },
            );
        Ok(Attempt { answer, trace })
    }
}

/// The namespace, and the request's body.
fn creation(name: &[String], metadata: &Object, is_staged: bool) -> Result<(Vec<String>, Json)> {
    let ((namespace, own), metadata) = (split(name)?, crate::object::convert::<Json>(metadata)?);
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

fn action(name: &str) -> Object {
    Object::default().with("action", name)
}

/// What makes a staged table from nothing.
fn founding(base: &Base) -> Result<Vec<Object>> {
    let metadata = base.metadata();
    let schema = Update::SetSchema { schema: base.schema_object()?, last_column_id: base.last_column_id()? };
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
    Ok(first.into_iter().chain(actions(base, &schema)).chain(rest).collect())
}

fn actions(base: &Base, update: &Update) -> Vec<Object> {
    match update {
        Update::AddSnapshot { snapshot, .. } => vec![action("add-snapshot").with("snapshot", snapshot)],
        Update::SetRef { name, reference, .. } => {
            vec![reference.clone().with("action", "set-snapshot-ref").with("ref-name", name)]
        }
        Update::RemoveRef(name) => vec![action("remove-snapshot-ref").with("ref-name", name)],
        // Older Java servers take one id in each.
        Update::RemoveSnapshots(ids) => {
            ids.iter().map(|id| action("remove-snapshots").with("snapshot-ids", [id])).collect()
        }
        Update::SetProperties(all) => vec![action("set-properties").with("updates", all)],
        Update::RemoveProperties(names) => vec![action("remove-properties").with("removals", names)],
        Update::SetSchema { schema, last_column_id } => vec![
            action("add-schema").with("schema", schema).with("last-column-id", last_column_id),
            action("set-current-schema").with("schema-id", LAST_ADDED),
        ],
        Update::SetSpec(spec) if base.metadata().partition_spec(spec.spec_id).is_some() => {
            vec![action("set-default-spec").with("spec-id", spec.spec_id)]
        }
        Update::SetSpec(spec) => vec![
            action("add-spec").with("spec", spec_json(spec)),
            action("set-default-spec").with("spec-id", LAST_ADDED),
        ],
    }
}

/// All that the preview relied on, as far as the protocol can say it.
fn requirements(base: &Base, updates: &[Update]) -> Result<Vec<Object>> {
    let (metadata, mut all) = (base.metadata(), BTreeMap::new());
    let of_type = |name: &str| Object::default().with("type", format!("assert-{name}"));
    if base.is_unpublished() {
        return Ok(vec![of_type("create")]);
    }
    let equals = |name: &str, value: i32| of_type(name).with(name, value);
    let ref_is = |name: &String| {
        of_type("ref-snapshot-id")
            .with("ref", name)
            .with("snapshot-id", metadata.refs.get(name).map(|one| one.snapshot_id))
    };
    let (schema, spec) =
        (equals("current-schema-id", metadata.current_schema_id), equals("default-spec-id", metadata.default_spec_id));
    for update in updates {
        let needed = match update {
            Update::SetRef { name, .. } | Update::RemoveRef(name) => vec![ref_is(name)],
            Update::RemoveSnapshots(_) => metadata.refs.keys().map(ref_is).collect(),
            Update::SetSchema { .. } => {
                vec![schema.clone(), spec.clone(), equals("last-assigned-field-id", base.last_column_id()?)]
            }
            Update::SetSpec(_) => {
                let last_id =
                    base.document.get("last-partition-id")?.map(|id| equals("last-assigned-partition-id", id));
                [schema.clone(), spec.clone()].into_iter().chain(last_id).collect()
            }
            Update::AddSnapshot { .. } | Update::SetProperties(_) | Update::RemoveProperties(_) => Vec::new(),
        };
        all.extend(needed.into_iter().map(|one| (one.text(), one)));
    }
    let uuid = metadata.table_uuid.as_ref().map(|uuid| of_type("table-uuid").with("uuid", uuid));
    Ok(uuid.into_iter().chain(all.into_values()).collect())
}

#[async_trait(?Send)]
impl Namespaces for Rest {
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        self.children(namespace).await
    }
}
