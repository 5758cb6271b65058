//! Finds a column, and makes the next schema with all else copied as it stands.

use std::collections::BTreeMap;

use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result};
use icesonde_spec::name_mapping;
use icesonde_spec::schema::{NestedField, Schema, Type};
use serde_json::{Value as Json, json};

use super::update_properties;
use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;

/// Each is followed by a column's path.
const COLUMN_PROPERTIES: [&str; 4] = [
    "write.metadata.metrics.column.",
    "write.parquet.bloom-filter-enabled.column.",
    "write.parquet.bloom-filter-fpp.column.",
    "write.parquet.stats-enabled.column.",
];

#[derive(Clone)]
/// A field of a schema, with the fields around it.
pub struct ColumnPath<'a> {
    /// From the top, without the field itself.
    pub parents: Vec<&'a NestedField>,
    pub field: &'a NestedField,
}

impl<'a> ColumnPath<'a> {
    pub fn all(schema: &'a Schema) -> Vec<Self> {
        fn visit<'a>(
            fields: &'a [NestedField],
            parents: &[&'a NestedField],
            all: &mut Vec<ColumnPath<'a>>,
        ) {
            for field in fields {
                all.push(ColumnPath {
                    parents: parents.to_vec(),
                    field,
                });
                visit(
                    field.field_type.children(),
                    &[parents, &[field]].concat(),
                    all,
                );
            }
        }
        let mut all = Vec::new();
        visit(&schema.fields, &[], &mut all);
        all
    }

    /// In any letter case, unless that leaves a choice.
    pub(crate) fn find(schema: &'a Schema, path: &[String]) -> Result<Self> {
        let lower = |path: &[String]| Vec::from_iter(path.iter().map(|level| level.to_lowercase()));
        let mut alike = Vec::from_iter(
            Self::all(schema)
                .into_iter()
                .filter(|column| lower(&column.path()) == lower(path)),
        );
        let place = alike
            .iter()
            .position(|column| column.path() == path)
            .or((alike.len() == 1).then_some(0));
        let unknown = || {
            Problem::bad_input(format!("the table has no column {}", dotted(path)))
                .remedy("Put backticks around a name that holds a dot or a space.")
        };
        place
            .map(|place| alike.swap_remove(place))
            .ok_or_else(unknown)
    }

    pub fn path(&self) -> Vec<String> {
        self.lineage()
            .iter()
            .map(|field| field.name.clone())
            .collect()
    }

    pub(crate) fn lineage(&self) -> Vec<&'a NestedField> {
        [&self.parents[..], &[self.field]].concat()
    }

    pub fn name(&self) -> String {
        dotted(&self.path())
    }

    /// Whether it is a struct's field, and not a list's element or a map's key or value.
    pub fn is_named(&self) -> bool {
        self.parents
            .last()
            .is_none_or(|parent| matches!(parent.field_type, Type::Struct(_)))
    }

    pub fn is_in_map_key(&self) -> bool {
        self.lineage()
            .windows(2)
            .any(|pair| matches!(&pair[0].field_type, Type::Map(map) if map[0].id == pair[1].id))
    }

    pub(crate) fn is_only_in_structs(&self) -> bool {
        self.parents
            .iter()
            .all(|parent| matches!(parent.field_type, Type::Struct(_)))
    }

    pub(crate) fn siblings(&self, schema: &'a Schema) -> &'a [NestedField] {
        self.parents
            .last()
            .map_or(&schema.fields, |parent| parent.field_type.children())
    }

    /// Whether `id` is this column's, or lies within it.
    pub(crate) fn holds(&self, id: i32) -> bool {
        Schema::of(vec![self.field.clone()])
            .flatten()
            .iter()
            .any(|placed| placed.field.id == id)
    }
}

/// `change` gets the JSON of the last of `parents`' types, or with none of the schema.
pub(super) fn with_type(
    base: &BaseVersion,
    parents: &[&NestedField],
    last_column_id: i32,
    change: &dyn Fn(&mut RawObject) -> Result<()>,
) -> Result<MetadataUpdate> {
    fn descend(
        kind: &mut RawObject,
        parents: &[&NestedField],
        change: &dyn Fn(&mut RawObject) -> Result<()>,
    ) -> Result<()> {
        let Some((next, rest)) = parents.split_first() else {
            return change(kind);
        };
        match kind.has("fields") {
            true => edit_field(kind, next.id, |field| {
                field.edit("type", |inner| descend(inner, rest, change))
            }),
            false => kind.edit(&next.name, |inner| descend(inner, rest, change)),
        }
    }
    let (mut schema, ids) = (
        base.raw_schema()?,
        base.metadata()
            .schemas
            .iter()
            .map(|schema| schema.schema_id),
    );
    descend(&mut schema, parents, change)?;
    let schema = schema
        .with("type", "struct")
        .with("schema-id", ids.max().unwrap_or(0).saturating_add(1));
    Ok(MetadataUpdate::SetSchema {
        schema,
        last_column_id,
    })
}

fn edit_field(
    kind: &mut RawObject,
    id: i32,
    change: impl FnOnce(&mut RawObject) -> Result<()>,
) -> Result<()> {
    kind.edit("fields", |fields: &mut Vec<RawObject>| {
        fields
            .iter_mut()
            .find(|field| field.is("id", id))
            .map_or(Ok(()), change)
    })
}

/// Sets a column's `name`, `type` or `required`.
pub(super) fn with_member(
    base: &BaseVersion,
    column: &ColumnPath,
    member: &str,
    value: &Json,
) -> Result<MetadataUpdate> {
    with_type(base, &column.parents, base.last_column_id()?, &|kind| {
        if column.is_named() {
            return edit_field(kind, column.field.id, |field| {
                field.set(member, value);
                Ok(())
            });
        }
        let own = &column.field.name;
        kind.set(
            &if member == "type" {
                own.clone()
            } else {
                format!("{own}-{member}")
            },
            value,
        );
        Ok(())
    })
}

pub(super) fn with_fields(
    base: &BaseVersion,
    parents: &[&NestedField],
    last_column_id: i32,
    change: impl Fn(&mut Vec<RawObject>),
) -> Result<MetadataUpdate> {
    with_type(base, parents, last_column_id, &|kind| {
        kind.edit("fields", |fields| {
            change(fields);
            Ok(())
        })
    })
}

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
