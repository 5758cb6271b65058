//! Words the `updates` and the `requirements` of a commit to a REST catalog.

use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_spec::schema_json::spec_json;
use serde_json::json;

use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;

/// Stands for the schema, spec or sort order that the same commit adds, whose id the server may
/// choose.
const LAST_ADDED: i32 = -1;

/// The protocol's `updates` for a commit on `base`. For a staged table they also create it.
pub(super) fn table_updates(
    base: &BaseVersion,
    updates: &[MetadataUpdate],
) -> Result<Vec<RawObject>> {
    let mut actions = if base.is_staged() {
        actions_to_create(base)?
    } else {
        Vec::new()
    };
    for update in updates {
        actions.extend(actions_for(base, update));
    }
    Ok(actions)
}

fn action(name: &str) -> RawObject {
    RawObject::default().with("action", name)
}

/// The actions that make a staged table from nothing.
fn actions_to_create(base: &BaseVersion) -> Result<Vec<RawObject>> {
    let metadata = base.metadata();
    let set_schema = MetadataUpdate::SetSchema {
        schema: base.raw_schema()?,
        last_column_id: base.last_column_id()?,
    };

    let mut actions = vec![
        action("assign-uuid").with("uuid", &metadata.table_uuid),
        action("upgrade-format-version").with("format-version", metadata.format_version),
    ];
    actions.extend(actions_for(base, &set_schema));
    actions.extend([
        action("add-spec").with("spec", spec_json(base.spec()?)),
        action("set-default-spec").with("spec-id", LAST_ADDED),
        action("add-sort-order").with("sort-order", json!({ "order-id": 0, "fields": [] })),
        action("set-default-sort-order").with("sort-order-id", LAST_ADDED),
        action("set-location").with("location", &metadata.location),
        action("set-properties").with("updates", &metadata.properties),
    ]);
    Ok(actions)
}

fn actions_for(base: &BaseVersion, update: &MetadataUpdate) -> Vec<RawObject> {
    match update {
        MetadataUpdate::AddSnapshot { snapshot, .. } => {
            vec![action("add-snapshot").with("snapshot", snapshot)]
        }
        MetadataUpdate::SetRef {
            name, reference, ..
        } => {
            let set_ref = reference.clone().with("action", "set-snapshot-ref");
            vec![set_ref.with("ref-name", name)]
        }
        MetadataUpdate::RemoveRef(name) => {
            vec![action("remove-snapshot-ref").with("ref-name", name)]
        }
        // Older Java servers take one id in each.
        MetadataUpdate::RemoveSnapshots(ids) => ids
            .iter()
            .map(|id| action("remove-snapshots").with("snapshot-ids", [id]))
            .collect(),
        MetadataUpdate::SetProperties(values) => {
            vec![action("set-properties").with("updates", values)]
        }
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

/// The protocol's `requirements`: all that the preview relied on, as far as they can say it.
pub(super) fn requirements(
    base: &BaseVersion,
    updates: &[MetadataUpdate],
) -> Result<Vec<RawObject>> {
    if base.is_staged() {
        return Ok(vec![assertion("create")]);
    }

    // Keyed by their text, so that none is sent twice.
    let mut distinct = BTreeMap::new();
    for update in updates {
        for requirement in requirements_for(base, update)? {
            distinct.insert(requirement.text(), requirement);
        }
    }

    let mut requirements = Vec::new();
    if let Some(uuid) = &base.metadata().table_uuid {
        requirements.push(assertion("table-uuid").with("uuid", uuid));
    }
    requirements.extend(distinct.into_values());
    Ok(requirements)
}

fn requirements_for(base: &BaseVersion, update: &MetadataUpdate) -> Result<Vec<RawObject>> {
    let metadata = base.metadata();
    let same_ref = |name: &String| {
        let snapshot_id = metadata.refs.get(name).map(|head| head.snapshot_id);
        assertion("ref-snapshot-id")
            .with("ref", name)
            .with("snapshot-id", snapshot_id)
    };
    let same_schema = || assert_id("current-schema-id", metadata.current_schema_id);
    let same_spec = || assert_id("default-spec-id", metadata.default_spec_id);

    let requirements = match update {
        MetadataUpdate::SetRef { name, .. } | MetadataUpdate::RemoveRef(name) => {
            vec![same_ref(name)]
        }
        MetadataUpdate::RemoveSnapshots(_) => metadata.refs.keys().map(same_ref).collect(),
        MetadataUpdate::SetSchema { .. } => vec![
            same_schema(),
            same_spec(),
            assert_id("last-assigned-field-id", base.last_column_id()?),
        ],
        MetadataUpdate::SetSpec(_) => {
            let mut requirements = vec![same_schema(), same_spec()];
            if let Some(last_id) = base.document.get("last-partition-id")? {
                requirements.push(assert_id("last-assigned-partition-id", last_id));
            }
            requirements
        }
        MetadataUpdate::AddSnapshot { .. }
        | MetadataUpdate::SetProperties(_)
        | MetadataUpdate::RemoveProperties(_) => Vec::new(),
    };
    Ok(requirements)
}

fn assertion(name: &str) -> RawObject {
    RawObject::default().with("type", format!("assert-{name}"))
}

/// A requirement whose one member has the same name as its type.
fn assert_id(name: &str, id: i32) -> RawObject {
    assertion(name).with(name, id)
}
