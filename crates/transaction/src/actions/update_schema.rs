//! Plans schema evolution, one column at a time.

use icesonde_core::name::dotted_name;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type, assign_ids};
use icesonde_spec::schema_json::{field_json, type_json};

use super::column_checks::{
    check_name_is_free, check_no_identifier_field, check_not_in_equality_deletes,
    check_not_in_spec_or_sort_order, find_changeable, find_struct_field,
};
use super::column_path::ColumnPath;
use super::column_properties::{
    add_to_name_mapping, is_name_mapped_elsewhere, move_column_properties,
};
use super::schema_edit::{edit_struct_fields, set_column_member};
use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::planned::Planned;
use crate::raw_object::{RawObject, convert_json};

/// One change to the schema. Each column is named by its path from the top.
pub enum UpdateSchema {
    /// Adds an optional column, after the others of its struct.
    Add {
        /// The struct that gets the column. It is empty for a top-level column.
        parent: Vec<String>,
        /// The new column, whose ids are not yet assigned.
        field: NestedField,
    },
    /// Gives a column another name.
    Rename {
        /// The column that is renamed.
        column: Vec<String>,
        /// The new name, perhaps after the names of the column's parents.
        to: Vec<String>,
    },
    /// Gives a column a type that holds all its values.
    Widen {
        /// The column whose type is promoted.
        column: Vec<String>,
        /// The wider type.
        to: Type,
    },
    /// Lets a column hold nulls.
    MakeOptional {
        /// The column that becomes optional.
        column: Vec<String>,
    },
    /// Changes a column's position within its struct.
    Move {
        /// The column that moves.
        column: Vec<String>,
        /// The sibling that it is to follow, or `None` to put it first.
        after: Option<Vec<String>>,
    },
    /// Takes a column out of the schema.
    Drop {
        /// The column that is dropped, with all that it holds.
        column: Vec<String>,
    },
}

/// The plan of an [`UpdateSchema`].
#[derive(PartialEq)]
pub struct UpdateSchemaPlan {
    /// The column's path, in the schema's own letter case.
    pub path: Vec<String>,
    /// The column's id, as another column may take its name. A new column has its parents' ids
    /// here, as its own depends on what others add first.
    field_ids: Vec<i32>,
    /// What happens to the column.
    pub change: ColumnChange,
    /// The table properties that change with the column, because they name it.
    pub property_effects: Vec<PropertyEffect>,
    /// Whether the name mapping gives the column's new name to an older column.
    pub is_name_mapped_elsewhere: bool,
}

/// What a change to the schema does to its column.
#[derive(PartialEq)]
pub enum ColumnChange {
    /// The column is added as this field, whose ids are not yet assigned.
    Add(NestedField),
    /// The column gets a new name.
    Rename {
        /// The column's own name afterwards, without those of its parents.
        new_name: String,
        /// The name of the type that the column keeps.
        type_name: String,
    },
    /// The column gets a wider type.
    Widen {
        /// The column's type now.
        from: Type,
        /// The column's type afterwards.
        to: Type,
    },
    /// The column becomes optional.
    MakeOptional,
    /// The fields of the column's struct change their order.
    Move {
        /// The names of the struct's fields, in their order now.
        before: Vec<String>,
        /// The same names in their new order.
        afterwards: Vec<String>,
        /// The name of the field that the column then follows, or `None` if it comes first.
        after: Option<String>,
    },
    /// This column is dropped, with all that it holds.
    Drop(NestedField),
}

/// Some table properties that a change to the schema also changes.
#[derive(PartialEq)]
pub enum PropertyEffect {
    /// The properties of these names are set.
    Set(Vec<String>),
    /// The properties of these names are removed.
    Removed(Vec<String>),
}

/// Plans an [`UpdateSchema`]. A change that some engine could not read afterwards is refused.
pub(crate) async fn plan(
    action: &UpdateSchema,
    base: &BaseVersion,
) -> Result<Planned<UpdateSchemaPlan>> {
    let schema = base.schema()?;
    match action {
        UpdateSchema::Add { parent, field } => plan_add(base, parent, field),
        UpdateSchema::Rename { column, to } => {
            plan_rename(base, &find_struct_field(schema, column)?, to)
        }
        UpdateSchema::Widen { column, to } => {
            plan_widen(base, &find_changeable(schema, column)?, to)
        }
        UpdateSchema::MakeOptional { column } => {
            plan_make_optional(base, &find_changeable(schema, column)?)
        }
        UpdateSchema::Move { column, after } => {
            plan_move(base, &find_struct_field(schema, column)?, after.as_deref())
        }
        UpdateSchema::Drop { column } => plan_drop(base, &find_struct_field(schema, column)?).await,
    }
}

/// Makes the plan for a change to one column. With no updates, there is nothing to commit.
fn column_plan(
    column: &ColumnPath,
    change: ColumnChange,
    updates: Vec<MetadataUpdate>,
) -> Planned<UpdateSchemaPlan> {
    let property_effects = updates.iter().filter_map(|update| match update {
        MetadataUpdate::SetProperties(values) => {
            Some(PropertyEffect::Set(values.keys().cloned().collect()))
        }
        MetadataUpdate::RemoveProperties(names) => Some(PropertyEffect::Removed(names.clone())),
        _ => None,
    });
    let effect = UpdateSchemaPlan {
        path: column.path(),
        field_ids: vec![column.field.id],
        change,
        property_effects: property_effects.collect(),
        is_name_mapped_elsewhere: false,
    };

    if updates.is_empty() {
        Planned::nothing(effect)
    } else {
        Planned::updating(effect, updates)
    }
}

fn plan_add(
    base: &BaseVersion,
    parent_path: &[String],
    unnumbered: &NestedField,
) -> Result<Planned<UpdateSchemaPlan>> {
    let mut parents = Vec::new();
    if !parent_path.is_empty() {
        let parent = find_changeable(base.schema()?, parent_path)?;
        if !matches!(parent.field.field_type, Type::Struct(_)) {
            return Err(Problem::bad_input(format!(
                "{} is not a struct",
                dotted_name(parent_path)
            ))
            .with_remedy("Name a list's struct as list.element, and a map's as map.value."));
        }
        parents = parent.parents_and_field();
    }
    ddl::check_format_version(&unnumbered.field_type, base.metadata().format_version)?;
    if unnumbered.required {
        return Err(Problem::refused(
            "a required column cannot be added, as existing rows have no value for it",
            "Leave out NOT NULL.",
        ));
    }

    let mut last_column_id = base.last_column_id()?;
    let mut field = unnumbered.clone();
    assign_ids(std::slice::from_mut(&mut field), &mut last_column_id);
    let column = ColumnPath {
        parents,
        field: &field,
    };
    check_name_is_free(base, &column)?;

    let json: RawObject = convert_json(&field_json(&field))?;
    let set_schema = edit_struct_fields(base, &column.parents, last_column_id, |fields| {
        fields.push(json.clone());
    })?;
    let mut updates = vec![set_schema];
    updates.extend(add_to_name_mapping(base, &column.parents, &field));

    let mut planned = column_plan(&column, ColumnChange::Add(unnumbered.clone()), updates);
    planned.effect.field_ids = column.parents.iter().map(|parent| parent.id).collect();
    planned.effect.is_name_mapped_elsewhere = is_name_mapped_elsewhere(base, &column);
    Ok(planned)
}

fn plan_rename(
    base: &BaseVersion,
    old: &ColumnPath,
    to: &[String],
) -> Result<Planned<UpdateSchemaPlan>> {
    let new_name = to.last().cloned().unwrap_or_default();
    let new_parents = &to[..to.len().saturating_sub(1)];
    if !new_parents.is_empty() && *new_parents != old.path()[..old.parents.len()] {
        return Err(
            Problem::bad_input("a column cannot move into another struct").with_remedy(
                "Enter only the column's new name, in backticks if it contains a dot.",
            ),
        );
    }

    let field = NestedField {
        name: new_name.clone(),
        ..old.field.clone()
    };
    let change = ColumnChange::Rename {
        new_name,
        type_name: field.field_type.to_string(),
    };
    if field.name == old.field.name {
        return Ok(column_plan(old, change, Vec::new()));
    }
    let new = ColumnPath {
        parents: old.parents.clone(),
        field: &field,
    };
    check_name_is_free(base, &new)?;

    let set_schema = set_column_member(base, old, "name", &field.name.clone().into())?;
    let mut updates = vec![set_schema];
    updates.extend(move_column_properties(base, old, Some(&new.path())));
    updates.extend(add_to_name_mapping(base, &old.parents, &field));

    let mut planned = column_plan(old, change, updates);
    planned.effect.is_name_mapped_elsewhere = is_name_mapped_elsewhere(base, &new);
    Ok(planned)
}

fn plan_widen(
    base: &BaseVersion,
    column: &ColumnPath,
    new: &Type,
) -> Result<Planned<UpdateSchemaPlan>> {
    let format_version = base.metadata().format_version;
    ddl::check_format_version(new, format_version)?;
    let old = &column.field.field_type;
    let change = ColumnChange::Widen {
        from: old.clone(),
        to: new.clone(),
    };
    if old == new {
        return Ok(column_plan(column, change, Vec::new()));
    }

    check_promotion(old, new, format_version)?;
    let set_schema = set_column_member(base, column, "type", &type_json(new))?;
    Ok(column_plan(column, change, vec![set_schema]))
}

/// Fails unless every engine reads files of the `old` type as the `new` one.
fn check_promotion(old: &Type, new: &Type, format_version: u32) -> Result<()> {
    use PrimitiveType::*;
    match (old, new) {
        (Type::Primitive(Int), Type::Primitive(Long))
        | (Type::Primitive(Float), Type::Primitive(Double)) => Ok(()),
        (
            Type::Primitive(Decimal { precision, scale }),
            Type::Primitive(Decimal {
                precision: new_precision,
                scale: new_scale,
            }),
        ) if new_precision > precision && new_scale == scale => Ok(()),
        (Type::Primitive(Date), Type::Primitive(Timestamp | TimestampNs))
        | (Type::Primitive(Unknown), _)
            if format_version > 2 =>
        {
            Err(Problem::refused(
                format!(
                    "format version 3 allows promoting {old} to {new}, but not every engine can \
                     read the result"
                ),
                "Make this change with the engine that reads this table.",
            ))
        }
        _ => Err(
            Problem::bad_input(format!("{old} cannot be promoted to {new}")).with_remedy(
                "You can promote int to long, float to double, and a decimal to a higher precision \
                 at the same scale.",
            ),
        ),
    }
}

fn plan_make_optional(
    base: &BaseVersion,
    column: &ColumnPath,
) -> Result<Planned<UpdateSchemaPlan>> {
    let change = ColumnChange::MakeOptional;
    if !column.field.required {
        return Ok(column_plan(column, change, Vec::new()));
    }

    check_no_identifier_field(base, column)?;
    let set_schema = set_column_member(base, column, "required", &false.into())?;
    Ok(column_plan(column, change, vec![set_schema]))
}

fn plan_move(
    base: &BaseVersion,
    column: &ColumnPath,
    after: Option<&[String]>,
) -> Result<Planned<UpdateSchemaPlan>> {
    let schema = base.schema()?;
    let after = match after {
        Some(path) => Some(ColumnPath::find(schema, path)?.field),
        None => None,
    };
    let old_order = column.siblings(schema);
    let mut new_order: Vec<_> = old_order
        .iter()
        .filter(|field| field.id != column.field.id)
        .collect();
    let mut new_index = 0;
    if let Some(after) = after {
        let Some(index) = new_order.iter().position(|field| field.id == after.id) else {
            return Err(Problem::bad_input(
                "a column can only be moved after another column of the same struct",
            ));
        };
        new_index = index + 1;
    }
    new_order.insert(new_index, column.field);

    let change = ColumnChange::Move {
        before: old_order.iter().map(|field| field.name.clone()).collect(),
        afterwards: new_order.iter().map(|field| field.name.clone()).collect(),
        after: after.map(|field| field.name.clone()),
    };
    if new_order.iter().copied().eq(old_order) {
        return Ok(column_plan(column, change, Vec::new()));
    }

    let new_position = |json: &RawObject| {
        new_order
            .iter()
            .position(|field| json.has_number("id", field.id))
    };
    let set_schema = edit_struct_fields(base, &column.parents, base.last_column_id()?, |fields| {
        fields.sort_by_cached_key(new_position);
    })?;
    Ok(column_plan(column, change, vec![set_schema]))
}

async fn plan_drop(
    base: &BaseVersion,
    column: &ColumnPath<'_>,
) -> Result<Planned<UpdateSchemaPlan>> {
    check_no_identifier_field(base, column)?;
    if column.siblings(base.schema()?).len() == 1 {
        let detail = format!(
            "{} is the only column of its table or struct",
            column.name()
        );
        return Err(Problem::bad_input(detail)
            .with_remedy("Add another column first, or drop the entire struct."));
    }
    check_not_in_spec_or_sort_order(base.metadata(), column)?;
    check_not_in_equality_deletes(base, column).await?;

    let set_schema = edit_struct_fields(base, &column.parents, base.last_column_id()?, |fields| {
        fields.retain(|json| !json.has_number("id", column.field.id));
    })?;
    let mut updates = vec![set_schema];
    updates.extend(move_column_properties(base, column, None));
    let change = ColumnChange::Drop(column.field.clone());
    Ok(column_plan(column, change, updates))
}
