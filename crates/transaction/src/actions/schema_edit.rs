//! Makes the next schema from the current one's JSON, with all else copied as it stands.

use icesonde_core::Result;
use icesonde_spec::schema::NestedField;
use serde_json::Value as Json;

use super::column_path::ColumnPath;
use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;

/// The update that changes the fields of the struct within `parents`, or with none of the schema.
pub(super) fn edit_struct_fields(
    base: &BaseVersion,
    parents: &[&NestedField],
    last_column_id: i32,
    change: impl Fn(&mut Vec<RawObject>),
) -> Result<MetadataUpdate> {
    edit_type(base, parents, last_column_id, &|struct_type| {
        struct_type.edit("fields", |fields| {
            change(fields);
            Ok(())
        })
    })
}

/// The update that sets one `member` of a column, which is `name`, `type` or `required`.
pub(super) fn set_column_member(
    base: &BaseVersion,
    column: &ColumnPath,
    member: &str,
    value: &Json,
) -> Result<MetadataUpdate> {
    let last_column_id = base.last_column_id()?;
    edit_type(base, &column.parents, last_column_id, &|parent_type| {
        if column.is_struct_field() {
            return edit_field(parent_type, column.field.id, |field| {
                field.set(member, value);
                Ok(())
            });
        }

        // A list or a map has members such as `element` for the type, and `element-required`.
        let name = &column.field.name;
        if member == "type" {
            parent_type.set(name, value);
        } else {
            parent_type.set(&format!("{name}-{member}"), value);
        }
        Ok(())
    })
}

/// Gives `change` the JSON of the last parent's type, or with no parents that of the schema.
fn edit_type(
    base: &BaseVersion,
    parents: &[&NestedField],
    last_column_id: i32,
    change: &dyn Fn(&mut RawObject) -> Result<()>,
) -> Result<MetadataUpdate> {
    let mut schema = base.raw_schema()?;
    edit_nested_type(&mut schema, parents, change)?;

    let schema_ids = base
        .metadata()
        .schemas
        .iter()
        .map(|schema| schema.schema_id);
    let next_id = schema_ids.max().unwrap_or(0).saturating_add(1);
    Ok(MetadataUpdate::SetSchema {
        schema: schema.with("type", "struct").with("schema-id", next_id),
        last_column_id,
    })
}

fn edit_nested_type(
    outer_type: &mut RawObject,
    path: &[&NestedField],
    change: &dyn Fn(&mut RawObject) -> Result<()>,
) -> Result<()> {
    let Some((child, rest)) = path.split_first() else {
        return change(outer_type);
    };
    let descend = |child_type: &mut RawObject| edit_nested_type(child_type, rest, change);
    let is_struct = outer_type.has("fields");
    if is_struct {
        edit_field(outer_type, child.id, |field| field.edit("type", descend))
    } else {
        outer_type.edit(&child.name, descend)
    }
}

/// Changes the struct's field that has this id, if there is one.
fn edit_field(
    struct_type: &mut RawObject,
    id: i32,
    change: impl FnOnce(&mut RawObject) -> Result<()>,
) -> Result<()> {
    struct_type.edit("fields", |fields: &mut Vec<RawObject>| {
        match fields.iter_mut().find(|field| field.has_number("id", id)) {
            Some(field) => change(field),
            None => Ok(()),
        }
    })
}
