//! Keeps the table properties that name columns in step with a change to the schema.

use std::collections::BTreeMap;

use icesonde_spec::name_mapping;
use icesonde_spec::schema::NestedField;
use serde_json::{Value as Json, json};

use super::column_path::ColumnPath;
use super::update_properties::property_updates;
use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;

/// The prefixes of the properties whose names end in a column's path.
const COLUMN_PROPERTY_PREFIXES: [&str; 4] = [
    "write.metadata.metrics.column.",
    "write.parquet.bloom-filter-enabled.column.",
    "write.parquet.bloom-filter-fpp.column.",
    "write.parquet.stats-enabled.column.",
];

/// The updates that move a column's properties to `new_path`, or with none remove them.
///
/// Engines refuse such a property for a column that is gone.
pub(super) fn move_column_properties(
    base: &BaseVersion,
    column: &ColumnPath,
    new_path: Option<&[String]>,
) -> Vec<MetadataUpdate> {
    let old_path = column.path().join(".");
    let has_children = !column.field.field_type.children().is_empty();

    let mut moved = BTreeMap::new();
    let mut removed = Vec::new();
    for (name, value) in &base.metadata().properties {
        for prefix in COLUMN_PROPERTY_PREFIXES {
            let path = name.strip_prefix(prefix);
            let Some(suffix) = path.and_then(|path| path.strip_prefix(&old_path)) else {
                continue;
            };
            let names_child = has_children && suffix.starts_with('.');
            if !suffix.is_empty() && !names_child {
                continue;
            }

            removed.push(name.clone());
            if let Some(new_path) = new_path {
                let new_name = format!("{prefix}{}{suffix}", new_path.join("."));
                moved.insert(new_name, value.clone());
            }
        }
    }
    property_updates(moved, removed)
}

/// Whether the table's name mapping gives the column's name to another field id.
pub(super) fn is_name_mapped_elsewhere(base: &BaseVersion, column: &ColumnPath) -> bool {
    let Some(mut mapping) = read_name_mapping(base) else {
        return false;
    };
    let Some(siblings) = mapped_fields_under(&mut mapping, &column.parents) else {
        return false;
    };
    let NestedField { id, name, .. } = column.field;
    siblings
        .iter()
        .any(|mapped| has_name(mapped, name) && mapped["field-id"] != *id)
}

/// The update that adds the name of `field` to the table's name mapping, if one is needed.
///
/// A name that the mapping gives another id is left alone, or a dropped column's values would come
/// back.
pub(super) fn add_to_name_mapping(
    base: &BaseVersion,
    parents: &[&NestedField],
    field: &NestedField,
) -> Option<MetadataUpdate> {
    let mut mapping = read_name_mapping(base)?;
    let siblings = mapped_fields_under(&mut mapping, parents)?;
    if siblings.iter().any(|mapped| has_name(mapped, &field.name)) {
        return None;
    }

    match siblings
        .iter_mut()
        .find(|mapped| mapped["field-id"] == field.id)
    {
        Some(mapped) => {
            let names = mapped.get_mut("names")?.as_array_mut()?;
            names.push(field.name.clone().into());
        }
        None => siblings.push(mapped_field(field)),
    }
    let property = (name_mapping::PROPERTY.to_owned(), mapping.to_string());
    Some(MetadataUpdate::SetProperties([property].into()))
}

/// The table's name mapping, or `None` if it has none that is JSON.
fn read_name_mapping(base: &BaseVersion) -> Option<Json> {
    let text = base.metadata().properties.get(name_mapping::PROPERTY)?;
    serde_json::from_str(text).ok()
}

fn mapped_fields_under<'a>(
    mapping: &'a mut Json,
    parents: &[&NestedField],
) -> Option<&'a mut Vec<Json>> {
    let mut fields = mapping.as_array_mut()?;
    for parent in parents {
        let mapped_parent = fields
            .iter_mut()
            .find(|mapped| mapped["field-id"] == parent.id)?;
        fields = mapped_parent.get_mut("fields")?.as_array_mut()?;
    }
    Some(fields)
}

fn has_name(mapped: &Json, name: &str) -> bool {
    let names = mapped["names"].as_array();
    names.is_some_and(|names| names.iter().any(|mapped_name| mapped_name == name))
}

fn mapped_field(field: &NestedField) -> Json {
    let mut mapped = json!({ "field-id": field.id, "names": [field.name] });
    let children = field.field_type.children();
    if !children.is_empty() {
        mapped["fields"] = children.iter().map(mapped_field).collect();
    }
    mapped
}
