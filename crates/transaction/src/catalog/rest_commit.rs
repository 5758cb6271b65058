//! The requirements and updates of a REST commit.

use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_spec::schema_json::spec_json;
use serde_json::json;

use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;

/// Stands for the schema or spec that the same commit adds, whose id the server may choose.
const LAST_ADDED: i32 = -1;

fn action(name: &str) -> RawObject {
    RawObject::default().with("action", name)
}

/// What makes a staged table from nothing.
pub(crate) fn founding(base: &BaseVersion) -> Result<Vec<RawObject>> {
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

pub(crate) fn actions(base: &BaseVersion, update: &MetadataUpdate) -> Vec<RawObject> {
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
pub(crate) fn requirements(
    base: &BaseVersion,
    updates: &[MetadataUpdate],
) -> Result<Vec<RawObject>> {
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
