//! Finds a column, and makes the next schema with all else copied as it stands.

use icesonde_core::Result;
use icesonde_spec::schema::NestedField;
use serde_json::Value as Json;

use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;

pub use super::column_path::ColumnPath;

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
