//! Keeps the properties that name columns in step with the schema.

use std::collections::BTreeMap;

use icesonde_spec::name_mapping;
use icesonde_spec::schema::NestedField;
use serde_json::{Value as Json, json};

use super::column_path::ColumnPath;
use super::update_properties;
use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;

/// Each is followed by a column's path.
const COLUMN_PROPERTIES: [&str; 4] = [
    "write.metadata.metrics.column.",
    "write.parquet.bloom-filter-enabled.column.",
    "write.parquet.bloom-filter-fpp.column.",
    "write.parquet.stats-enabled.column.",
];

/// The properties that name a column follow it to `new_path`, or with none go. Engines refuse one for a column that is gone.
pub(super) fn follow_properties(
    base: &BaseVersion,
    column: &ColumnPath,
    new_path: Option<&[String]>,
) -> Vec<MetadataUpdate> {
    let (mut set, mut removed, old_path) = (BTreeMap::new(), Vec::new(), column.path().join("."));
    for (name, value) in &base.metadata().properties {
        let parts = COLUMN_PROPERTIES
            .iter()
            .find_map(|start| Some((start, name.strip_prefix(start)?.strip_prefix(&old_path)?)));
        let is_nested = !column.field.field_type.children().is_empty();
        if let Some((start, rest)) =
            parts.filter(|(_, rest)| rest.is_empty() || is_nested && rest.starts_with('.'))
        {
            removed.push(name.clone());
            set.extend(
                new_path.map(|path| (format!("{start}{}{rest}", path.join(".")), value.clone())),
            );
        }
    }
    update_properties::updates(set, removed).collect()
}

fn mapping(base: &BaseVersion) -> Option<Json> {
    serde_json::from_str(base.metadata().properties.get(name_mapping::PROPERTY)?).ok()
}

fn level_under<'a>(mapping: &'a mut Json, parents: &[&NestedField]) -> Option<&'a mut Vec<Json>> {
    parents
        .iter()
        .try_fold(mapping.as_array_mut()?, |level, parent| {
            level
                .iter_mut()
                .find(|one| one["field-id"] == parent.id)?
                .get_mut("fields")?
                .as_array_mut()
        })
}

fn has_name(mapped: &Json, name: &str) -> bool {
    mapped["names"]
        .as_array()
        .into_iter()
        .flatten()
        .any(|own| own == name)
}

/// Whether the name mapping gives the column's name to another id.
pub(super) fn is_name_mapped_elsewhere(base: &BaseVersion, column: &ColumnPath) -> bool {
    let NestedField { id, name, .. } = column.field;
    let Some(mut mapping) = mapping(base) else {
        return false;
    };
    let level = level_under(&mut mapping, &column.parents);
    level.is_some_and(|level| {
        level
            .iter()
            .any(|mapped| has_name(mapped, name) && mapped["field-id"] != *id)
    })
}

/// Teaches the table's name mapping, if it has one, that `field` has its name. A name that it gives another id is left
/// alone, or a dropped column's values would come back.
pub(super) fn follow_mapping(
    base: &BaseVersion,
    parents: &[&NestedField],
    field: &NestedField,
) -> Option<MetadataUpdate> {
    fn mapped(field: &NestedField) -> Json {
        let (mut json, children) = (
            json!({ "field-id": field.id, "names": [field.name] }),
            field.field_type.children(),
        );
        if !children.is_empty() {
            json["fields"] = children.iter().map(mapped).collect();
        }
        json
    }
    let mut mapping = mapping(base)?;
    let level = level_under(&mut mapping, parents)?;
    if level.iter().any(|one| has_name(one, &field.name)) {
        return None;
    }
    match level.iter().position(|one| one["field-id"] == field.id) {
        Some(place) => level[place]
            .get_mut("names")?
            .as_array_mut()?
            .push(field.name.clone().into()),
        None => level.push(mapped(field)),
    }
    Some(MetadataUpdate::SetProperties(
        [(name_mapping::PROPERTY.to_owned(), mapping.to_string())].into(),
    ))
}
